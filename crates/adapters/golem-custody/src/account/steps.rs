//! Calls that one account will make in turn, each tried on the state that the last has left.

use alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR;
use alloy_primitives::Address;
use alloy_sol_types::SolCall;
use golem_core::{Amount, Timestamp, Token};
use golem_evm::abi::Erc20;
use golem_evm::{BlockHeader, Call, ChainError, Fork, PlannedTx, Rpc, to_amount, to_units};

use crate::abi::SmartAccount;
use crate::account::wallet::{Account, BATCH, encode_batch};

/// A plan in the making. Its fork is the chain as the calls so far would leave it.
#[derive(Clone)]
pub(super) struct Steps<'a> {
    pub(super) account: &'a Account,
    pub(super) fork: Fork,
    sender: Address,
    pub(super) now: Timestamp,
    pub(super) calls: Vec<PlannedTx>,
    /// What the calls do, in words, without the approvals and checks.
    pub(super) words: Vec<String>,
    pub(super) gas: u64,
    /// Whether the owner is a contract, which may need several people to sign.
    pub(super) has_cosigners: bool,
}

impl<'a> Steps<'a> {
    /// No calls yet, from the wallet that holds the Golem's tokens.
    pub(super) fn new(account: &'a Account, rpc: &Rpc, head: &BlockHeader) -> Result<Self, ChainError> {
        let mut fork = Fork::new(rpc, head)?;
        fork.act_as(account.wallet())?;
        Ok(Self {
            has_cosigners: account.has_account() && rpc.is_contract(account.grant.owner(), head)?,
            account,
            fork,
            sender: account.wallet(),
            now: rpc.clock().now().max(head.time),
            calls: Vec::new(),
            words: Vec::new(),
            gas: 0,
        })
    }

    /// Adds a call that is only a means to a step.
    pub(super) fn prepare(&mut self, tx: PlannedTx) -> Result<(), ChainError> {
        let call = tx.call.clone().expect("only an upgrade has no call");
        for call in self.account.delegators_calls(call) {
            self.gas += self.fork.apply(self.sender, call, self.now)?.gas_used();
        }
        self.calls.push(tx);
        Ok(())
    }

    /// Adds a call that the owner is told of.
    pub(super) fn take(&mut self, tx: PlannedTx) -> Result<(), ChainError> {
        let what = tx.what.clone();
        self.prepare(tx)?;
        self.words.push(what);
        Ok(())
    }

    /// Adds several calls, or none if one would revert. The inner error is why.
    pub(super) fn attempt<T>(
        &mut self,
        add: impl FnOnce(&mut Self) -> Result<T, ChainError>,
    ) -> Result<Result<T, String>, ChainError> {
        let mut trial = self.clone();
        match add(&mut trial) {
            Ok(result) => {
                *self = trial;
                Ok(Ok(result))
            }
            Err(ChainError::Reverts(reason)) => Ok(Err(reason.to_string())),
            Err(error) => Err(error),
        }
    }

    pub(super) fn approve(&mut self, spender: Address, tokens: Amount) -> Result<(), ChainError> {
        let token = self.account.venue.address(tokens.token());
        let what = match tokens.is_positive() {
            true => format!("let {spender} take {} for the next step", tokens.token()),
            false => "end that approval".into(),
        };
        self.prepare(PlannedTx::new(
            what,
            Call::new(token, &Erc20::approveCall { spender, amount: to_units(tokens) }),
        ))
    }

    /// What the wallet would now have of a token, whoever's it is.
    pub(super) fn balance(&mut self, token: Token) -> Result<Amount, ChainError> {
        let call = Erc20::balanceOfCall { owner: self.sender };
        Ok(to_amount(self.fork.view(self.account.venue.address(token), &call)?, token))
    }
}

impl Account {
    /// The calls that the delegator makes in one of the owner's transactions.
    fn delegators_calls(&self, call: Call) -> Vec<Call> {
        self.trading_account().and_then(|account| account.calls_in(&call)).unwrap_or_else(|| vec![call])
    }

    /// Whether the delegator can make several calls in one transaction: it is a trading account, or runs MetaMask's
    /// code by EIP-7702.
    pub(super) fn can_batch(&self, rpc: &Rpc, head: &BlockHeader) -> Result<bool, ChainError> {
        if self.has_account() {
            return Ok(true);
        }
        let code = rpc.code(self.grant.owner(), head)?;
        Ok(code.strip_prefix(&EIP7702_DELEGATION_DESIGNATOR)
            == Some(self.venue.book.smart_account.as_slice()))
    }

    /// One transaction of the owner's, which makes all of these calls or none.
    pub(super) fn batch(&self, what: String, txs: Vec<PlannedTx>) -> PlannedTx {
        if self.has_account() {
            let txs = txs.into_iter().map(|tx| self.by_delegator(tx)).collect();
            return PlannedTx { what, ..self.combine(txs).remove(0) };
        }
        let calls = encode_batch(txs.into_iter().filter_map(|tx| tx.call).collect());
        let data = SmartAccount::executeCall { mode: BATCH, calls: calls.into() }.abi_encode();
        PlannedTx::new(what, Call::encoded(self.grant.owner(), data.into()))
    }
}
