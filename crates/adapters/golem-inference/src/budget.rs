//! What calls cost, in millionths of a dollar.

use crate::{InferenceError, Usage};

/// What a million tokens cost, in and out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prices {
    /// For the prompt.
    pub input: u64,
    /// For the answer.
    pub output: u64,
}

impl Prices {
    /// Rounded up.
    pub(crate) fn cost(self, usage: Usage) -> u64 {
        let whole = u128::from(usage.input) * u128::from(self.input)
            + u128::from(usage.output) * u128::from(self.output);
        whole.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
    }
}

/// Money that may be spent.
pub trait Budget {
    /// Counts this much as spent, or refuses. It must outlast a crash, since the call is made next.
    fn reserve(&mut self, most: u64) -> Result<(), InferenceError>;

    /// Replaces a reservation with what the call really cost.
    fn settle(&mut self, reserved: u64, cost: u64);
}
