//! Warns of the grant's end, settles before it, and notices a revocation or a veto.

use golem_core::Span;
use golem_evm::ChainError;
use golem_heartbeat::Command;

use super::executor::{LiveExecutor, WalletView};
use crate::chain_event::ChainEvent;
use crate::context::HostContext;
use crate::entry::{JournalInput, Topic};
use crate::error::Error;
use crate::grant_times::settlement_time;

/// A Golem warns this long before its grant ends, or for the last quarter of a shorter one.
const WARNING: Span = Span::days(3);

impl LiveExecutor {
    pub(super) fn watch_grant(
        &mut self,
        context: &mut HostContext,
        view: &WalletView,
        unreadable: Option<ChainError>,
    ) -> Result<(), Error> {
        let (grant, state) = (self.account.grant(), context.state());
        let (left, length) = (grant.expiry() - view.now, grant.expiry() - grant.issued());
        let settles_at = grant.expiry() - settlement_time(length);
        // A death cannot be taken back, so it waits until the revocation is as sure as a receipt.
        let revoked =
            view.holdings.revoked && self.account.holdings(&self.chain.rpc, &self.confirmed(view)?)?.revoked;
        // A float can still be traded when its grant has gone.
        let is_over = (revoked || left.seconds() <= 0) && !self.account.is_float();
        let vetoed = state.chain().totals.has_announced
            && self.reconciler.is_sure
            && state.chain().pending.is_empty()
            && view.holdings.cage.is_some_and(|cage| cage.notice.is_none());
        // It must know what it holds before it settles.
        if state.is_alive()
            && self.reconciler.is_sure
            && (is_over || (!state.engine().is_dying() && (revoked || view.now >= settles_at)))
        {
            context.submit(JournalInput::Command(if is_over { Command::Revoke } else { Command::Expire }));
        }
        if vetoed {
            context.submit_chain(ChainEvent::Unannounced);
            context.submit(JournalInput::Command(Command::Pause));
            let resume = context.command("resume");
            context.notice(format!(
                "the announced purchase was vetoed, so the Golem is paused until `{resume}`"
            ));
        }
        let is_near = left <= WARNING.min(Span::from_seconds(length.seconds() / 4)) || view.now >= settles_at;
        // A hosted Golem's grant ends just after its hosting, and its machine warns of whichever comes first.
        let is_near = is_near && !self.custody.is_hosted;
        let warning = (context.state().is_alive() && is_near).then(|| {
            let (ends, settles) = (grant.expiry().minute(), settles_at.minute());
            let ending = context.state().trading().strategy().end_of_line();
            match context.state().engine().is_dying() {
                true => format!("the grant ends at {ends} UTC, so {ending}"),
                false => format!(
                    "the grant ends at {ends} UTC. At {settles} {ending}, and no successor follows; to renew it before then, run `{}`",
                    context.command("grant")
                ),
            }
        });
        let outdated = (context.state().is_alive() && !self.account.is_current())
            .then(|| self.account.renewal_advice(&context.command("grant")));
        context.alert(
            Topic::Grant,
            unreadable
                .map(|error| format!("the last grant still holds, since {error}"))
                .or(outdated)
                .or(warning),
        );
        Ok(())
    }
}
