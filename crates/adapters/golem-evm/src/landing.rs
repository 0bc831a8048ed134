//! Finds on the chain a transaction that a person's wallet was asked to send.
//!
//! A wallet's answer is only a hint. A Safe answers with a hash that is no transaction's, a transaction that is sped up
//! gets another, and a page that was reloaded hears nothing at all.

use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, U256, address};
use alloy_sol_types::{SolCall, SolEvent};
use golem_core::format::money;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::book::AddressBook;
use crate::call::Call;
use crate::error::ChainError;
use crate::fork::Fork;
use crate::rpc::client::Rpc;
use crate::rpc::types::{BlockHeader, TxReceipt};
use crate::sender::PlannedTx;
use crate::signer::transaction::Fees;
use crate::units::ether;

mod abi {
    #![allow(unreachable_pub, reason = "the macro writes these items")]
    alloy_sol_types::sol! {
        function nonce() returns (uint256);
        event ExecutionSuccess(bytes32 indexed hash, uint256 payment);
        event ExecutionFailure(bytes32 indexed hash, uint256 payment);
        event UserOperationEvent(bytes32 indexed hash, address indexed sender, address indexed paymaster, uint256 nonce, bool success, uint256 cost, uint256 gas);
    }
}

/// Versions 0.6 to 0.9 of ERC-4337's EntryPoint, through which accounts such as a Base Account act.
const ENTRY_POINTS: [Address; 4] = [
    address!("0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789"),
    address!("0x0000000071727De22E5E9d8BAf0edAc6f37da032"),
    address!("0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108"),
    address!("0x433709009B8330FDa32311DF1C2AFA402eD8D009"),
];
const LOG_TIMEOUT: Duration = Duration::from_secs(10);
/// The most blocks that one look searches, so that it catches up in steps after a laptop has slept.
const LOG_SPAN: u64 = 1_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    hash: B256,
    from: Address,
    to: Option<Address>,
    input: Bytes,
    #[serde(default)]
    value: U256,
    #[serde(default)]
    authorization_list: Option<Vec<Value>>,
}

/// What changes whenever an account acts.
#[derive(Clone, Default, PartialEq)]
struct Counts {
    nonce: u64,
    /// A contract's answer to `nonce()`, which a Safe has.
    executed: Option<Bytes>,
}

/// Watches for one transaction of one account, from the block at which it was made.
pub struct LandingWatch<'a> {
    rpc: &'a Rpc,
    from: Address,
    call: Option<&'a Call>,
    is_contract: bool,
    /// Whether another account may send for it. One that has sent by itself and has no code is only a key.
    may_be_relayed: bool,
    start: u64,
    counted: (u64, Counts),
    searched: u64,
    /// Transactions of the account's that have yet to be judged.
    candidates: Vec<B256>,
}

fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    needle.is_empty() || haystack.windows(needle.len()).any(|window| window == needle)
}

impl<'a> LandingWatch<'a> {
    /// Starts at this block, which must come before the wallet is asked.
    pub fn start(
        rpc: &'a Rpc,
        from: Address,
        tx: &'a PlannedTx,
        head: &BlockHeader,
    ) -> Result<Self, ChainError> {
        let code = rpc.code(from, head)?;
        let mut watch = Self {
            rpc,
            from,
            call: tx.call.as_ref(),
            is_contract: !code.is_empty() && rpc.is_contract(from, head)?,
            may_be_relayed: !code.is_empty(),
            start: head.number,
            counted: Default::default(),
            searched: head.number,
            candidates: Vec::new(),
        };
        watch.counted = (head.number, watch.counts(head)?);
        watch.may_be_relayed |= watch.counted.1.nonce == 0;
        Ok(watch)
    }

    /// Whether the account is a contract, which may need several signers.
    pub fn is_contract(&self) -> bool {
        self.is_contract
    }

