//! Why the service could not start, or could not do what it was asked.

use bardo_cloud::CloudError;
use bardo_sql::SqlError;
use golem_chain::ChainError;

/// A failure. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a request is wrong.
    #[error("{0}")]
    Input(String),
    /// A request is turned down.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        status: u16,
        /// A name for programs.
        code: &'static str,
        /// The reason, for people.
        message: String,
    },
    /// Anything else, which may pass.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn refused(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self::Refused { status, code, message: message.into() }
    }
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<CloudError> for Error {
    fn from(error: CloudError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<ChainError> for Error {
    fn from(error: ChainError) -> Self {
        match error {
            ChainError::Input(message) => Self::Input(message),
            error => Self::Failed(error.to_string()),
        }
    }
}
