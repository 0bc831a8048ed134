//! Language models, by Anthropic's API or OpenAI's.
//!
//! The most that a call can cost is reserved from a [`Budget`] before it is sent, and only what the provider reports
//! is given back. An answer counts only if its stream ended properly. What a model says is never to be trusted.
//!
//! Every request is drawn up in OpenAI's form, and then suited to its model's dialect. What is not known of that is
//! learnt from a refusal, and is kept in [`Lessons`] once a call has been answered in it.

mod adviser;
mod budget;
mod cache;
mod call;
mod dialect;
mod effort;
mod endpoint;
mod exchange;
mod lessons;
mod message;
mod models;
mod recent;
mod refusal;
mod relay;
mod reply;
mod schema;
mod stream;
mod translate;
mod wire;

pub use adviser::Adviser;
pub use budget::Budget;
pub use cache::Cache;
pub use effort::Effort;
pub use endpoint::{Endpoint, Preset};
pub use lessons::Lessons;
pub use message::AssistantMessage;
pub use models::{Completion, Models};
pub use relay::Relayed;

/// Why there is no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InferenceError {
    /// A setting is wrong.
    #[error("{0}")]
    Input(String),
    /// The call could cost more than the budget has left, so it was not made.
    #[error("{0}")]
    OverBudget(String),
    /// No provider gave a whole answer.
    #[error("{0}")]
    Failed(String),
}
