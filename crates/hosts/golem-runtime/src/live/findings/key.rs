//! The key's transactions that the journal lacks: it lost them, or another folder sent them.

use golem_core::{Amount, Share, Untrusted};
use golem_custody::{Step, TxKind, TxTag, WalletTx};
use golem_defi::UNKNOWN_SENDER;
use golem_evm::ether;
use golem_facts::sender_names;
use golem_portfolio::{Fill, GasPayment, Receipt, Side, TxHash};

use super::booking::Booking;
use crate::chain_event::{ChainEvent, FoundTx, MinedTx, NO_ORDER, NonceOutcome, TxPurpose};
use crate::chain_record::FloatState;

impl Booking<'_> {
    pub(super) fn key_transaction(&mut self, tx: &WalletTx, tag: Option<TxTag>, steps: &[Step]) {
        let (sender, fee) = self.sender_and_fee(tag);
        let receipt = match steps {
            [Step::Swap { paid, received }] => self.fill(*paid, *received, fee).map(Receipt::Fill),
            [Step::Move(moved)] => Some(Receipt::Move(*moved)),
            _ => None,
        };
        let purpose =
            receipt.map_or_else(|| self.chore(tx, tag, steps), |receipt| order(sender, &receipt, fee));
        if let Some(receipt) = receipt {
            self.mark(tx.block.time, receipt.asset(), Some(receipt.price()));
            self.aftermath.recovered += 1;
            let is_sale = matches!(receipt, Receipt::Fill(fill) if fill.side == Side::Sell);
            // `bardo exit` sells a float with the Golem's own key.
            if tag.is_none() && is_sale && self.executor.account.is_float() {
                self.note_sale(tx);
            } else {
                self.aftermath.has_rival |=
                    self.executor.writer.is_rival(tag.map_or(tx.block.number, |tag| tag.block));
            }
        } else {
            steps.iter().for_each(|step| self.owner_step(tx, step));
        }
        self.aftermath.has_stranger |= tag.is_none();
        // What else the key sends from elsewhere is not the Golem's to pay for.
        if tag.is_none() && purpose == TxPurpose::Unrecorded {
            return;
        }
        let amount = ether(tx.receipt.cost());
        let ether_price = self.price(self.executor.chain.venue.base);
        let worth = ether_price.and_then(|price| price.value(amount, self.quote()).ok());
        let mined = MinedTx {
            gas: GasPayment {
                hash: TxHash(tx.sent.hash.0),
                amount,
                worth: worth.unwrap_or(Amount::zero(self.quote())),
            },
            time: tx.block.time,
            succeeded: tx.receipt.succeeded(),
            receipt,
            agent: self.executor.account.registered(&tx.receipt),
        };
        let block = &self.findings.block;
        self.context.submit_chain(ChainEvent::Found(
            FoundTx { nonce: tx.sent.nonce(), block: tx.block.number, purpose, is_tagged: tag.is_some() },
            NonceOutcome {
                block: block.number,
                block_hash: block.hash,
                mined: Some(mined),
                is_unreadable: false,
            },
        ));
    }

    fn sender_and_fee(&self, tag: Option<TxTag>) -> (Untrusted, Share) {
        let unknown = Untrusted::new(UNKNOWN_SENDER);
        let Some(TxKind::Order { sender, fee }) = tag.map(|tag| tag.kind) else {
            return (unknown, self.executor.chain.venue.fee_share());
        };
        let mut names = sender_names(&self.context.state().tracker().outline().rules);
        let name =
            names.find(|name| TxKind::sender_id(self.executor.parties.key, &name.to_string()) == sender);
        (name.unwrap_or(unknown), Share::nearest(f64::from(fee.min(100_000)) / 1e6))
    }

    /// The chores that must not be done twice. The rest matter only for their gas.
    fn chore(&self, tx: &WalletTx, tag: Option<TxTag>, steps: &[Step]) -> TxPurpose {
        let (record, owner) = (self.context.state().chain(), self.executor.parties.owner);
        let is_draw = matches!(steps, [Step::Transfer(draw)] if draw.amount.is_positive() && draw.counterparty == owner);
        match tag.map(|tag| tag.kind) {
            _ if is_draw && self.executor.account.is_float() && record.totals.float != FloatState::Drawn => {
                TxPurpose::Fund
            }
            _ if tx.block.number <= record.origin.block => TxPurpose::Unrecorded,
            Some(TxKind::Register(generation))
                if record.totals.identity.is_none_or(|known| known.generation < generation) =>
            {
                TxPurpose::Register(generation)
            }
            Some(TxKind::Bequeath) => TxPurpose::Bequeath,
            _ => TxPurpose::Unrecorded,
        }
    }
}

/// What the key's transaction was for, given what it did. Any notice that it had given the Warden is taken as used.
fn order(sender: Untrusted, receipt: &Receipt, fee: Share) -> TxPurpose {
    match *receipt {
        Receipt::Fill(Fill { side, price, .. }) => TxPurpose::Swap {
            order: NO_ORDER,
            sender,
            side,
            asset: receipt.asset(),
            mid: price,
            fee,
            was_announced: true,
        },
        Receipt::Move(moved) => {
            TxPurpose::Move { order: NO_ORDER, sender, wanted: Box::new(moved), was_announced: true }
        }
    }
}
