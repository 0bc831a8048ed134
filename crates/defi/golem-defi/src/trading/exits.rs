//! Keeps each market's open trade in step with the books, and says which exits have been set off.

use golem_core::{Price, Timestamp, Untrusted};
use golem_portfolio::{Candles, Holding, InstrumentId, IntrabarPrices};
use golem_safety::{Limit, Limits};

use super::Trading;
use super::open_trade::OpenTrade;
use crate::expr::Inputs;
use crate::planner::{Account, Goal, Intent, TOLERANCE};
use crate::strategy::{PRICE_EXITS, Strategy};

/// A position under this share of the capital, or under the gas of two orders, is too small to sell.
const DUST: f64 = 1e-7;

/// Whether a share gives an exit a level above zero. A stop may rise past the entry price, and a target fall under it.
fn is_usable(kind: Limit, share: f64) -> bool {
    match kind {
        Limit::Trail => share > 0.0 && share < 1.0,
        Limit::TakeProfit => share.is_finite() && share > -1.0,
        _ => share.is_finite() && share < 1.0,
    }
}

impl Trading {
    /// Whether its strategy has `[exits]`.
    #[inline]
    pub fn has_exits(&self) -> bool {
        !self.exit_terms.is_empty()
    }

    /// Works out each exit's share from the last close. One that has no usable value now keeps its last.
    pub(super) fn refresh_exit_terms(&mut self) {
        let (exits, valuation) = (&self.strategy.exits, self.account.valuation());
        let traded = self.strategy.instruments.iter().filter(|instrument| !instrument.is_refuge).count();
        self.exit_terms.resize(if exits.is_empty() { 0 } else { traded }, Default::default());
        for (place, terms) in self.exit_terms.iter_mut().enumerate() {
            let inputs = Inputs {
                market: InstrumentId(place),
                price: valuation.price(InstrumentId(place)),
                shadow_position: None,
                valuation: Some(valuation),
                drawdown: self.real.drawdown,
                terms: self.terms.values(),
                measures: &self.real.measures,
            };
            let (before, mut is_complete) = (terms.shares, true);
            for ((share, exit), kind) in terms.shares.iter_mut().zip(&exits.by_price).zip(PRICE_EXITS) {
                let value = exit.as_ref().map(|exit| exit.shares[place].value(&inputs));
                *share = value.and_then(|value| if is_usable(kind, value) { Some(value) } else { *share });
                is_complete &= exit.is_none() || share.is_some();
            }
            // An edit must not take a working stop away before the one that replaces it has a level.
            if !is_complete {
                terms.shares = [0, 1, 2].map(|kind| terms.shares[kind].or(before[kind]));
            }
            terms.after = exits.after;
        }
    }

    /// Puts a new strategy's exits into force at once. One that was set off under other terms is judged afresh.
    pub(super) fn adopt_exits(&mut self, old: &Strategy) {
        if old.exits.describe(&old.terms) != self.strategy.exits.describe(&self.strategy.terms) {
            self.trades.iter_mut().flatten().for_each(|trade| trade.fired = None);
        }
        self.refresh_exit_terms();
        self.follow_trades(None);
    }

    /// Whether one of a market's exits has had no value yet, or is at the entry price. A position that was opened now would
    /// have no such exit, or be sold at once.
    pub(super) fn lacks_exit_level(&self, instrument: InstrumentId) -> bool {
        let Some(terms) = self.exit_terms.get(instrument.0) else { return false };
        let mut exits = self.strategy.exits.by_price.iter().zip(terms.shares);
        exits.any(|(exit, share)| exit.is_some() && share.is_none_or(|share| share <= 0.0))
    }

