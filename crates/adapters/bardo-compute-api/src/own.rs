//! An owner's own model and receivers of alerts. They hold secrets, so they are no part of a purchase, which a buyer
//! saves until it is answered, and no route gives them back.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A server where an owner's own model may be. A machine calls no other.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ModelProvider {
    /// What to give as `provider`.
    pub name: String,
    /// Its API, as `inference.preset` names it.
    pub preset: String,
    /// Its base URL.
    pub url: String,
}

/// A model that the owner's provider bills them for.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnModel {
    /// The name of one of the service's `model_providers`.
    pub provider: String,
    /// The model's name there.
    pub model: String,
    /// The owner's key for that provider. The operator can read it.
    pub api_key: Option<String>,
    /// Dollars for a million tokens. A model with a key needs it.
    pub input_price: Option<String>,
    /// The same for its answers.
    pub output_price: Option<String>,
    /// The most dollars to spend in a UTC day. The default is 1.
    pub daily_cap: Option<String>,
    /// The longest that an answer may be, with its thinking.
    #[schema(minimum = 16, maximum = 200_000)]
    pub max_tokens: Option<u64>,
    /// How hard it is to think, such as `low`.
    pub reasoning_effort: Option<String>,
}

/// Where a hosted Golem sends its alerts.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnAlerts {
    /// An `https` URL on the public internet.
    pub webhook: Option<String>,
    /// A chat on Telegram.
    pub telegram_chat: Option<i64>,
    /// The token of the bot that writes to it. The operator can read it.
    pub telegram_token: Option<String>,
}
