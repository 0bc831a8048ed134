//! A chain, a cloud and a clock that fail as the weather says.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bardo_cloud::{Blueprint, CloudError, Provider};
use bardo_serve::{SendOutcome, Statement, StatementQuery, UsdcHistory};
use bardo_x402::{Payment, PaymentRejection};
use golem_core::{Rng, Timestamp, Untrusted};
use golem_evm::{Address, B256, BlockHeader, ChainError, Clock, SignedAuthorization, UsdcTransfer};
use golem_machine::Lease;
use serde_json::json;

use crate::treasury_chain::TreasuryChain;

pub(super) const OPENING: u64 = 10_000_000;

/// The chance of each fault, at each place where it can happen.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FaultRates {
    pub(super) crash: f64,
    pub(super) freeze: f64,
    pub(super) unanswered: f64,
    pub(super) missing_logs: f64,
    pub(super) refused_logs: f64,
    pub(super) slow_transaction: f64,
    pub(super) dropped_transaction: f64,
    pub(super) reorg: f64,
    pub(super) no_capacity: f64,
    pub(super) dud_machine: f64,
    pub(super) stopped_machine: f64,
    pub(super) lost_machine: f64,
}

/// What unwinds an instance that is killed.
pub(super) struct Killed;

#[derive(Default)]
pub(super) struct SimulatedMachine {
    pub(super) is_running: bool,
    pub(super) is_dud: bool,
    pub(super) golem: Option<String>,
    pub(super) is_deployed: bool,
    pub(super) lease: Lease,
}

pub(super) struct WorldState {
    pub(super) now: i64,
    pub(super) rng: Rng,
    pub(super) faults: FaultRates,
    pub(super) treasury: Address,
    pub(super) blocks: Vec<(B256, i64, Vec<SignedAuthorization>)>,
    pub(super) mempool: Vec<SignedAuthorization>,
    /// Payers who have spent their money elsewhere since they were checked.
    pub(super) broke: Vec<Address>,
    pub(super) machines: BTreeMap<String, SimulatedMachine>,
    /// Whether an instance is running, and so can be killed.
    pub(super) is_armed: bool,
    pub(super) points: u64,
    pub(super) kill_at: Option<u64>,
    pub(super) tally: BTreeMap<&'static str, u64>,
}

impl WorldState {
    pub(super) fn chance(&mut self, what: &'static str, chance: f64) -> bool {
        let happens = self.rng.uniform() < chance;
        *self.tally.entry(what).or_default() += u64::from(happens);
        happens
    }

    pub(super) fn time(&self) -> Timestamp {
        Timestamp::from_unix(self.now / 1_000)
    }

    pub(super) fn landed(&self) -> impl Iterator<Item = &SignedAuthorization> {
        self.blocks.iter().flat_map(|block| &block.2)
    }

    pub(super) fn balance(&self, block: u64) -> u64 {
        let moved = self.blocks[..=block as usize]
            .iter()
            .flat_map(|block| &block.2)
            .map(|signed| &signed.authorization);
        moved.fold(OPENING, |sum, paying| {
            if paying.to == self.treasury { sum + paying.amount() } else { sum - paying.amount() }
        })
    }

    fn header(&self, number: u64) -> BlockHeader {
        let (hash, time, _) = &self.blocks[number as usize];
        serde_json::from_value(json!({ "number": format!("{number:#x}"), "hash": hash, "timestamp": format!("{time:#x}"), "transactions": [] })).unwrap()
    }

    /// USDC's own rules.
    fn bounces(&self, signed: &SignedAuthorization) -> bool {
        let paying = &signed.authorization;
        let is_used = self.landed().any(|other| {
            (other.authorization.from, other.authorization.nonce) == (paying.from, paying.nonce)
        });
        is_used || self.time() >= paying.window().1 || self.broke.contains(&paying.from)
    }

