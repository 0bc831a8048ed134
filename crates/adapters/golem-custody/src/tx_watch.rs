//! Tells from the chain's state whether an owner's transactions have been mined. A multisig wallet gives no hash to
//! look for.

use alloy_primitives::{Address, B256, U256};
use alloy_sol_types::SolCall;
use golem_evm::abi::Erc20;
use golem_evm::{AddressBook, BlockHeader, ChainError, Create2Contract, PlannedTx, Rpc};
use serde::{Deserialize, Serialize};

use crate::abi;
use crate::trading_account::TradingAccount;

/// What shows that one transaction has been mined.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    /// There is code at this address.
    Code(Address),
    /// The owner has approved a spender for this much of a token.
    Allowance { token: Address, spender: Address, amount: U256 },
    /// The trading account has made this batch more often than it had.
    Runs { batch: B256, before: U256 },
    /// The owner's nonce has passed this one. That is all there is to go by for any other call.
    Nonce(u64),
}

/// Transactions that an owner's own wallet is about to send, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TxWatch {
    owner: Address,
    account: Address,
    evidence: Vec<Evidence>,
}

impl TxWatch {
    /// Notes how the chain stands, so it must come before the wallet sends any of them.
    pub fn start(
        rpc: &Rpc,
        book: &AddressBook,
        owner: Address,
        txs: &[PlannedTx],
    ) -> Result<Self, ChainError> {
        let (account, head) = (TradingAccount::of(book, owner), rpc.head()?);
        let mut watched = Vec::new();
        for (tx, nonce) in txs.iter().zip(rpc.nonce(owner, &head)?..) {
            let call = tx.call.as_ref();
            let approval =
                call.and_then(|call| Some((call.to(), Erc20::approveCall::abi_decode(call.data()).ok()?)));
            let evidence = if let Some(batch) = call.and_then(|call| account.batch_hash(call)) {
                Evidence::Runs { batch, before: runs(rpc, account.address, batch, &head)? }
            } else if let Some(address) = call.and_then(Create2Contract::deployed_by) {
                Evidence::Code(address)
            } else if let Some((token, Erc20::approveCall { spender, amount })) = approval {
                Evidence::Allowance { token, spender, amount }
            } else {
                Evidence::Nonce(nonce)
            };
            watched.push(evidence);
        }
        Ok(Self { owner, account: account.address, evidence: watched })
    }

    /// How many have been mined. It looks from the last, since a later one can use up an earlier one's approval.
    pub fn mined(&self, rpc: &Rpc) -> Result<usize, ChainError> {
        let head = rpc.head()?;
        for (place, evidence) in self.evidence.iter().enumerate().rev() {
            if self.is_shown(rpc, *evidence, &head)? {
                return Ok(place + 1);
            }
        }
        Ok(0)
    }

    fn is_shown(&self, rpc: &Rpc, evidence: Evidence, head: &BlockHeader) -> Result<bool, ChainError> {
        let owner = self.owner;
        Ok(match evidence {
            Evidence::Code(address) => !rpc.code(address, head)?.is_empty(),
            Evidence::Allowance { token, spender, amount } => {
                let allowed = rpc.call(token, &Erc20::allowanceCall { owner, spender }, head)?;
                // A wallet may let its user raise an approval. One of zero ends the last, and shows nothing in advance.
                !amount.is_zero() && allowed >= amount
            }
            Evidence::Runs { batch, before } => runs(rpc, self.account, batch, head)? > before,
            Evidence::Nonce(nonce) => rpc.nonce(owner, head)? > nonce,
        })
    }
}

fn runs(rpc: &Rpc, account: Address, batch: B256, head: &BlockHeader) -> Result<U256, ChainError> {
    match rpc.code(account, head)?.is_empty() {
        true => Ok(U256::ZERO),
        false => rpc.call(account, &abi::TradingAccount::runsCall { batch }, head),
    }
}
