//! What an endpoint has been found to allow. Each limit tightens at a refusal, and loosens again while there is none,
//! since one refusal may have been a passing fault.

use std::collections::VecDeque;
use std::time::Duration;

/// Calls are counted over a little more than a second, since they do not all take as long to arrive.
const WINDOW: Duration = Duration::from_millis(1_100);
/// The pace, in calls a second, that a first refusal halves. An endpoint that has never refused is not paced.
const FASTEST_PACE: usize = 64;
/// An endpoint that allows still less is slowed by the waits between retries.
const SLOWEST_PACE: usize = 4;
/// The pace grows by a quarter in each such time with no refusal.
const QUICKEN_EVERY: Duration = Duration::from_secs(3);
/// The most calls in a batch that every public endpoint of Base takes.
const LARGEST_BATCH: usize = 10;
/// The usual caps on a range of logs, in blocks. Base advises under 2,000.
const LOG_WIDTHS: [u64; 9] = [1_900, 1_000, 500, 200, 100, 50, 10, 5, 1];
/// A cap may have been on the number of results, so the next wider range is tried after this long.
const WIDEN_AFTER: Duration = Duration::from_secs(60);

/// Times are those of the client's clock.
pub(super) struct Limits {
    /// When each of the latest calls was sent.
    sent: VecDeque<Duration>,
    /// The calls a second that were set at the last refusal, and when that was.
    pace: Option<(usize, Duration)>,
    batch_size: usize,
    /// The widest range of logs that it took after refusing a wider one, and when.
    log_width: Option<(u64, Duration)>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { sent: VecDeque::new(), pace: None, batch_size: LARGEST_BATCH, log_width: None }
    }
}

/// The widest usual cap that is under this many blocks.
pub(super) fn narrower_than(blocks: u64) -> Option<u64> {
    LOG_WIDTHS.into_iter().find(|&width| width < blocks)
}

impl Limits {
    /// `None` if it is not paced.
    pub(super) fn calls_a_second(&self, now: Duration) -> Option<usize> {
        let (mut pace, refused_at) = self.pace?;
        for _ in 0..now.saturating_sub(refused_at).as_secs() / QUICKEN_EVERY.as_secs() {
            pace += pace.div_ceil(4);
            if pace > FASTEST_PACE {
                return None;
            }
        }
        Some(pace)
    }

    /// Counts this many calls as sent, if the pace allows them now. Otherwise returns how long to wait.
    pub(super) fn take_turn(&mut self, calls: usize, now: Duration) -> Result<(), Duration> {
        self.sent.retain(|&sent| sent <= now && now - sent < WINDOW);
        let room = self.calls_a_second(now).map_or(usize::MAX, |pace| pace.saturating_sub(calls));
        if self.sent.len() > room {
            return Err(self.sent[self.sent.len() - room - 1] + WINDOW - now);
        }
        self.sent.extend(std::iter::repeat_n(now, calls));
        Ok(())
    }

    /// The last so many calls were over its rate limit. Those before them in the same second were not.
    pub(super) fn slow_down(&mut self, refused: usize, now: Duration) {
        self.sent.truncate(self.sent.len().saturating_sub(refused));
        let halved = self.calls_a_second(now).unwrap_or(FASTEST_PACE) / 2;
        self.pace = Some((halved.max(self.sent.len()).clamp(SLOWEST_PACE, FASTEST_PACE), now));
    }

    /// Each call of a batch counts against a rate limit.
    pub(super) fn batch_size(&self, now: Duration) -> usize {
        self.batch_size.min(self.calls_a_second(now).unwrap_or(usize::MAX))
    }

    pub(super) fn refuses_batch_of(&mut self, calls: usize) {
        self.batch_size = self.batch_size.min(calls.div_ceil(2));
    }

    /// The most blocks to ask for the logs of.
    pub(super) fn log_width(&self, now: Duration) -> u64 {
        match self.log_width {
            Some((width, since)) if now.saturating_sub(since) < WIDEN_AFTER => width,
            Some((width, _)) => LOG_WIDTHS.into_iter().rfind(|&wider| wider > width).unwrap_or(width),
            None => LOG_WIDTHS[0],
        }
    }

    /// It took a range of this width, which is the widest that it has not just refused.
    pub(super) fn takes_logs_of(&mut self, width: u64, now: Duration) {
        if self
            .log_width
            .is_none_or(|(known, since)| known != width || now.saturating_sub(since) >= WIDEN_AFTER)
        {
            self.log_width = Some((width, now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: f64) -> Duration {
        Duration::from_secs_f64(1_000.0 + seconds)
    }

    #[test]
    fn the_pace_falls_to_what_was_accepted_and_recovers() {
        let mut limits = Limits::default();
        limits.take_turn(5, at(0.0)).unwrap();
        for _ in 0..4 {
            limits.take_turn(1, at(0.5)).unwrap();
            limits.slow_down(1, at(0.5));
        }
        assert_eq!(limits.take_turn(2, at(0.5)), Err(Duration::from_millis(600)));
        assert_eq!(
            [1.0, 4.0, 19.0, 600.0].map(|time| limits.calls_a_second(at(time))),
            [Some(5), Some(7), Some(24), None]
        );
    }

    #[test]
    fn a_log_width_is_kept_and_a_wider_one_is_tried_later() {
        let mut limits = Limits::default();
        limits.takes_logs_of(10, at(0.0));
        limits.takes_logs_of(10, at(30.0));
        assert_eq!([59.0, 61.0].map(|time| limits.log_width(at(time))), [10, 50]);
    }
}
