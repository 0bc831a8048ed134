//! The crate's error.

/// Why a Golem could not be deployed or managed.
#[derive(Debug, thiserror::Error)]
pub enum DeployError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The settings cannot be read, or one is wrong.
    #[error(transparent)]
    Settings(#[from] golem_settings::SettingsError),
    /// The settings do not lead to a working chain, key or model.
    #[error(transparent)]
    Setup(#[from] golem_setup::SetupError),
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
    /// A request to a service failed.
    #[error(transparent)]
    Client(#[from] bardo_client::ClientError),
    /// A grant or a transaction could not be made.
    #[error(transparent)]
    Owner(#[from] bardo_owner::OwnerError),
    /// A hosting provider failed.
    #[error(transparent)]
    Cloud(#[from] bardo_cloud::CloudError),
    /// The user did not agree.
    #[error(transparent)]
    Declined(#[from] bardo_user::Declined),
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

impl DeployError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Strategy(_) | Self::Data(_) => true,
            Self::Settings(error) => error.is_bad_input(),
            Self::Setup(error) => error.is_bad_input(),
            Self::Chain(error) => matches!(error, golem_evm::ChainError::Input(_)),
            Self::Runtime(error) => error.is_bad_input(),
            Self::Client(error) => error.is_bad_input(),
            Self::Owner(error) => error.is_bad_input(),
            Self::Cloud(error) => matches!(error, bardo_cloud::CloudError::Misconfigured(_)),
            Self::Io(_) | Self::Failed(_) => false,
            Self::Declined(error) => error.is_bad_input(),
            Self::Context { cause, .. } => cause.is_bad_input(),
        }
    }

    pub(crate) fn context(cause: impl Into<Self>, context: impl Into<String>) -> Self {
        Self::Context { context: context.into(), cause: Box::new(cause.into()) }
    }
}