    /// The name of a stop that a position is waiting for, if it has no other: an exit that has had no usable value yet,
    /// or a rule whose windows are not full. A loss limit works from the start.
    pub fn stop_not_ready(&self, limits: &Limits) -> Option<Untrusted> {
        let (strategy, valuation) = (&self.strategy, self.account.valuation());
        let markets = (0..strategy.instruments.len()).map(InstrumentId);
        let mut held = markets.filter(|&market| valuation.share(valuation.worth(market)) > TOLERANCE);
        held.find_map(|market| {
            let shares = self.exit_terms.get(market.0).map_or([None; 3], |terms| terms.shares);
            let exits = PRICE_EXITS.into_iter().zip(&strategy.exits.by_price).zip(shares);
            let exits = exits.filter(|((kind, exit), share)| {
                *kind != Limit::TakeProfit && (exit.is_some() || share.is_some())
            });
            let exits = exits.map(|((kind, _), share)| (Untrusted::from(kind.to_string()), share.is_some()));
            let rules =
                strategy.rules.iter().filter(|rule| rule.instrument == market && strategy.is_stop(rule));
            let rules = rules.map(|rule| (rule.name.clone(), self.terms.are_ready(&rule.terms)));
            let stops = Vec::from_iter(exits.chain(rules));
            let has_working_stop = limits.bounds_loss() || stops.iter().any(|(_, is_ready)| *is_ready);
            stops.into_iter().next().filter(|_| !has_working_stop).map(|(name, _)| name)
        })
    }

    pub(super) fn open_trade(&self, instrument: InstrumentId) -> Option<&OpenTrade> {
        self.trades.get(instrument.0)?.as_ref()
    }

    /// Opens, changes and ends the trades after a change to the books. `time` is when that happened, if it is known.
    pub(super) fn follow_trades(&mut self, time: Option<Timestamp>) {
        self.trades.resize(self.exit_terms.len(), None);
        for place in 0..self.trades.len() {
            self.trades[place] = self.trade_in(&self.account, InstrumentId(place), self.trades[place], time);
        }
    }

    /// What has become of an account's trade in a market, the real one's or a shadow's.
    pub(super) fn trade_in(
        &self,
        account: &Account,
        market: InstrumentId,
        before: Option<OpenTrade>,
        time: Option<Timestamp>,
    ) -> Option<OpenTrade> {
        let (portfolio, price) = (account.portfolio(), account.price(market).map(Price::to_f64));
        let Holding { instrument, position, .. } = &portfolio.holdings()[market.0];
        let is_pooled = portfolio.liquidity_in(instrument.market).is_some();
        let entry = position.entry_price().or(price)?;
        let dust = (2.0 * self.simulator.costs.gas.to_f64()).max(DUST * portfolio.capital().to_f64());
        if !is_pooled && position.quantity.to_f64() * price.unwrap_or(entry) <= dust {
            return None;
        }
        let trade = before.unwrap_or(OpenTrade::new(entry, time.or(position.opened).unwrap_or_default()));
        let was_pooled = trade.was_pooled || is_pooled;
        Some(OpenTrade { entry: if was_pooled { trade.entry } else { entry }, was_pooled, ..trade })
    }

    /// Takes a bar's highs. On a chain the peaks come from the prices between closes, since a high may be a pushed pool's.
    #[inline]
    pub(super) fn follow_highs(&mut self, candles: &Candles) {
        self.at_close = self.intrabar.take().filter(|prices| prices.is_at_close);
        if self.at_close.is_some() {
            return;
        }
        for (place, trade) in self.trades.iter_mut().enumerate() {
            if let Some((trade, prices)) = trade.as_mut().zip(candles.prices(InstrumentId(place))) {
                trade.peak = trade.peak.max(prices.high.to_f64());
            }
        }
    }

    /// Each open trade as it would be after these prices.
    pub(super) fn trades_after(
        &self,
        prices: &IntrabarPrices,
        now: Timestamp,
    ) -> impl Iterator<Item = Option<OpenTrade>> {
        self.trades.iter().zip(&self.exit_terms).enumerate().map(move |(place, (trade, terms))| {
            let Some(bounds) = prices.of(InstrumentId(place)) else { return *trade };
            Some((*trade)?.after_price(terms, [bounds.low.to_f64(), bounds.high.to_f64()], now))
        })
    }

    /// Whether one of a market's exits has been set off, and its sale is not yet done.
    pub fn is_exiting(&self, instrument: InstrumentId) -> bool {
        self.open_trade(instrument).is_some_and(|trade| trade.fired.is_some())
    }

    pub(super) fn fired_exits(&self) -> Vec<(Limit, Intent)> {
        let sale = |(place, trade): (usize, &Option<OpenTrade>)| {
            Some((trade.as_ref()?.fired?, Goal::Lower(0.0).of(InstrumentId(place))))
        };
        self.trades.iter().enumerate().filter_map(sale).collect()
    }
}
