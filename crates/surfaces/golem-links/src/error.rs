//! The crate's error.

/// Why a Golem could not be reached, or did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The settings do not lead to a working chain, key or model.
    #[error(transparent)]
    Setup(#[from] golem_setup::SetupError),
    /// The strategy is wrong.
    #[error(transparent)]
    Strategy(#[from] golem_defi::Diagnostic),
    /// A file that the user named cannot be read.
    #[error(transparent)]
    Data(#[from] golem_market_data::DataError),
    /// A Golem's folder could not be used.
    #[error(transparent)]
    Runtime(#[from] golem_runtime::Error),
    /// A request to a service failed.
    #[error(transparent)]
    Client(#[from] bardo_client::ClientError),
    /// A deployment could not be used.
    #[error(transparent)]
    Deploy(#[from] bardo_deploy::DeployError),
    /// The user did not agree.
    #[error(transparent)]
    Declined(#[from] bardo_user::Declined),
    /// A local file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl LinkError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Strategy(_) | Self::Data(_) => true,
            Self::Setup(error) => error.is_bad_input(),
            Self::Runtime(error) => error.is_bad_input(),
            Self::Client(error) => error.is_bad_input(),
            Self::Deploy(error) => error.is_bad_input(),
            Self::Declined(error) => error.is_bad_input(),
            Self::Io(_) | Self::Failed(_) => false,
        }
    }
}
