//! A concentrated liquidity position: what it holds at a price, and what it earns.
//!
//! These are floats, since they value and size a position. The books take only the whole units of a receipt.

use golem_core::{Amount, Share, Token};
use golem_ta::Leg;
use serde::{Deserialize, Serialize};

use crate::fee_estimate::FeeEstimate;
use crate::instrument::Market;

/// The logarithm of 1.0001.
const TICK: f64 = 0.000_099_995_000_333_308_35;
const LAST_TICK: f64 = 887_272.0;

/// The pool that liquidity goes into.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolTerms {
    /// Its share of what is paid in.
    pub fee: Share,
    /// Which token its files count first, if the owner has said.
    pub token0: Option<Token>,
    /// The share of its fees that the protocol keeps.
    #[serde(default)]
    pub protocol_fee: Share,
    /// With no record of its swaps, fees are taken to be this share of what price moves cost a position, if the owner
    /// has said. Otherwise they are a [`FeeEstimate`].
    pub fee_cover: Option<f64>,
}

impl PoolTerms {
    /// A Uniswap pool on Base with this fee. The protocol keeps a quarter of the fees in the two lowest tiers, and a sixth
    /// in the others.
    pub fn usual(fee: Share) -> Self {
        let kept = if fee <= Share::nearest(0.0005) { 1.0 / 4.0 } else { 1.0 / 6.0 };
        Self { fee, token0: None, protocol_fee: Share::nearest(kept), fee_cover: None }
    }

    /// The ticks between the ends that a range may have.
    fn spacing(&self) -> f64 {
        match (self.fee.to_f64() * 1e4).round() {
            ..=1.0 => 1.0,
            points => 2.0 * points,
        }
    }

    /// The nearest range that the pool allows, at least one step wide, unless the prices make none.
    pub fn range(&self, market: Market, prices: [f64; 2]) -> Option<Range> {
        let (step, last) = (self.spacing(), (LAST_TICK / self.spacing()).floor());
        let steps = |price: f64| {
            ((libm::log(price) - market.log_scale()) / TICK / step).round().clamp(-last, last - 1.0)
        };
        let [lower, upper] = prices.map(steps);
        (0.0 < prices[0] && prices[0] < prices[1])
            .then(|| Range { lower: (lower * step) as i32, upper: (upper.max(lower + 1.0) * step) as i32 })
    }
}

impl Market {
    /// The logarithm of the price at which one smallest unit of each token is worth the same.
    fn log_scale(self) -> f64 {
        (f64::from(self.base.decimals()) - f64::from(self.quote.decimals())) * std::f64::consts::LN_10
    }

    /// A pool's units of liquidity in one that is counted in whole tokens.
    pub fn liquidity_unit(self) -> f64 {
        libm::exp10(f64::from(self.base.decimals() + self.quote.decimals()) / 2.0)
    }

    /// The price at a tick, where ticks rise with the price.
    pub fn price_at(self, tick: f64) -> f64 {
        libm::exp(tick * TICK + self.log_scale())
    }
}

/// Two ticks, which rise with the price. A pool that counts the quote token first has their negatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    /// Below this, a position is all base tokens.
    pub lower: i32,
    /// Above this, it is all quote tokens.
    pub upper: i32,
}

impl Range {
    /// Its two prices.
    pub fn prices(self, market: Market) -> [f64; 2] {
        [self.lower, self.upper].map(|tick| market.price_at(tick.into()))
    }

    /// The base and quote tokens behind one whole unit of liquidity.
    pub fn holds(self, market: Market, price: f64) -> [f64; 2] {
        let [low, high] = self.prices(market).map(f64::sqrt);
        let root = price.sqrt().clamp(low, high);
        [1.0 / root - 1.0 / high, root - low]
    }

    /// The most liquidity, in a pool's units, that these base and quote tokens can back.
    pub fn liquidity_for(self, market: Market, price: f64, tokens: [Amount; 2]) -> u128 {
        let each = self.holds(market, price).into_iter().zip(tokens).filter(|(needs, _)| *needs > 0.0);
        let whole = each.map(|(needs, has)| has.to_f64() / needs).fold(f64::INFINITY, f64::min);
        (whole * market.liquidity_unit()).min(1e37) as u128
    }
}

