//! The time of day, behind a trait so that a simulation can run it fast.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use golem_core::Timestamp;

/// A block's time cannot say which of two clocks is right if they are as close as this.
const NEGLIGIBLE_STEP: Duration = Duration::from_secs(2);
/// A block that is so far ahead of the machine's clock shows that to be slow. One from further ahead is a node's fault.
const BELIEVABLE_LAG: Range<Duration> = Duration::from_secs(60)..Duration::from_secs(86_400);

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

    /// Hears of a time that has already passed, such as that of a journal's last row.
    fn not_before(&self, _time: Timestamp) {}

    /// Hears the time of a chain's latest block.
    fn see_block(&self, _time: Timestamp) {}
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

/// The machine's clock, except that it runs on when that is set back. A Golem would otherwise wait for its next tick
/// for as long as the step was. It follows the machine's again once a chain shows that one to be the better.
pub(crate) struct SteadyClock {
    /// A reading, and when it was taken.
    last: Mutex<(Duration, Instant)>,
}

impl SteadyClock {
    pub(crate) fn new() -> Self {
        Self { last: Mutex::new((SystemClock.elapsed(), Instant::now())) }
    }

    /// Sets it to what `choose` makes of its own time and the machine's.
    fn set(&self, choose: impl FnOnce(Duration, Duration) -> Duration) -> Duration {
        let mut last = self.last.lock().expect("no thread has panicked");
        let (machine, now) = (SystemClock.elapsed(), Instant::now());
        *last = (choose(last.0 + (now - last.1), machine), now);
        last.0
    }
}

fn since_1970(time: Timestamp) -> Duration {
    Duration::from_secs(time.unix().max(0).unsigned_abs())
}

impl Clock for SteadyClock {
    fn elapsed(&self) -> Duration {
        self.set(Duration::max)
    }

    fn sleep(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn not_before(&self, time: Timestamp) {
        self.set(|own, _| own.max(since_1970(time)));
    }

    fn see_block(&self, time: Timestamp) {
        let block = since_1970(time);
        self.set(|own, machine| {
            let was_set_back = own.saturating_sub(machine) > NEGLIGIBLE_STEP
                && own.abs_diff(block) < machine.abs_diff(block);
            let is_slow = BELIEVABLE_LAG.contains(&block.saturating_sub(machine));
            match (was_set_back, is_slow) {
                // The chain also makes up for the time that a restart lost.
                (true, _) => own.max(block),
                (false, true) => block,
                (false, false) => machine,
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use golem_core::Span;

    use super::*;

    #[test]
    fn a_steady_clock_stays_ahead_of_the_machines_only_while_the_chain_does() {
        let (clock, machine) = (SteadyClock::new(), SystemClock.now());
        clock.not_before(machine + Span::DAY);
        clock.see_block(machine + Span::days(2));
        assert!(clock.now() >= machine + Span::days(2));
        clock.see_block(machine);
        assert!(clock.now() < machine + Span::HOUR);
        clock.see_block(machine + Span::YEAR);
        assert!(clock.now() < machine + Span::HOUR);
        clock.see_block(machine + Span::HOUR);
        assert!(clock.now() >= machine + Span::HOUR);
    }
}
