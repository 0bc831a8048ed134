//! Reads token transfers into and out of a Golem's wallet.

use std::ops::RangeInclusive;
use std::time::Duration;

use alloy_primitives::{Address, B256};
use alloy_sol_types::SolEvent;
use golem_core::{Amount, Token};
use golem_evm::abi::Erc20;
use golem_evm::{ChainError, EventLog, Rpc, TxReceipt, to_amount};
use serde_json::json;

use crate::abi::Weth;
use crate::account::wallet::Account;

/// It is short because no stop-loss can fire while the logs are being searched.
pub(crate) const LOG_SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

/// How many blocks to ask for the transfers of at once, so that a slow endpoint answers within the time-out.
pub(crate) fn window(rpc: &Rpc) -> u64 {
    rpc.log_width().max((5 * rpc.log_width()).min(100))
}

/// A transfer into or out of a Golem's wallet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WalletTransfer {
    /// The change in the balance: negative for a transfer out.
    pub(crate) amount: Amount,
    /// Who sent or received the tokens. For ether that is wrapped or unwrapped, that is the token itself.
    pub(crate) counterparty: Address,
    pub(crate) transaction: B256,
    /// Its block, and its place among that block's logs.
    pub(crate) place: (u64, u64),
}

impl Account {
    /// By how much a transaction changed the wallet's quote tokens, and those of `asset`.
    pub fn changes(&self, receipt: &TxReceipt, asset: Token) -> [Amount; 2] {
        [self.venue.quote, asset].map(|token| self.change(&receipt.logs, token))
    }

    /// By how much these logs change the wallet's balance of a token.
    pub(crate) fn change(&self, logs: &[EventLog], token: Token) -> Amount {
        let transfers = logs.iter().filter_map(|log| self.transfer_in(log, token));
        transfers.fold(Amount::zero(token), |sum, transfer| sum + transfer.amount)
    }

    /// The change that a log makes to the wallet's balance of a token, if it makes one.
    pub(crate) fn transfer_in(&self, log: &EventLog, token: Token) -> Option<WalletTransfer> {
        let (contract, wallet) = (self.venue.address(token), self.wallet());
        // WETH says nothing of a transfer when it wraps or unwraps ether.
        let (from, to, units) = if let Some(transfer) = log.decode::<Erc20::Transfer>(contract) {
            (transfer.from, transfer.to, transfer.amount)
        } else if let Some(wrapped) = log.decode::<Weth::Deposit>(contract) {
            (contract, wrapped.owner, wrapped.amount)
        } else {
            let unwrapped: Weth::Withdrawal = log.decode(contract)?;
            (unwrapped.owner, contract, unwrapped.amount)
        };
        let size = to_amount(units, token);
        let (amount, counterparty) = if to == wallet { (size, from) } else { (-size, to) };
        let transfer = WalletTransfer {
            amount,
            counterparty,
            transaction: log.transaction,
            place: (log.block, log.index),
        };
        ((to == wallet) != (from == wallet) && size.is_positive()).then_some(transfer)
    }

    /// Every transfer of these tokens into or out of the wallet in these blocks, oldest first.
    pub(crate) fn transfers(
        &self,
        rpc: &Rpc,
        tokens: &[Token],
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<WalletTransfer>, ChainError> {
        let contracts = Vec::from_iter(tokens.iter().map(|&token| self.venue.address(token)));
        let (transfer, wallet) = (Erc20::Transfer::SIGNATURE_HASH, self.wallet().into_word());
        let first_party = [transfer, Weth::Deposit::SIGNATURE_HASH, Weth::Withdrawal::SIGNATURE_HASH];
        let mut found = Vec::new();
        for topics in [json!([transfer, null, wallet]), json!([first_party, wallet])] {
            let filter = json!({ "address": contracts, "topics": topics });
            for log in rpc.logs(filter, blocks.clone(), LOG_SEARCH_TIMEOUT)? {
                found.extend(tokens.iter().find_map(|&token| self.transfer_in(&log, token)));
            }
        }
        found.sort_by_key(|transfer| transfer.place);
        Ok(found)
    }
}
