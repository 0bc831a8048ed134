//! What is known of one pool, and how much attention it deserves.

use golem_core::{Price, Span, Timestamp, Untrusted};
use golem_evm::{Address, EventLog};
use golem_ta::{Bar, Habits, Happening, Oddity, Triage};
use golem_venues::uniswap::PoolEvent;
use serde::{Deserialize, Serialize};

use crate::Outlook;

const MINUTE: Span = Span::from_seconds(60);
/// Forecasts look this many minutes ahead.
const HORIZON_MINUTES: usize = 15;
/// After this long unseen, minutes are left out, and not filled with the last price.
const LONGEST_IDLE: Span = Span::HOUR;
/// Heat halves in this long.
const HEAT_HALF_LIFE: Span = Span::from_seconds(600);

/// What never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pair {
    pub(crate) symbols: [Untrusted; 2],
    pub(crate) decimals: [u8; 2],
    pub(crate) fee: u32,
    /// Whether both tokens are in the address book. Anyone can give a token any symbol.
    pub(crate) is_listed: bool,
    /// Whether prices are shown in its first token.
    pub(crate) is_turned: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pool {
    /// `None` for a file's, and until it has been read.
    pub(crate) pair: Option<Pair>,
    /// The second token's smallest units for one of the first's, and the liquidity in range.
    pub(crate) depth: Option<(f64, f64)>,
    pub(crate) is_pinned: bool,
    pub(crate) is_followed: bool,
    pub(crate) events: u64,
    pub(crate) swaps: u64,
    pub(crate) seen_at: Timestamp,
    /// The round in which it was last scanned.
    pub(crate) scanned: u64,
    pub(crate) outlook: Option<Box<Outlook>>,
    heat: (f64, Timestamp),
    /// The usual size of the move from one scan to the next.
    usual_move: f64,
    habits: Habits,
    /// The minute that is open: its start, its four prices, and its surprise.
    minute: Option<(Timestamp, [f64; 4], f64)>,
}

fn number(address: Address) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|at| address[12 + at]))
}

pub(crate) fn ratio(root: golem_evm::U256) -> f64 {
    (f64::from(root) / 2f64.powi(96)).powi(2)
}

impl Pool {
    pub(crate) fn heat(&self, now: Timestamp) -> f64 {
        self.heat.0 * (-(now - self.heat.1).over(HEAT_HALF_LIFE).max(0.0)).exp2()
    }

    pub(crate) fn warm(&mut self, now: Timestamp, by: f64) {
        self.heat = (self.heat(now) + by, now);
    }

    /// What is shown of a ratio of smallest units.
    pub(crate) fn price(&self, ratio: f64) -> f64 {
        let Some(Pair { decimals: [first, second], is_turned, .. }) = self.pair else { return ratio };
        let price = ratio * 10f64.powi(i32::from(first) - i32::from(second));
        if is_turned { 1.0 / price } else { price }
    }

    /// A scan warms it by how unusual its move is for this pool, so that a wild one does not hold attention for ever.
    pub(crate) fn scan(&mut self, now: Timestamp, depth: (f64, f64)) {
        if let Some(was) = self.depth.replace(depth).filter(|_| !self.is_followed) {
            let (moved, drained) =
                ((depth.0 / was.0).ln().abs(), (1.0 - depth.1 / was.1.max(1.0)).max(0.0) * was.1.min(1.0));
            self.warm(now, (moved / (self.usual_move + 0.002)).min(10.0) + 10.0 * drained * drained);
            self.usual_move += (moved - self.usual_move) / 10.0;
        }
        self.seen_at = now;
    }

    pub(crate) fn follow(&mut self, is_followed: bool) {
        if std::mem::replace(&mut self.is_followed, is_followed) != is_followed {
            self.minute = None;
            self.habits.lose_track();
        }
    }

    pub(crate) fn forecast(&mut self) {
        self.outlook.get_or_insert_with(|| Box::new(Outlook::new(MINUTE, HORIZON_MINUTES)));
    }

    /// Closes each minute that has ended by this time.
    pub(crate) fn reach(&mut self, now: Timestamp) {
        let start = Timestamp::from_unix(now.unix().div_euclid(60) * 60);
        while let Some((time, ratios, surprise)) = self.minute.take_if(|(time, ..)| *time < start) {
            let [open, one, other, close] = ratios.map(|ratio| self.price(ratio));
            let prices =
                || [open, one.max(other), one.min(other), close].map(|price| Price::nearest(price, 9).ok());
            if let Some(outlook) = &mut self.outlook
                && let [Some(open), Some(high), Some(low), Some(close)] = prices()
            {
                outlook.push(Bar::new(time, [open, high, low, close]), surprise);
            }
            self.minute = (start - time <= LONGEST_IDLE).then_some((time + MINUTE, [ratios[3]; 4], 0.0));
        }
        self.minute = self.minute.or(self.depth.map(|(ratio, _)| (start, [ratio; 4], 0.0)));
    }

    pub(crate) fn see(&mut self, triage: &mut Triage, log: &EventLog, event: &PoolEvent) -> (f64, Oddity) {
        let mut happening = Happening::default();
        (happening.block, happening.kind) = (log.block, log.topics[0][0].into());
        happening.parties = [event.actor, event.recipient.unwrap_or(event.actor)].map(number);
        happening.amounts = event
            .amounts
            .map(|amount| f64::from(amount.unsigned_abs()) * if amount.is_negative() { -1.0 } else { 1.0 });
        happening.swap = event
            .price
            .zip(event.liquidity)
            .map(|((root, _), liquidity)| (ratio(root), liquidity as f64))
            .filter(|swap| swap.0 > 0.0);
        let (surprise, oddity) = triage.judge(&mut self.habits, &happening);

        self.reach(log.time);
        self.depth = happening.swap.or(self.depth);
        if let Some(((_, [_, high, low, close], sum), (ratio, _))) = self.minute.as_mut().zip(self.depth) {
            (*high, *low, *close, *sum) = (high.max(ratio), low.min(ratio), ratio, *sum + surprise);
        }
        (self.events, self.swaps, self.seen_at) =
            (self.events + 1, self.swaps + u64::from(event.price.is_some()), log.time);
        self.warm(log.time, 0.02 + surprise.min(10.0));
        (surprise, oddity)
    }
}
