//! Runs transactions in revm, on the chain's state at one block.

use alloy_primitives::map::{AddressMap, HashMap};
use alloy_primitives::{Address, B256, Bytes, TxKind, U64, U256};
use alloy_sol_types::SolCall;
use golem_core::{Timestamp, Untrusted};
use revm::bytecode::Bytecode;
use revm::context::result::{EVMError, ExecutionResult};
use revm::context::{BlockEnv, CfgEnv, TxEnv};
use revm::database_interface::DBErrorMarker;
use revm::primitives::hardfork::SpecId;
use revm::state::{AccountInfo, EvmState};
use revm::{Context, Database, ExecuteEvm, MainBuilder, MainContext};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::book::AddressBook;
use crate::call::Call;
use crate::error::ChainError;
use crate::multicall::{ReadBatch, ReadResults};
use crate::revert::explain_revert;
use crate::rpc::client::Rpc;
use crate::rpc::types::BlockHeader;
use crate::simulated::Simulated;

const MAX_GAS: u64 = 8_000_000;
/// Contracts whose code is kept from block to block.
const MAX_CACHED_CONTRACTS: usize = 64;

/// The chain at one block. State is fetched when it is first touched, and kept until the block changes.
#[derive(Clone)]
pub struct Fork {
    rpc: Rpc,
    chain_id: u64,
    block: BlockHeader,
    accounts: AddressMap<AccountInfo>,
    slots: HashMap<(Address, U256), U256>,
    /// What the node's own calls of views have returned, or `None` for one that reverted.
    views: HashMap<(Address, Bytes), Option<Bytes>>,
    /// Whether calls have been applied, so that the node's state is no longer this one's.
    has_changes: bool,
    /// A contract's code cannot change, so it outlasts the block.
    code: AddressMap<(B256, Bytecode)>,
    /// The storage slots that the last large call read. The next block's calls are likely to read the same, so they are
    /// prefetched in batches.
    likely: Vec<(Address, U256)>,
    touched: Vec<(Address, U256)>,
    /// The most gas for one call.
    max_gas: u64,
    /// The most reads of state for one call.
    max_reads: usize,
    /// How many reads the running call has made.
    reads: usize,
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T, ChainError> {
    serde_json::from_value(value)
        .map_err(|_| ChainError::Unanswered("a node's answer has the wrong form".into()))
}

impl Fork {
    /// A fork at the end of this block.
    pub fn new(rpc: &Rpc, block: &BlockHeader) -> Result<Self, ChainError> {
        Ok(Self {
            chain_id: rpc.chain_id()?,
            rpc: rpc.clone(),
            block: block.clone(),
            accounts: Default::default(),
            slots: Default::default(),
            views: Default::default(),
            has_changes: false,
            code: Default::default(),
            likely: Vec::new(),
            touched: Vec::new(),
            max_gas: MAX_GAS,
            max_reads: usize::MAX,
            reads: 0,
        })
    }

    /// Limits the gas and the reads of state for each call. Use it for untrusted code, since each read is a request to
    /// the node.
    pub fn within(self, gas: u64, reads: usize) -> Self {
        Self { max_gas: gas, max_reads: reads, ..self }
    }

    fn count_read(&mut self) -> Result<(), ChainError> {
        self.reads += 1;
        (self.reads <= self.max_reads)
            .then_some(())
            .ok_or_else(|| ChainError::Reverts(Untrusted::new("it reads too much of the chain")))
    }

    /// The node and the block that it reads from.
    pub fn pinned(&self) -> (&Rpc, &BlockHeader) {
        (&self.rpc, &self.block)
    }

    /// Moves it to another block.
    pub fn pin(&mut self, block: &BlockHeader) {
        if block.hash == self.block.hash {
            return;
        }
        self.block = block.clone();
        self.accounts.clear();
        self.slots.clear();
        self.views.clear();
        self.has_changes = false;
        if self.code.len() > MAX_CACHED_CONTRACTS {
            self.code.clear();
        }
    }

    /// Runs a call as if it were first in the next block, at `time`.
    pub fn simulate(&mut self, from: Address, call: Call, time: Timestamp) -> Result<Simulated, ChainError> {
        Ok(self.try_out(from, call, time)?.0)
    }

