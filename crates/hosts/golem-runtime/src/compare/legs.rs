//! Every change in what the Golem and its backtest held, in the order in which they were booked.

use std::collections::BTreeMap;

use golem_core::{Price, Span, Timestamp, Untrusted};
use golem_facts::{Books, Fact, OrderUpdate, Outline, source_named};
use golem_portfolio::{Execution, Fill, InstrumentId, OrderEvent, OrderId, Posting, Receipt, Side};

use super::cause::{GapCause, Split};
use super::obstacles::Obstacles;

/// An order that is signed within this long of its decision was priced at the same look at the chain.
const PROMPT: Span = Span::from_seconds(2);
/// A price that is worked out from a fill's rounded amounts is good to this many digits.
const PRICE_DIGITS: usize = 9;

/// Whose a trade is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trader {
    Backtest,
    Golem,
}

/// How an order was decided and sent.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub(super) decided_at: Timestamp,
    /// How the market had come to the price that it was decided at.
    pub(super) path: Split,
    pub(super) is_between_closes: bool,
    pub(super) was_sent_late: bool,
}

pub(super) struct SwapLeg {
    pub(super) order: OrderId,
    pub(super) sender: Untrusted,
    pub(super) execution: Execution,
    pub(super) fill: Fill,
    pub(super) timing: Timing,
}

/// Base tokens that were gained or lost.
pub(super) struct Leg {
    pub(super) trader: Trader,
    pub(super) market: InstrumentId,
    /// Below zero for a sale.
    pub(super) quantity: f64,
    /// The market's price, before fees and slippage.
    pub(super) price: f64,
    /// How the market had come to that price.
    pub(super) path: Split,
    /// Its own reason, or else what stood in the Golem's way in its bar.
    pub(super) cause: Option<GapCause>,
    pub(super) swap: Option<SwapLeg>,
}

/// One trader's books.
struct Account {
    books: Books,
    open_orders: BTreeMap<OrderId, Timing>,
}

impl Account {
    /// A range counts as the tokens that went into it. What the pool then does to them is its impermanent loss.
    fn held(&self) -> Vec<f64> {
        let portfolio = &self.books.portfolio;
        let held = portfolio.holdings().iter().map(|holding| {
            let pooled = portfolio.liquidity_in(holding.instrument.market).map(|range| range.deposited[0]);
            pooled.map_or(holding.position.quantity, |pooled| holding.position.quantity + pooled).to_f64()
        });
        held.collect()
    }
}

/// A fold of both traders' facts.
pub(super) struct LegLog {
    pub(super) obstacles: Obstacles,
    pub(super) legs: Vec<Leg>,
    /// What the backtest lost to liquidators, less what the Golem did, each at the price of its liquidation. What the
    /// seized tokens did after that is in their legs.
    pub(super) liquidation_gap: f64,
    outline: Outline,
    /// By [`Trader`].
    accounts: [Account; 2],
    /// The first leg of the bar that has yet to close.
    bar_begins_at: usize,
}

impl LegLog {
    pub(super) fn new(outline: Outline, is_on_chain: bool) -> Self {
        let account = |()| Account {
            books: Books::new(outline.capital, &outline.instruments),
            open_orders: BTreeMap::new(),
        };
        Self {
            obstacles: Obstacles::new(outline.interval, outline.instruments.len(), is_on_chain),
            legs: Vec::new(),
            liquidation_gap: 0.0,
            accounts: [(); 2].map(account),
            outline,
            bar_begins_at: 0,
        }
    }

    pub(super) fn books(&self, trader: Trader) -> &Books {
        &self.accounts[trader as usize].books
    }

    /// Gives each leg since the last close what stood in the way in its bar, which is known only once that is over.
    pub(super) fn end_bar(&mut self) {
        for leg in &mut self.legs[self.bar_begins_at..] {
            leg.cause = leg.cause.or(self.obstacles.in_bar(leg.market));
        }
        self.bar_begins_at = self.legs.len();
    }

    /// The price of the first trade in each market since the last close, if there has been any.
    pub(super) fn open_of_unfinished_bar(&self) -> Option<Vec<Option<Price>>> {
        let legs = &self.legs[self.bar_begins_at..];
        let open = |market| {
            let first = legs.iter().find(|leg| leg.market == InstrumentId(market))?;
            Price::nearest(first.price, PRICE_DIGITS).ok()
        };
        (!legs.is_empty()).then(|| (0..self.outline.instruments.len()).map(open).collect())
    }

    /// Notes the Golem's orders that were decided before this close, and are still open after it.
    pub(super) fn carry_orders_over(&mut self, closed_at: Timestamp) {
        let books = &self.accounts[Trader::Golem as usize].books;
        for open in books.orders.open().iter().filter(|open| open.placed_at < closed_at) {
            self.obstacles.carry_over(books.portfolio.id_of(open.order.kind.asset()), open);
        }
    }

