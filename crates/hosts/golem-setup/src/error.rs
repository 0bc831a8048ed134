//! The crate's error.

/// Why a Golem could not be set up or run.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The settings cannot be read, or one is wrong.
    #[error(transparent)]
    Settings(#[from] golem_settings::SettingsError),
    /// The strategy is wrong.
    #[error(transparent)]
    Strategy(#[from] golem_defi::Diagnostic),
    /// A file that the user named cannot be read.
    #[error(transparent)]
    Data(#[from] golem_market_data::DataError),
    /// The chain, a key or a grant could not be used.
    #[error(transparent)]
    Chain(#[from] golem_evm::ChainError),
    /// A Golem's folder could not be used.
    #[error(transparent)]
    Runtime(#[from] golem_runtime::Error),
    /// The chain could not be watched.
    #[error(transparent)]
    Watch(#[from] golem_watch::WatchError),
    /// A hosting provider failed.
    #[error(transparent)]
    Cloud(#[from] bardo_cloud::CloudError),
    /// A local file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl SetupError {
    pub(crate) fn is_already_running(&self) -> bool {
        matches!(self, Self::Runtime(error) if error.is_already_running())
    }

    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Strategy(_) | Self::Data(_) => true,
            Self::Settings(error) => error.is_bad_input(),
            Self::Chain(error) => matches!(error, golem_evm::ChainError::Input(_)),
            Self::Runtime(error) => error.is_bad_input(),
            Self::Watch(error) => matches!(error, golem_watch::WatchError::Input(_)),
            Self::Cloud(_) | Self::Io(_) | Self::Failed(_) => false,
        }
    }
}
