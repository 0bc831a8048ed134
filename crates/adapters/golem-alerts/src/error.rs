//! The crate's error.

use std::time::Duration;

/// Why an alert was not delivered. A receiver's own words are left out, since they may repeat a secret URL.
#[derive(Debug, thiserror::Error)]
pub enum SendError {
    /// The receiver's settings are wrong.
    #[error("{0}")]
    Input(String),
    /// There was no answer.
    #[error("{0}")]
    Unanswered(String),
    /// It answered with this status, and may have said how long to wait.
    #[error("status {0}")]
    Status(u16, Option<Duration>),
}
