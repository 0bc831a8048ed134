//! The latest fills, moves, liquidations and round trips of a run, each with its reason.

use std::collections::{BTreeMap, VecDeque};

use golem_core::format::money;
use golem_core::{Amount, Timestamp, Token};
use golem_facts::{Decision, Fact, OrderUpdate};
use golem_heartbeat::Verdict;
use golem_portfolio::{Execution, Liquidation, MoveKind, OrderEvent, OrderId, PlacedOrder, Receipt};
use golem_results::{RoundTrip, Tracker};

use super::reasons::{Cause, Reason};

/// The most rows that a page has of trades, and of round trips.
const MAX_TRADES: usize = 25_000;
/// The most values that the rules read, over all of those trades.
const MAX_VALUES: usize = 500_000;
/// How many of the latest orders are kept, for fills and further steps that come later.
const ORDERS_KEPT: usize = 1_024;

/// A fill, a move into or out of a pool or a lender, or a liquidation. Amounts are in the quote token.
pub(super) struct Deal {
    pub(super) time: Timestamp,
    pub(super) asset: Token,
    /// `buy`, `sell`, `liquidation` or the kind of move.
    pub(super) action: String,
    /// In the base token.
    pub(super) quantity: f64,
    pub(super) price: f64,
    pub(super) worth: f64,
    pub(super) cost: f64,
    /// What it did, unless it is a fill.
    pub(super) words: String,
}

pub(super) struct LoggedTrade {
    order: Option<OrderId>,
    pub(super) deal: Deal,
    /// Its cause's number in [`TradeLog::causes`].
    pub(super) cause: usize,
    /// The close that its values are from.
    pub(super) decided: Option<Timestamp>,
    pub(super) values: Vec<f64>,
}

#[derive(Default)]
pub(super) struct TradeLog {
    pub(super) trades: VecDeque<LoggedTrade>,
    /// How many values those have.
    values: usize,
    /// Whether there were earlier trades, which there is no room for.
    pub(super) has_dropped: bool,
    /// Each cause, and how many had been seen before it.
    pub(super) causes: BTreeMap<Cause, usize>,
    pub(super) closed_trips: VecDeque<RoundTrip>,
    pub(super) open_trips: Vec<RoundTrip>,
    orders: VecDeque<(OrderId, PlacedOrder, Reason)>,
    last_tick: Option<(Timestamp, Decision)>,
}

fn push_bounded<T>(queue: &mut VecDeque<T>, most: usize, item: T) {
    queue.drain(..queue.len().saturating_sub(most - 1));
    queue.push_back(item);
}

impl Deal {
    fn executed(execution: &Execution) -> Self {
        let time = execution.time;
        let gas = |simulated: Amount| execution.gas.map_or(simulated, |payment| payment.worth).to_f64();
        match execution.receipt {
            Receipt::Fill(fill) => {
                let (quantity, price) = (fill.quantity().to_f64(), fill.price.to_f64());
                Self {
                    time,
                    asset: fill.quantity().token(),
                    action: fill.side.to_string(),
                    quantity,
                    price,
                    worth: quantity * price,
                    cost: (fill.fee + fill.slippage).to_f64() + gas(fill.gas),
                    words: String::new(),
                }
            }
            Receipt::Move(moved) => {
                let [base, quote] = [0, 1].map(|side| (moved.tokens[side] + moved.fees[side]).to_f64());
                let (price, is_exchange) = (moved.price.to_f64(), moved.kind == MoveKind::Deleverage);
                Self {
                    time,
                    asset: moved.market().base,
                    action: moved.kind.to_string(),
                    quantity: base,
                    price,
                    worth: base * price + if is_exchange { 0.0 } else { quote },
                    cost: moved.slippage().to_f64() + gas(moved.gas),
                    words: moved.to_string(),
                }
            }
        }
    }

