//! Brings the journal up to a block.

use golem_core::Timestamp;
use golem_evm::ChainError;
use golem_venues::MarketSnapshot;

use super::executor::{LiveExecutor, WalletView, open_account};
use crate::chain_event::ChainEvent;
use crate::context::HostContext;
use crate::error::Error;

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
        self.bounds = holdings.bounds;
        let mut view = WalletView {
            snapshot: snapshot.clone(),
            holdings,
            nonce,
            now: head.time.max(rpc.clock().now()),
            balanced: false,
            may_sign: false,
        };
        self.writer.begin(head.number, &context.name);
        self.undo_reorg(context, &view)?;
        self.resolve_nonces(context, &view)?;
        self.watch_key(context, &view);
        self.watch_readiness(context, &view);
        view.balanced = self.reconcile(context, &view)?;
        view.may_sign = self.watch_sharing(context, &view);
        self.watch_grant(context, &view, unreadable)?;
        Ok(view)
    }

    fn reload_grant(&mut self, context: &mut HostContext) -> Result<(), ChainError> {
        let account = open_account(&self.chain, &self.custody, self.parties)?;
        if account.grant() != self.account.grant() {
            (self.account, self.next_chore_at) = (account, Timestamp::default());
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
        let (known, sampled) = (record.next_nonce, !record.needs_fee_sample(context.now()));
        if known.is_none_or(|known| view.nonce > known) {
            context.submit_chain(ChainEvent::ForeignNonce(view.nonce));
        }
        if !sampled {
            context.submit_chain(ChainEvent::BaseFees(vec![view.snapshot.block.base_fee]));
        }
    }
}
