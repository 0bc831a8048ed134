//! Indicators that have been worked out over the whole history, within a bound on memory.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

use golem_defi::{PriceColumns, TermColumn, Trading};

/// Empty until the first thread that needs it has worked it out.
type Slot = Arc<OnceLock<Option<Arc<TermColumn>>>>;

pub(super) struct TermCache {
    capacity: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// By the term as it is written, such as `sma(24h)`.
    slots: BTreeMap<String, Slot>,
    /// Those that may be dropped, oldest first.
    passing: VecDeque<String>,
}

impl TermCache {
    /// A cache of at most so many columns.
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, kept: Mutex::default() }
    }

    /// The column of each term of a domain that has seen no bar, if each has one.
    pub(super) fn columns(&self, trading: &Trading, prices: &PriceColumns) -> Option<Vec<Arc<TermColumn>>> {
        let names = trading.strategy().terms();
        // A run holds all of its columns at once, where the engine holds only their windows.
        if names.len() > self.capacity {
            return None;
        }
        let column = |(term, name)| {
            self.slot(name).get_or_init(|| trading.term_column(term, prices).map(Arc::new)).clone()
        };
        names.into_iter().enumerate().map(column).collect()
    }

    /// A grid goes round the same terms again and again. Dropping the oldest would then keep none until its next use, so
    /// the first stay for good, and only the last quarter of the room is taken in turns.
    fn slot(&self, name: String) -> Slot {
        let mut kept = self.kept.lock().expect("nothing panics while it holds the lock");
        if let Some(slot) = kept.slots.get(&name) {
            return slot.clone();
        }
        if kept.slots.len() >= self.capacity
            && let Some(oldest) = kept.passing.pop_front()
        {
            kept.slots.remove(&oldest);
        }
        if kept.slots.len() >= self.capacity * 3 / 4 {
            kept.passing.push_back(name.clone());
        }
        kept.slots.entry(name).or_default().clone()
    }
}
