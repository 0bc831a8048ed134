//! Finds out from the chain what became of each nonce.

use golem_core::{Amount, Span};
use golem_evm::{BlockHeader, ChainError, TxReceipt, ether};
use golem_portfolio::{Fill, GasPayment, Receipt, Side, TxHash};

use super::executor::{LiveExecutor, RefusedReceipt, WalletView};
use super::guards;
use crate::chain_event::{Attempt, ChainEvent, MinedTx, NonceOutcome, TxPurpose};
use crate::chain_record::PendingNonce;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;

/// Base's blocks are final after about 20 minutes. One that is this old is not checked again.
const FINALITY: Span = Span::HOUR;
/// Besides the wait for confirmations, a reorg may reach this far back.
const DEEPEST_REORG: Span = Span::from_seconds(16);
/// How long a transaction waits for a receipt that is late, and not refused.
const PATIENCE: Span = Span::from_seconds(10);
/// How often an endpoint that refused a receipt is asked for it again.
const RETRY_RECEIPT_EVERY: Span = Span::from_seconds(60);
/// How many blocks a scan asks for in one request.
const BLOCKS_AT_ONCE: usize = 10;

impl LiveExecutor {
    /// The latest block that is deep enough to book from.
    pub(super) fn confirmed(&self, view: &WalletView) -> Result<BlockHeader, ChainError> {
        self.chain.rpc.confirmed(&view.snapshot.block, self.chain.confirmations)
    }

    /// Takes back whatever was booked from blocks that the chain no longer has. Returns whether there was any.
    pub(super) fn undo_reorg(&mut self, context: &mut HostContext, view: &WalletView) -> Result<bool, Error> {
        let (record, final_block, mut gone) = (context.state().chain(), self.final_block, 0);
        if view.snapshot.block.number < record.booked_to() {
            return Err(
                ChainError::Unanswered("the node is behind a block that is in the books".into()).into()
            );
        }
        for resolved in record.recent.iter().rev().take_while(|resolved| resolved.outcome.block > final_block)
        {
            let block = self.chain.rpc.block(resolved.outcome.block)?;
            if block.hash == resolved.outcome.block_hash {
                if view.snapshot.block.time - block.time > FINALITY {
                    self.final_block = block.number;
                }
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
                None if outcome.is_unreadable => Some(
                    "a transaction has landed, and no endpoint says what it did, so the balances will".into(),
                ),
                None => Some("a transaction from elsewhere took the Golem's nonce".into()),
                Some(mined) => tell(pending.purpose_of(mined.gas.hash), mined),
            };
            context.submit_chain(ChainEvent::Resolved(outcome));
            notice.into_iter().for_each(|notice| context.notice(notice));
        }
        self.watch_receipts(context, view);
        Ok(())
    }

    fn watch_receipts(&mut self, context: &mut HostContext, view: &WalletView) {
        if let Some(refused) = &mut self.refused_receipt
            && view.now - refused.asked_at >= RETRY_RECEIPT_EVERY
        {
            refused.asked_at = view.now;
            if self.chain.rpc.receipt(refused.hash).is_ok() {
                self.refused_receipt = None;
            }
        }
        let alert = self.refused_receipt.as_ref().map(|RefusedReceipt { words, .. }| {
            format!("no endpoint gives receipts, so it sends only exits ({words}). Add one that does to chain.rpc, and restart it")
        });
        context.alert(Topic::Receipts, alert);
    }

    /// `None` while the nonce's fate is not yet sure.
    fn find_outcome(
        &mut self,
        pending: &PendingNonce,
        view: &WalletView,
    ) -> Result<Option<NonceOutcome>, ChainError> {
        for attempt in pending.attempts.iter().rev() {
            let hash = attempt.signed.hash;
            let receipt = match self.chain.rpc.receipt(hash) {
                Err(ChainError::Refused(words)) => {
                    self.refused_receipt = Some(RefusedReceipt { hash, words, asked_at: view.now });
                    break;
                }
                // One endpoint's refusal may be hidden behind another's silence.
                Err(_) => break,
                Ok(receipt) => receipt,
            };
            let Some(receipt) = receipt else { continue };
            self.refused_receipt = None;
            let block = self.chain.rpc.block(receipt.block_number)?;
            // A node can keep a receipt from a block that the chain has dropped.
            if block.hash == receipt.block_hash {
                let mined = Some(self.mined(attempt, &receipt, &block, view));
                let is_sure = view.snapshot.block.confirms(&block, self.chain.confirmations);
                return Ok(is_sure.then_some(NonceOutcome {
                    block: block.number,
                    block_hash: block.hash,
                    mined,
                    is_unreadable: false,
                }));
            }
        }
        self.find_outcome_in_blocks(pending, view)
    }

    /// No receipt is no proof, since a node may lag, have dropped its index, or give none. The blocks themselves are.
    fn find_outcome_in_blocks(
        &self,
        pending: &PendingNonce,
        view: &WalletView,
    ) -> Result<Option<NonceOutcome>, ChainError> {
        let (rpc, mut confirmed) = (&self.chain.rpc, self.confirmed(view)?);
        // While anvil makes a block, it gives that block's nonce as the head's. Only an older block's can be believed.
        if confirmed.hash == view.snapshot.block.hash {
            confirmed = rpc.block(confirmed.number.saturating_sub(1))?;
        }
        if rpc.nonce(self.account.grant().key(), &confirmed)? <= pending.nonce {
            return Ok(None);
        }
        let block = match self.bisect(pending, &confirmed) {
            Err(ChainError::Refused(_)) => {
                self.scan(pending, &confirmed)?.unwrap_or_else(|| confirmed.clone())
            }
            block => block?,
        };
        let attempt = attempt_in(pending, &block);
        let mined = match attempt {
            Some(attempt) => self.mined_without_receipt(attempt, &block, view)?,
            None => None,
        };
        // A reorg since the nonce was read would make all of that worthless.
        let is_steady = rpc.block(confirmed.number)?.hash == confirmed.hash;
        let is_unreadable = attempt.is_some() && mined.is_none();
        Ok(is_steady.then_some(NonceOutcome {
            block: block.number,
            block_hash: block.hash,
            mined,
            is_unreadable,
        }))
    }

