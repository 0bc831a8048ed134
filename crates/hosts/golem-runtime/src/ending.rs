//! When and why a run ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use golem_results::Summary;

use crate::state::State;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The history has no more bars.
    HistoryEnded,
    /// It ran the ticks that it was asked to.
    TicksDone,
    /// It was told to stop.
    Stopped,
    /// The Golem is dead, and has no successor.
    Dead,
}

/// A run that ended in good order.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// The result of the whole line, over this run and all before it.
    pub summary: Summary,
    /// What to tell the owner, if the line has ended with real tokens whose stop can no longer work.
    pub unguarded: Option<String>,
}

/// When a run is to end, short of a death.
#[derive(Clone)]
pub(crate) struct Until {
    pub(crate) last_tick: Option<u64>,
    pub(crate) stop: Arc<AtomicBool>,
}

impl Until {
    pub(crate) fn reached(&self, state: &State) -> Option<Ending> {
        let is_done = self.last_tick.is_some_and(|last| state.tracker().ticks() >= last);
        is_done.then_some(Ending::TicksDone).or(self.is_stopped().then_some(Ending::Stopped))
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Whether a living Golem has a question out with a model, and nobody has told it to stop.
    pub(crate) fn awaits_model(&self, state: &State) -> bool {
        state.engine().pending_model_request().is_some() && state.is_alive() && !self.is_stopped()
    }
}
