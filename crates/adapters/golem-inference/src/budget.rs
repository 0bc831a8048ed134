//! What may be spent on calls, in millionths of a dollar.

use crate::InferenceError;

/// Money that may be spent.
pub trait Budget {
    /// How much is left.
    fn left(&self) -> u64;

    /// Counts this much as spent, or refuses. It must outlast a crash, since the call is made next.
    fn reserve(&mut self, most: u64) -> Result<(), InferenceError>;

    /// Replaces a reservation with what the call really cost.
    fn settle(&mut self, reserved: u64, cost: u64);
}
