//! An OpenAI-compatible gateway in front of an operator's providers.
//!
//! A caller has a token and never a provider's key. Each day it has its tier's allowance of tokens, and what it uses
//! beyond that goes on a tab, from the provider's own count. Anyone can pay a tab with x402, and one that has reached the
//! operator's credit must be paid before the next call. So nobody pays for an estimate, and nothing needs a refund.

mod answer;
mod calls;
mod core;
mod http;
mod model;
mod service;
mod settings;
mod tab;

pub use service::GatewayService;
pub use settings::GatewaySettings;
