//! Grants: what an owner has allowed a key to do.

pub(crate) mod bounds;
pub(crate) mod file;
pub(crate) mod gas;
pub(crate) mod offer;
pub(crate) mod signed;
pub(crate) mod typed_data;
