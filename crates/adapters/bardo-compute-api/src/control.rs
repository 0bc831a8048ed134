//! What an owner sends to a hosted Golem, and reads from it.

use golem_context::Severity;
use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A command for a Golem.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Command)]
pub struct CommandRequest {
    /// `pause`, `resume`, `kill`, `dissolve`, `succeed` or `steer`.
    pub command: String,
    /// For `steer`: up to 500 characters for its model.
    pub words: Option<String>,
    /// For `steer`: `low`, `high` (the default) or `critical`.
    #[schema(value_type = Option<String>)]
    pub severity: Option<Severity>,
    /// For `steer`: how many seconds its model keeps the words in mind. The default is a day.
    pub seconds: Option<u32>,
}

/// A Golem's answer to a command.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Outcome)]
pub struct CommandReply {
    /// The answer, in words.
    #[schema(value_type = String)]
    pub message: Untrusted,
}

/// A strategy or a testament.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Document)]
pub struct MarkdownDocument {
    /// Its Markdown.
    pub text: String,
}

/// A new strategy for a Golem.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StrategyEdit {
    /// Its Markdown.
    pub text: String,
    /// The text that the edit was begun from. If the strategy is no longer that, the edit is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<String>,
}

/// A line of a Golem's log.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Line)]
pub struct LogLine {
    /// What to give as `after` for the lines that follow.
    pub id: String,
    /// When it was written.
    #[schema(value_type = String)]
    pub time: Timestamp,
    /// What it says.
    #[schema(value_type = String)]
    pub text: Untrusted,
}

/// Opens or closes a Golem's public endpoint.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Opening)]
pub struct EndpointRequest {
    /// Whether it is to be open.
    pub open: bool,
}

/// A live Golem's grants, each as `bardo grant` writes it.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Grants)]
pub struct GrantUpload {
    /// To the Golem's `key`: through PolicyCage, or for embedded custody through Permit2.
    #[schema(value_type = Object)]
    pub grant: Value,
    /// To its `purse`: so much USDC a day, with which it may extend itself.
    #[schema(value_type = Option<Object>)]
    pub allowance: Option<Value>,
    /// A wallet's signature, if `grant` is the `draft` of an offer.
    pub signature: Option<String>,
}
