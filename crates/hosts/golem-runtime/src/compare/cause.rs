//! The reasons for which a Golem's trades differ from a backtest's.

use std::ops::{Add, Index, IndexMut, Mul, Sub};

use serde::Serialize;

/// Why a trade was at another price or time than the backtest's, or was on one side only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    /// It was sent at once, and the market was not at the backtest's price.
    Price,
    /// It was sent late, or had to be sent again.
    Delay,
    /// A guard or the grant held it.
    HeldOrders,
    /// The owner had paused the Golem.
    Paused,
    /// The Golem was not running, or could not read the chain.
    Downtime,
    /// The owner traded or moved its tokens.
    Owner,
    /// A pool or a lender changed what it held.
    LiquidityAndLoans,
    /// The two decided otherwise, for none of those reasons.
    Unexplained,
}

impl GapCause {
    pub(super) const ALL: [Self; 8] = [
        Self::Price,
        Self::Delay,
        Self::HeldOrders,
        Self::Paused,
        Self::Downtime,
        Self::Owner,
        Self::LiquidityAndLoans,
        Self::Unexplained,
    ];

    /// Its name, for a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Price => "price",
            Self::Delay => "delay",
            Self::HeldOrders => "held",
            Self::Paused => "paused",
            Self::Downtime => "downtime",
            Self::Owner => "your own",
            Self::LiquidityAndLoans => "liquidity or loan",
            Self::Unexplained => "unexplained",
        }
    }
}

/// A figure that is split by cause.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Split([f64; GapCause::ALL.len()]);

impl Split {
    pub(super) fn only(cause: GapCause, value: f64) -> Self {
        let mut split = Self::default();
        split[cause] = value;
        split
    }

    pub(super) fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub(super) fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.map(change))
    }

    /// The same, with one cause's part counted as another's.
    pub(super) fn relabel(mut self, from: GapCause, to: GapCause) -> Self {
        let part = std::mem::take(&mut self[from]);
        self[to] += part;
        self
    }

    /// The cause with the largest part, whatever its sign, unless all are zero.
    pub(super) fn largest(&self) -> Option<GapCause> {
        let parts = GapCause::ALL.into_iter().filter(|&cause| self[cause] != 0.0);
        parts.max_by(|&a, &b| self[a].abs().total_cmp(&self[b].abs()))
    }
}

impl Index<GapCause> for Split {
    type Output = f64;

    fn index(&self, cause: GapCause) -> &f64 {
        &self.0[cause as usize]
    }
}

impl IndexMut<GapCause> for Split {
    fn index_mut(&mut self, cause: GapCause) -> &mut f64 {
        &mut self.0[cause as usize]
    }
}

impl Add for Split {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| self.0[place] + other.0[place]))
    }
}

impl Sub for Split {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| self.0[place] - other.0[place]))
    }
}

impl Mul<f64> for Split {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.map(|part| part * factor)
    }
}
