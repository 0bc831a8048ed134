//! Why the service could not start, or could not do what it was asked.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bardo_cloud::CloudError;
use bardo_sql::SqlError;
use golem_evm::ChainError;
use serde_json::json;

/// A failure. No message holds a secret.
#[derive(Debug, thiserror::Error)]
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
    /// Something is missing from its settings.
    pub fn needs(what: &str) -> Self {
        Self::Input(format!("the service needs {what}"))
    }

    /// A refusal.
    pub fn refused(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self::Refused { status, code, message: message.into() }
    }

    /// What its caller is told: a status, a name for programs and a reason for people.
    pub fn told(self) -> (StatusCode, &'static str, String) {
        match self {
            Self::Input(message) => (StatusCode::BAD_REQUEST, "invalid_request", message),
            Self::Refused { status, code, message } => {
                (StatusCode::from_u16(status).expect("it is a status"), code, message)
            }
            // The cause is the operator's business, and is in the log.
            Self::Failed(_) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "unavailable",
                "the service cannot do that now; send the same request again".into(),
            ),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, error, message) = self.told();
        (status, Json(json!({ "error": error, "message": message }))).into_response()
    }
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<CloudError> for Error {
    fn from(error: CloudError) -> Self {
        match error {
            CloudError::Misconfigured(message) => Self::Input(message),
            CloudError::Capacity(_) | CloudError::Failed(_) => Self::Failed(error.to_string()),
        }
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
