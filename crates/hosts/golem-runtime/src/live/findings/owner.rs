//! What the owner has done on the chain: sales, closings, deposits and withdrawals.

use golem_core::{Amount, Untrusted};
use golem_custody::{HandTransfer, Step, WalletTx};
use golem_evm::ether;
use golem_portfolio::{Execution, GasPayment, Receipt, TxHash};

use super::booking::Booking;
use crate::chain_event::ChainEvent;

/// The sender of the sales and closings that the owner makes.
const OWNER: &str = "owner";

impl Booking<'_> {
    pub(super) fn owner_step(&mut self, tx: &WalletTx, step: &Step) {
        let (time, hash) = (tx.block.time, Some(tx.sent.hash));
        match *step {
            Step::Swap { paid, received } => {
                _ = self.owner_sale(tx, paid.min(self.own(paid.token())), paid, received);
            }
            Step::Move(moved) if self.context.state().portfolio().has_liquidity_or_loans() => {
                self.by_hand(tx, Receipt::Move(moved));
            }
            // It is in the books already, as a change that the Annex showed.
            Step::Move(_) => {}
            Step::Adjustment(change) if change.token() == self.quote() => {
                let short = self.context.state().chain().shortfall;
                // What the wallet already lacks is the first to be taken back.
                let forgiven = short.filter(|_| !change.is_positive()).map(|short| short.min(-change));
                let change = forgiven.map_or(change, |forgiven| change + forgiven);
                forgiven
                    .into_iter()
                    .for_each(|amount| self.context.submit_chain(ChainEvent::ShortfallEnded(amount)));
                self.transfer(time, hash, change, false);
            }
            Step::Adjustment(change) => {
                let own = self.own(change.token());
                let change = self.claim(change.token()).after_adjustment(own, change);
                self.transfer(time, hash, change, false);
            }
            Step::Transfer(_) if self.executor.awaits_capital(self.context.state()) => {}
            Step::Transfer(HandTransfer { amount, .. }) if self.executor.account.has_own_wallet() => {
                // Base tokens that are sent to a vault are no part of what its manager may trade.
                if self.executor.account.is_float() || amount.token() == self.quote() || !amount.is_positive()
                {
                    self.transfer(time, hash, amount, false);
                }
            }
            Step::Transfer(transfer) => self.hand_transfer(tx, &transfer),
        }
    }

    fn hand_transfer(&mut self, tx: &WalletTx, transfer: &HandTransfer) {
        let (time, hash, own) = (tx.block.time, Some(tx.sent.hash), self.own(transfer.amount.token()));
        let change = self.claim(own.token()).after_transfer(own, transfer, time);
        match transfer.proceeds.and_then(|proceeds| self.owner_sale(tx, -change, -transfer.amount, proceeds))
        {
            // PolicyCage knows nothing of the sale, so the key cannot spend what it brought.
            Some(proceeds) => {
                self.transfer(time, hash, -proceeds, false);
                let kept = &mut self.aftermath.proceeds_kept;
                *kept = Some(kept.map_or(proceeds, |earlier| earlier + proceeds));
            }
            None => self.transfer(time, hash, change, change.is_positive()),
        }
    }

    /// Books the Golem's `part` of a sale, and returns what that brought.
    fn owner_sale(&mut self, tx: &WalletTx, part: Amount, paid: Amount, received: Amount) -> Option<Amount> {
        let fill = self.fill(part, received.prorate(part, paid), self.executor.chain.venue.fee_share())?;
        self.by_hand(tx, Receipt::Fill(fill));
        Some(fill.received)
    }

    fn by_hand(&mut self, tx: &WalletTx, receipt: Receipt) {
        // The owner paid for the gas.
        let gas =
            GasPayment { hash: TxHash(tx.sent.hash.0), amount: ether(0), worth: Amount::zero(self.quote()) };
        self.mark(tx.block.time, receipt.asset(), Some(receipt.price()));
        let execution = Execution { time: tx.block.time, receipt, gas: Some(gas) };
        self.context.submit_chain(ChainEvent::Executed(Untrusted::new(OWNER), Box::new(execution)));
        self.note_sale(tx);
    }

    pub(super) fn note_sale(&mut self, tx: &WalletTx) {
        self.aftermath.was_sold |= tx.block.number > self.context.state().chain().origin.block;
    }
}
