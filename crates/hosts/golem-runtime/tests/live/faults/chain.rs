//! A chain in memory that runs the real contracts, from a copy of anvil's state. Unlike anvil, it can be
//! started in a microsecond, and misbehaves to order.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use alloy_consensus::transaction::SignerRecoverable;
use alloy_consensus::{Transaction, TxEnvelope};
use alloy_eips::eip2718::Decodable2718;
use alloy_primitives::{Address, B256, Bytes, Log, TxKind, U256, keccak256};
use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use revm::bytecode::Bytecode;
use revm::context::result::ExecutionResult;
use revm::context::{BlockEnv, CfgEnv, TxEnv};
use revm::database::{CacheDB, InMemoryDB, WrapDatabaseRef};
use revm::primitives::hardfork::SpecId;
use revm::state::AccountInfo;
use revm::{Context, DatabaseCommit, DatabaseRef, ExecuteEvm, MainBuilder, MainContext};
use serde_json::{Value, json};

pub(super) const BASE_FEE: u64 = 5_000_000;
/// Charged as Base charges for posting a transaction to Ethereum.
pub(super) const L1_FEE: u128 = 7_000_000_001;

pub(super) type State = CacheDB<Arc<InMemoryDB>>;

pub(super) fn copy(anvil: &Devnet) -> Arc<InMemoryDB> {
    let (dump, mut text): (Bytes, _) =
        (anvil.rpc().request("anvil_dumpState", json!([])).unwrap(), String::new());
    flate2::read::GzDecoder::new(&dump[..]).read_to_string(&mut text).unwrap();
    let (dump, mut state): (Value, _) = (serde_json::from_str(&text).unwrap(), InMemoryDB::default());
    for (address, account) in dump["accounts"].as_object().unwrap() {
        let (address, code) = (address.parse().unwrap(), Bytecode::new_raw(parse(&account["code"])));
        state.insert_account_info(
            address,
            AccountInfo::new(parse(&account["balance"]), parse(&account["nonce"]), code.hash_slow(), code),
        );
        for (slot, value) in account["storage"].as_object().unwrap() {
            state.insert_account_storage(address, slot.parse().unwrap(), parse(value)).unwrap();
        }
    }
    Arc::new(state)
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

#[derive(Clone)]
pub(super) struct Tx {
    pub(super) hash: B256,
    pub(super) env: TxEnv,
    /// Whether the Golem signed it.
    pub(super) own: bool,
    /// No block takes it before this time.
    pub(super) stuck_until: u64,
}

impl Tx {
    pub(super) fn signed(raw: &[u8]) -> Self {
        let tx = TxEnvelope::decode_2718_exact(raw).unwrap();
        let mut signed =
            Self::unsigned(tx.recover_signer().unwrap(), tx.to().unwrap(), tx.input().clone(), tx.nonce());
        (signed.hash, signed.own, signed.env.value, signed.env.gas_limit) =
            (*tx.tx_hash(), true, tx.value(), tx.gas_limit());
        (signed.env.gas_price, signed.env.gas_priority_fee) =
            (tx.max_fee_per_gas(), tx.max_priority_fee_per_gas());
        signed
    }

    pub(super) fn unsigned(caller: Address, to: Address, data: Bytes, nonce: u64) -> Self {
        let fees = TxEnv {
            tx_type: 2,
            gas_price: 1 << 32,
            gas_priority_fee: Some(1 << 30),
            gas_limit: 5_000_000,
            ..TxEnv::default()
        };
        let env = TxEnv { caller, kind: TxKind::Call(to), data, nonce, chain_id: Some(84_532), ..fees };
        Self { hash: keccak256(format!("{caller}{nonce}")), env, own: false, stuck_until: 0 }
    }
}

#[derive(Clone)]
pub(super) struct Mined {
    pub(super) tx: Tx,
    pub(super) succeeded: bool,
    pub(super) gas: u64,
    base_fee: u64,
    pub(super) logs: Vec<Log>,
}

impl Mined {
    pub(super) fn price(&self) -> u128 {
        self.tx.env.gas_price.min(u128::from(self.base_fee) + self.tx.env.gas_priority_fee.unwrap())
    }
}

#[derive(Clone)]
pub(super) struct Block {
    pub(super) number: u64,
    pub(super) hash: B256,
    pub(super) time: u64,
    pub(super) base_fee: u64,
    pub(super) state: Arc<State>,
    pub(super) mined: Vec<Mined>,
}

impl Block {
    pub(super) fn account(&self, address: Address) -> AccountInfo {
        self.state.basic_ref(address).unwrap().unwrap_or_default()
    }

    /// Runs a call at its base fee, and pays for no gas.
    pub(super) fn try_call(&self, caller: Address, to: Address, value: U256, data: Bytes) -> ExecutionResult {
        let mut state = State::clone(&self.state);
        state.insert_account_info(
            caller,
            AccountInfo {
                balance: self.account(caller).balance + U256::from(1u128 << 70),
                ..self.account(caller)
            },
        );
        let env = TxEnv {
            value,
            gas_price: self.base_fee.into(),
            gas_priority_fee: Some(0),
            ..Tx::unsigned(caller, to, data, self.account(caller).nonce).env
        };
        run(&state, self, self.base_fee, env).0
    }

    pub(super) fn call(&self, to: Address, data: Bytes) -> Bytes {
        let env = TxEnv {
            caller: Address::ZERO,
            kind: TxKind::Call(to),
            data,
            gas_limit: 9_000_000,
            chain_id: None,
            ..TxEnv::default()
        };
        run(&self.state, self, 0, env).0.into_output().unwrap()
    }
}

fn run(state: &State, block: &Block, basefee: u64, env: TxEnv) -> (ExecutionResult, revm::state::EvmState) {
    let block = BlockEnv {
        number: U256::from(block.number),
        timestamp: U256::from(block.time),
        basefee,
        ..BlockEnv::default()
    };
    let config = CfgEnv::new_with_spec(SpecId::PRAGUE).with_chain_id(84_532);
    let outcome = Context::mainnet()
        .with_db(WrapDatabaseRef(state))
        .with_cfg(config)
        .with_block(block)
        .build_mainnet()
        .transact(env)
        .unwrap();
    (outcome.result, outcome.state)
}

/// Acts just before a block of this time is made.
pub(super) type Actor = Box<dyn FnMut(&mut Ledger, u64) + Send>;

pub(super) struct Ledger {
    pub(super) blocks: Vec<Block>,
    /// A node still answers for blocks that it has dropped.
    pub(super) orphans: Vec<Block>,
    pub(super) pool: BTreeMap<(Address, u64), Tx>,
    /// That of the next block.
    pub(super) base_fee: u64,
    pub(super) before_block: Vec<Actor>,
}

impl Ledger {
    pub(super) fn new(state: &Arc<InMemoryDB>, time: u64) -> Self {
        let state = Arc::new(CacheDB::new(state.clone()));
        let block = |number| Block {
            number,
            hash: keccak256([number as u8]),
            time,
            base_fee: BASE_FEE,
            state: state.clone(),
            mined: Vec::new(),
        };
        Self {
            blocks: (0..10).map(block).collect(),
            orphans: Vec::new(),
            pool: BTreeMap::new(),
            base_fee: BASE_FEE,
            before_block: Vec::new(),
        }
    }

    pub(super) fn head(&self) -> &Block {
        self.blocks.last().unwrap()
    }

    /// The block with this hash, for a node that has not seen the last `lag`.
    pub(super) fn find(&self, hash: B256, lag: usize) -> Option<&Block> {
        self.blocks[..self.blocks.len() - lag]
            .iter()
            .rev()
            .chain(&self.orphans)
            .find(|block| block.hash == hash)
    }

    /// Takes a transaction by the rules of a real pool.
    pub(super) fn offer(&mut self, tx: Tx) -> Result<(), &'static str> {
        let outbids = |old: &Tx| {
            tx.env.gas_price * 10 >= old.env.gas_price * 11
                && tx.env.gas_priority_fee.unwrap() * 10 >= old.env.gas_priority_fee.unwrap() * 11
        };
        match self.pool.get(&(tx.env.caller, tx.env.nonce)) {
            _ if tx.env.nonce < self.head().account(tx.env.caller).nonce => Err("nonce too low"),
            Some(old) if old.hash == tx.hash => Err("already known"),
            Some(old) if !outbids(old) => Err("replacement transaction underpriced"),
            _ => Ok(_ = self.pool.insert((tx.env.caller, tx.env.nonce), tx)),
        }
    }

    /// Offers someone else's call, at a fee that any block takes.
    pub(super) fn send_as(&mut self, from: Address, to: Address, call: impl SolCall) {
        let waiting = self.pool.keys().filter(|(sender, _)| *sender == from).count() as u64;
        let mut tx =
            Tx::unsigned(from, to, call.abi_encode().into(), self.head().account(from).nonce + waiting);
        tx.env.gas_price = 1 << 36;
        self.offer(tx).unwrap();
    }

    /// Everyone else's transactions go ahead of the Golem's.
    pub(super) fn mine(&mut self, time: u64) {
        let mut actors = std::mem::take(&mut self.before_block);
        actors.iter_mut().for_each(|act| act(self, time));
        self.before_block = actors;
        let base_fee = self.base_fee;
        let (number, hash) =
            (self.head().number + 1, keccak256(format!("{}{time}{}", self.head().hash, self.orphans.len())));
        let mut block =
            Block { number, hash, time, base_fee, state: self.head().state.clone(), mined: Vec::new() };
        loop {
            let ready = self.pool.iter().filter(|&(&(from, nonce), tx)| {
                let (sender, most) = (block.account(from), tx.env.gas_price * u128::from(tx.env.gas_limit));
                let can_pay = tx.env.gas_price >= base_fee.into()
                    && sender.balance >= U256::from(most + L1_FEE) + tx.env.value;
                tx.stuck_until <= time && sender.nonce == nonce && can_pay
            });
            let Some(key) = ready.min_by_key(|(_, tx)| tx.own).map(|(key, _)| *key) else { break };
            let tx = self.pool.remove(&key).unwrap();
            let (result, mut changes) = run(&block.state, &block, base_fee, tx.env.clone());
            changes.get_mut(&key.0).unwrap().info.balance -= U256::from(L1_FEE);
            Arc::make_mut(&mut block.state).commit(changes);
            block.mined.push(Mined {
                tx,
                succeeded: result.is_success(),
                gas: result.tx_gas_used(),
                base_fee,
                logs: result.into_logs(),
            });
        }
        self.blocks.push(block);
    }

    /// Replaces the last blocks with empty ones. Their transactions go back to the pool if `keep` says so.
    pub(super) fn reorg(&mut self, depth: usize, mut keep: impl FnMut() -> bool) {
        let dropped = self.blocks.split_off((self.blocks.len() - depth).max(10));
        self.orphans.extend(dropped.clone());
        let pool = std::mem::take(&mut self.pool);
        dropped.iter().for_each(|block| self.mine(block.time));
        self.pool = pool;
        for Mined { tx, .. } in dropped.into_iter().flat_map(|block| block.mined).filter(|_| keep()) {
            self.pool.insert((tx.env.caller, tx.env.nonce), tx);
        }
    }
}
