//! What an owner can forbid.

use std::fmt;

use golem_core::{Amount, Span};
use serde::{Deserialize, Serialize};

/// Prices may carry a position this far past its limit before it is trimmed, or every bar would trade.
/// A limit under 10% allows a tenth of itself.
const DRIFT: f64 = 0.01;

/// The owner's limits. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// The largest share of equity at risk.
    pub max_position: Option<f64>,
    /// The fall from peak equity at which the position is closed and trading stops.
    pub max_drawdown: Option<f64>,
    /// How long trading stops after `max_drawdown`. Without it, for good.
    pub resume_after: Option<Span>,
    /// The loss since midnight UTC at which the position is closed and trading stops for 24 hours.
    pub max_daily_loss: Option<f64>,
    /// The largest order that adds risk.
    pub max_order: Option<Amount>,
    /// The most orders that add risk in any 24 hours.
    pub max_orders_per_day: Option<usize>,
}

impl Limits {
    /// Whether a loss closes the position.
    #[inline]
    pub fn bounds_loss(&self) -> bool {
        self.max_drawdown.is_some() || self.max_daily_loss.is_some()
    }

    /// Whether this share of equity is so far past `max_position` that it must be brought back.
    #[inline]
    pub fn calls_for_trim(&self, exposure: f64) -> bool {
        self.max_position.is_some_and(|most| exposure > most + DRIFT.min(most / 10.0))
    }

    /// These limits, with another's position and loss limits wherever those are tighter.
    pub fn tightened(self, by: &Self) -> Self {
        let least = |own: Option<f64>, other: Option<f64>| own.into_iter().chain(other).reduce(f64::min);
        Self {
            max_position: least(self.max_position, by.max_position),
            max_drawdown: least(self.max_drawdown, by.max_drawdown),
            max_daily_loss: least(self.max_daily_loss, by.max_daily_loss),
            ..self
        }
    }
}

/// One of the [`Limits`], or an exit that a domain watches. It prints as its key in a strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// [`Limits::max_position`].
    MaxPosition,
    /// [`Limits::max_drawdown`].
    MaxDrawdown,
    /// [`Limits::max_daily_loss`].
    MaxDailyLoss,
    /// [`Limits::max_order`].
    MaxOrder,
    /// [`Limits::max_orders_per_day`].
    MaxOrdersPerDay,
    /// The least health of a loan, which a domain watches.
    MinHealth,
    /// A fall from where a position was opened.
    Stop,
    /// A fall from the best that a position has been.
    Trail,
    /// A rise from where a position was opened.
    TakeProfit,
    /// The longest that a position is held.
    After,
}

impl Limit {
    /// Every limit.
    pub const ALL: [Self; 10] = [
        Self::MaxPosition,
        Self::MaxDrawdown,
        Self::MaxDailyLoss,
        Self::MaxOrder,
        Self::MaxOrdersPerDay,
        Self::MinHealth,
        Self::Stop,
        Self::Trail,
        Self::TakeProfit,
        Self::After,
    ];

    /// Whether it closes a whole position.
    pub fn closes_position(self) -> bool {
        match self {
            Self::MaxDrawdown | Self::MaxDailyLoss => true,
            Self::Stop | Self::Trail | Self::TakeProfit | Self::After => true,
            Self::MaxPosition | Self::MaxOrder | Self::MaxOrdersPerDay | Self::MinHealth => false,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MaxPosition => "limits.max_position",
            Self::MaxDrawdown => "limits.max_drawdown",
            Self::MaxDailyLoss => "limits.max_daily_loss",
            Self::MaxOrder => "limits.max_order",
            Self::MaxOrdersPerDay => "limits.max_orders_per_day",
            Self::MinHealth => "lending.min_health",
            Self::Stop => "exits.stop",
            Self::Trail => "exits.trail",
            Self::TakeProfit => "exits.take_profit",
            Self::After => "exits.after",
        })
    }
}
