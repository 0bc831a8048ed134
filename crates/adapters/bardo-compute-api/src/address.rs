//! An address that keeps its checksum in JSON.

use std::fmt;

use alloy_primitives::Address;
use serde::{Deserialize, Serialize, Serializer};

/// An address that is written with its EIP-55 checksum. A plain `Address` is written in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ChecksumAddress(pub Address);

impl fmt::Display for ChecksumAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl Serialize for ChecksumAddress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
