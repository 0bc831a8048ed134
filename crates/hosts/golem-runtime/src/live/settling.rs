//! Finds out from the chain what became of each nonce.

use golem_core::Amount;
use golem_evm::{BlockHeader, ChainError, TxReceipt, ether};
use golem_portfolio::{Fill, GasPayment, Receipt, Side, TxHash};

use super::executor::{LiveExecutor, WalletView};
use super::guards;
use crate::chain_event::{Attempt, ChainEvent, MinedTx, NonceOutcome, TxPurpose};
use crate::chain_record::PendingNonce;
use crate::context::HostContext;
use crate::error::Error;

impl LiveExecutor {
    /// The latest block that is deep enough to book from.
    pub(super) fn confirmed(&self, view: &WalletView) -> Result<BlockHeader, ChainError> {
        match self.chain.confirmations {
            ..=1 => Ok(view.snapshot.block.clone()),
            depth => self.chain.rpc.block(view.snapshot.block.number.saturating_sub(depth - 1)),
        }
    }

    /// Takes back whatever was booked from blocks that the chain no longer has. Returns whether there was any.
    pub(super) fn undo_reorg(&mut self, context: &mut HostContext, view: &WalletView) -> Result<bool, Error> {
        let (record, mut gone) = (context.state().chain(), 0);
        if view.snapshot.block.number < record.booked_to() {
            return Err(
                ChainError::Unanswered("the node is behind a block that is in the books".into()).into()
            );
        }
        for resolved in record.recent.iter().rev() {
            if self.chain.rpc.block(resolved.outcome.block)?.hash == resolved.outcome.block_hash {
                break;
            }
            gone += 1;
        }
        if gone > 0 {
            self.scanned.take();
            context.submit_chain(ChainEvent::Reorged(gone));
            context.notice(format!("a reorg took {gone} of the Golem's transactions out of the chain; each is booked again if it lands again"));
            (self.reorged_at, self.broadcast_at) = (view.now, Default::default());
            self.reconciler.forget();
        }
        Ok(gone > 0)
    }

    pub(super) fn resolve_nonces(
        &mut self,
        context: &mut HostContext,
        view: &WalletView,
    ) -> Result<(), Error> {
        while let Some(pending) =
            context.state().chain().pending.front().filter(|pending| pending.nonce < view.nonce)
        {
            let Some(outcome) = self.find_outcome(pending, view)? else { break };
            let notice = match &outcome.mined {
                None => Some("a transaction from elsewhere took the Golem's nonce".into()),
                Some(mined) => tell(pending.purpose_of(mined.gas.hash), mined),
            };
            context.submit_chain(ChainEvent::Resolved(outcome));
            notice.into_iter().for_each(|notice| context.notice(notice));
        }
        Ok(())
    }

    /// `None` while the nonce's fate is not yet sure.
    fn find_outcome(
        &self,
        pending: &PendingNonce,
        view: &WalletView,
    ) -> Result<Option<NonceOutcome>, ChainError> {
        let (rpc, confirmed) = (&self.chain.rpc, self.confirmed(view)?);
        let is_head = confirmed.hash == view.snapshot.block.hash;
        let is_used_by = |block: &BlockHeader| {
            rpc.nonce(self.account.grant().key(), block).map(|next| next > pending.nonce)
        };
        if !is_head && !is_used_by(&confirmed)? {
            return Ok(None);
        }
        for attempt in pending.attempts.iter().rev() {
            let Some(receipt) = rpc.receipt(attempt.signed.hash)? else { continue };
            let block = rpc.block(receipt.block_number)?;
            // A node can keep a receipt from a block that the chain has dropped.
            if block.hash == receipt.block_hash {
                let mined = Some(self.mined(attempt, &receipt, &block, view));
                return Ok((block.number <= confirmed.number).then_some(NonceOutcome {
                    block: block.number,
                    block_hash: block.hash,
                    mined,
                }));
            }
        }
        // While anvil makes a block, it gives that block's nonce as the head's. Only an older block's can be believed.
        let confirmed = if is_head { rpc.block(confirmed.number.saturating_sub(1))? } else { confirmed };
        if is_head && !is_used_by(&confirmed)? {
            return Ok(None);
        }
        // No receipt is no proof, since a node may lag or have dropped its index. The blocks themselves are.
        let taken_in = match self.bisect(pending, &confirmed) {
            Err(ChainError::Refused(_)) => self.scan(pending, &confirmed).map(|()| confirmed.clone())?,
            block => block?,
        };
        check_absent(pending, &taken_in)?;
        // A reorg since the nonce was read would make all of that worthless.
        let is_steady = rpc.block(confirmed.number)?.hash == confirmed.hash;
        Ok(is_steady.then_some(NonceOutcome {
            block: taken_in.number,
            block_hash: taken_in.hash,
            mined: None,
        }))
    }

