//! Finds out from the chain what became of each nonce.

use golem_core::Amount;
use golem_defi::{Fill, Side};
use golem_evm::{BlockHeader, ChainError, TxReceipt, ether};

use super::guards;
use super::record::{Attempt, Closing, Landing, Purpose, Slot, Step};
use super::trader::{Trader, View, step};
use crate::Error;
use crate::desk::Desk;
use crate::lines::Paid;

impl Trader {
    /// The latest block that is deep enough to book from.
    pub(super) fn confirmed(&self, view: &View) -> Result<BlockHeader, ChainError> {
        match self.chain.confirmations {
            ..=1 => Ok(view.snapshot.block.clone()),
            depth => self.chain.rpc.block(view.snapshot.block.number.saturating_sub(depth - 1)),
        }
    }

    /// Takes back whatever was booked from blocks that the chain no longer has. Returns whether there was any.
    pub(super) fn undo_reorg(&mut self, desk: &mut Desk, view: &View) -> Result<bool, Error> {
        let (record, mut gone) = (desk.golem.state.record(), 0);
        if view.snapshot.block.number < record.booked_to() {
            return Err(
                ChainError::Unanswered("the node is behind a block that is in the books".into()).into()
            );
        }
        for closed in record.recent.iter().rev() {
            if self.chain.rpc.block(closed.closing.block)?.hash == closed.closing.hash {
                break;
            }
            gone += 1;
        }
        if gone > 0 {
            self.scanned.take();
            step(desk, Step::Reorged(gone));
            desk.notice(format!("a reorg took {gone} of the Golem's transactions out of the chain; each is booked again if it lands again"));
            (self.reorged, self.offered, self.balanced_at) = (view.now, Default::default(), None);
        }
        Ok(gone > 0)
    }

    pub(super) fn close_slots(&mut self, desk: &mut Desk, view: &View) -> Result<(), Error> {
        while let Some(slot) = desk.golem.state.record().open.front().filter(|slot| slot.nonce < view.nonce) {
            let Some(closing) = self.find_closing(slot, view)? else { break };
            let notice = match &closing.landing {
                None => Some("a transaction from elsewhere took the Golem's nonce; if that was not you, run `bardo revoke`".into()),
                Some(landing) => tell(slot.purpose_of(landing.paid.hash), landing),
            };
            step(desk, Step::Closed(closing));
            notice.into_iter().for_each(|notice| desk.notice(notice));
        }
        Ok(())
    }

    /// `None` while the slot's fate is not yet sure.
    fn find_closing(&self, slot: &Slot, view: &View) -> Result<Option<Closing>, ChainError> {
        let (rpc, confirmed) = (&self.chain.rpc, self.confirmed(view)?);
        let is_head = confirmed.hash == view.snapshot.block.hash;
        let is_used_by =
            |block: &BlockHeader| rpc.nonce(self.account.grant().key(), block).map(|next| next > slot.nonce);
        if !is_head && !is_used_by(&confirmed)? {
            return Ok(None);
        }
        for attempt in slot.attempts.iter().rev() {
            let Some(receipt) = rpc.receipt(attempt.signed.hash)? else { continue };
            let block = rpc.block(receipt.block_number)?;
            // A node can keep a receipt from a block that the chain has dropped.
            if block.hash == receipt.block_hash {
                let landing = Some(self.landing(attempt, &receipt, &block, view));
                return Ok((block.number <= confirmed.number).then_some(Closing {
                    block: block.number,
                    hash: block.hash,
                    landing,
                }));
            }
        }
        // While anvil makes a block, it gives that block's nonce as the head's. Only an older block's can be believed.
        let confirmed = if is_head { rpc.block(confirmed.number.saturating_sub(1))? } else { confirmed };
        if is_head && !is_used_by(&confirmed)? {
            return Ok(None);
        }
        // No receipt is no proof, since a node may lag or have dropped its index. The blocks themselves are.
        let taken_in = match self.bisect(slot, &confirmed) {
            Err(ChainError::Refused(_)) => self.scan(slot, &confirmed).map(|()| confirmed.clone())?,
            block => block?,
        };
        check_absent(slot, &taken_in)?;
        // A reorg since the nonce was read would make all of that worthless.
        let is_steady = rpc.block(confirmed.number)?.hash == confirmed.hash;
        Ok(is_steady.then_some(Closing { block: taken_in.number, hash: taken_in.hash, landing: None }))
    }

