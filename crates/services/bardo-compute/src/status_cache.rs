//! The public status of each living Golem, in memory, so that anyone may poll it at any rate without a query.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use axum::body::Bytes;

#[derive(Default)]
struct CachedStatuses {
    /// Each as JSON, by the Golem's name.
    statuses: HashMap<String, Bytes>,
    /// The number of the last change in the database that it has, or `None` before it is first filled.
    last_change: Option<i64>,
    /// How many events this instance had committed when it was read, or `None` if the last read failed.
    commits: Option<u64>,
}

#[derive(Default)]
pub(crate) struct StatusCache(RwLock<CachedStatuses>);

impl StatusCache {
    pub(crate) fn last_change(&self) -> Option<i64> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).last_change
    }

    /// Takes in the statuses that have changed. A Golem that is no longer living has `None`.
    pub(crate) fn update(&self, changed: Vec<(String, Option<Bytes>)>, last_change: i64, commits: u64) {
        let mut cache = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for (name, status) in changed {
            match status {
                Some(status) => cache.statuses.insert(name, status),
                None => cache.statuses.remove(&name),
            };
        }
        cache.last_change = Some(last_change);
        cache.commits = Some(commits);
    }

    /// Stops it answering until its next update.
    pub(crate) fn invalidate(&self) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).commits = None;
    }

    /// A status as JSON, unless the Golem is not living or this instance has committed something newer.
    pub(crate) fn get(&self, name: &str, commits: u64) -> Option<Bytes> {
        let cache = self.0.read().unwrap_or_else(PoisonError::into_inner);
        cache.statuses.get(name).filter(|_| cache.commits == Some(commits)).cloned()
    }
}
