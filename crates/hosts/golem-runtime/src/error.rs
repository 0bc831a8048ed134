//! Why a Golem could not be run or reached.

use golem_defi::Diagnostic;
use golem_evm::ChainError;
use golem_reports::ExplainError;
use golem_store::StoreError;

/// A failure of the host. None loses anything that was committed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The strategy is wrong, or does not fit this Golem.
    #[error(transparent)]
    Strategy(#[from] Diagnostic),
    /// Something else that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// There is no such decision to explain.
    #[error(transparent)]
    Explain(#[from] ExplainError),
    /// The store is missing, in use, damaged or full.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The chain could not be used.
    #[error(transparent)]
    Chain(#[from] ChainError),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// A plan asks for something other than what the Golem began with.
    pub(crate) fn fixed_at_birth(began: impl std::fmt::Display) -> Self {
        Self::Input(format!("this Golem began {began}, which cannot change; use a new folder"))
    }

    /// Whether another process runs the Golem.
    pub fn is_already_running(&self) -> bool {
        matches!(self, Self::Store(StoreError::Locked(_)))
    }

    /// Whether the fault is in what was asked for, and not in the machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Strategy(_)
                | Self::Input(_)
                | Self::Explain(_)
                | Self::Chain(ChainError::Input(_))
                | Self::Store(StoreError::Missing(_))
        )
    }
}
