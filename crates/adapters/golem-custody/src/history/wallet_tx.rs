//! A transaction that bears on a Golem's tokens, and who made it.

use alloy_primitives::B256;
use golem_core::{Amount, Token};
use golem_evm::{BlockHeader, ChainError, Rpc, SentTx, TxReceipt};

use crate::account::holdings::Holdings;
use crate::account::wallet::Account;
use crate::history::bookings::Cause;
use crate::history::tag::TxTag;

/// Who made a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    /// The Golem's key. It has a tag if a Golem signed it.
    Key(Option<TxTag>),
    /// Another of the owner's Golems in the PolicyCage of version 0.1.0, or the owner selling what that one held.
    Sibling,
    /// Anyone else. What PolicyCage booked to another Golem is no step of this one's.
    Owner,
}

/// A transaction that has been mined.
#[derive(Clone, Debug)]
pub struct WalletTx {
    /// What was signed.
    pub sent: SentTx,
    /// What it did.
    pub receipt: TxReceipt,
    /// Its block.
    pub block: BlockHeader,
    /// Who made it.
    pub actor: Actor,
    /// All that the wallet had just after it, of each token whose transfers were read.
    pub(super) balances_after: Vec<Amount>,
}

impl WalletTx {
    /// Its block, and its place there.
    pub(super) fn place(&self) -> (u64, Option<usize>) {
        (self.block.number, self.block.transactions.iter().position(|&hash| hash == self.sent.hash))
    }
}

impl Holdings {
    /// What PolicyCage counts as the Golem's of a token, even if the wallet has less. `None` if it is not in the grant.
    pub fn share_in(&self, token: Token) -> Option<Amount> {
        self.share.iter().copied().find(|share| share.token() == token)
    }

    /// All that the wallet has of a token.
    pub fn wallet_balance(&self, token: Token) -> Amount {
        self.in_wallet.iter().copied().find(|all| all.token() == token).unwrap_or(Amount::zero(token))
    }

    /// A figure that the Golem's trades leave alone, and that falls when the owner takes some of a token out.
    pub fn outside(&self, token: Token) -> Amount {
        match self.untraded.iter().find(|(listed, _)| *listed == token) {
            Some((_, units)) => super::bookings::signed_amount(*units, token),
            None => self.wallet_balance(token) - self.share_in(token).unwrap_or(Amount::zero(token)),
        }
    }
}

impl Account {
    pub(super) fn read_tx(&self, rpc: &Rpc, hash: B256) -> Result<WalletTx, ChainError> {
        let missing = || ChainError::Unanswered(format!("the node has no receipt for {hash}"));
        let sent = rpc.transaction(hash)?;
        let receipt = match rpc.receipt(hash) {
            Ok(Some(receipt)) => receipt,
            Ok(None) | Err(_) => {
                let block = rpc.block(sent.block_number().ok_or_else(missing)?)?;
                let logs = self.logs_of(rpc, hash, &block)?;
                if logs.is_empty() {
                    return Err(missing());
                }
                self.receipt_from_logs(rpc, logs, &block)?
            }
        };
        let block = rpc.block(receipt.block_number)?;
        // A node can keep a receipt from a block that the chain has dropped.
        if block.hash != receipt.block_hash {
            return Err(missing());
        }
        let actor = if sent.from == self.grant.key() {
            Actor::Key(TxTag::read(&sent.input))
        } else if !self.has_own_wallet() && self.is_released_siblings(&sent, &receipt) {
            Actor::Sibling
        } else {
            Actor::Owner
        };
        Ok(WalletTx { sent, receipt, block, actor, balances_after: Vec::new() })
    }

    /// What a transaction did to [`Holdings::outside`].
    pub fn outside_change(&self, tx: &WalletTx, token: Token) -> Amount {
        match tx.actor {
            Actor::Key(_) => Amount::zero(token),
            _ if self.is_current() => self.unbooked_change(tx, token),
            _ => self.change(&tx.receipt.logs, token),
        }
    }

    /// What a transaction did to the wallet's balance of a base token, besides the trades that PolicyCage booked to any of
    /// the owner's Golems.
    pub(super) fn unbooked_change(&self, tx: &WalletTx, token: Token) -> Amount {
        let bookings = tx.receipt.logs.iter().filter_map(|log| self.booking_in(log));
        let traded =
            bookings.filter(|booking| !matches!(booking.cause, Cause::Adjustment | Cause::CarryOver));
        let traded = traded.filter_map(|booking| booking.held).filter(|held| held.token() == token);
        traded.fold(self.change(&tx.receipt.logs, token), |rest, held| rest - held)
    }
}
