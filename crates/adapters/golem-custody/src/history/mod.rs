//! What has been done to a Golem's tokens, read back from the chain, and whose tokens that leaves.
//!
//! It needs only what public endpoints serve: logs in bounded ranges, transactions and receipts.

mod bookings;
pub(crate) mod claim;
mod flat;
mod last_orders;
mod own_tokens;
mod receipts;
mod released_cage;
pub(crate) mod search;
pub(crate) mod steps;
pub(crate) mod tag;
pub(crate) mod wallet_tx;
