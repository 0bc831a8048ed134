//! What liquidity earns in a bar when only its candle is known.
//!
//! Most of a pool's fees come from arbitrage, which takes a quarter of the variance from each unit of liquidity. The
//! fees pay a share of that back, which grows with the fee tier and falls with how far the price moves in a block
//! (Milionis, Moallemi and Roughgarden, 2023). Other traders add a little, in proportion to the market's volume.
//!
//! `bench/fees.py` fits the constants here to real pools, and measures their error.

use golem_core::{Amount, Span};
use golem_ta::Ohlc;

use crate::instrument::Market;

/// The weight of arbitrage, beside volume.
const ARBITRAGE: f64 = 0.94;
/// The yield of a billion dollars of an exchange's volume.
const PER_BILLION: f64 = 5.4e-6;
/// The weight of arbitrage where the volume in dollars is not known.
const ARBITRAGE_ALONE: f64 = 0.98;
/// Volume counts up to this, since some vendors add up that of every exchange.
const MOST_DOLLARS_AN_HOUR: f64 = 250e6;
const BLOCK_SECONDS: f64 = 2.0;
/// The most yearly variance that earns fees. A jump in the price costs a position much, but pays it fees for only one
/// crossing of its range.
const MAX_VARIANCE: f64 = 9.0;

/// What a candle says of a period's trading.
#[derive(Clone, Copy, Debug)]
pub struct FeeEstimate {
    pub(crate) prices: Ohlc,
    pub(crate) previous_close: f64,
    /// In base tokens.
    pub(crate) volume: Option<f64>,
    pub(crate) elapsed: Span,
}

impl FeeEstimate {
    /// The estimate's mean error over a week, on pools that were left out of its fit.
    pub const ERROR: f64 = 0.09;

    /// The least and the most that real fees were in those weeks, for an estimate of this much.
    pub fn range(estimate: Amount) -> [Amount; 2] {
        [79, 138].map(|percent| estimate.scale(percent, 100))
    }

    /// The lowest and the highest price since the close before.
    pub(crate) fn extremes(&self) -> [f64; 2] {
        let Self { prices, previous_close, .. } = self;
        [prices.low.to_f64().min(*previous_close), prices.high.to_f64().max(*previous_close)]
    }

    /// A pool's fees over its virtual reserve, at this fee tier.
    pub(crate) fn fitted_yield(&self, market: Market, fee: f64) -> f64 {
        let [low, high] = self.extremes();
        // Parkinson's estimate is too low for a jump, or for a file that has only closes.
        let by_range = libm::log(high / low).powi(2) / (4.0 * std::f64::consts::LN_2);
        let variance = by_range.max(self.squared_return()).min(self.most_variance());
        let hours = self.elapsed.over(Span::HOUR);
        let move_in_a_block = (variance / (hours * 3_600.0) * BLOCK_SECONDS / 2.0).sqrt();
        let arbitrage = variance / 4.0 * fee / (fee + move_in_a_block);
        match self.volume.filter(|_| market.is_in_dollars()) {
            None => ARBITRAGE_ALONE * arbitrage,
            Some(volume) => {
                let dollars = (volume * self.prices.close.to_f64()).min(MOST_DOLLARS_AN_HOUR * hours);
                ARBITRAGE * arbitrage + PER_BILLION * dollars / 1e9
            }
        }
    }

    /// The same, if fees pay back this share of what arbitrage takes.
    pub(crate) fn covered_yield(&self, cover: f64) -> f64 {
        cover * self.squared_return().min(self.most_variance()) / 4.0
    }

    fn most_variance(&self) -> f64 {
        MAX_VARIANCE * self.elapsed.over(Span::YEAR)
    }

    fn squared_return(&self) -> f64 {
        libm::log(self.prices.close.to_f64() / self.previous_close).powi(2)
    }
}
