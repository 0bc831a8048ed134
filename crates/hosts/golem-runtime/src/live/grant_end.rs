//! Warns of the grant's end, settles before it, and notices a revocation or a veto.

use golem_core::Span;
use golem_evm::ChainError;
use golem_heartbeat::Command;

use super::executor::{LiveExecutor, WalletView};
use crate::chain_event::ChainEvent;
use crate::context::HostContext;
use crate::entry::{JournalInput, Topic};
use crate::error::Error;

/// A Golem warns this long before its grant ends, or for the last quarter of a shorter one.
const WARNING: Span = Span::days(3);
/// It settles this long before, or in the last tenth.
const SETTLEMENT: Span = Span::from_seconds(1_800);

impl LiveExecutor {
    pub(super) fn watch_grant(
        &mut self,
        context: &mut HostContext,
        view: &WalletView,
        unreadable: Option<ChainError>,
    ) -> Result<(), Error> {
        let (grant, state) = (self.account.grant(), context.state());
        let (left, length) = (grant.expiry() - view.now, grant.expiry() - grant.issued());
        let within = |most: Span, part: i64| left <= most.min(Span::from_seconds(length.seconds() / part));
        // A death cannot be taken back, so it waits until the revocation is as sure as a receipt.
        let revoked =
            view.holdings.revoked && self.account.holdings(&self.chain.rpc, &self.confirmed(view)?)?.revoked;
        // A float can still be traded when its grant has gone.
        let is_over = (revoked || left.seconds() <= 0) && !self.account.is_float();
        let vetoed = state.chain().totals.has_announced
            && state.chain().pending.is_empty()
            && view.holdings.cage.is_some_and(|cage| cage.notice.is_none());
        if state.is_alive()
            && (is_over || (!state.engine().is_dying() && (revoked || within(SETTLEMENT, 10))))
        {
            context.submit(JournalInput::Command(if is_over { Command::Revoke } else { Command::Expire }));
        }
        if vetoed {
            context.submit_chain(ChainEvent::Unannounced);
            context.submit(JournalInput::Command(Command::Pause));
            context.notice("the announced purchase was vetoed, so the Golem is paused until `bardo resume`");
        }
        let warning = (context.state().is_alive() && within(WARNING, 4)).then(|| {
            format!(
                "the grant ends at {} UTC, and the Golem with it; renew it with `bardo grant`",
                grant.expiry().minute()
            )
        });
        context.alert(
            Topic::Grant,
            unreadable.map(|error| format!("the last grant still holds, since {error}")).or(warning),
        );
        Ok(())
    }
}
