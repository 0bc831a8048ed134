//! Signing, with a key on this machine or in Privy.

pub(crate) mod local;
pub(crate) mod policy;
pub(crate) mod privy;
pub(crate) mod privy_wallet;
pub(crate) mod transaction;
