//! What a machine has paid for hosting and its model in the last day, and what it is still paying.

use bardo_x402::Payment;
use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::protocol::SpendingAllowance;
use crate::support::now;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TopUps {
    /// When each payment of the last day was signed, and its amount.
    signed: Vec<(Timestamp, u64)>,
    /// The hours and the payment that have no answer yet.
    pub(crate) pending: Option<(u64, Payment)>,
    /// The payment to the gateway that has no answer yet.
    pub(crate) tab: Option<Payment>,
}

impl TopUps {
    /// What is left of the day's cap.
    pub(crate) fn room(&self, allowance: &SpendingAllowance) -> u64 {
        allowance.daily.saturating_sub(
            self.signed.iter().filter(|(time, _)| now() - *time < Span::DAY).map(|(_, amount)| amount).sum(),
        )
    }

    pub(crate) fn count(&mut self, payment: &Payment) {
        self.signed.retain(|(time, _)| now() - *time < Span::DAY);
        self.signed.push((now(), payment.signed().authorization.amount()));
    }

    /// Takes a refused payment out of the day's total, since it is never charged or is refunded.
    pub(crate) fn uncount(&mut self, payment: &Payment) {
        let at =
            self.signed.iter().rposition(|(_, amount)| *amount == payment.signed().authorization.amount());
        at.map(|at| self.signed.remove(at));
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.pending.is_some()
    }
}
