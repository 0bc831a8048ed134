//! How values become the store's bytes. CBOR names its fields, and keeps every bit of a float.

use golem_evm::B256;
use golem_store::{Store, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).expect("the state serializes, and memory takes any bytes");
    bytes
}

/// Reads the first value in some bytes.
pub(crate) fn decode<T: DeserializeOwned>(store: &Store, mut bytes: &[u8]) -> Result<T, StoreError> {
    decode_next(store, &mut bytes)
}

/// Reads a value from the front of some bytes, and leaves the rest.
pub(crate) fn decode_next<T: DeserializeOwned>(store: &Store, bytes: &mut &[u8]) -> Result<T, StoreError> {
    ciborium::from_reader(bytes)
        .map_err(|error| store.damaged(format_args!("a record cannot be read ({error})")))
}

/// The next link of a chain of hashes, such as the audit log. The first follows a hash of zeros.
pub(crate) fn link(head: B256, bytes: &[u8]) -> B256 {
    B256::new(Sha256::new().chain_update(head).chain_update(bytes).finalize().into())
}