    /// Fails if the transaction would revert after this block. If the account lacks the ether for it, says so in words.
    pub fn rehearse(&self, head: &BlockHeader) -> Result<Option<String>, ChainError> {
        let Some(call) = self.call else { return Ok(None) };
        let (has, mut needs) = (self.rpc.balance(self.from, head)?, call.value());
        if has >= needs {
            let mut fork = Fork::new(self.rpc, head)?;
            fork.act_as(self.from)?;
            let gas = fork.simulate(self.from, call.clone(), self.rpc.clock().now())?.gas_limit();
            // A contract's gas is paid by whoever sends for it.
            needs += if self.is_contract { 0 } else { u128::from(gas) * Fees::at(head.base_fee).most };
        }
        let network = AddressBook::name(self.rpc.chain_id()?);
        Ok((has < needs).then(|| {
            let [has, needs] = [has, needs].map(|wei| money(ether(wei)));
            format!("{} has {has} on {network}, and this needs about {needs}. Send it ether first", self.from)
        }))
    }

    /// Whether the node holds a transaction of the account's that has not been mined.
    pub fn has_pending(&self) -> Result<bool, ChainError> {
        if self.is_contract {
            return Ok(false);
        }
        let pending: U64 = self.rpc.request("eth_getTransactionCount", json!([self.from, "pending"]))?;
        Ok(pending.to::<u64>() > self.counted.1.nonce)
    }

    /// The transaction's hash, if it has succeeded by this block. `hint` is what the wallet answered. It fails with
    /// [`ChainError::Reverts`] if the transaction was mined and failed. After any other error, look again.
    pub fn look(&mut self, hint: Option<B256>, head: &BlockHeader) -> Result<Option<B256>, ChainError> {
        // An endpoint may lack old state, or refuse logs. Each way of finding it works without the others.
        let hinted = hint.map_or(Ok(None), |hash| self.judge(hash, true));
        if let Ok(Some(true)) = hinted {
            return Ok(hint);
        } else if let Err(failure @ ChainError::Reverts(_)) = hinted {
            return Err(failure);
        }
        let counted = self.follow_counts(head);
        let searched = if self.may_be_relayed { self.follow_logs(head) } else { counted.clone() };
        while let Some(&hash) = self.candidates.last() {
            match self.judge(hash, false)? {
                Some(true) => return Ok(Some(hash)),
                Some(false) => _ = self.candidates.pop(),
                None => return Err(ChainError::Unanswered(format!("there is no receipt for {hash} yet"))),
            }
        }
        counted.or(searched).map(|()| None)
    }

    fn counts(&self, block: &BlockHeader) -> Result<Counts, ChainError> {
        if !self.is_contract {
            return Ok(Counts { nonce: self.rpc.nonce(self.from, block)?, executed: None });
        }
        let book = AddressBook::of(self.rpc.chain_id()?);
        let book = book.ok_or_else(|| ChainError::Input("the chain is not one that Bardo knows".into()))?;
        let read = [(self.from, abi::nonceCall {}.abi_encode().into())];
        let executed = self.rpc.read_many(&book, &read, block)?.remove(0);
        Ok(Counts { nonce: 0, executed })
    }

    /// Bisects for each block in which the account acted, and takes its transactions from there.
    fn follow_counts(&mut self, head: &BlockHeader) -> Result<(), ChainError> {
        #[derive(Deserialize)]
        struct FullBlock {
            transactions: Vec<Candidate>,
        }
        let latest = self.counts(head)?;
        while self.counted.0 < head.number && self.counted.1 != latest {
            let (mut before, mut after) = (self.counted.0, (head.number, latest.clone()));
            while after.0 - before > 1 {
                let middle = before.midpoint(after.0);
                match self.counts(&self.rpc.block(middle)?)? {
                    counts if counts == self.counted.1 => before = middle,
                    counts => after = (middle, counts),
                }
            }
            let block: FullBlock =
                self.rpc.request("eth_getBlockByNumber", json!([U64::from(after.0), true]))?;
            let matching =
                Vec::from_iter(block.transactions.iter().filter(|tx| self.carries(tx)).map(|tx| tx.hash));
            self.candidates.extend(matching);
            self.counted = after;
        }
        self.counted.0 = self.counted.0.max(head.number);
        Ok(())
    }

