//! Why a watch or a download stopped.

use golem_evm::ChainError;
use golem_market_data::DataError;

/// A failure.
#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    /// What was asked for is wrong, and asking again would not help.
    #[error("{0}")]
    Input(String),
    /// The chain could not be read. What had been read is kept.
    #[error("{0}")]
    Chain(ChainError),
    /// A file could not be read or written.
    #[error("cannot use the file: {0}")]
    File(#[from] std::io::Error),
}

impl From<ChainError> for WatchError {
    fn from(error: ChainError) -> Self {
        if let ChainError::Input(cause) = error { Self::Input(cause) } else { Self::Chain(error) }
    }
}

impl From<DataError> for WatchError {
    fn from(error: DataError) -> Self {
        Self::Input(error.to_string())
    }
}