    pub(super) fn see(&mut self, trader: Trader, time: Timestamp, fact: &Fact) {
        let before =
            matches!(fact, Fact::Order(_) | Fact::Posted(_)).then(|| self.accounts[trader as usize].held());
        match fact {
            Fact::Order(update) => self.see_order(trader, time, update),
            Fact::Strategy(outline) if trader == Trader::Golem => self.outline.clone_from(outline),
            Fact::Posted(Posting::Liquidation { seized, repaid, price, .. }) => {
                let loss = seized.to_f64() * price.to_f64() - repaid.to_f64();
                self.liquidation_gap += if trader == Trader::Backtest { loss } else { -loss };
            }
            _ => {}
        }
        self.accounts[trader as usize].books.apply(time, fact);
        if let Some((before, (cause, price))) = before.zip(change_without_swap(fact)) {
            self.add_changes(trader, &before, cause, price);
        }
    }

    fn see_order(&mut self, trader: Trader, time: Timestamp, update: &OrderUpdate) {
        let Account { books, open_orders } = &mut self.accounts[trader as usize];
        if let Some(open) = books.orders.get(update.id).filter(|_| trader == Trader::Golem) {
            self.obstacles.see_order(books.portfolio.id_of(open.order.kind.asset()), &update.event);
        }
        match &update.event {
            OrderEvent::Approved(order) => {
                let market = books.portfolio.id_of(order.kind.asset());
                // Nobody knows when in its bar a backtest's exit came.
                let closed_at = self.obstacles.closed_at.filter(|_| trader == Trader::Backtest);
                let timing = Timing {
                    decided_at: closed_at.unwrap_or(time),
                    path: self.obstacles.path_to(market, order.trigger_price.map(Price::to_f64)),
                    is_between_closes: order.trigger_price.is_some(),
                    was_sent_late: false,
                };
                open_orders.insert(update.id, timing);
            }
            OrderEvent::Sent(_) => {
                if let Some(timing) = open_orders.get_mut(&update.id) {
                    timing.was_sent_late = time - timing.decided_at > PROMPT;
                }
            }
            OrderEvent::Failed(_) => _ = open_orders.remove(&update.id),
            OrderEvent::Filled(execution) => {
                let timing = open_orders.remove(&update.id);
                if let Receipt::Fill(fill) = execution.receipt {
                    self.add_swap(trader, update, (**execution, fill), timing);
                }
            }
            OrderEvent::Reorged(execution, _) => {
                let is_undone = |leg: &Leg| {
                    leg.swap
                        .as_ref()
                        .is_some_and(|swap| (swap.order, swap.execution) == (update.id, **execution))
                };
                if let Some(place) = self.legs.iter().rposition(is_undone) {
                    self.legs.remove(place);
                    self.bar_begins_at -= usize::from(place < self.bar_begins_at);
                }
            }
            OrderEvent::Rested(_) | OrderEvent::Held(_) | OrderEvent::Requeued => {}
        }
    }

    /// A fill has no `timing` if its order had been given up, or if the journal never had one for it.
    fn add_swap(
        &mut self,
        trader: Trader,
        update: &OrderUpdate,
        (execution, fill): (Execution, Fill),
        timing: Option<Timing>,
    ) {
        let market = self.books(trader).portfolio.id_of(fill.quantity().token());
        let (quantity, worth) = match fill.side {
            Side::Buy => (fill.received.to_f64(), fill.paid - fill.fee - fill.slippage),
            Side::Sell => (-fill.paid.to_f64(), fill.received + fill.fee + fill.slippage),
        };
        let price = worth.to_f64() / quantity.abs();
        let path = self.obstacles.path_to(market, Some(price));
        let is_owners = timing.is_none() && source_named(&update.sender, &self.outline.rules).is_none();
        let late = Timing { decided_at: execution.time, path, is_between_closes: false, was_sent_late: true };
        let sender = update.sender.clone();
        let swap = SwapLeg { order: update.id, sender, execution, fill, timing: timing.unwrap_or(late) };
        let cause = is_owners.then_some(GapCause::Owner);
        self.legs.push(Leg { trader, market, quantity, price, path, cause, swap: Some(swap) });
    }

    fn add_changes(&mut self, trader: Trader, before: &[f64], cause: GapCause, price: Option<Price>) {
        let account = &self.accounts[trader as usize];
        for (place, (after, before)) in account.held().into_iter().zip(before).enumerate() {
            if after != *before {
                let price = price.or(account.books.portfolio.holdings()[place].price);
                self.legs.push(Leg {
                    trader,
                    market: InstrumentId(place),
                    quantity: after - before,
                    price: price.map_or(0.0, Price::to_f64),
                    path: Split::default(),
                    cause: Some(cause),
                    swap: None,
                });
            }
        }
    }
}

/// Why a fact that is no swap could change a holding, and at what price if not the latest.
fn change_without_swap(fact: &Fact) -> Option<(GapCause, Option<Price>)> {
    match fact {
        Fact::Order(OrderUpdate {
            event: OrderEvent::Filled(execution) | OrderEvent::Reorged(execution, _),
            ..
        }) => {
            let Receipt::Move(moved) = execution.receipt else { return None };
            Some((GapCause::LiquidityAndLoans, Some(moved.price)))
        }
        Fact::Posted(Posting::Interest { price, .. } | Posting::Liquidation { price, .. }) => {
            Some((GapCause::LiquidityAndLoans, Some(*price)))
        }
        Fact::Posted(Posting::Transfer { .. } | Posting::Restated { .. }) => Some((GapCause::Owner, None)),
        _ => None,
    }
}
