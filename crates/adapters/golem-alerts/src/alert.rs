//! One message to a Golem's owner.

use golem_core::Timestamp;
use serde::Serialize;

/// One message to a Golem's owner. A webhook is posted this as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Alert {
    /// With `kind`, it tells an alert that is sent again from a new one.
    pub id: u64,
    /// The Golem's name.
    pub golem: String,
    /// What sort of thing has happened, such as `trade`.
    pub kind: &'static str,
    /// When it did.
    pub time: Timestamp,
    /// What happened.
    pub text: String,
}

impl Alert {
    /// One that is of no row of a journal, and has its time for an id.
    pub fn new(golem: &str, kind: &'static str, time: Timestamp, text: impl Into<String>) -> Self {
        Self { id: time.unix().unsigned_abs(), golem: golem.into(), kind, time, text: text.into() }
    }
}
