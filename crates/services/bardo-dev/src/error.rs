//! The crate's error.

/// Why the local chain and its services could not run.
#[derive(Debug, thiserror::Error)]
pub enum DevError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The local chain failed.
    #[error(transparent)]
    Devnet(#[from] bardo_devnet::DevnetError),
    /// The chain, a key or a grant could not be used.
    #[error(transparent)]
    Chain(#[from] golem_evm::ChainError),
    /// A service could not start.
    #[error(transparent)]
    Service(#[from] bardo_serve::Error),
    /// A local file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
    /// Another error, with what was being done or what to do next.
    #[error("{context}: {cause}")]
    Context {
        /// What comes before the cause in the message.
        context: String,
        /// What went wrong.
        cause: Box<Self>,
    },
}

impl DevError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) => true,
            Self::Devnet(_) | Self::Io(_) | Self::Failed(_) => false,
            Self::Chain(error) => matches!(error, golem_evm::ChainError::Input(_)),
            Self::Service(error) => matches!(error, bardo_serve::Error::Input(_)),
            Self::Context { cause, .. } => cause.is_bad_input(),
        }
    }

    pub(crate) fn context(cause: impl Into<Self>, context: impl Into<String>) -> Self {
        Self::Context { context: context.into(), cause: Box::new(cause.into()) }
    }
}
