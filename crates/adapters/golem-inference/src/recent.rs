//! What a model said in its latest conversations. Its thinking must go back to it unchanged with a tool's result, and to no
//! other model, so that is kept here, beside its endpoint, and in no journal.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use sha2::{Digest, Sha256};

const MOST_ENTRIES: usize = 1_024;
const MOST_BYTES: usize = 8 << 20;

pub(crate) fn hash(value: &Value) -> String {
    format!("{:x}", Sha256::digest(value.to_string()))
}

/// JSON under the hash of a key, the newest first. Its clones share it.
#[derive(Clone, Default)]
pub(crate) struct Recent(Arc<Mutex<VecDeque<(String, String)>>>);

impl Recent {
    pub(crate) fn put(&self, key: &Value, value: &Value) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.push_front((hash(key), value.to_string()));
        let mut bytes = 0;
        let fitting = entries.iter().take(MOST_ENTRIES).take_while(|(_, text)| {
            bytes += text.len();
            bytes <= MOST_BYTES
        });
        let kept = fitting.count();
        entries.truncate(kept);
    }

    pub(crate) fn get(&self, key: &Value) -> Option<Value> {
        let (key, entries) = (hash(key), self.0.lock().unwrap_or_else(PoisonError::into_inner));
        entries.iter().find(|(known, _)| *known == key).and_then(|(_, text)| serde_json::from_str(text).ok())
    }
}
