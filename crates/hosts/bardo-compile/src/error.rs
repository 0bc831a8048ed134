//! The crate's error.

/// Why a strategy could not be changed.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// Something that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The settings do not lead to a working chain, key or model.
    #[error(transparent)]
    Setup(#[from] golem_setup::SetupError),
    /// The strategy is wrong.
    #[error(transparent)]
    Strategy(#[from] golem_defi::Diagnostic),
    /// The draft could not be backtested.
    #[error(transparent)]
    Backtest(#[from] bardo_backtest::Error),
    /// The model could not be asked.
    #[error(transparent)]
    Inference(#[from] golem_inference::InferenceError),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl CompileError {
    /// Whether the fault is in what the user asked for, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) | Self::Strategy(_) => true,
            Self::Setup(error) => error.is_bad_input(),
            Self::Backtest(error) => !matches!(error, bardo_backtest::Error::Write { .. }),
            Self::Inference(_) | Self::Failed(_) => false,
        }
    }
}