    /// Goes by its logs, or for a swap by what its block did to the balances. `None` if neither can be read.
    fn mined_without_receipt(
        &self,
        attempt: &Attempt,
        block: &BlockHeader,
        view: &WalletView,
    ) -> Result<Option<MinedTx>, ChainError> {
        let is_overdue = view.now - block.time >= PATIENCE;
        if self.refused_receipt.is_none() && !is_overdue {
            return Err(ChainError::Unanswered(format!(
                "block {} holds the Golem's transaction, and there is no receipt for it",
                block.number
            )));
        }
        let rpc = &self.chain.rpc;
        // The balances will do, whatever keeps the logs away.
        let logs = self.account.logs_of(rpc, attempt.signed.hash, block).unwrap_or_default();
        let is_told = !logs.is_empty() || attempt.purpose == TxPurpose::Cancel;
        let mined = self.mined(attempt, &self.account.receipt_from_logs(rpc, logs, block)?, block, view);
        match attempt.purpose {
            _ if is_told => Ok(Some(mined)),
            TxPurpose::Swap { asset, .. } => match self.account.changes_in(rpc, block, asset) {
                Ok([_, held]) if held.units() == 0 => Ok(Some(mined)),
                Ok(changes) => {
                    let fill = fill_of(&attempt.purpose, changes);
                    Ok(fill.is_some().then_some(MinedTx { succeeded: true, receipt: fill, ..mined }))
                }
                Err(ChainError::Refused(_)) => Ok(None),
                Err(error) => Err(error),
            },
            _ => Ok(None),
        }
    }

    /// The first block in which an attempt could be. A reorg may have replaced the one that it was signed at.
    fn earliest(&self, attempt: &Attempt) -> Result<u64, ChainError> {
        let signed_at = self.chain.rpc.block(attempt.block)?;
        let since = signed_at.time - BlockHeader::time_to_confirm(self.chain.confirmations) - DEEPEST_REORG;
        Ok(self.chain.rpc.oldest_since(since, &signed_at)?.number)
    }

    /// The block that used the nonce. It needs old state, which a node may have pruned.
    fn bisect(&self, pending: &PendingNonce, confirmed: &BlockHeader) -> Result<BlockHeader, ChainError> {
        let (rpc, mut first, mut last) =
            (&self.chain.rpc, self.earliest(&pending.attempts[0])?, confirmed.clone());
        while first < last.number {
            let middle = rpc.block(first.midpoint(last.number))?;
            match rpc.nonce(self.account.grant().key(), &middle)? > pending.nonce {
                true => last = middle,
                false => first = middle.number + 1,
            }
        }
        Ok(last)
    }

    /// Reads every block in which an attempt could have filled, and returns the one that holds any.
    fn scan(
        &self,
        pending: &PendingNonce,
        confirmed: &BlockHeader,
    ) -> Result<Option<BlockHeader>, ChainError> {
        for attempt in &pending.attempts {
            let (nonce, done) = self.scanned.get();
            let first = self.earliest(attempt)?.max(if nonce == pending.nonce { done } else { 0 });
            for start in (first..=confirmed.number).step_by(BLOCKS_AT_ONCE) {
                let blocks =
                    self.chain.rpc.blocks(start..=confirmed.number.min(start + BLOCKS_AT_ONCE as u64 - 1))?;
                if let Some(block) = blocks.iter().find(|block| attempt_in(pending, block).is_some()) {
                    return Ok(Some(block.clone()));
                }
                let last = blocks.last().expect("the range is not empty");
                self.scanned.set((pending.nonce, last.number));
                if last.time > attempt.deadline {
                    break;
                }
            }
        }
        Ok(None)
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
            swap @ &TxPurpose::Swap { asset, .. } if receipt.succeeded() => {
                fill_of(swap, self.account.changes(receipt, asset))
            }
            _ => None,
        };
        MinedTx {
            gas: self.gas_payment(attempt, receipt, view),
            time: block.time,
            // A cancellation cannot revert, and leaves no log to say so.
            succeeded: receipt.succeeded() || attempt.purpose == TxPurpose::Cancel,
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

/// The fill of a swap that changed the Golem's cash and its holding by these amounts.
fn fill_of(swap: &TxPurpose, [cash, held]: [Amount; 2]) -> Option<Receipt> {
    let &TxPurpose::Swap { side, mid, fee, .. } = swap else { return None };
    let (paid, received) = if side == Side::Buy { (-cash, held) } else { (-held, cash) };
    Fill::observed(side, paid, received, mid, fee).ok().map(Receipt::Fill)
}

fn attempt_in<'a>(pending: &'a PendingNonce, block: &BlockHeader) -> Option<&'a Attempt> {
    pending.attempts.iter().find(|attempt| block.transactions.contains(&attempt.signed.hash))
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
