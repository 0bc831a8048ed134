//! Brings back a chain from its saved state, so that Golems that were born on it can carry on.

use std::io::Read;

use alloy_primitives::Bytes;
use flate2::Compression;
use flate2::read::GzEncoder;
use serde_json::json;

use crate::addresses::OPERATOR;
use crate::packages::Packages;
use crate::{Devnet, DevnetError};

impl Devnet {
    /// Starts a chain from the JSON that `anvil_dumpState` gave for one whose markets were open, as those of
    /// `bardo dev up` are. Every block keeps its hash. The oracles are stale until the market is next moved.
    pub fn restore(state: &str) -> Result<Self, DevnetError> {
        let mut chain = Self::start_empty(&Packages::install(|_| ())?)?;
        // Uncompressed, it is more than anvil takes in one request.
        let mut compressed = Vec::new();
        GzEncoder::new(state.as_bytes(), Compression::fast())
            .read_to_end(&mut compressed)
            .expect("memory takes any bytes");
        if !chain.rpc().request::<bool>("anvil_loadState", json!([Bytes::from(compressed)]))? {
            return Err(DevnetError::Anvil("it did not take the saved state".into()));
        }
        chain.rpc().request::<()>("anvil_impersonateAccount", json!([OPERATOR]))?;
        chain.has_markets = true;
        Ok(chain)
    }
}
