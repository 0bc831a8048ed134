//! Scores each thing that happens in a pool by how little it is like what came before.

mod fingerprint;
mod tail;

use serde::{Deserialize, Serialize};

use fingerprint::{Fingerprint, LEVELS, Patterns, Trait};
use tail::Tail;

/// Under this many of a token's smallest units, rounding decides a swap's price.
const DUST: f64 = 1e5;

/// Something that happened in a pool, in the pool's own units.
#[derive(Clone, Copy, Debug, Default)]
pub struct Happening {
    /// Its block.
    pub block: u64,
    /// Any number that is the same for events of one kind.
    pub kind: u64,
    /// The same for who did it, and for who was paid.
    pub parties: [u64; 2],
    /// The first and second token. What a swap took out is below zero.
    pub amounts: [f64; 2],
    /// For a swap, the second token's price of the first afterwards, and the liquidity in range.
    pub swap: Option<(f64, f64)>,
}

/// What stood out most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Oddity {
    /// The size of a swap.
    Size,
    /// The size of a change to a position.
    Position,
    /// How far a swap moved the price.
    Move,
    /// How far the liquidity fell.
    Drain,
    /// How far a swap's own price was from the pool's.
    Price,
    /// How many events shared its block.
    Burst,
    /// Its fingerprint.
    Pattern,
}

impl Oddity {
    /// In words.
    pub fn words(self) -> &'static str {
        match self {
            Self::Size => "a large swap",
            Self::Position => "a large position",
            Self::Move => "a large move of the price",
            Self::Drain => "a fall in liquidity",
            Self::Price => "a price unlike the pool's",
            Self::Burst => "a crowded block",
            Self::Pattern => "an unfamiliar pattern",
        }
    }
}

/// What is usual in one pool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Habits {
    /// By [`Oddity`].
    tails: [Tail; 7],
    last_price: Option<f64>,
    /// The liquidity after each of the last swaps. The least leaves out any that came for one swap alone.
    depths: [f64; 3],
    /// The last block, and how many events it has had.
    crowd: (u64, u32),
}

impl Habits {
    /// Events have been missed, so the next is not to be compared with the last.
    pub fn lose_track(&mut self) {
        (self.last_price, self.depths) = Default::default();
    }
}

/// The patterns that all pools share.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Triage(Patterns);

impl Triage {
    /// An event's surprise in nats, and its chief cause. It is judged before it is learned from.
    pub fn judge(&mut self, habits: &mut Habits, event: &Happening) -> (f64, Oddity) {
        let (mut total, mut chief) = (0.0, (0.0, Oddity::Pattern));
        let mut weigh = |oddity: Oddity, steps: f64| {
            let (surprise, rarity) = habits.tails[oddity as usize].meet(steps);
            total += surprise;
            chief = if surprise > chief.0 { (surprise, oddity) } else { chief };
            Trait::Level((-libm::log2(rarity) as usize).min(LEVELS))
        };
        let half_octaves = |value: f64| 2.0 * libm::log2(value.max(1e-9));
        let apart = |one: f64, other: f64| libm::log(one / other);
        let ([first, second], before) = (event.amounts.map(f64::abs), habits.last_price);
        let had = habits.depths.into_iter().fold(f64::INFINITY, f64::min);
        if let Some((price, liquidity)) = event.swap {
            (habits.last_price, habits.depths) =
                (Some(price), [habits.depths[1], habits.depths[2], liquidity]);
        }
        habits.crowd =
            (event.block, if habits.crowd.0 == event.block { habits.crowd.1.saturating_add(1) } else { 1 });

        let worth = second + first * habits.last_price.unwrap_or(0.0);
        let size = match event.swap {
            Some(_) => weigh(Oddity::Size, half_octaves(worth)),
            None => weigh(Oddity::Position, half_octaves(worth)),
        };
        let mut moved = Trait::Level(0);
        if let Some(((price, liquidity), was)) = event.swap.zip(before) {
            moved = weigh(Oddity::Move, half_octaves(apart(price, was).abs()));
            weigh(Oddity::Drain, 4.0 * apart(had.max(1.0), liquidity.max(1.0)).max(0.0));
            if first.min(second) > DUST {
                let paid = second / first;
                weigh(
                    Oddity::Price,
                    half_octaves(apart(paid, paid.clamp(price.min(was), price.max(was))).abs()),
                );
            }
        }
        let crowd = weigh(Oddity::Burst, half_octaves(habits.crowd.1.into()));
        let [actor, paid] = event.parties;
        let [kind, direction, actor, is_own] =
            [event.kind, (event.amounts[0] > 0.0).into(), actor, (actor == paid).into()].map(Trait::Name);
        let novelty = self.0.meet(Fingerprint::of([kind, direction, actor, is_own, size, moved, crowd]));
        weigh(Oddity::Pattern, 20.0 * novelty);
        (total, chief.1)
    }
}
