//! Whether an exit could be sent now, and what it would cost.

use super::executor::{LiveExecutor, WalletView};
use super::guards;
use crate::context::HostContext;
use crate::entry::Topic;

impl LiveExecutor {
    pub(super) fn watch_readiness(&self, context: &mut HostContext, view: &WalletView) {
        let exit = context.command("exit");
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
        context.alert(
            Topic::Oracle,
            blind.map(|cause| {
                format!("{cause}, so not even a stop can be sent; to sell by hand, run `{exit}`")
            }),
        );
    }
}
