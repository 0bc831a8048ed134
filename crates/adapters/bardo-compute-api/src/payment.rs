//! Payments, as the service shows them.

use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::address::ChecksumAddress;

/// How far a payment has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PaymentState {
    /// It is recorded, and has not been seen on chain.
    Pending,
    /// It did not settle. If it ever lands, it is refunded.
    Failed,
    /// It is on chain, and what it bought has not been delivered yet.
    Settled,
    /// What it bought has been delivered.
    Delivered,
    /// It bought nothing, and all of it goes back.
    Refunded,
}

/// What a payment is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Purpose)]
pub enum PaymentPurpose {
    /// A new Golem.
    Purchase,
    /// More time for one.
    Extension,
    /// It reached the treasury with no request.
    Stray,
}

/// Who paid for a Golem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Role)]
pub enum PayerRole {
    /// Its owner.
    Owner,
    /// The Golem, out of its profit.
    #[serde(rename = "self")]
    Itself,
    /// Anyone else.
    External,
}

/// One payment, and what became of it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Payment)]
pub struct PaymentReceipt {
    /// The payer and the nonce.
    pub id: String,
    /// What it was for.
    pub purpose: PaymentPurpose,
    /// The account that paid.
    #[schema(value_type = String)]
    pub payer: ChecksumAddress,
    /// Who that is.
    pub payer_type: PayerRole,
    /// In USDC.
    #[schema(value_type = String)]
    pub amount: Untrusted,
    /// The hosting time that it buys.
    pub seconds: u64,
    /// How far it has come.
    pub state: PaymentState,
    /// When it was recorded.
    #[schema(value_type = String)]
    pub time: Timestamp,
    /// The transaction that settled it.
    #[schema(value_type = Option<String>)]
    pub transaction: Option<Untrusted>,
    /// How much is owed back, or has been sent.
    #[schema(value_type = String)]
    pub refunded: Untrusted,
    /// The transaction that sent the refund.
    #[schema(value_type = Option<String>)]
    pub refund_transaction: Option<Untrusted>,
    /// Why it failed or was refunded.
    #[schema(value_type = Option<String>)]
    pub reason: Option<Untrusted>,
}

/// What has become of a signed payment whose sender had no answer.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct PaymentFate {
    /// Null if the service has never had it.
    pub state: Option<PaymentState>,
    /// The Golem that it is for.
    #[schema(value_type = Option<String>)]
    pub golem: Option<Untrusted>,
}

impl PaymentFate {
    /// Whether the service has taken it, or is about to.
    pub fn is_taken(&self) -> bool {
        self.state.is_some_and(|state| state != PaymentState::Failed)
    }
}
