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

use crate::call::Call;
use crate::error::ChainError;
use crate::revert::explain_revert;
use crate::rpc::client::Rpc;
use crate::rpc::types::BlockHeader;

const MAX_GAS: u64 = 8_000_000;
/// Contracts whose code is kept from block to block.
const MAX_CACHED_CONTRACTS: usize = 64;

/// A call that has run in revm and succeeded. It cannot be made in any other way, and signing uses it up.
///
/// ```compile_fail,E0382
/// fn twice(signer: &golem_evm::Signer, call: golem_evm::Simulated, fees: golem_evm::Fees) {
///     let _ = (signer.sign(call, 0, fees), signer.sign(call, 1, fees));
/// }
/// ```
///
/// ```compile_fail,E0599
/// fn copy(call: golem_evm::Simulated) {
///     let _ = call.clone();
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Simulated {
    pub(crate) call: Call,
    pub(crate) chain_id: u64,
    gas_used: u64,
    gas_limit: u64,
    logs: Vec<alloy_primitives::Log>,
}

impl Simulated {
    /// The gas that its receipt will show, if the chain does not change first.
    pub fn gas_used(&self) -> u64 {
        self.gas_used
    }

    /// The gas limit to send it with, which includes a margin.
    pub fn gas_limit(&self) -> u64 {
        self.gas_limit
    }

    /// The events that it will emit.
    pub fn logs(&self) -> &[alloy_primitives::Log] {
        &self.logs
    }
}

/// The chain at one block. State is fetched when it is first touched, and kept until the block changes.
#[derive(Clone)]
pub struct Fork {
    rpc: Rpc,
    chain_id: u64,
    block: BlockHeader,
    accounts: AddressMap<AccountInfo>,
    slots: HashMap<(Address, U256), U256>,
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
        if self.code.len() > MAX_CACHED_CONTRACTS {
            self.code.clear();
        }
    }

    /// Runs a call as if it were first in the next block, at `time`.
    pub fn simulate(&mut self, from: Address, call: Call, time: Timestamp) -> Result<Simulated, ChainError> {
        Ok(self.try_out(from, call, time)?.0)
    }

    /// Runs a call and keeps what it changes, so that later calls follow it. Pinning another block forgets that.
    pub fn apply(&mut self, from: Address, call: Call, time: Timestamp) -> Result<Simulated, ChainError> {
        let (simulated, changes) = self.try_out(from, call, time)?;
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
        // The margin covers the 1/64 of gas that each nested call holds back (EIP-150), and any further ticks that the
        // pool has to cross by the time the transaction is mined.
        let needed = gas.total_gas_spent().max(gas.tx_gas_used());
        let gas_limit = if needed == 21_000 { needed } else { needed + needed / 4 + 80_000 };
        Ok((
            Simulated { call, chain_id: self.chain_id, gas_used: gas.tx_gas_used(), gas_limit, logs },
            changes,
        ))
    }

    /// Runs a view function. The state that it touches stays cached for later calls at this block.
    pub fn view<C: SolCall>(&mut self, to: Address, call: &C) -> Result<C::Return, ChainError> {
        self.touched.clear();
        let (result, _) = self.run(Address::ZERO, &Call::new(to, call), self.block.time)?;
        let value = result
            .output()
            .filter(|_| result.is_success())
            .and_then(|output| C::abi_decode_returns(output).ok());
        value.ok_or_else(|| {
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
        let mut config = CfgEnv::new_with_spec(SpecId::PRAGUE).with_chain_id(self.chain_id);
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
