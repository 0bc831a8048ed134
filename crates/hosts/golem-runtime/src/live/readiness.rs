//! Whether an exit could be sent now. The owner is told before one is needed.

use golem_portfolio::HoldReason;

use super::executor::{LiveExecutor, WalletView};
use super::prices::way_out;
use super::{gas, guards};
use crate::context::HostContext;
use crate::entry::Topic;

impl LiveExecutor {
    /// Why a stop could not be sent at this block, if it could not.
    pub(super) fn exit_blocked(&self, view: &WalletView) -> Option<HoldReason> {
        let blind = guards::price(&view.snapshot, &self.bounds, view.now, true).err();
        blind.or(gas::cannot_pay_for_a_sale(view.holdings.gas, &view.snapshot).then_some(HoldReason::NoGas))
    }

    pub(super) fn watch_readiness(&self, context: &mut HostContext, view: &WalletView) {
        let alive = context.state().is_alive() && !view.holdings.revoked;
        if !context.state().is_alive() {
            context.alert(Topic::Order, None);
        }
        let blind = guards::price(&view.snapshot, &self.bounds, view.now, true).err().filter(|_| alive);
        let alert = blind.map(|cause| format!("{cause}, so not even a stop can be sent{}", way_out(context)));
        context.alert(Topic::Oracle, alert);
    }
}
