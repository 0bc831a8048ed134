//! The present value of each window and forecast that a strategy's rules use.

use golem_core::Span;
use golem_oracle::Prediction;
use golem_portfolio::{Candles, InstrumentId};
use golem_ta::Indicator;
use serde::{Deserialize, Serialize};

use crate::expr::Function;

/// Where a term's value comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Supply {
    /// An indicator over an instrument's closes, and what to multiply it by.
    Past { instrument: InstrumentId, indicator: Indicator, factor: f64 },
    /// A category of prediction.
    Forecast { function: Function, category: usize },
}

impl Supply {
    /// How many closes it needs before it has a value.
    pub(super) fn closes_needed(&self) -> usize {
        match self {
            Self::Past { indicator, .. } => indicator.closes_needed(),
            Self::Forecast { .. } => 0,
        }
    }
}

/// Everything here is by the term's place in the strategy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Terms {
    supplies: Vec<Supply>,
    /// NaN while a window fills.
    values: Vec<f64>,
    /// Whether every term has had a value, after which none is checked again.
    all_ready: bool,
    has_forecasts: bool,
}

impl Terms {
    /// Terms that have no values yet. The next bar brings one for each window that is full.
    pub(super) fn new(supplies: Vec<Supply>) -> Self {
        let has_forecasts = supplies.iter().any(|supply| matches!(supply, Supply::Forecast { .. }));
        Self { values: vec![f64::NAN; supplies.len()], supplies, all_ready: false, has_forecasts }
    }

    pub(super) fn supplies(&self) -> &[Supply] {
        &self.supplies
    }

    /// Each term's supply and its present value.
    pub(super) fn into_parts(self) -> impl Iterator<Item = (Supply, f64)> {
        self.supplies.into_iter().zip(self.values)
    }

    /// Terms that have these values until the next bar.
    pub(super) fn from_parts(parts: Vec<(Supply, f64)>) -> Self {
        let (supplies, values) = parts.into_iter().unzip();
        Self { values, ..Self::new(supplies) }
    }

    #[inline]
    pub(super) fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline]
    pub(super) fn are_ready(&self, terms: &[usize]) -> bool {
        self.all_ready || terms.iter().all(|&term| !self.values[term].is_nan())
    }

    /// Puts an empty window in a term's place, and fills it with these closes and their times in bars.
    pub(super) fn replace(
        &mut self,
        term: usize,
        mut supply: Supply,
        closes: impl Iterator<Item = (f64, f64)>,
    ) {
        if let Supply::Past { indicator, factor, .. } = &mut supply {
            let value = closes.fold(None, |_, (close, at)| indicator.push_at(close, at));
            self.values[term] = value.map_or(f64::NAN, |value| value * *factor);
        }
        self.supplies[term] = supply;
        self.all_ready = false;
    }

    /// Gives each indicator its instrument's close, which came `at` this time in bars. One whose instrument did not trade keeps its value.
    #[inline]
    pub(super) fn push(&mut self, candles: &Candles, at: f64) {
        for (supply, value) in self.supplies.iter_mut().zip(&mut self.values) {
            if let Supply::Past { instrument, indicator, factor } = supply
                && let Some(prices) = candles.prices(*instrument)
                && let Some(new) = indicator.push_at(prices.close.to_f64(), at)
            {
                *value = new * *factor;
            }
        }
        self.all_ready = self.all_ready || self.values.iter().all(|value| !value.is_nan());
    }

    /// Takes this tick's predictions, by category. They are of the logarithm of the price.
    #[inline]
    pub(super) fn take_forecasts(&mut self, predictions: &[Option<Prediction>]) {
        if !self.has_forecasts {
            return;
        }
        for (supply, value) in self.supplies.iter().zip(&mut self.values) {
            if let Supply::Forecast { function, category } = supply
                && let Some(Some(prediction)) = predictions.get(*category)
            {
                let horizon = prediction.resolves_at - prediction.made_at;
                *value = match function {
                    Function::ForecastLow => libm::exp(prediction.lower),
                    Function::ForecastHigh => libm::exp(prediction.upper),
                    Function::ForecastVolatility => prediction.deviation * Span::YEAR.over(horizon).sqrt(),
                    Function::Past(_) => unreachable!("an indicator is no forecast"),
                };
            }
        }
    }

    /// Whether a rule reads this category's predictions.
    #[inline]
    pub(super) fn reads(&self, wanted: usize) -> bool {
        let reads =
            |supply: &Supply| matches!(supply, Supply::Forecast { category, .. } if *category == wanted);
        self.has_forecasts && self.supplies.iter().any(reads)
    }

    /// Takes values that were worked out elsewhere, and drops its own indicators.
    #[inline]
    pub(super) fn give(&mut self, values: impl Iterator<Item = f64>) {
        self.supplies.clear();
        self.values.iter_mut().zip(values).for_each(|(value, given)| *value = given);
    }

    /// A copy that can take only so many more bars, and costs the same however long the windows are.
    pub(super) fn fork(&self, bars: usize) -> Self {
        let fork = |supply: &Supply| match supply {
            Supply::Past { instrument, indicator, factor } => {
                Supply::Past { instrument: *instrument, indicator: indicator.fork(bars), factor: *factor }
            }
            forecast @ Supply::Forecast { .. } => forecast.clone(),
        };
        Self { supplies: self.supplies.iter().map(fork).collect(), values: self.values.clone(), ..*self }
    }
}
