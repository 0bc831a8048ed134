//! Styx: the relay through which Golems share what they learn.
//!
//! A write is acknowledged once it is in the database, where ids rise in the order of their commits. Every instance
//! reads that one log and passes it on to its own connections, and a Golem says where it has got to when it connects. So
//! any instance can be killed at any instant. The bus between instances only makes delivery prompt, and carries
//! commands.

mod admission;
mod bus;
mod core;
mod http;
mod hub;
mod lethe;
mod market;
mod member;
mod search;
mod service;
mod session;
mod settings;
mod signals;
mod upkeep;
mod write_job;
mod writer;

pub use service::StyxService;
pub use settings::StyxSettings;
