//! Prices from between two closes: those that a chain shows, and those that a bar of history must have passed through.

use golem_core::{Price, Timestamp};
use golem_portfolio::{
    Candles, Infeasible, InstrumentId, IntrabarPrices, OrderKind, PathPoint, PriceBounds, Receipt,
};

use super::Trading;
use super::open_trade::{BarPath, ROUNDING};

/// Halving a fall this often finds a loss limit's price to more digits than a price keeps.
const HALVINGS: usize = 50;
/// The digits of a price inside a bar.
const DIGITS: usize = 12;

impl Trading {
    pub(super) fn see_intrabar(&mut self, prices: IntrabarPrices, now: Timestamp) {
        self.trades = self.trades_after(&prices, now).collect();
        for (place, bounds) in prices.bounds.iter().enumerate() {
            if let Some(bounds) = bounds {
                self.account.see_price(InstrumentId(place), bounds.high);
            }
        }
        self.intrabar = Some(prices);
    }

    /// Whether these prices would set off an exit, move a trailing stop, or take equity down to `loss_floor`.
    pub fn is_moved_by(&self, prices: &IntrabarPrices, now: Timestamp, loss_floor: Option<f64>) -> bool {
        let [_, trail, _] = &self.strategy.exits.by_price;
        let changes_a_trade = self.trades_after(prices, now).zip(&self.trades).any(|(new, old)| {
            new.zip(*old).is_some_and(|(new, old)| new.fired != old.fired || (trail.is_some() && new != old))
        });
        changes_a_trade || loss_floor.is_some_and(|floor| self.equity_within(prices)[1] <= floor)
    }

    /// An instrument's price when it was last seen, if that was after the last close.
    pub fn intrabar_price(&self, instrument: InstrumentId) -> Option<Price> {
        Some(self.intrabar.as_ref()?.of(instrument)?.high)
    }

    /// The least and the most that equity can be taken to be, if that is not just its worth at the last close.
    #[inline]
    pub(super) fn present_equity_bounds(&self) -> Option<[f64; 2]> {
        if let Some(prices) = self.intrabar.as_ref().or(self.at_close.as_ref()) {
            return Some(self.equity_within(prices));
        }
        // A quote token that loses its peg lifts every price. That is no gain to measure a later fall from.
        let valuation = self.account.valuation();
        let peg = Some(1.0 / valuation.price(self.strategy.refuge()?)).filter(|peg| *peg < 1.0)?;
        Some([self.equity_at(|id| Some(valuation.price(id) * peg)), valuation.equity()])
    }

    fn equity_within(&self, prices: &IntrabarPrices) -> [f64; 2] {
        [
            self.equity_at(|id| Some(prices.of(id)?.low.to_f64())),
            self.equity_at(|id| Some(prices.of(id)?.high.to_f64())),
        ]
    }

    #[inline]
    pub(super) fn equity_at(&self, price: impl Fn(InstrumentId) -> Option<f64>) -> f64 {
        self.account.valuation().equity_at(self.portfolio(), price)
    }

    /// The next prices inside a bar of history at which an exit or a loss limit acts. All markets are taken to reach their
    /// lows together, and then their highs.
    #[inline]
    pub fn next_prices_inside(&self, candles: &Candles, loss_floor: Option<f64>) -> Option<IntrabarPrices> {
        if self.trades.is_empty() && loss_floor.is_none() {
            return None;
        }
        let last = self.intrabar.as_ref().and_then(|prices| prices.simulated);
        let from = last.map_or(0.0, |last| last.progress);
        let path = |id: InstrumentId| candles.prices(id).map(BarPath::through);
        let exits =
            self.trades.iter().zip(&self.exit_terms).enumerate().filter_map(|(place, (trade, terms))| {
                // An exit that was set off in this bar and is still here could not be done. It is tried at the next open.
                let trade = trade.filter(|trade| last.is_none() || trade.fired.is_none())?;
                trade.first_exit(terms, &path(InstrumentId(place))?, from, candles.bar.time)
            });
        let limit = loss_floor.and_then(|floor| self.reaches_floor(candles, floor, from));
        let mut progress = exits.chain(limit).reduce(f64::min)?;
        // A trailing stop that is met after the high is measured from it.
        if from < BarPath::AT_HIGH {
            progress = progress.min(BarPath::AT_HIGH);
        }
        let number = last.map_or(0, |last| last.number + 1);
        if number > self.trades.len() + 3 {
            return None;
        }
        let bounds = (0..self.strategy.instruments.len()).map(|place| {
            let price = path(InstrumentId(place))?.at(progress);
            Price::nearest(price, DIGITS).ok().map(PriceBounds::exactly)
        });
        Some(IntrabarPrices {
            bounds: bounds.collect(),
            is_at_close: false,
            simulated: Some(PathPoint { progress, number }),
        })
    }

    /// Fills an order in a bar of history: at the last prices inside it that were acted on, or else at its open.
    #[inline]
    pub fn fill_in_bar(&self, order: &OrderKind, candles: &Candles) -> Result<Receipt, Infeasible> {
        let Some(prices) = self.intrabar.as_ref().filter(|prices| prices.simulated.is_some()) else {
            return self.simulator.fill_at_open(order, self.portfolio(), candles);
        };
        let instrument = self.portfolio().id_of(order.asset());
        let bounds = prices.of(instrument).ok_or(Infeasible::NoPrice)?;
        self.simulator.in_bar(candles, instrument).fill(order, self.portfolio(), bounds.low)
    }

    /// How far along a bar equity first comes down to a floor, if it does.
    #[inline]
    fn reaches_floor(&self, candles: &Candles, floor: f64, from: f64) -> Option<f64> {
        if self.account.valuation().at_risk() <= 0.0 && self.portfolio().liquidity().is_empty() {
            return None;
        }
        // A little under, so that the limit is still met once the prices have been rounded.
        let floor = floor * (1.0 - ROUNDING / 10.0);
        let is_under = |progress: f64| {
            self.equity_at(|id| Some(BarPath::through(candles.prices(id)?).at(progress))) <= floor
        };
        let (mut above, mut under) = (from, from.max(BarPath::AT_LOW));
        if !is_under(under) {
            return None;
        }
        if is_under(above) {
            return Some(above);
        }
        for _ in 0..HALVINGS {
            let middle = f64::midpoint(above, under);
            *if is_under(middle) { &mut under } else { &mut above } = middle;
        }
        Some(under)
    }
}
