//! Brings the journal up to a block, and keeps watch on the key and the grant.

use golem_core::{Span, Timestamp};
use golem_evm::ChainError;
use golem_heartbeat::Command;
use golem_venues::MarketSnapshot;

use super::executor::{LiveExecutor, WalletView, open_account};
use super::guards;
use crate::chain_event::ChainEvent;
use crate::context::HostContext;
use crate::entry::{JournalInput, Topic};
use crate::error::Error;

/// A Golem warns this long before its grant ends, or for the last quarter of a shorter one.
const WARNING: Span = Span::days(3);
/// It settles this long before, or in the last tenth.
const SETTLEMENT: Span = Span::from_seconds(1_800);

impl LiveExecutor {
    /// Brings the journal up to a block: receipts, reorgs, transfers, and what has become of the grant.
    pub(super) fn catch_up(
        &mut self,
        context: &mut HostContext,
        snapshot: &MarketSnapshot,
    ) -> Result<WalletView, Error> {
        // The file is read after the block was chosen, so a renewal is seen before the end of what it replaces.
        let unreadable = self.reload_grant(context).err();
        let (rpc, head) = (self.chain.rpc.clone(), &snapshot.block);
        let (nonce, holdings) = (rpc.nonce(self.parties.key, head)?, self.account.holdings(&rpc, head)?);
        let mut view = WalletView {
            snapshot: snapshot.clone(),
            holdings,
            nonce,
            now: head.time.max(rpc.clock().now()),
            balanced: false,
        };
        self.undo_reorg(context, &view)?;
        self.resolve_nonces(context, &view)?;
        self.watch_key(context, &view);
        view.balanced = self.reconcile(context, &view)?;
        self.watch_grant(context, &view, unreadable)?;
        Ok(view)
    }

    fn reload_grant(&mut self, context: &mut HostContext) -> Result<(), ChainError> {
        let account = open_account(&self.chain, &self.custody, self.parties)?;
        if account.grant() != self.account.grant() {
            (self.bounds, self.account, self.next_chore_at) =
                (account.grant().bounds(), account, Timestamp::default());
        }
        let (known, ends) = (context.state().chain().grant_ends, self.account.grant().expiry());
        if known != Some(ends) {
            context.submit_chain(ChainEvent::Granted(ends));
            known.inspect(|_| context.notice(format!("the grant is renewed until {} UTC", ends.minute())));
        }
        Ok(())
    }

    fn watch_key(&mut self, context: &mut HostContext, view: &WalletView) {
        let record = context.state().chain();
        let (known, median, sampled) =
            (record.next_nonce, record.median_fee(), !record.needs_fee_sample(context.now()));
        if known.is_none_or(|known| view.nonce > known) {
            context.submit_chain(ChainEvent::ForeignNonce(view.nonce));
            known.filter(|_| !view.holdings.revoked).inspect(|_| context.notice("the Golem's key has sent a transaction from elsewhere; if that was not you, run `bardo revoke`"));
        }
        if !sampled {
            context.submit_chain(ChainEvent::BaseFees(vec![view.snapshot.block.base_fee]));
        }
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
                format!("{cause}, so not even a stop can be sent; to get out now, sell by hand")
            }),
        );
    }

    fn watch_grant(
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