    fn follow_logs(&mut self, head: &BlockHeader) -> Result<(), ChainError> {
        let last = head.number.min(self.searched + LOG_SPAN);
        let operations = (abi::UserOperationEvent::SIGNATURE_HASH, Value::Null, self.from.into_word());
        let mut filters = vec![json!({ "address": ENTRY_POINTS, "topics": operations })];
        if self.is_contract {
            filters.push(json!({ "address": self.from, "topics": [abi::ExecutionSuccess::SIGNATURE_HASH] }));
        }
        for filter in filters {
            let logs = self.rpc.logs(filter, self.searched + 1..=last, LOG_TIMEOUT)?;
            self.candidates.extend(logs.iter().map(|log| log.transaction));
        }
        self.searched = self.searched.max(last);
        Ok(())
    }

    /// Whether a transaction is the call, or has it inside. Some wallets add a few bytes to the end of a call.
    fn carries(&self, tx: &Candidate) -> bool {
        let Some(call) = self.call else {
            let is_own =
                tx.from == self.from || tx.to == Some(self.from) || contains(&tx.input, &self.from[..]);
            return is_own && tx.authorization_list.as_ref().is_some_and(|list| !list.is_empty());
        };
        let value = U256::from(call.value());
        let is_direct = (tx.from, tx.to, tx.value) == (self.from, Some(call.to()), value);
        let parts = [&call.to()[..], &call.data()[..], &value.to_be_bytes::<32>()[..]]
            .map(|part| contains(&tx.input, part));
        (is_direct && tx.input.starts_with(call.data())) || parts == [true; 3]
    }

    /// Whether this is the transaction, or `None` while it has no receipt.
    fn judge(&self, hash: B256, is_hint: bool) -> Result<Option<bool>, ChainError> {
        let Some(receipt) = self.rpc.outcome(hash)? else { return Ok(None) };
        let tx: Candidate = self.rpc.request("eth_getTransactionByHash", json!([hash]))?;
        // A wallet lets its user change the amount of an approval.
        let is_edited = is_hint && (tx.from, tx.to) == (self.from, self.call.map(Call::to));
        if receipt.block_number <= self.start || !(is_edited || self.carries(&tx)) {
            return Ok(Some(false));
        }
        // Anyone can put these bytes into a transaction, so it counts only if the account itself has acted in it.
        let is_vouched = (is_hint && self.may_be_relayed) || tx.from == self.from || self.call.is_none();
        match self.inner_success(&receipt).or(is_vouched.then_some(receipt.succeeded())) {
            None => Ok(Some(false)),
            Some(false) => Err(ChainError::Reverts(format!("transaction {hash} reverted").into())),
            Some(true) => {
                // The next transaction reads the head, which must have this one in it.
                self.rpc.require_block(receipt.block_number);
                Ok(Some(true))
            }
        }
    }

    /// A contract account's call can fail inside a transaction that succeeds.
    fn inner_success(&self, receipt: &TxReceipt) -> Option<bool> {
        let results = receipt.logs.iter().filter_map(|log| {
            // Older Safes index nothing, so only the first topic is read.
            let own = log.topics.first().filter(|_| log.address == self.from);
            let operation =
                ENTRY_POINTS.iter().find_map(|&entry| log.decode::<abi::UserOperationEvent>(entry));
            match own {
                Some(&abi::ExecutionSuccess::SIGNATURE_HASH) => Some(true),
                Some(&abi::ExecutionFailure::SIGNATURE_HASH) => Some(false),
                _ => operation.filter(|event| event.sender == self.from).map(|event| event.success),
            }
        });
        results.reduce(|all, one| all && one)
    }
}
