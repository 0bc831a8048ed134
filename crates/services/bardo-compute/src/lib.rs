//! Bardo Compute: one x402 payment buys a running Golem.
//!
//! Any instance takes requests, and records what is wanted. One instance, the leader, acts on the records, and each
//! of its writes checks that it still leads. Whatever it does outside is safe to do twice: USDC honours a payment or
//! a refund once, and a machine is named before it is made. So it can be killed anywhere, and the next leader carries
//! on from the database.
//!
//! Money is booked only from the chain's own transfers, and only if the ledger then equals the treasury's balance.

mod access;
mod agents;
mod archetypes;
mod capital;
mod checkout;
mod core;
mod custody;
mod endpoint;
mod events;
mod fleet;
mod gas;
mod gauges;
mod golem;
mod grants;
mod history;
mod http;
mod ledger;
mod leftovers;
mod lifetime;
mod offers;
mod outbox;
mod own_services;
mod plans;
mod provision;
mod reconciler;
mod recovery;
mod recovery_record;
mod revision;
mod sale;
mod scenes;
mod service;
mod settings;
#[cfg(test)]
mod simulation;
mod status_cache;
mod treasury;
mod treasury_chain;
mod views;
mod wallet_plan;
mod warm_up;
mod withdrawal;
mod workers;

pub use bardo_serve::Error;
pub use history::PriceSource;
pub use service::ComputeService;
pub use settings::ComputeSettings;
