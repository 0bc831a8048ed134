//! Where a simulated run did what a live Golem could not have: orders past its grant, and lives past its line's end.

use golem_core::format::{count, duration, money};
use golem_core::{Amount, Span, Timestamp, Untrusted};
use golem_facts::{OrderUpdate, Outline};
use golem_mortality::Cause;
use golem_portfolio::{GrantLimits, GrantUsage, HoldReason, OrderEvent, Portfolio};
use serde::{Deserialize, Serialize};

/// What would have been different live.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LiveLimits {
    /// Whether a grant was applied. If not, orders filled as they were, and were only checked against the default grant.
    pub grant_applied: bool,
    /// How many orders the grant held or cut down, or would have.
    pub held_orders: u64,
    /// The same by reason, in the order that each first arose.
    pub holds: Vec<GrantHold>,
    /// How long the grant lasts.
    pub grant_seconds: Span,
    /// When a grant that was given at the start would have lapsed, if that is before the end.
    pub grant_ends: Option<Timestamp>,
    /// The first death that no successor would have followed.
    pub line_end: Option<LineEnd>,
}

/// The orders that one of a grant's limits stood in the way of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantHold {
    /// Which limit.
    pub limit: GrantLimit,
    /// How many orders.
    pub orders: u64,
    /// When the first was.
    pub first: Timestamp,
    /// Who sent that one.
    pub rule: Untrusted,
}

/// One of a grant's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "`words` says what each means")]
pub enum GrantLimit {
    Turnover,
    Loss,
    Band,
    Unannounced,
    Debt,
    Capital,
}

impl GrantLimit {
    /// The limit behind a hold. Most holds are a chain's, and have none.
    fn behind(reason: &HoldReason) -> Option<Self> {
        Some(match reason {
            HoldReason::TurnoverSpent => Self::Turnover,
            HoldReason::LossSpent => Self::Loss,
            HoldReason::FarFromOracle => Self::Band,
            HoldReason::Announced { .. } => Self::Unannounced,
            HoldReason::DebtLimit => Self::Debt,
            HoldReason::CapitalSpent => Self::Capital,
            _ => return None,
        })
    }

    /// What reaching it means, with the flag of `bardo grant` that sets it.
    fn words(self) -> &'static str {
        match self {
            Self::Turnover => "a day's purchases came to more than `bardo grant --turnover`",
            Self::Loss => "a day's fees and slippage came to more than `bardo grant --loss`",
            Self::Band => "the fee and slippage were outside `bardo grant --band-bps` or `--exit-band-bps`",
            Self::Unannounced => "purchases past `bardo grant --unannounced` wait out a notice",
            Self::Debt => "the debt came to more than `bardo grant --max-debt`",
            Self::Capital => "it spent more than `bardo grant --capital`",
        }
    }
}

/// The death at which a live line would have ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineEnd {
    /// When.
    pub time: Timestamp,
    /// What of.
    pub cause: Cause,
    /// Equity then.
    pub equity: Amount,
}

impl LiveLimits {
    /// A sentence for each thing that would have been different, and one if a grant was applied and held nothing.
    pub fn words(&self) -> Vec<String> {
        let held = if self.grant_applied { "The grant held" } else { "The default grant would have held" };
        let mut lines = Vec::from_iter(self.holds.iter().map(|hold| {
            let (orders, first) = (count(hold.orders, "order"), hold.first.minute());
            format!("{held} {orders}, from {first} UTC on: {}.", hold.limit.words())
        }));
        if self.grant_applied && lines.is_empty() {
            lines.push("The grant applied, and held no order.".into());
        }
        lines.extend(self.line_end.map(|end| {
            format!(
                "A live line would have ended on {}, with {}. The cause: {}.",
                end.time.date(),
                money(end.equity),
                end.cause
            )
        }));
        let lapses_first = self.grant_ends.filter(|&lapse| self.line_end.is_none_or(|end| lapse < end.time));
        lines.extend(lapses_first.map(|lapse| {
            format!(
                "Unless its grant is renewed every {}, a live line ends on {}.",
                duration(self.grant_seconds),
                lapse.date()
            )
        }));
        lines
    }
}

/// Folds a simulated run's orders and deaths into its [`LiveLimits`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LiveWatch {
    pub(crate) usage: GrantUsage,
    holds: Vec<GrantHold>,
    line_end: Option<LineEnd>,
}

impl LiveWatch {
    pub(crate) fn new(outline: &Outline) -> Self {
        let limits = outline.setup.grant.unwrap_or(GrantLimits::usual(outline.capital));
        Self { usage: GrantUsage::new(limits), holds: Vec::new(), line_end: None }
    }

    /// Takes news of an order that `portfolio` has not booked yet.
    pub(crate) fn see_order(
        &mut self,
        time: Timestamp,
        update: &OrderUpdate,
        outline: &Outline,
        portfolio: &Portfolio,
    ) {
        let reason = match &update.event {
            OrderEvent::Filled(execution) => {
                let objection = self.usage.objection((time, outline.interval), &execution.receipt, portfolio);
                if objection.is_none() {
                    self.usage.book(time, &execution.receipt, portfolio);
                }
                objection
            }
            OrderEvent::Held(reason) => Some(reason.clone()),
            OrderEvent::Approved(_)
            | OrderEvent::Rested(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_)
            | OrderEvent::Failed(_)
            | OrderEvent::Reorged(..) => None,
        };
        let Some(reason) = reason else { return };
        if let HoldReason::Announced { ready, .. } = reason {
            self.usage.announce(ready);
        }
        let Some(limit) = GrantLimit::behind(&reason) else { return };
        match self.holds.iter_mut().find(|hold| hold.limit == limit) {
            Some(hold) => hold.orders += 1,
            None => self.holds.push(GrantHold { limit, orders: 1, first: time, rule: update.sender.clone() }),
        }
    }

    /// Takes a death.
    pub(crate) fn see_death(
        &mut self,
        time: Timestamp,
        cause: Cause,
        outline: &Outline,
        portfolio: &Portfolio,
    ) {
        if self.line_end.is_none() && !outline.on_death.hands_over(cause) {
            self.line_end = portfolio.equity().ok().map(|equity| LineEnd { time, cause, equity });
        }
    }

    /// The result, for a run over this period.
    pub(crate) fn result(&self, outline: &Outline, start: Timestamp, end: Timestamp) -> LiveLimits {
        let length = self.usage.limits().length;
        LiveLimits {
            grant_applied: outline.setup.grant.is_some(),
            held_orders: self.holds.iter().map(|hold| hold.orders).sum(),
            holds: self.holds.clone(),
            grant_seconds: length,
            grant_ends: Some(start + length).filter(|&lapse| lapse < end),
            line_end: self.line_end,
        }
    }
}
