//! A Golem's own orders: those that are open, and how the latest ended.

use std::collections::VecDeque;

use golem_core::Timestamp;
use serde::{Deserialize, Serialize};

use super::{IllegalTransition, OrderEvent, OrderId, OrderKind, OrderState, PlacedOrder};
use crate::reasons::HoldReason;
use crate::swap::Side;

/// How many orders are remembered after they end, to check what a reorg then does to them.
const ENDED_KEPT: usize = 64;

/// An order that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenOrder {
    /// Its id.
    pub id: OrderId,
    /// When it was approved.
    pub placed_at: Timestamp,
    /// What it asks for.
    pub order: Box<PlacedOrder>,
    /// Where it stands.
    pub state: OrderState,
    /// Whether a transaction has ever been signed for it.
    pub was_sent: bool,
    /// How many of its transactions were mined without filling it.
    pub misses: u32,
}

impl OpenOrder {
    /// What keeps it from being sent, if anything does.
    pub fn hold(&self) -> Option<&HoldReason> {
        if let OrderState::Held(reason) = &self.state { Some(reason) } else { None }
    }

    /// Whether it was sized on the cash or the room that this other order would free: an earlier sale, or what is left
    /// of one that filled only in part.
    pub fn depends_on(&self, other: &Self) -> bool {
        let is_sale = matches!(other.order.kind, OrderKind::Swap(swap) if swap.side == Side::Sell);
        self.order.needs_sales && is_sale && (other.id < self.id || other.order.follows.is_some())
    }

    /// Exits go first. One that keeps reverting goes behind the other exits, so that it cannot starve them.
    fn priority(&self) -> (bool, u32, OrderId) {
        (!self.order.is_exit, self.misses, self.id)
    }
}

/// Any number of open orders, each with its one state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OrderBook {
    /// In the order that they are to be carried out.
    open: Vec<OpenOrder>,
    ended: VecDeque<(OrderId, OrderState)>,
}

impl OrderBook {
    /// The open orders, in the order that they are to be carried out: sales first.
    #[inline]
    pub fn open(&self) -> &[OpenOrder] {
        &self.open
    }

    /// The open order with this id.
    pub fn get(&self, id: OrderId) -> Option<&OpenOrder> {
        self.open.iter().find(|open| open.id == id)
    }

    /// Moves an order by an event. An illegal event changes nothing.
    pub fn apply(
        &mut self,
        id: OrderId,
        event: &OrderEvent,
        now: Timestamp,
    ) -> Result<(), IllegalTransition> {
        if let Some(place) = self.open.iter().position(|open| open.id == id) {
            return self.advance(place, event);
        }
        match (self.ended.iter_mut().rfind(|(ended, _)| *ended == id), event) {
            (Some((_, state)), _) => *state = state.after(event)?,
            (None, OrderEvent::Approved(order)) => self.enqueue(OpenOrder {
                id,
                placed_at: now,
                order: order.clone(),
                state: OrderState::Approved,
                was_sent: false,
                misses: 0,
            }),
            // It ended too long ago to be remembered, so only the chain can have news of it.
            (None, OrderEvent::Filled(_) | OrderEvent::Reorged(..)) => {}
            (None, _) => drop(OrderState::Filled.after(event)?),
        }
        Ok(())
    }

    fn advance(&mut self, place: usize, event: &OrderEvent) -> Result<(), IllegalTransition> {
        let state = self.open[place].state.after(event)?;
        let mut open = self.open.remove(place);
        if !state.is_open() {
            self.ended.drain(..self.ended.len().saturating_sub(ENDED_KEPT - 1));
            self.ended.push_back((open.id, state));
            return Ok(());
        }
        open.misses += u32::from(matches!((&open.state, event), (OrderState::Sent(_), OrderEvent::Requeued)));
        open.was_sent |= matches!(state, OrderState::Sent(_));
        open.state = state;
        self.enqueue(open);
        Ok(())
    }

    fn enqueue(&mut self, order: OpenOrder) {
        let place = self.open.partition_point(|open| open.priority() < order.priority());
        self.open.insert(place, order);
    }
}
