//! The crate's error.

/// Why settings could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// A file that the user named cannot be read.
    #[error(transparent)]
    Data(#[from] golem_market_data::DataError),
    /// The chain, a key or a grant could not be used.
    #[error(transparent)]
    Chain(#[from] golem_evm::ChainError),
    /// A local file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl SettingsError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Data(_) => true,
            Self::Chain(error) => matches!(error, golem_evm::ChainError::Input(_)),
            Self::Io(_) => false,
        }
    }
}
