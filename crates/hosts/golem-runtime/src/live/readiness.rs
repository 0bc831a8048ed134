//! Whether an exit could be sent now. The owner is told before one is needed.

use golem_portfolio::HoldReason;

use super::executor::{LiveExecutor, WalletView};
use super::guards;
use super::prices::way_out;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::state::State;

impl LiveExecutor {
    /// Why a stop could not be sent at this block, if it could not.
    pub(super) fn exit_blocked(&self, _state: &State, view: &WalletView) -> Option<HoldReason> {
        guards::price(&view.snapshot, &self.bounds, view.now, true).err()
    }

    pub(super) fn watch_readiness(&self, context: &mut HostContext, view: &WalletView) {
        let median = context.state().chain().median_fee();
        let alive = context.state().is_alive() && !view.holdings.revoked;
        if !context.state().is_alive() {
            context.alert(Topic::Order, None);
        }
        let low = alive && view.holdings.gas < 2 * guards::reserve(&view.snapshot, median);
        context.alert(
            Topic::Gas,
            low.then(|| format!("the key is low on gas; send ether to {}", self.parties.key)),
        );
        let blind = guards::price(&view.snapshot, &self.bounds, view.now, true).err().filter(|_| alive);
        let alert = blind.map(|cause| format!("{cause}, so not even a stop can be sent{}", way_out(context)));
        context.alert(Topic::Oracle, alert);
    }
}
