//! Why a tool gave no result.

use std::fmt::Display;

use golem_core::Untrusted;
use golem_evm::ChainError;
use serde::Serialize;

/// What a caller can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolErrorKind {
    /// Change the arguments.
    InvalidArguments,
    /// What they name does not exist.
    NotFound,
    /// The owner must set something up.
    NotConfigured,
    /// Try again later.
    Unavailable,
    /// It was understood, and cannot be done.
    Refused,
    /// It was stopped at a limit on fuel, time, memory or size.
    LimitExceeded,
}

/// A failure.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// Its kind.
    pub code: ToolErrorKind,
    /// Its cause.
    pub message: Untrusted,
}

impl ToolErrorKind {
    /// An error of this kind.
    pub fn because(self, cause: impl Display) -> ToolError {
        ToolError { code: self, message: Untrusted::cut(&cause.to_string(), 1_000) }
    }
}

impl From<ChainError> for ToolError {
    fn from(error: ChainError) -> Self {
        match error {
            ChainError::Input(_) => ToolErrorKind::InvalidArguments,
            ChainError::Reverts(_) => ToolErrorKind::Refused,
            ChainError::Unanswered(_) | ChainError::Refused(_) => ToolErrorKind::Unavailable,
        }
        .because(error)
    }
}