    fn liquidated(liquidation: &Liquidation) -> Self {
        let Liquidation { time, seized, repaid, price, cost, .. } = *liquidation;
        let worth = seized.to_f64() * price.to_f64();
        Self {
            time,
            asset: seized.token(),
            action: "liquidation".into(),
            quantity: seized.to_f64(),
            price: price.to_f64(),
            worth,
            cost: cost.to_f64(),
            words: format!("a liquidator took {}, and repaid {}", money(seized), money(repaid)),
        }
    }
}

impl TradeLog {
    /// Takes a fact, and the tracker that has just taken it.
    pub(super) fn see(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) {
        if let Fact::Decided(tick) = fact {
            self.see_tick(time, tick, tracker);
        } else if let Fact::Order(update) = fact {
            self.see_order(update, tracker);
        } else if let Fact::Posted(posting) = fact
            && let Some(liquidation) = posting.liquidation(time)
        {
            let sentence = format!("The loan's health fell under 1. {}", liquidation.words().join(" "));
            self.add(None, Deal::liquidated(&liquidation), Reason::stated("liquidation", &sentence));
        }
        if let Some(trip) = tracker.closed_trip() {
            push_bounded(&mut self.closed_trips, MAX_TRADES, trip);
        }
    }

    /// A tick comes straight after its orders, so their reasons are known only now.
    fn see_tick(&mut self, time: Timestamp, tick: &Decision, tracker: &Tracker) {
        for verdict in tick.verdicts() {
            if let Verdict::Ordered { id, .. } = verdict
                && let Some((_, order, reason)) = self.orders.iter_mut().rfind(|(sent, ..)| sent.0 == id.0)
            {
                *reason = Reason::of_order(order, time, tick, tracker);
            }
        }
        self.last_tick = Some((time, tick.clone()));
    }

    fn see_order(&mut self, update: &OrderUpdate, tracker: &Tracker) {
        let unexplained = || Reason::of_sender(&update.sender, tracker.outline());
        match &update.event {
            OrderEvent::Approved(order) => {
                let last_tick = self.last_tick.as_ref();
                let reason = (order.follows.and_then(|before| self.reason_for(before)))
                    .or_else(|| last_tick.map(|(time, tick)| Reason::of_order(order, *time, tick, tracker)))
                    .unwrap_or_else(unexplained);
                push_bounded(&mut self.orders, ORDERS_KEPT, (update.id, (**order).clone(), reason));
            }
            OrderEvent::Filled(execution) => {
                let reason = self.reason_for(update.id).unwrap_or_else(unexplained);
                self.add(Some(update.id), Deal::executed(execution), reason);
            }
            OrderEvent::Reorged(..) => {
                if let Some(place) = self.trades.iter().rposition(|trade| trade.order == Some(update.id)) {
                    self.remove(place);
                }
                // A round trip that the fill had closed is open again.
                let open = tracker.open_trips();
                self.closed_trips.retain(|closed| {
                    !open.iter().any(|trip| (trip.asset, trip.opened) == (closed.asset, closed.opened))
                });
            }
            OrderEvent::Rested(_)
            | OrderEvent::Held(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_)
            | OrderEvent::Failed(_) => {}
        }
    }

    fn reason_for(&self, wanted: OrderId) -> Option<Reason> {
        self.orders.iter().rfind(|(id, ..)| *id == wanted).map(|(.., reason)| reason.clone())
    }

    fn add(&mut self, order: Option<OrderId>, deal: Deal, Reason { cause, decided, values }: Reason) {
        let unused = self.causes.len();
        let cause = *self.causes.entry(cause).or_insert(unused);
        self.values += values.len();
        self.trades.push_back(LoggedTrade { order, deal, cause, decided, values });
        while self.trades.len() > MAX_TRADES || self.values > MAX_VALUES {
            self.remove(0);
            self.has_dropped = true;
        }
    }

    fn remove(&mut self, place: usize) {
        self.values -= self.trades.remove(place).map_or(0, |trade| trade.values.len());
    }
}