    /// Has a node run a call at the end of the block. That takes one request, where revm needs one for each account and
    /// slot that the call touches. If no node will, it is run in revm. A sender that cannot pay for it at the block's base
    /// fee gets [`ChainError::Reverts`] with the words [`Simulated::CANNOT_PAY`].
    pub fn simulate_on_node(&mut self, from: Address, call: Call) -> Result<Simulated, ChainError> {
        assert!(!self.has_changes, "a node knows nothing of calls that were applied here");
        match self.rpc.estimate_gas(from, &call, &self.block) {
            Ok(needed) => Ok(Simulated::new(call, self.chain_id, needed)),
            // One endpoint's refusal may be hidden behind another's silence.
            Err(ChainError::Refused(_) | ChainError::Unanswered(_)) => {
                self.simulate(from, call, self.rpc.clock().now())
            }
            Err(error) => Err(error),
        }
    }

    /// Makes these reads of the block as the node has it, in one request or none, and keeps them for [`Self::view`].
    pub fn read(&mut self, book: &AddressBook, batch: ReadBatch) -> Result<ReadResults, ChainError> {
        let mut unread = batch.0.clone();
        unread.retain(|call| !self.views.contains_key(call));
        unread.sort();
        unread.dedup();
        if !unread.is_empty() {
            let outputs = self.rpc.read_many(book, &unread, &self.block)?;
            self.views.extend(unread.into_iter().zip(outputs));
        }
        Ok(ReadResults(batch.0.iter().map(|call| self.views[call].clone()).collect()))
    }

    /// Whether a [`Self::read`] could save [`Self::view`] any requests for this call.
    pub fn lacks<C: SolCall>(&self, to: Address, call: &C) -> bool {
        !self.has_changes && !self.views.contains_key(&(to, call.abi_encode().into()))
    }

    /// Runs a call and keeps what it changes, so that later calls follow it. Pinning another block forgets that.
    pub fn apply(&mut self, from: Address, call: Call, time: Timestamp) -> Result<Simulated, ChainError> {
        let (simulated, changes) = self.try_out(from, call, time)?;
        self.has_changes = true;
        // A view must not run at a time before the state that it reads was written.
        self.block.time = self.block.time.max(time);
        for (address, account) in changes {
            self.slots
                .extend(account.storage.iter().map(|(&slot, value)| ((address, slot), value.present_value)));
            self.accounts.insert(address, account.info);
        }
        Ok(simulated)
    }

    /// Lets later calls come from an account that is a contract, as they do when its own wallet has it make them.
    pub fn act_as(&mut self, address: Address) -> Result<(), ChainError> {
        let account = self.fetch(address)?;
        if account.code.as_ref().is_some_and(|code| !code.is_empty() && !code.is_eip7702()) {
            self.accounts.insert(address, AccountInfo::default().with_balance(account.balance));
        }
        Ok(())
    }

    /// Gives an account this code, as an EIP-7702 authorization would, or its own again after [`Self::act_as`].
    pub fn set_code(&mut self, address: Address, code: Bytes) -> Result<(), ChainError> {
        let account = self.accounts.get(&address).cloned().map_or_else(|| self.fetch(address), Ok)?;
        let code = Bytecode::new_raw_checked(code.clone()).unwrap_or_else(|_| Bytecode::new_legacy(code));
        self.accounts
            .insert(address, AccountInfo::new(account.balance, account.nonce, code.hash_slow(), code));
        Ok(())
    }

    fn try_out(
        &mut self,
        from: Address,
        call: Call,
        time: Timestamp,
    ) -> Result<(Simulated, EvmState), ChainError> {
        self.touched.clear();
        let (result, changes) = self.run(from, &call, time)?;
        let (gas, logs) = match result {
            ExecutionResult::Success { gas, logs, .. } => (gas, logs),
            ExecutionResult::Revert { output, .. } => {
                return Err(ChainError::Reverts(explain_revert(&output)));
            }
            ExecutionResult::Halt { reason, .. } => {
                return Err(ChainError::Reverts(format!("it halts: {reason:?}").into()));
            }
        };
        if self.touched.len() * 2 > self.likely.len() {
            std::mem::swap(&mut self.likely, &mut self.touched);
        }
        let needed = gas.total_gas_spent().max(gas.tx_gas_used());
        Ok((Simulated::new(call, self.chain_id, needed).with_receipt(gas.tx_gas_used(), logs), changes))
    }

    /// Runs a view function. The state that it touches stays cached for later calls at this block.
    pub fn view<C: SolCall>(&mut self, to: Address, call: &C) -> Result<C::Return, ChainError> {
        let call = Call::new(to, call);
        let output = match self.views.get(&(to, call.data.clone())).filter(|_| !self.has_changes) {
            Some(output) => output.clone(),
            None => {
                self.touched.clear();
                let (result, _) = self.run(Address::ZERO, &call, self.block.time)?;
                result.output().filter(|_| result.is_success()).cloned()
            }
        };
        output.and_then(|output| C::abi_decode_returns(&output).ok()).ok_or_else(|| {
            ChainError::Unanswered(format!("there is no contract at {to} that answers {}", C::SIGNATURE))
        })
    }

