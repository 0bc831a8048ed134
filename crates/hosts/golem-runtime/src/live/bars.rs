//! Makes bars out of the prices that a Golem sees, and says when each closes.

use golem_core::{Price, Span, Timestamp};
use golem_market_data::Bar;

/// A look this late, or a twentieth of a tick if that is more, still closes its bar on time.
const ON_TIME: i64 = 10;

pub(super) struct BarBuilder {
    tick: Span,
    /// The next multiple of the tick. A bar closes at the first look from then on.
    due: Timestamp,
    /// The open, high and low so far.
    seen: Option<[Price; 3]>,
}

impl BarBuilder {
    /// `last` is the time of the Golem's last tick. One that has had none decides at once.
    pub(super) fn new(tick: Span, last: Option<Timestamp>) -> Self {
        let due = last.map_or(Timestamp::default(), |last| floor(last, tick) + tick);
        Self { tick, due, seen: None }
    }

    pub(super) fn due(&self) -> Timestamp {
        self.due
    }

    /// Takes a price, and returns a bar if one closes. Missed bars are a gap, and a late bar says when it
    /// really closed, so that no forecast is graded on a price from another time.
    pub(super) fn see(&mut self, now: Timestamp, price: Price) -> Option<Bar> {
        let [open, high, low] = self.seen.get_or_insert([price; 3]);
        *high = if price.to_f64() > high.to_f64() { price } else { *high };
        *low = if price.to_f64() < low.to_f64() { price } else { *low };
        if now < self.due {
            return None;
        }
        let boundary = floor(now, self.tick);
        let on_time =
            boundary == self.due && (now - boundary).seconds() <= ON_TIME.max(self.tick.seconds() / 20);
        let bar = match on_time {
            true => Bar::new(boundary - self.tick, [*open, *high, *low, price]),
            false => Bar::new(now - self.tick, [price; 4]),
        };
        (self.due, self.seen) = (boundary + self.tick, Some([price; 3]));
        Some(bar)
    }
}

fn floor(time: Timestamp, tick: Span) -> Timestamp {
    Timestamp::from_unix(time.unix().div_euclid(tick.seconds()) * tick.seconds())
}
