//! The time of day, behind a trait so that a simulation can run it fast.

use std::time::{Duration, SystemTime};

use golem_core::Timestamp;

/// A clock that can be waited on.
pub trait Clock: Send + Sync {
    /// The time since 1970.
    fn elapsed(&self) -> Duration;

    /// Waits.
    fn sleep(&self, time: Duration);

    /// The time to the second.
    fn now(&self) -> Timestamp {
        Timestamp::from_unix(self.elapsed().as_secs() as i64)
    }
}

/// The machine's clock.
#[derive(Clone, Copy, Debug)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn elapsed(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn sleep(&self, time: Duration) {
        std::thread::sleep(time);
    }
}