    pub(super) fn mine(&mut self) {
        let faults = self.faults;
        if self.blocks.len() > 4 && self.chance("reorgs", faults.reorg) {
            let depth = 1 + (self.rng.uniform() * 3.0) as usize;
            for block in self.blocks.len() - depth..self.blocks.len() {
                self.mempool.append(&mut self.blocks[block].2);
                self.blocks[block].0 = B256::left_padding_from(&self.rng.uniform().to_bits().to_be_bytes());
            }
        }
        self.blocks.push((B256::left_padding_from(&self.now.to_be_bytes()), self.now / 1_000, Vec::new()));
        for signed in std::mem::take(&mut self.mempool) {
            if self.chance("slow transactions", faults.slow_transaction) {
                self.mempool.push(signed);
            } else if !self.chance("dropped transactions", faults.dropped_transaction)
                && !self.bounces(&signed)
            {
                self.blocks.last_mut().unwrap().2.push(signed);
            }
        }
    }
}

/// The chain through a node that has receipts and logs only up to a block.
struct LaggingNode<'a> {
    chain: &'a WorldState,
    indexed_to: u64,
    refuses_logs: bool,
}

fn transaction(signed: &SignedAuthorization) -> B256 {
    !signed.authorization.nonce
}

impl UsdcHistory for LaggingNode<'_> {
    fn balance_at(&self, block: u64) -> Result<u64, ChainError> {
        Ok(self.chain.balance(block))
    }

    fn is_spent_at(&self, payer: Address, nonce: B256, block: u64) -> Result<bool, ChainError> {
        let mut landed = self.chain.blocks[..=block as usize].iter().flat_map(|block| &block.2);
        Ok(landed.any(|signed| (signed.authorization.from, signed.authorization.nonce) == (payer, nonce)))
    }

    fn in_transaction(&self, hash: B256) -> Result<Vec<UsdcTransfer>, ChainError> {
        Ok(self
            .in_each_block(0..=self.indexed_to)?
            .into_iter()
            .filter(|transfer| transfer.transaction == hash)
            .collect())
    }

    fn in_block(&self, block: u64) -> Result<Vec<UsdcTransfer>, ChainError> {
        self.in_each_block(block..=block)
    }

    fn in_block_that_spent(&self, _: Address, _: B256, block: u64) -> Result<Vec<UsdcTransfer>, ChainError> {
        if block > self.indexed_to {
            return Err(ChainError::Unanswered("its events are missing".into()));
        }
        self.in_block(block)
    }

    fn in_logs(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError> {
        if self.refuses_logs {
            return Err(ChainError::Refused(Untrusted::new("it serves no logs")));
        }
        self.in_each_block(blocks)
    }

    fn in_each_block(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError> {
        let transfer = |block: u64, signed: &SignedAuthorization| {
            let paying = &signed.authorization;
            let (from, to, amount) = (paying.from, paying.to, paying.amount());
            UsdcTransfer {
                from,
                to,
                amount,
                nonce: Some(paying.nonce),
                transaction: transaction(signed),
                block,
            }
        };
        let known = blocks.filter(|block| *block <= self.indexed_to);
        Ok(known
            .flat_map(|block| {
                self.chain.blocks[block as usize].2.iter().map(move |signed| transfer(block, signed))
            })
            .collect())
    }
}

pub(super) struct SimulatedWorld(pub(super) Mutex<WorldState>);

impl SimulatedWorld {
    pub(super) fn state(&self) -> MutexGuard<'_, WorldState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A place where the instance can be killed.
    fn point(&self) {
        let mut state = self.state();
        if state.is_armed {
            state.points += 1;
            let chance = if state.kill_at == Some(state.points) { 1.0 } else { state.faults.crash };
            if state.chance("kills", chance) {
                drop(state);
                std::panic::resume_unwind(Box::new(Killed));
            }
        }
    }

    /// A call that may be lost on its way, or whose answer may be.
    fn call<T>(&self, work: impl FnOnce(&mut WorldState) -> T) -> Result<T, String> {
        let cross = || {
            self.point();
            let (state, lost) = (&mut *self.state(), "there was no answer".to_owned());
            if state.chance("lost calls", state.faults.unanswered) { Err(lost) } else { Ok(()) }
        };
        cross()?;
        let value = work(&mut self.state());
        cross().map(|()| value)
    }
}

/// Every transaction of the service begins by reading the clock.
impl Clock for SimulatedWorld {
    fn elapsed(&self) -> Duration {
        self.point();
        Duration::from_millis(self.state().now as u64)
    }

    fn sleep(&self, _: Duration) {}
}

impl TreasuryChain for SimulatedWorld {
    fn verify(&self, _: &Payment) -> Result<Option<PaymentRejection>, ChainError> {
        self.call(|_| None).map_err(ChainError::Unanswered)
    }

    fn confirmed(&self) -> Result<BlockHeader, ChainError> {
        self.call(|state| state.header(state.blocks.len() as u64 - 1)).map_err(ChainError::Unanswered)
    }

    fn block(&self, number: u64) -> Result<BlockHeader, ChainError> {
        self.call(|state| state.header(number)).map_err(ChainError::Unanswered)
    }

    fn block_at(&self, time: Timestamp, _: &BlockHeader) -> Result<u64, ChainError> {
        Ok(self.state().blocks.partition_point(|block| block.1 < time.unix()) as u64)
    }

    fn opening(&self) -> Result<(BlockHeader, u64), ChainError> {
        Ok((self.state().header(0), OPENING))
    }

    fn statement(&self, query: &StatementQuery, last: &BlockHeader) -> Result<Statement, ChainError> {
        let read = |state: &mut WorldState| {
            let lacks_logs = state.chance("answers with logs missing", state.faults.missing_logs);
            let refuses_logs = state.chance("endpoints with no logs", state.faults.refused_logs);
            let indexed_to = last.number.saturating_sub(if lacks_logs { 3 } else { 0 });
            query.run(&LaggingNode { chain: state, indexed_to, refuses_logs })
        };
        self.call(read).map_err(ChainError::Unanswered)?
    }

    fn settle_on_chain(
        &self,
        authorizations: &[SignedAuthorization],
    ) -> Result<Vec<SendOutcome>, ChainError> {
        let offer = |state: &mut WorldState, signed: &SignedAuthorization| {
            if state.bounces(signed) {
                return SendOutcome::Bounced(state.blocks.len() as u64 - 1, "it reverts".into());
            }
            state.mempool.push(signed.clone());
            SendOutcome::Sent(Some(transaction(signed)))
        };
        Ok(authorizations
            .iter()
            .map(|signed| self.call(|state| offer(state, signed)).unwrap_or_else(SendOutcome::Unsent))
            .collect())
    }

    fn fuel(&self, _: Address, _: u64) -> Result<(), ChainError> {
        unreachable!("these Golems trade on paper")
    }
}

impl Provider for SimulatedWorld {
    fn launch(&self, blueprint: &Blueprint) -> Result<(), CloudError> {
        let launch = |state: &mut WorldState| {
            if !state.machines.contains_key(&blueprint.id)
                && state.chance("full regions", state.faults.no_capacity)
            {
                return Err(CloudError::Capacity("it is full".into()));
            }
            let is_dud = state.chance("duds", state.faults.dud_machine);
            state
                .machines
                .entry(blueprint.id.clone())
                .or_insert(SimulatedMachine { is_dud, ..SimulatedMachine::default() })
                .is_running = true;
            Ok(())
        };
        self.call(launch).map_err(CloudError::Failed)?
    }

    fn revive(&self, id: &str) -> Result<bool, CloudError> {
        self.call(|state| state.machines.get_mut(id).map(|machine| machine.is_running = true).is_some())
            .map_err(CloudError::Failed)
    }

    fn destroy(&self, id: &str) -> Result<(), CloudError> {
        self.call(|state| _ = state.machines.remove(id)).map_err(CloudError::Failed)
    }

    fn list(&self) -> Result<Vec<String>, CloudError> {
        self.call(|state| state.machines.keys().cloned().collect()).map_err(CloudError::Failed)
    }

    fn identify(&self, _: &str) -> Result<Option<String>, CloudError> {
        unreachable!("these machines call the service directly")
    }
}
