//! Stops something that keeps failing from being tried at full speed, and at full cost.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

/// Failures in a row before the first wait.
const STRIKES: u32 = 3;
const FIRST_WAIT: i64 = 60;

/// Counts failures in a row. From the third it calls for a wait of a minute, which doubles with each.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LoopGuard {
    failures: u32,
    last: Timestamp,
}

impl LoopGuard {
    /// Takes the result of a try.
    pub fn note(&mut self, succeeded: bool, now: Timestamp) {
        *self = Self { failures: if succeeded { 0 } else { self.failures.saturating_add(1) }, last: now };
    }

    /// Whether the next try must wait, if no wait may be longer than `longest`.
    pub fn holds(&self, now: Timestamp, longest: Span) -> bool {
        let wait = |doublings: u32| Span::from_seconds(FIRST_WAIT << doublings.min(20)).min(longest);
        self.failures.checked_sub(STRIKES).is_some_and(|doublings| now < self.last + wait(doublings))
    }
}