    /// The first block in which an attempt could be. A reorg may have replaced the one that it was signed at.
    fn earliest(&self, attempt: &Attempt) -> u64 {
        attempt.block.saturating_sub(self.chain.confirmations + 8)
    }

    /// The block that used the nonce's nonce. It needs old state, which a node may have pruned.
    fn bisect(&self, pending: &PendingNonce, confirmed: &BlockHeader) -> Result<BlockHeader, ChainError> {
        let (rpc, mut first, mut last) =
            (&self.chain.rpc, self.earliest(&pending.attempts[0]), confirmed.clone());
        while first < last.number {
            let middle = rpc.block(first.midpoint(last.number))?;
            match rpc.nonce(self.account.grant().key(), &middle)? > pending.nonce {
                true => last = middle,
                false => first = middle.number + 1,
            }
        }
        Ok(last)
    }

    /// Reads every block in which an attempt could have filled.
    fn scan(&self, pending: &PendingNonce, confirmed: &BlockHeader) -> Result<(), ChainError> {
        for attempt in &pending.attempts {
            let (nonce, done) = self.scanned.get();
            let first = self.earliest(attempt).max(if nonce == pending.nonce { done } else { 0 });
            for number in first..=confirmed.number {
                let block = self.chain.rpc.block(number)?;
                check_absent(pending, &block)?;
                self.scanned.set((pending.nonce, number));
                if block.time > attempt.deadline {
                    break;
                }
            }
        }
        Ok(())
    }

    fn mined(
        &self,
        attempt: &Attempt,
        receipt: &TxReceipt,
        block: &BlockHeader,
        view: &WalletView,
    ) -> MinedTx {
        let mark = guards::mark(&view.snapshot, &self.bounds, view.now);
        let done = match &attempt.purpose {
            TxPurpose::Move { wanted, .. } => self.account.moved(receipt, wanted, mark).map(Receipt::Move),
            &TxPurpose::Swap { side, asset, mid, fee, .. } if receipt.succeeded() => {
                let [cash, held] = self.account.changes(receipt, asset);
                let (paid, received) = if side == Side::Buy { (-cash, held) } else { (-held, cash) };
                Fill::observed(side, paid, received, mid, fee).ok().map(Receipt::Fill)
            }
            _ => None,
        };
        MinedTx {
            gas: self.gas_payment(attempt, receipt, view),
            time: block.time,
            succeeded: receipt.succeeded(),
            receipt: done,
            agent: self.account.registered(receipt),
        }
    }

    /// Gas is paid in ether and valued at ether's own price, whatever the transaction traded.
    fn gas_payment(&self, attempt: &Attempt, receipt: &TxReceipt, view: &WalletView) -> GasPayment {
        let (amount, quote) = (ether(receipt.cost()), self.chain.venue.quote);
        let ether_price =
            guards::price(&view.snapshot, &self.bounds, view.now, true).unwrap_or(view.snapshot.pool);
        let worth = ether_price.value(amount, quote).unwrap_or(Amount::zero(quote));
        GasPayment { hash: TxHash(attempt.signed.hash.0), amount, worth }
    }
}

fn check_absent(pending: &PendingNonce, block: &BlockHeader) -> Result<(), ChainError> {
    match pending.attempts.iter().any(|attempt| block.transactions.contains(&attempt.signed.hash)) {
        true => Err(ChainError::Unanswered(format!(
            "block {} holds the Golem's transaction, and there is no receipt for it",
            block.number
        ))),
        false => Ok(()),
    }
}

fn tell(purpose: &TxPurpose, mined: &MinedTx) -> Option<String> {
    Some(match (purpose, mined.agent) {
        _ if !mined.succeeded => {
            format!("a transaction to {} reverted: {}", purpose.words(), mined.gas.hash)
        }
        (TxPurpose::Register(generation), Some(id)) => {
            format!("generation {generation} is registered as agent {id}")
        }
        (TxPurpose::Refuel, _) => "the key has drawn its allowance for gas".into(),
        (TxPurpose::Fund, _) => "the float has arrived".into(),
        _ => return None,
    })
}
