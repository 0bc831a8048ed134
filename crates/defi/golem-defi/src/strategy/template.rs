//! Commented strategies to start from.

/// A strategy that `bardo init` can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Template {
    /// Hold while a short average is above a long one.
    Trend,
    /// Keep a fixed share of equity in the base token.
    Rebalance,
    /// Buy a fixed amount every week.
    WeeklyBuy,
    /// Hold less when the Golem forecasts more volatility.
    VolatilityTarget,
}

macro_rules! template {
    ($name:literal) => {
        concat!(
            include_str!(concat!("../../templates/", $name, ".md")),
            include_str!("../../templates/settings.md")
        )
    };
}

impl Template {
    /// The text of its `STRATEGY.md`.
    pub fn text(self) -> &'static str {
        match self {
            Self::Trend => template!("trend"),
            Self::Rebalance => template!("rebalance"),
            Self::WeeklyBuy => template!("weekly-buy"),
            Self::VolatilityTarget => template!("volatility-target"),
        }
    }
}
