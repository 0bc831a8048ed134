//! The deepest falls of equity, with their dates.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

const KEPT: usize = 5;

/// A fall from a peak of equity, measured on closes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drawdown {
    /// How far it fell, from 0 to 1.
    pub depth: f64,
    /// The last close at the peak.
    pub peak: Timestamp,
    /// The first close at the bottom.
    pub trough: Timestamp,
    /// The first close that was back at the peak, unless none has been.
    pub recovered: Option<Timestamp>,
    /// From the peak to the recovery, or else to the last close.
    pub duration_seconds: Span,
}

/// The deepest drawdowns that have ended, and the one that is under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Drawdowns {
    /// The deepest first.
    ended: Vec<Drawdown>,
    peak: (Timestamp, f64),
    /// The same as `peak` while equity stands there.
    trough: (Timestamp, f64),
}

impl Drawdowns {
    /// For an account that has this equity at this time.
    pub(crate) fn new(time: Timestamp, equity: f64) -> Self {
        Self { ended: Vec::new(), peak: (time, equity), trough: (time, equity) }
    }

    #[inline]
    pub(crate) fn push(&mut self, time: Timestamp, equity: f64) {
        if equity >= self.peak.1 {
            if let Some(fall) = self.under_way(time) {
                rank(&mut self.ended, Drawdown { recovered: Some(time), ..fall });
            }
            self.peak = (time, equity);
            self.trough = self.peak;
        } else if equity < self.trough.1 {
            self.trough = (time, equity);
        }
    }

    /// The deepest first, as of the last close.
    pub(crate) fn deepest(&self, last_close: Timestamp) -> Vec<Drawdown> {
        let mut all = self.ended.clone();
        self.under_way(last_close).into_iter().for_each(|fall| rank(&mut all, fall));
        all
    }

    #[inline]
    fn under_way(&self, now: Timestamp) -> Option<Drawdown> {
        let ((peak, high), (trough, low)) = (self.peak, self.trough);
        (low < high).then(|| Drawdown {
            depth: (1.0 - low / high).min(1.0),
            peak,
            trough,
            recovered: None,
            duration_seconds: now - peak,
        })
    }
}

fn rank(deepest: &mut Vec<Drawdown>, fall: Drawdown) {
    deepest.insert(deepest.partition_point(|other| other.depth >= fall.depth), fall);
    deepest.truncate(KEPT);
}
