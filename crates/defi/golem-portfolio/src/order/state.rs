//! An order's life, as one table of transitions.

use golem_core::{Price, Timestamp};
use serde::{Deserialize, Serialize};

use super::{PlacedOrder, Receipt};
use crate::posting::{GasPayment, TxHash};
use crate::reasons::{HoldReason, OrderError};
use crate::undo::UndoPoint;

/// The price that a resting order waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PriceTrigger {
    /// The price falls to this.
    AtOrBelow(Price),
    /// The price rises to this.
    AtOrAbove(Price),
}

/// Where an order stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderState {
    /// It has passed the owner's limits, and waits its turn.
    Approved,
    /// It waits for a price.
    Resting(PriceTrigger),
    /// A guard or the grant keeps it from being sent.
    Held(HoldReason),
    /// This transaction has been signed for it, and is not yet booked.
    Sent(TxHash),
    /// It was carried out.
    Filled,
    /// It was given up.
    Failed(OrderError),
    /// It had filled, and a reorg took that out of the chain.
    Reorged,
}

/// A receipt, with when and how it came about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    /// When it happened: a bar's open, or a block's time.
    pub time: Timestamp,
    /// What it did.
    pub receipt: Receipt,
    /// Its transaction, unless it was simulated.
    pub gas: Option<GasPayment>,
}

/// Something that happens to an order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderEvent {
    /// It has passed the owner's limits. This is always the first event.
    Approved(Box<PlacedOrder>),
    /// It is to wait for a price.
    Rested(PriceTrigger),
    /// It cannot be sent for now.
    Held(HoldReason),
    /// It is back in the queue: its price came, its hold ended, or its transaction was mined without filling it.
    Requeued,
    /// A transaction was signed for it. That may replace an earlier one with the same nonce.
    Sent(TxHash),
    /// It was carried out.
    Filled(Box<Execution>),
    /// It was given up.
    Failed(OrderError),
    /// A reorg undid its execution. The books go back to this point.
    Reorged(Box<Execution>, Box<UndoPoint>),
}

/// An event that cannot happen to an order in its state.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an order that is {state} cannot be {event}")]
pub struct IllegalTransition {
    state: &'static str,
    event: &'static str,
}

impl OrderState {
    /// The state that an event leads to.
    pub fn after(&self, event: &OrderEvent) -> Result<Self, IllegalTransition> {
        use OrderEvent as Event;
        use OrderState::{Approved, Failed, Filled, Held, Reorged, Resting, Sent};
        Ok(match (self, event) {
            (Approved | Resting(_), Event::Rested(trigger)) => Resting(*trigger),
            (Approved | Held(_) | Sent(_), Event::Held(reason)) => Held(reason.clone()),
            (Resting(_) | Held(_) | Sent(_), Event::Requeued) => Approved,
            (Approved | Held(_) | Sent(_), Event::Sent(hash)) => Sent(*hash),
            (Approved | Resting(_) | Held(_) | Sent(_), Event::Filled(_)) => Filled,
            (Approved | Resting(_) | Held(_) | Sent(_), Event::Failed(error)) => Failed(error.clone()),
            (Filled, Event::Reorged(..)) => Reorged,
            // The chain is the truth: after a reorg, a transaction can land for an order that had ended.
            (Failed(_) | Reorged, Event::Filled(_)) => Filled,
            _ => return Err(IllegalTransition { state: self.name(), event: event.name() }),
        })
    }

    /// Whether the order may still be carried out in the ordinary course.
    pub fn is_open(&self) -> bool {
        match self {
            Self::Approved | Self::Resting(_) | Self::Held(_) | Self::Sent(_) => true,
            Self::Filled | Self::Failed(_) | Self::Reorged => false,
        }
    }

    /// The state in one word.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Resting(_) => "resting",
            Self::Held(_) => "held",
            Self::Sent(_) => "sent",
            Self::Filled => "filled",
            Self::Failed(_) => "failed",
            Self::Reorged => "reorged",
        }
    }
}

impl OrderEvent {
    fn name(&self) -> &'static str {
        match self {
            Self::Approved(_) => "approved",
            Self::Rested(_) => "rested",
            Self::Held(_) => "held",
            Self::Requeued => "requeued",
            Self::Sent(_) => "sent",
            Self::Filled(_) => "filled",
            Self::Failed(_) => "failed",
            Self::Reorged(..) => "reorged",
        }
    }
}
