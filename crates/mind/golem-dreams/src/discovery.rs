//! False-discovery control for hypotheses that keep coming, by e-LOND (Xu and Ramdas, 2024).
//!
//! The nth hypothesis gets the share `5 / ((n + 4)(n + 5))` of the error rate, times one more than the discoveries
//! so far. The shares add up to 1, and the bound holds however the tests depend on each other.

use golem_oracle::{Gate, GateSettings};
use serde::{Deserialize, Serialize};

/// Tunings and conjectures each have half of the rate, so that many of one do not starve the other.
const FAMILIES: u64 = 2;

/// The count of one family's hypotheses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Discovery {
    tested: u64,
    found: u64,
}

impl Discovery {
    /// The test for the next hypothesis. It must see only data from now on.
    pub fn test(&mut self, settings: GateSettings) -> Gate {
        self.tested += 1;
        let among = (FAMILIES * (self.tested + 4) * (self.tested + 5)).div_ceil(5 * (self.found + 1));
        Gate::new(settings, usize::try_from(among).unwrap_or(usize::MAX))
    }

    /// Counts one that has passed.
    pub fn discover(&mut self) {
        self.found += 1;
    }

    /// How many have been put to the test.
    pub fn tested(&self) -> u64 {
        self.tested
    }
}
