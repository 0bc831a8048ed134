//! How long a machine may run its Golem.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

/// Paid time, which starts at the first heartbeat. It only grows, and once closed it never opens again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    seconds: u64,
    born: Option<Timestamp>,
    closed: bool,
}

impl Lease {
    /// Takes all the seconds that have been paid for, unless it is too late.
    pub fn offer(&mut self, seconds: u64) {
        if !self.closed {
            self.seconds = self.seconds.max(seconds);
        }
    }

    /// Starts the clock, if it has not started and the lease is open.
    pub fn begin(&mut self, now: Timestamp) {
        if !self.closed {
            self.born.get_or_insert(now);
        }
    }

    /// Closes it now.
    pub fn close(&mut self) {
        self.closed = true;
    }

    /// Closes it if no more than `lead` is left.
    pub fn close_within(&mut self, lead: Span, now: Timestamp) {
        self.closed |= self.ends().is_some_and(|ends| now + lead >= ends);
    }

    /// Whether Thanatopsis has begun.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// The seconds that it has taken.
    pub fn seconds(&self) -> u64 {
        self.seconds
    }

    /// The seconds since it began. The control plane is told this and no time of day, so their clocks need not agree.
    pub fn age(&self, now: Timestamp) -> Option<u64> {
        self.born.map(|born| (now - born).seconds().max(0).unsigned_abs())
    }

    /// When it ends, if it has begun.
    pub fn ends(&self) -> Option<Timestamp> {
        self.born.map(|born| born + Span::from_seconds(self.seconds.min(1 << 36) as i64))
    }
}
