//! A place to try things: a local chain with real contracts and a moving market, Bardo Compute and Styx on it, and a
//! folder with all that a live Golem needs. Nothing but that folder outlasts it.

mod error;
mod folder;
mod market;
mod past;
mod rehearsal;
mod stack;

pub use error::DevError;
pub use market::DevMarket;
pub use rehearsal::{Rehearsal, Trouble, rehearse};
pub use stack::DevStack;