    /// The first block in which an attempt could be. A reorg may have replaced the one that it was signed at.
    fn earliest(&self, attempt: &Attempt) -> u64 {
        attempt.block.saturating_sub(self.chain.confirmations + 8)
    }

    /// The block that used the slot's nonce. It needs old state, which a node may have pruned.
    fn bisect(&self, slot: &Slot, confirmed: &BlockHeader) -> Result<BlockHeader, ChainError> {
        let (rpc, mut first, mut last) =
            (&self.chain.rpc, self.earliest(&slot.attempts[0]), confirmed.clone());
        while first < last.number {
            let middle = rpc.block(first.midpoint(last.number))?;
            match rpc.nonce(self.account.grant().key(), &middle)? > slot.nonce {
                true => last = middle,
                false => first = middle.number + 1,
            }
        }
        Ok(last)
    }

    /// Reads every block in which an attempt could have filled.
    fn scan(&self, slot: &Slot, confirmed: &BlockHeader) -> Result<(), ChainError> {
        for attempt in &slot.attempts {
            let (nonce, done) = self.scanned.get();
            let first = self.earliest(attempt).max(if nonce == slot.nonce { done } else { 0 });
            for number in first..=confirmed.number {
                let block = self.chain.rpc.block(number)?;
                check_absent(slot, &block)?;
                self.scanned.set((slot.nonce, number));
                if block.time > attempt.deadline {
                    break;
                }
            }
        }
        Ok(())
    }

    fn landing(&self, attempt: &Attempt, receipt: &TxReceipt, block: &BlockHeader, view: &View) -> Landing {
        let quote = view.holdings.tokens[0].token();
        let spent = |change: Amount| Amount::zero(change.token()) - change;
        let mark = guards::mark(&view.snapshot, &self.bounds, view.now);
        let done = match &attempt.purpose {
            Purpose::Move { wanted, .. } => {
                self.account.moved(receipt, wanted, mark).map(golem_defi::Receipt::Move)
            }
            &Purpose::Swap { side, asset, mid, fee, .. } if receipt.succeeded() => {
                let [cash, held] = self.account.changes(receipt, asset);
                let (paid, received) =
                    if side == Side::Buy { (spent(cash), held) } else { (spent(held), cash) };
                Fill::observed(side, paid, received, mid, fee).ok().map(golem_defi::Receipt::Fill)
            }
            _ => None,
        };
        let worth = mark.value(ether(receipt.cost()), quote);
        Landing {
            paid: Paid {
                hash: attempt.signed.hash,
                wei: receipt.cost(),
                worth: worth.unwrap_or(Amount::zero(quote)),
            },
            time: block.time,
            succeeded: receipt.succeeded(),
            receipt: done,
            agent: self.account.registered(receipt),
        }
    }
}

fn check_absent(slot: &Slot, block: &BlockHeader) -> Result<(), ChainError> {
    match slot.attempts.iter().any(|attempt| block.transactions.contains(&attempt.signed.hash)) {
        true => Err(ChainError::Unanswered(format!(
            "block {} holds the Golem's transaction, and there is no receipt for it",
            block.number
        ))),
        false => Ok(()),
    }
}

fn tell(purpose: &Purpose, landing: &Landing) -> Option<String> {
    Some(match (purpose, landing.agent) {
        _ if !landing.succeeded => {
            format!("a transaction to {} reverted: {}", purpose.words(), landing.paid.hash)
        }
        (Purpose::Register(generation), Some(id)) => {
            format!("generation {generation} is registered as agent {id}")
        }
        (Purpose::Refuel, _) => "the key has drawn its allowance for gas".into(),
        (Purpose::Fund, _) => "the float has arrived".into(),
        _ => return None,
    })
}
