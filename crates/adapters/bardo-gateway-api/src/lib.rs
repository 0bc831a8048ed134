//! The model gateway's own responses, shared by the server and its clients. Its routes for chat, embeddings and
//! models follow OpenAI's formats, and are not described here. Money is in USDC, as a decimal string.

use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

/// The `error` of a 402 response to a payment that was taken, and covered only a part of the debt.
pub const PARTLY_PAID: &str = "partly_paid";

/// What an account has been billed for its use beyond its allowance, and has paid.
#[derive(Serialize, Deserialize)]
pub struct AccountBalance {
    /// The account's name.
    pub account: Untrusted,
    /// All that it has been billed.
    pub billed: Untrusted,
    /// All that has been paid for it.
    pub paid: Untrusted,
    /// What is still to pay.
    pub owed: Untrusted,
    /// The most that it may owe before its calls are refused.
    pub credit: Untrusted,
}

/// An account's balance, its allowance and its last 200 calls.
#[derive(Serialize, Deserialize)]
pub struct UsageReport {
    /// Its balance.
    #[serde(flatten)]
    pub balance: AccountBalance,
    /// The tokens that it has for free.
    pub allowance: TokenAllowance,
    /// Its calls, newest first.
    pub calls: Vec<BilledCall>,
}

/// The tokens that an account may use each day without being billed.
#[derive(Serialize, Deserialize)]
pub struct TokenAllowance {
    /// The hosting tier that sets it.
    pub tier: String,
    /// How many it has each day, in UTC.
    pub tokens_a_day: u64,
    /// How many of today's are used.
    pub used_today: u64,
}

/// One call to a model.
#[derive(Serialize, Deserialize)]
pub struct BilledCall {
    /// When it was billed.
    pub time: Timestamp,
    /// The model's name.
    pub model: String,
    /// The tokens that were sent.
    pub prompt_tokens: i64,
    /// The tokens that came back.
    pub completion_tokens: i64,
    /// How many of those the allowance covered.
    pub allowed_tokens: i64,
    /// What the rest cost, to twelve decimal places.
    pub cost: String,
}
