//! The crate's error.

/// Why a question was not answered.
#[derive(Debug, thiserror::Error)]
pub enum AskError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The settings do not lead to a working chain, key or model.
    #[error(transparent)]
    Setup(#[from] golem_setup::SetupError),
    /// A file that the user named cannot be read.
    #[error(transparent)]
    Data(#[from] golem_market_data::DataError),
    /// A Golem's folder could not be used.
    #[error(transparent)]
    Runtime(#[from] golem_runtime::Error),
    /// The model could not be asked.
    #[error(transparent)]
    Inference(#[from] golem_inference::InferenceError),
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

impl AskError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Data(_) => true,
            Self::Setup(error) => error.is_bad_input(),
            Self::Runtime(error) => error.is_bad_input(),
            Self::Inference(_) | Self::Io(_) | Self::Failed(_) => false,
            Self::Declined(error) => error.is_bad_input(),
        }
    }
}
