//! Reads token transfers into and out of a Golem's wallet.

use std::ops::RangeInclusive;

use alloy_primitives::B256;
use alloy_sol_types::SolEvent;
use golem_core::{Amount, Token};
use golem_evm::abi::Erc20;
use golem_evm::{ChainError, EventLog, Rpc, TxReceipt, to_amount};
use serde_json::json;

use crate::account::wallet::Account;

/// It is short because no stop-loss can fire while the logs are being searched.
const LOG_SEARCH_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

/// A transfer into or out of a Golem's wallet.
#[derive(Clone, Copy, Debug)]
pub struct WalletTransfer {
    /// The change in the balance: negative for a transfer out.
    pub amount: Amount,
    /// In which transaction.
    pub transaction: B256,
}

impl Account {
    /// By how much a transaction changed the wallet's quote tokens, and those of `asset`.
    pub fn changes(&self, receipt: &TxReceipt, asset: Token) -> [Amount; 2] {
        [self.venue.quote, asset].map(|token| {
            receipt
                .logs
                .iter()
                .filter_map(|log| self.change(log, token))
                .fold(Amount::zero(token), |sum, change| sum + change)
        })
    }

    fn change(&self, log: &EventLog, token: Token) -> Option<Amount> {
        let transfer: Erc20::Transfer = log.decode(self.venue.address(token))?;
        let sign = i128::from(transfer.to == self.wallet()) - i128::from(transfer.from == self.wallet());
        Some(Amount::from_units(sign * to_amount(transfer.amount, token).units(), token))
    }

    /// Every transfer of a token into the wallet in these blocks, and then every one out of it.
    pub fn movements(
        &self,
        rpc: &Rpc,
        token: Token,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<WalletTransfer>, ChainError> {
        let (event, wallet, mut found) =
            (Erc20::Transfer::SIGNATURE_HASH, self.wallet().into_word(), Vec::new());
        for topics in [json!([event, null, wallet]), json!([event, wallet])] {
            let logs = rpc.logs(
                json!({ "address": self.venue.address(token), "topics": topics }),
                blocks.clone(),
                LOG_SEARCH_TIMEOUT,
            )?;
            let movement = |log: &EventLog| {
                Some(WalletTransfer { amount: self.change(log, token)?, transaction: log.transaction })
            };
            found.extend(logs.iter().filter_map(movement).filter(|movement| movement.amount.units() != 0));
        }
        Ok(found)
    }
}
