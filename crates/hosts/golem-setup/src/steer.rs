//! An owner's message to a Golem's model.

use golem_context::{Severity, Steer};
use golem_core::{Span, Untrusted};

use crate::error::SetupError;

/// Checks a message's length. `window` is how long the model is to keep it in mind.
pub fn steer_message(text: &str, severity: Severity, window: Span) -> Result<Steer, SetupError> {
    match text.trim().chars().count() {
        1..=Steer::MAX_TEXT => Ok(Steer { text: Untrusted::new(text.trim()), severity, window }),
        length => Err(SetupError::Input(format!(
            "a message has 1 to {} characters, and this has {length}",
            Steer::MAX_TEXT
        ))),
    }
}
