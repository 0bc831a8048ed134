//! The clock and the error that every part of a machine uses.

use golem_core::Timestamp;
use golem_evm::{Clock, SystemClock};
use golem_runtime::Error;

pub(crate) fn now() -> Timestamp {
    SystemClock.now()
}

pub(crate) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Failed(cause.to_string())
}