/// Liquidity in a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiquidityPosition {
    /// Where it is.
    pub range: Range,
    /// How much, in the pool's units.
    pub liquidity: u128,
    /// The base and quote tokens that went in.
    pub deposited: [Amount; 2],
    /// The fees in each that have not been collected.
    pub owed: [Amount; 2],
}

impl LiquidityPosition {
    /// One that has been found on a chain, with these fees waiting. What went into it is taken to be what it holds.
    pub fn found(range: Range, liquidity: u128, owed: [Amount; 2], price: f64) -> Self {
        let position = Self { range, liquidity, deposited: owed, owed };
        Self { deposited: position.principal(price), ..position }
    }

    /// The market that it is in.
    pub fn market(&self) -> Market {
        Market { base: self.owed[0].token(), quote: self.owed[1].token() }
    }

    /// Its liquidity, counted in whole tokens.
    pub fn size(&self) -> f64 {
        self.liquidity as f64 / self.market().liquidity_unit()
    }

    /// The base and quote tokens that it would give back, fees aside.
    pub fn holds(&self, price: f64) -> [f64; 2] {
        self.range.holds(self.market(), price).map(|each| each * self.size())
    }

    /// Those tokens as amounts.
    pub fn principal(&self, price: f64) -> [Amount; 2] {
        self.amounts(self.holds(price))
    }

    /// The base and quote tokens that it would give back, with its fees.
    pub fn tokens(&self, price: f64) -> [Amount; 2] {
        let principal = self.principal(price);
        [0, 1].map(|side| principal[side] + self.owed[side])
    }

    fn amounts(&self, whole: [f64; 2]) -> [Amount; 2] {
        [0, 1].map(|at| Amount::nearest(whole[at], self.owed[at].token()))
    }

    /// Whether it earns at this price.
    pub fn is_in_range(&self, price: f64) -> bool {
        let [low, high] = self.range.prices(self.market());
        (low..high).contains(&price)
    }

    /// The share of a stretch of prices, given by their roots, that is in its range.
    fn overlap(&self, [from, to]: [f64; 2]) -> f64 {
        let [low, high] = self.range.prices(self.market()).map(f64::sqrt);
        match to > from {
            true => (to.min(high) - from.max(low)).max(0.0) / (to - from),
            false => f64::from((low..high).contains(&from)),
        }
    }

    /// Its fees from real swaps. Its own liquidity is added to what they met, so it never takes all of them.
    pub fn fees_from(&self, pool: &PoolTerms, legs: &[Leg]) -> [Amount; 2] {
        let (own, fee) = (self.size(), pool.fee.to_f64() * pool.protocol_fee.rest().to_f64());
        let share = |leg: &Leg| fee * self.overlap(leg.roots) * own / (own + leg.liquidity);
        self.amounts(legs.iter().fold([0.0; 2], |sum, leg| {
            let share = share(leg);
            [0, 1].map(|at| sum[at] + share * leg.paid[at])
        }))
    }

    /// An estimate of its fees in a bar, half in each token. `reserve` is the pool's virtual reserve without it.
    pub(crate) fn estimated_fees(&self, pool: &PoolTerms, bar: &FeeEstimate, reserve: f64) -> [Amount; 2] {
        let close = bar.prices.close.to_f64();
        let in_range = self.overlap(bar.extremes().map(f64::sqrt));
        let pool_yield = match pool.fee_cover {
            Some(cover) => bar.covered_yield(cover),
            None => {
                let share_of_others = reserve / (reserve + self.size() * close.sqrt());
                bar.fitted_yield(self.market(), pool.fee.to_f64()) * share_of_others
            }
        };
        let worth = pool_yield * self.size() * close.sqrt() * in_range * pool.protocol_fee.rest().to_f64();
        self.amounts([worth / 2.0 / close, worth / 2.0])
    }
}
