//! A make-believe position in one instrument, which pays the same costs and fills as late as the real one.
//!
//! It keeps a share of equity and no amounts, and is always as large as the real account. So a rule that has lost
//! nearly everything in the shadow can still show an edge that begins later. Rules that provide, lend or shelter need
//! a whole account, which is topped up for the same reason.
//!
//! A shadow knows only its own instrument. Its rules see the others' positions, and the drawdown of a portfolio of
//! several, as they really are.

use golem_core::{Price, Timestamp};
use golem_portfolio::{Candles, InstrumentId, Portfolio, Posting, Side};
use golem_safety::Limits;
use serde::{Deserialize, Serialize};

use super::open_trade::{BarPath, OpenTrade};
use super::{AccountView, Trading};
use crate::expr::Measure;
use crate::planner::{self, Account, Goal, Intent};

/// See the module's documentation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    pub(super) instrument: InstrumentId,
    /// The share of equity in that instrument.
    pub(super) position: f64,
    pub(super) view: AccountView,
    /// The share of equity to buy at the next open, or below zero to sell.
    pending: f64,
    /// The real account's equity at the last close, which sets the size of its orders.
    size: f64,
    /// `None` if it holds nothing, or the strategy has no exits.
    trade: Option<OpenTrade>,
    exact: Option<Box<ExactShadow>>,
}

/// A shadow's whole account, which goes through the planner and the simulator as the real one does.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct ExactShadow {
    account: Account,
    /// What to do at the next open, at most one for each instrument.
    intents: Vec<Intent>,
    limits: Limits,
}

impl ExactShadow {
    fn equity(&self) -> f64 {
        self.account.valuation().trading_equity() - self.account.portfolio().costs().gas_outside_cash.to_f64()
    }

    fn want(&mut self, intent: Intent) {
        if self.intents.iter().all(|earlier| earlier.instrument != intent.instrument) {
            self.intents.push(intent);
        }
    }

    /// Lives through a period, and returns equity over what it was.
    fn advance(
        &mut self,
        trading: &Trading,
        candles: &Candles,
        market: InstrumentId,
        trade: &mut Option<OpenTrade>,
    ) -> f64 {
        self.top_up();
        let before = self.equity();
        for intent in std::mem::take(&mut self.intents) {
            self.carry_out(intent, trading, candles, |id| Some(candles.prices(id)?.open));
        }
        if trading.has_exits() {
            *trade = trading.trade_in(&self.account, market, *trade, Some(candles.bar.time));
        }
        if let Some(exit) = exit_price(trade, trading, candles, market) {
            self.carry_out(Goal::Lower(0.0).of(market), trading, candles, |_| Price::nearest(exit, 12).ok());
        }
        let closed_at = candles.bar.time.after(trading.interval);
        self.account.close_period(candles, closed_at, Some((&trading.simulator, trading.elapsed)), drop);
        if before > 0.0 { (self.equity() / before).max(1e-9) } else { 1.0 }
    }

    /// Doubles an account that has lost half of the capital.
    fn top_up(&mut self) {
        let portfolio = self.account.portfolio();
        if portfolio.has_liquidity_or_loans() || self.equity() >= portfolio.capital().to_f64() / 2.0 {
            return;
        }
        let balances = portfolio.holdings().iter().map(|holding| holding.balance).chain([portfolio.cash()]);
        for amount in Vec::from_iter(balances.filter(|amount| amount.is_positive())) {
            let worth = self.account.portfolio().worth(amount);
            self.account.post(&Posting::Transfer { amount, worth, hash: None, time: None, returns_to: None });
        }
    }

    fn carry_out(
        &mut self,
        intent: Intent,
        trading: &Trading,
        candles: &Candles,
        price: impl Fn(InstrumentId) -> Option<Price>,
    ) -> Option<()> {
        let mut next = Some(intent);
        while let Some(intent) = next {
            let simulator = &trading.simulator.in_bar(candles, intent.instrument);
            self.account.see_price(intent.instrument, price(intent.instrument)?);
            let order = planner::plan(&self.account, simulator, &self.limits, intent).ok()?;
            let portfolio = self.account.portfolio();
            let receipt =
                simulator.fill(&order.kind, portfolio, price(portfolio.id_of(order.kind.asset()))?).ok()?;
            self.account.settle(&order, &receipt);
            next = order.then;
        }
        Some(())
    }
}

impl Shadow {
    pub(super) fn new(trading: &Trading, instrument: InstrumentId) -> Self {
        let strategy = &trading.strategy;
        let rules = strategy.rules.iter().filter(|rule| rule.market.id == instrument);
        let exact = (!rules.clone().all(|rule| rule.verb.only_trades())).then(|| {
            let account = Account::new(Portfolio::new(strategy.capital, &strategy.instruments));
            Box::new(ExactShadow { account, intents: Vec::new(), limits: Limits::default() })
        });
        Self {
            instrument,
            position: 0.0,
            view: AccountView::new(rules.count()),
            pending: 0.0,
            size: 0.0,
            trade: None,
            exact,
        }
    }

