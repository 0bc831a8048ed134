//! Why a backtest or a sweep could not be made.

use std::path::{Path, PathBuf};

use golem_defi::Diagnostic;

/// A failure. All but [`Self::Write`] are faults in what the user asked for.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The strategy is wrong, or does not fit the data.
    #[error(transparent)]
    Strategy(#[from] Diagnostic),
    /// Something else that the user gave is wrong.
    #[error("{0}")]
    Input(String),
    /// Results could not be written.
    #[error("cannot write to {}: {cause}", path.display())]
    Write {
        /// The folder that was being written.
        path: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }
}
