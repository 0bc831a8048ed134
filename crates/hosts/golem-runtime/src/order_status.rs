//! An open order, as its owner is shown it.

use golem_core::format::{duration, money};
use golem_core::{Span, Timestamp, Untrusted};
use golem_portfolio::{HoldReason, OpenOrder, OrderId, OrderKind, Side};
use serde::Serialize;

/// An exit on a chain that has not filled in this long is stuck, though nothing holds it.
const STUCK_AFTER: Span = Span::from_seconds(120);

/// An order that has not ended.
#[derive(Clone, Debug, Serialize)]
pub struct OrderStatus {
    /// Its id.
    pub id: OrderId,
    /// When it was decided.
    pub placed_at: Timestamp,
    /// The rule, the setting or the command that sent it.
    pub rule: Untrusted,
    /// What it is to do, in words.
    pub order: String,
    /// `approved`, `resting`, `held` or `sent`.
    pub state: &'static str,
    /// What holds it, if it is held.
    pub reason: Option<String>,
    /// Whether it reduces risk.
    #[serde(rename = "exit")]
    pub is_exit: bool,
    /// Whether it is an exit that is held or overdue.
    #[serde(rename = "stuck")]
    pub is_stuck: bool,
    /// How long it has been open, if it is on a chain and its Golem is running.
    #[serde(skip)]
    age: Option<Span>,
}

impl OrderStatus {
    /// `looked_at` is when a running Golem last looked at its chain.
    pub(crate) fn of(open: &OpenOrder, looked_at: Option<Timestamp>) -> Self {
        let order = match open.order.kind {
            OrderKind::Swap(swap) if swap.side == Side::Buy => {
                format!("buy {} with {}", swap.asset(), money(swap.pay))
            }
            OrderKind::Swap(swap) => format!("sell {}", money(swap.pay)),
            OrderKind::Move(moved) => moved.to_string(),
        };
        let age = looked_at.map(|now| now - open.placed_at);
        let is_held = open.hold().is_some_and(|hold| *hold != HoldReason::AwaitingSale);
        Self {
            id: open.id,
            placed_at: open.placed_at,
            rule: open.order.sender.clone(),
            order,
            state: open.state.name(),
            reason: open.hold().map(ToString::to_string),
            is_exit: open.order.is_exit,
            is_stuck: open.order.is_exit && (is_held || age.is_some_and(|age| age > STUCK_AFTER)),
            age,
        }
    }

    /// One line.
    pub(crate) fn words(&self) -> String {
        let stuck = if self.is_stuck { "a stuck exit: " } else { "" };
        let reason = self.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        format!("{stuck}{}, from “{}”; {}{reason}", self.order, self.rule, self.state)
    }

    /// A clause, if it is a stuck exit.
    pub(crate) fn why_stuck(&self) -> Option<String> {
        let overdue = || self.age.map(|age| format!("it has not filled in {}", duration(age)));
        let cause = self.reason.clone().or_else(overdue).filter(|_| self.is_stuck)?;
        Some(format!("its exit is stuck, because {cause}"))
    }
}
