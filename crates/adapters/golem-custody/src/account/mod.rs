//! A grant in use: the calls that its key and its owner make.

pub(crate) mod annex;
pub(crate) mod closing;
pub(crate) mod count;
pub(crate) mod exit;
pub(crate) mod exposure;
pub(crate) mod funding;
pub(crate) mod holdings;
pub(crate) mod identity;
pub(crate) mod leaving;
pub(crate) mod moves;
pub(crate) mod opening;
pub(crate) mod owner;
pub(crate) mod rehearsal;
pub(crate) mod renewal;
pub(crate) mod returns;
pub(crate) mod sale;
pub(crate) mod setup;
pub(crate) mod share;
pub(crate) mod steps;
pub(crate) mod swap;
pub(crate) mod transfers;
pub(crate) mod wallet;
