//! How long to wait between looks at the chain, and what to make of one that fails.

use std::time::Duration;

use golem_core::Timestamp;
use golem_evm::ChainError;
use golem_mortality::Cause;

use super::prices::way_out;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;
use crate::state::State;

/// The longest that a request or a signal waits between rounds.
pub(super) const ATTEND_EVERY: Duration = Duration::from_millis(100);
/// The longest time between rounds that fail.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(15);
/// With something to do, the pause doubles from the first of these to the second for as long as nothing happens.
const SHORTEST_BUSY_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_BUSY_PAUSE: Duration = Duration::from_secs(1);
/// A held exit is tried this often. It is also the least that the pause after failures grows to.
const EXIT_RETRY_PAUSE: Duration = Duration::from_secs(2);
/// Rounds that fail in a row before the owner is told.
const FAILURES_TO_ALERT: u32 = 3;

/// How the latest rounds have gone.
pub(super) struct Rounds {
    /// Whether the last one left more to do.
    pub(super) is_busy: bool,
    failures: u32,
    busy_pause: Duration,
    /// The journal's length when the last one began, or `None` if there has been none.
    began_at_seq: Option<u64>,
}

impl Rounds {
    pub(super) fn new() -> Self {
        Self { is_busy: false, failures: 0, busy_pause: SHORTEST_BUSY_PAUSE, began_at_seq: None }
    }

    pub(super) fn begin(&mut self, seq: u64) {
        self.began_at_seq = Some(seq);
    }

    pub(super) fn has_begun(&self) -> bool {
        self.began_at_seq.is_some()
    }

    /// Has the next round come with no pause before it.
    pub(super) fn restart(&mut self) {
        self.began_at_seq = None;
    }

    pub(super) fn succeed(&mut self, context: &mut HostContext, is_busy: bool) {
        (self.failures, self.is_busy) = (0, is_busy);
        if context.alert(Topic::Chain, None) {
            context.notice("the chain is answering again");
        }
    }

    /// Counts a failure of the chain's. A fault of this machine or of the settings is passed on.
    pub(super) fn fail(&mut self, context: &mut HostContext, error: Error) -> Result<(), Error> {
        let error = match error {
            Error::Chain(error) if !matches!(error, ChainError::Input(_)) => error,
            fatal => return Err(fatal),
        };
        self.failures = self.failures.saturating_add(1);
        if self.failures == FAILURES_TO_ALERT {
            let alert = format!("cannot read the chain, so no stop can act, and keeps trying: {error}");
            context.alert(Topic::Chain, Some(alert + &way_out(context)));
        }
        // A Golem that was killed has nothing to send, so it need not wait for a node.
        self.is_busy = context.state().death() != Some(Cause::Killed);
        Ok(())
    }

    /// The pause before the next round, given that for one with nothing to do. `now` is the time since 1970, and the next bar closes at `due`.
    pub(super) fn next_pause(
        &mut self,
        state: &State,
        now: Duration,
        idle_pause: Duration,
        due: Timestamp,
    ) -> Duration {
        if self.began_at_seq != Some(state.seq) {
            self.busy_pause = SHORTEST_BUSY_PAUSE;
        }
        let busy_pause = self.busy_pause;
        self.busy_pause = (busy_pause * 2).min(LONGEST_BUSY_PAUSE);
        if self.failures > 0 {
            let longest = idle_pause.clamp(EXIT_RETRY_PAUSE, LONGEST_RETRY_PAUSE);
            return (ATTEND_EVERY * (1 << self.failures.min(8))).min(longest);
        }
        let orders = state.open_orders();
        // What holds an order lasts for seconds at least, and each look costs calls that an endpoint counts.
        let is_held = state.chain().pending.is_empty()
            && !orders.is_empty()
            && orders.iter().all(|open| open.hold().is_some());
        let pause = match is_held {
            true if orders.iter().any(|open| open.order.is_exit) => idle_pause.min(EXIT_RETRY_PAUSE),
            false if self.is_busy => busy_pause,
            true | false => idle_pause,
        };
        let until_due = Duration::from_secs(due.unix().max(0).unsigned_abs()).checked_sub(now);
        until_due.map_or(pause, |until_due| pause.min(until_due))
    }
}
