//! The adaptive clock: three timescales that quicken with surprise and slow in calm.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

/// Arousal keeps this share of itself on each tick.
const CALMING: f64 = 0.85;

/// How often a Golem does each kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Periods {
    /// Looking at the world, grading predictions and checking limits: 5 to 15 seconds.
    pub gamma: Span,
    /// A tick of the heartbeat: 30 to 120 seconds, and at every decisive observation.
    pub theta: Span,
    /// Reviewing attention and publishing state: 5 to 30 minutes, and 4 to 24 ticks if that is longer.
    pub delta: Span,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct AdaptiveClock {
    arousal: f64,
    last_theta: Option<Timestamp>,
    last_delta: Option<Timestamp>,
    ticks_since_delta: u32,
}

impl AdaptiveClock {
    /// An error inside the interval leaves the Golem calm; one of three half-widths rouses it fully.
    pub(crate) fn startle(&mut self, surprise: f64) {
        self.arousal = self.arousal.max(((surprise - 1.0) / 2.0).min(1.0));
    }

    pub(crate) fn arousal(&self) -> f64 {
        self.arousal
    }

    fn between(&self, roused: f64, calm: f64) -> f64 {
        calm + (roused - calm) * self.arousal
    }

    pub(crate) fn periods(&self) -> Periods {
        let span = |roused, calm| Span::from_seconds((self.between(roused, calm) + 0.5) as i64);
        Periods { gamma: span(5.0, 15.0), theta: span(30.0, 120.0), delta: span(300.0, 1_800.0) }
    }

    /// Whether this observation starts a tick.
    #[inline]
    pub(crate) fn theta(&mut self, now: Timestamp, forced: bool) -> bool {
        let due = forced || self.last_theta.is_none_or(|last| now - last >= self.periods().theta);
        if due {
            self.last_theta = Some(now);
        }
        due
    }

    /// Ends a tick, and says whether the slow work is due.
    #[inline]
    pub(crate) fn delta(&mut self, now: Timestamp) -> bool {
        self.ticks_since_delta += 1;
        let due = self.last_delta.is_none_or(|last| {
            f64::from(self.ticks_since_delta) >= self.between(4.0, 24.0) && now - last >= self.periods().delta
        });
        if due {
            self.last_delta = Some(now);
            self.ticks_since_delta = 0;
        }
        // Cut off, so that a long calm does not decay into slow subnormal arithmetic.
        self.arousal = if self.arousal > 1e-3 { self.arousal * CALMING } else { 0.0 };
        due
    }
}