    pub(super) fn order(
        &mut self,
        trading: &Trading,
        rule: Option<usize>,
        mut intent: Intent,
        now: Timestamp,
        limits: &Limits,
    ) {
        // Even with nothing to spend, so that a spent rule does not hide those below it on every tick.
        if let Some(rule) = rule {
            self.view.last_order[trading.strategy.rules[rule].slot] = Some(now);
        }
        if let Goal::Trim(share) = intent.goal {
            intent = Goal::Lower(share).of(self.instrument);
        }
        if let Some(exact) = &mut self.exact {
            exact.limits = *limits;
            return exact.want(intent);
        }
        let (equity, position) = (trading.account.valuation().trading_equity(), self.position);
        let largest = limits.max_order.map_or(1.0, |most| most.to_f64() / equity);
        let room = (limits.max_position.unwrap_or(1.0) - position).min(largest).max(0.0);
        let trade = match intent.goal {
            Goal::Raise(share) => (share - position).min(room),
            Goal::Buy(amount) => (amount / equity).min(room),
            Goal::Lower(share) => share - position,
            Goal::Sell(amount) => -(amount / equity).min(position),
            _ => unreachable!("rules that do more than trade have an exact shadow"),
        };
        if trade.abs() * equity > trading.simulator.costs.gas.to_f64() {
            self.pending = trade;
            self.size = equity;
        }
    }

    /// The share of equity that it holds, once what it has ordered has filled.
    #[inline]
    pub(super) fn committed(&self) -> f64 {
        self.position + self.pending
    }

    /// Lives through the last period, and returns the gain as a share of equity.
    #[inline]
    pub(super) fn advance(&mut self, trading: &Trading) -> f64 {
        let Some(candles) = &trading.candles else { return 0.0 };
        let growth = match &mut self.exact {
            None if self.position == 0.0 && self.pending == 0.0 => return 0.0,
            None => self.advance_share(trading, candles),
            Some(exact) => {
                let growth = exact.advance(trading, candles, self.instrument, &mut self.trade);
                let (account, lending) = (&exact.account, &trading.simulator.lending);
                self.view.measure(account, lending, trading.strategy.refuge());
                self.position = account.valuation().exposure();
                if self.view.get(Measure::Health) < lending.min_health {
                    exact.want(Goal::Heal.of(self.instrument));
                }
                growth
            }
        };
        self.view.drawdown = (1.0 - (1.0 - self.view.drawdown) * growth).max(0.0);
        growth - 1.0
    }

    /// The simulator's arithmetic on shares of equity, which was 1 at the close before. Returns equity now.
    fn advance_share(&mut self, trading: &Trading, candles: &Candles) -> f64 {
        let valuation = trading.account.valuation();
        let size = std::mem::replace(&mut self.size, valuation.trading_equity());
        let previous_close = trading.previous_closes[self.instrument.0];
        let (mut held, mut cash) = (self.position, 1.0 - self.position);
        let trade = std::mem::take(&mut self.pending);
        if trade != 0.0
            && let Some(prices) = candles.prices(self.instrument)
        {
            let costs = trading.simulator.costs.in_bar(candles, self.instrument);
            let (kept, open) = (costs.fee.rest().to_f64(), prices.open.to_f64() / previous_close);
            let slipped = match trade > 0.0 {
                true => costs.price_ratio(Side::Buy, trade * kept * size),
                false => costs.price_ratio(Side::Sell, -trade * kept * open * size),
            };
            let change = if trade > 0.0 { trade * kept / (open * slipped) } else { trade };
            if trade > 0.0 && trading.has_exits() {
                let price = prices.open.to_f64() * slipped;
                let open = self.trade.get_or_insert(OpenTrade::new(price, candles.bar.time));
                open.entry = (open.entry * held + price * change) / (held + change);
            }
            held += change;
            cash -= if trade > 0.0 { trade } else { trade * kept * open * slipped };
            cash -= (costs.gas.to_f64() / size).min(1.0);
        }
        self.trade.take_if(|_| held <= 0.0);
        if let Some(exit) = exit_price(&mut self.trade, trading, candles, self.instrument) {
            let costs = trading.simulator.costs.in_bar(candles, self.instrument);
            let sold = std::mem::take(&mut held) * costs.fee.rest().to_f64() * exit / previous_close;
            cash += sold * costs.price_ratio(Side::Sell, sold * size);
            cash -= (costs.gas.to_f64() / size).min(1.0);
        }
        let worth = held * valuation.price(self.instrument) / previous_close;
        let equity = (cash + worth).max(1e-9);
        self.position = (worth / equity).clamp(0.0, 1.0);
        equity
    }
}

/// Takes a shadow's trade through a bar. If an exit ends it, returns the price that it is sold at.
#[inline]
fn exit_price(
    trade: &mut Option<OpenTrade>,
    trading: &Trading,
    candles: &Candles,
    market: InstrumentId,
) -> Option<f64> {
    let (open, prices) = (trade.as_mut()?, candles.prices(market)?);
    let path = BarPath::through(prices);
    let progress = open.first_exit(trading.exit_terms.get(market.0)?, &path, 0.0, candles.bar.time);
    open.peak = open.peak.max(prices.high.to_f64());
    trade.take_if(|_| progress.is_some());
    progress.map(|progress| path.at(progress))
}
