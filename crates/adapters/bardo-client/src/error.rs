//! The crate's error.

/// Why a request to a service failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The service refused the request as wrong, in these words.
    #[error("{0}")]
    Rejected(String),
    /// The service gave no answer.
    #[error("cannot reach the service: {0}")]
    Unreachable(bardo_http::Unanswered),
    /// The user did not agree.
    #[error(transparent)]
    Declined(#[from] bardo_user::Declined),
    /// The chain, a key or a grant could not be used.
    #[error(transparent)]
    Chain(#[from] golem_evm::ChainError),
    /// A local file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl ClientError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Rejected(_) => true,
            Self::Unreachable(_) | Self::Io(_) | Self::Failed(_) => false,
            Self::Declined(error) => error.is_bad_input(),
            Self::Chain(error) => matches!(error, golem_evm::ChainError::Input(_)),
        }
    }
}