    fn run(
        &mut self,
        from: Address,
        call: &Call,
        time: Timestamp,
    ) -> Result<(ExecutionResult, EvmState), ChainError> {
        if self.slots.is_empty() {
            let read = |(address, slot): &(Address, U256)| {
                ("eth_getStorageAt", json!([address, B256::from(*slot), self.block.pin()]))
            };
            let values = self.rpc.batch(&self.likely.iter().map(read).collect::<Vec<_>>())?;
            for (key, value) in self.likely.iter().zip(values) {
                self.slots.insert(*key, parse(value)?);
            }
        }
        self.reads = 0;
        let mut config = CfgEnv::new_with_spec(SpecId::OSAKA).with_chain_id(self.chain_id);
        config.disable_nonce_check = true;
        // The call pays for no gas, but PolicyCage reads the base fee.
        config.disable_base_fee = true;
        let block = BlockEnv {
            number: U256::from(self.block.number + 1),
            timestamp: U256::from(time.max(self.block.time).unix()),
            beneficiary: from,
            basefee: self.block.base_fee.try_into().unwrap_or(u64::MAX),
            ..BlockEnv::default()
        };
        let transaction = TxEnv {
            caller: from,
            kind: TxKind::Call(call.to),
            value: U256::from(call.value),
            data: call.data.clone(),
            gas_limit: self.max_gas,
            chain_id: Some(self.chain_id),
            ..TxEnv::default()
        };
        let mut evm =
            Context::mainnet().with_db(State(self)).with_cfg(config).with_block(block).build_mainnet();
        let result = evm.transact_one(transaction).map_err(|error| match error {
            EVMError::Database(error) => error,
            error => ChainError::Reverts(Untrusted::from(error.to_string())),
        })?;
        Ok((result, evm.finalize()))
    }

    fn fetch(&mut self, address: Address) -> Result<AccountInfo, ChainError> {
        let params = json!([address, self.block.pin()]);
        if let Some((hash, code)) = self.code.get(&address) {
            return Ok(AccountInfo::new(self.rpc.request("eth_getBalance", params)?, 1, *hash, code.clone()));
        }
        let calls = ["eth_getBalance", "eth_getTransactionCount", "eth_getCode"]
            .map(|method| (method, params.clone()));
        let (balance, nonce, code): (U256, U64, Bytes) = parse(self.rpc.batch(&calls)?.into())?;
        let code = Bytecode::new_raw_checked(code.clone()).unwrap_or_else(|_| Bytecode::new_legacy(code));
        let hash = code.hash_slow();
        if !code.is_empty() && !code.is_eip7702() {
            self.code.insert(address, (hash, code.clone()));
        }
        Ok(AccountInfo::new(balance, nonce.to(), hash, code))
    }
}

impl Rpc {
    /// As [`Fork::simulate_on_node`].
    pub fn simulate(&self, from: Address, call: Call, block: &BlockHeader) -> Result<Simulated, ChainError> {
        Fork::new(self, block)?.simulate_on_node(from, call)
    }
}

impl DBErrorMarker for ChainError {}

/// Keeps revm's trait out of this crate's interface.
struct State<'a>(&'a mut Fork);

impl Database for State<'_> {
    type Error = ChainError;

    fn basic(&mut self, address: Address) -> Result<Option<AccountInfo>, ChainError> {
        // Precompiles and the zero address, which calls views, have no state to fetch.
        if address[..18] == [0; 18] {
            return Ok(None);
        }
        self.0.count_read()?;
        if !self.0.accounts.contains_key(&address) {
            let account = self.0.fetch(address)?;
            self.0.accounts.insert(address, account);
        }
        Ok(self.0.accounts.get(&address).cloned())
    }

    fn code_by_hash(&mut self, _: B256) -> Result<Bytecode, ChainError> {
        unreachable!("each account comes with its code")
    }

    fn storage(&mut self, address: Address, slot: U256) -> Result<U256, ChainError> {
        self.0.count_read()?;
        let Fork { slots, touched, rpc, block, .. } = self.0;
        touched.push((address, slot));
        if let Some(&value) = slots.get(&(address, slot)) {
            return Ok(value);
        }
        let value = rpc.request("eth_getStorageAt", json!([address, B256::from(slot), block.pin()]))?;
        slots.insert((address, slot), value);
        Ok(value)
    }

    fn block_hash(&mut self, number: u64) -> Result<B256, ChainError> {
        self.0.count_read()?;
        Ok(self.0.rpc.block(number)?.hash)
    }
}
