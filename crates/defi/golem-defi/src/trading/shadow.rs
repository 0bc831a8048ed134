//! A make-believe position that pays the same costs, and fills as late, as the real one.
//!
//! It keeps shares of equity and no amounts, and is always as large as the real account. So a rule that
//! has lost nearly everything in the shadow can still show an edge that begins later. A strategy that can have
//! more than two balances needs whole books, which are topped up for the same reason.

use golem_core::Timestamp;
use golem_safety::Limits;
use serde::{Deserialize, Serialize};

use super::{Holder, Trading};
use crate::others::End;
use crate::planner::{Goal, Intent, Planner};
use crate::{Books, Strategy};

/// See the module's documentation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    holder: Holder,
    /// The share of equity to buy at the next open, or below zero to sell.
    pending: f64,
    account: Option<Box<Account>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Account {
    books: Books,
    /// What to do at the next open.
    wish: Option<(Intent, Limits)>,
}

impl Account {
    /// Lives through the last bar, and returns equity over what it was.
    fn advance(&mut self, trading: &Trading, holder: &mut Holder) -> f64 {
        let (Some(bar), strategy, books) = (trading.bar, &trading.strategy, &mut self.books) else {
            return 1.0;
        };
        let equity = |books: &Books, price: f64| {
            let [base, quote] = books.tokens(price);
            base.to_f64() * price + (quote - books.ether_gas).to_f64()
        };
        if !books.has_positions() && equity(books, trading.previous_close) < strategy.capital.to_f64() / 2.0 {
            (books.cash, books.held) = (books.cash.scale(2, 1), books.held.scale(2, 1));
            books.others.iter_mut().flatten().for_each(|stake| stake.held = stake.held.scale(2, 1));
        }
        let (before, (mut wish, limits)) = (equity(books, trading.previous_close), self.wish.take().unzip());
        let limits = &limits.unwrap_or_default();
        books.mark(trading.activity.as_deref(), End::Open);
        while let Some(intent) = wish.take() {
            let planner = Planner { strategy, books, price: bar.open, limits };
            if let Ok((receipt, order)) =
                planner.plan(intent).and_then(|order| Ok((planner.fill(&order)?, order)))
            {
                books.complete(&order, &receipt);
                wish = order.then;
            }
        }
        books.mark(trading.activity.as_deref(), End::Close);
        books.accrue(strategy, &bar, trading.activity.as_deref(), (trading.previous_close, trading.since));
        holder.measure(strategy, books, trading.close);
        if strategy.lending.health(books, trading.close) < strategy.lending.min_health {
            self.wish = Some((Goal::Heal.into(), *limits));
        }
        if before > 0.0 { (equity(books, trading.close) / before).max(1e-9) } else { 1.0 }
    }
}

impl Shadow {
    pub(super) fn new(strategy: &Strategy) -> Self {
        let account = || Box::new(Account { books: Books::of(strategy), wish: None });
        Self { holder: Holder::new(strategy), pending: 0.0, account: (!strategy.is_plain()).then(account) }
    }

    pub(super) fn holder(&self) -> &Holder {
        &self.holder
    }

    pub(super) fn order(
        &mut self,
        trading: &Trading,
        rule: Option<usize>,
        intent: Intent,
        now: Timestamp,
        limits: &Limits,
    ) {
        // Even with nothing to spend, so that a spent rule does not hide those below it on every tick.
        rule.into_iter().for_each(|rule| self.holder.last_order[rule] = Some(now));
        if let Some(account) = &mut self.account {
            account.wish.get_or_insert((intent, *limits));
            return;
        }
        let (equity, position) = (trading.trading_equity(), self.holder.position);
        let largest = limits.max_order.map_or(1.0, |most| most.to_f64() / equity);
        let room = (limits.max_position.unwrap_or(1.0) - position).min(largest).max(0.0);
        let trade = match intent.goal {
            Goal::Raise(share) => (share - position).min(room),
            Goal::Buy(amount) => (amount / equity).min(room),
            Goal::Lower(share) => share - position,
            Goal::Sell(amount) => -(amount / equity).min(position),
            _ => unreachable!("a strategy that does more than swap has an account"),
        };
        if trade.abs() * equity > trading.strategy.costs.gas.to_f64() {
            self.pending = trade;
        }
    }

    pub(super) fn advance(&mut self, trading: &Trading) -> f64 {
        if let Some(account) = &mut self.account {
            let equity = account.advance(trading, &mut self.holder);
            self.holder.drawdown = (1.0 - (1.0 - self.holder.drawdown) * equity).max(0.0);
            return equity - 1.0;
        }
        let trade = std::mem::take(&mut self.pending);
        let (mut held, mut cash) = (self.holder.position, 1.0 - self.holder.position);
        let Some(bar) = trading.bar.filter(|_| held > 0.0 || trade != 0.0) else {
            return 0.0;
        };
        // Holdings are counted at the last close, where equity was 1.
        if trade != 0.0 {
            let costs = trading.strategy.costs;
            let (kept, slippage) = (costs.fee.rest().to_f64(), costs.slippage.to_f64());
            let open = bar.open.to_f64() / trading.previous_close;
            held += if trade > 0.0 { trade * kept / (open * (1.0 + slippage)) } else { trade };
            cash -= if trade > 0.0 { trade } else { trade * kept * open * (1.0 - slippage) };
            cash -= (costs.gas.to_f64() / trading.trading_equity()).min(1.0);
        }
        let worth = held * trading.close / trading.previous_close;
        let equity = (cash + worth).max(1e-9);
        self.holder.position = (worth / equity).clamp(0.0, 1.0);
        self.holder.drawdown = (1.0 - (1.0 - self.holder.drawdown) * equity).max(0.0);
        equity - 1.0
    }
}
