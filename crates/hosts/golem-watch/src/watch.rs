//! The loop: read the next blocks, find pools, scan, and move attention.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use golem_core::Span;
use golem_evm::{Address, AddressBook, BlockHeader, ChainError, Rpc};
use golem_venues::aave::RateUpdate;
use golem_venues::uniswap::{PoolCreated, PoolEvent, pool_address};
use serde_json::json;

use crate::pool::Pair;
use crate::reads::{PAGE, Reads};
use crate::state::State;
use crate::store::Saved;
use crate::{Anomaly, WatchError, WatchView};

/// The most of the chain in one round, which bounds its memory after a long gap.
const LONGEST_READ: Span = Span::from_seconds(1_000);
const MOST_BLOCKS_PER_READ: u64 = 5_000;
/// Two checkpoints are kept, this far apart, so a reorg at least so deep is undone exactly.
const CHECKPOINT_EVERY: Span = Span::from_seconds(256);
/// Every pool's swaps in this time are looked at for pools that are not yet known.
const DISCOVERY_TIME: Span = Span::from_seconds(6);
const MOST_DISCOVERY_BLOCKS: u64 = 30;
/// A round with nothing unusual takes this many requests, besides its scans.
const USUAL_REQUESTS: u32 = 7;
const MAX_SCANS: u32 = 5;
const MAX_IMPOSTORS: usize = 10_000;
const FEES: [u32; 4] = [100, 500, 3_000, 10_000];

/// What a watch may spend.
#[derive(Clone, Copy, Debug)]
pub struct RequestBudget {
    /// Requests in a minute, on average, retries included.
    pub requests_a_minute: u32,
    /// How many pools' logs are read.
    pub followed: usize,
}

impl Default for RequestBudget {
    fn default() -> Self {
        Self { requests_a_minute: 120, followed: 32 }
    }
}

/// What one round brought.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// How many blocks are still to be read.
    pub behind: u64,
    /// After a reorg, the block that it went back to, and whether all that it keeps is still on the chain.
    pub reorg: Option<(u64, bool)>,
    /// The anomalies among its events.
    pub anomalies: Vec<Anomaly>,
}

/// A running watch.
pub struct Watch {
    rpc: Rpc,
    book: AddressBook,
    budget: RequestBudget,
    pinned: Vec<(Address, Pair)>,
    folder: PathBuf,
    saved: Saved,
    /// When the requests so far will have been paid for, and how many those are.
    paid: (Duration, u64),
    _lock: File,
}

impl Watch {
    /// Carries on in a folder, or starts there at a block or else now. The `pinned` pools are always followed.
    pub fn open(
        folder: &Path,
        (rpc, book): (Rpc, AddressBook),
        budget: RequestBudget,
        pinned: &[Address],
        from: Option<u64>,
    ) -> Result<Self, WatchError> {
        let ((_lock, saved), paid, head) =
            (Saved::claim(folder)?, (rpc.clock().elapsed(), rpc.requests()), rpc.head()?);
        let reads = Reads { rpc: &rpc, book: &book, block: &head };
        let named = pinned.iter().zip(reads.pairs(pinned)?).map(|(&pool, pair)| {
            Ok((
                pool,
                pair.ok_or_else(|| WatchError::Input(format!("there is no Uniswap V3 pool at {pool}")))?,
            ))
        });
        let pinned = named.collect::<Result<_, WatchError>>()?;
        let saved = match saved {
            Some(saved) if saved.chain_id != book.chain_id => {
                return Err(WatchError::Input(format!(
                    "{} watches {}; choose another folder",
                    folder.display(),
                    AddressBook::name(saved.chain_id)
                )));
            }
            Some(saved) => saved,
            None => {
                let (start, mut state) = (
                    from.map_or(Ok(head.clone()), |from| rpc.block(from.saturating_sub(1).min(head.number)))?,
                    State::default(),
                );
                (state.block, state.hash, state.time) = (start.number, start.hash, start.time);
                let tokens = Vec::from_iter(book.tokens().into_iter().map(|(_, known)| known.token));
                let pairs = (0..tokens.len()).flat_map(|one| (0..one).map(move |other| [one, other]));
                let pools =
                    Vec::from_iter(pairs.flat_map(|pair| {
                        FEES.map(|fee| pool_address(&book, pair.map(|at| tokens[at]), fee))
                    }));
                for (address, pair) in
                    pools.iter().zip(reads.pairs(&pools)?).filter(|(_, pair)| pair.is_some())
                {
                    let pool = state.add(*address, start.time);
                    pool.pair = pair;
                    pool.warm(start.time, 1.0);
                }
                Saved { chain_id: book.chain_id, reorgs: 0, checkpoints: vec![state.clone()], state }
            }
        };
        Ok(Self { rpc, book, budget, pinned, folder: folder.into(), saved, paid, _lock })
    }

    /// Reads on. After a failure, nothing has been lost and the next round tries again.
    pub fn round(&mut self) -> Result<Round, WatchError> {
        let (head, mut round) = (self.rpc.head()?, Round::default());
        let state = &mut self.saved.state;
        state.pools.values_mut().for_each(|pool| pool.is_pinned = false);
        for (address, pair) in &self.pinned {
            let pool = state.add(*address, head.time);
            (pool.is_pinned, pool.pair) = (true, Some(pair.clone()));
        }
        state.attend(self.budget.followed);
        // A node that has fewer blocks than were read may only be behind.
        if head.number < state.block || head.hash == state.hash {
            return Ok(round);
        }
        let (blocks_behind, seconds_behind) =
            (head.number - state.block, (head.time - state.time).seconds().max(1));
        let blocks_in = |time: Span| {
            (blocks_behind * time.seconds().unsigned_abs()).div_ceil(seconds_behind.unsigned_abs())
        };
        let last = match blocks_in(LONGEST_READ).min(MOST_BLOCKS_PER_READ) {
            blocks if blocks < blocks_behind => self.rpc.block(state.block + blocks)?,
            _ => head.clone(),
        };
        let followed = state.pools.iter().filter(|(_, pool)| pool.is_followed).map(|(address, _)| *address);
        let addresses = Vec::from_iter(
            followed.chain([self.book.factory, self.book.lender]).filter(|address| !address.is_zero()),
        );
        let topics =
            Vec::from_iter(PoolEvent::TOPICS.into_iter().chain([PoolCreated::TOPIC, RateUpdate::TOPIC]));
        let logs = self
            .rpc
            .dated_logs(json!({ "address": addresses, "topics": [topics] }), state.block + 1..=last.number)?;
        // Both ends are checked after the logs are read, so the logs are of the chain that has both.
        round.behind = head.number - state.block;
        if self.rpc.block(state.block)?.hash != state.hash {
            round.reorg = Some(self.go_back()?);
            return Ok(Round { behind: round.behind.max(1), ..round });
        } else if self.rpc.block(last.number)?.hash != last.hash {
            return Ok(round);
        }
        let first = state.block + 1;
        logs.iter().for_each(|log| state.take(&self.book, log));
        (state.block, state.hash, state.rounds) = (last.number, last.hash, state.rounds + 1);
        state.reach(last.time);
        round.behind = head.number - last.number;
        round.anomalies.extend(state.anomalies.iter().filter(|anomaly| anomaly.block >= first).cloned());
        let Saved { state, checkpoints, .. } = &mut self.saved;
        if checkpoints.last().is_none_or(|newest| state.time - newest.time >= CHECKPOINT_EVERY) {
            checkpoints.drain(..checkpoints.len().saturating_sub(1));
            checkpoints.push(state.clone());
        }
        if round.behind == 0 {
            self.scan(&head)?;
            self.discover(&head, blocks_in(DISCOVERY_TIME).clamp(3, MOST_DISCOVERY_BLOCKS))?;
        }
        Ok(round)
    }

    fn go_back(&mut self) -> Result<(u64, bool), ChainError> {
        let Saved { state, checkpoints, reorgs, .. } = &mut self.saved;
        let mut is_exact = false;
        while let Some(checkpoint) = checkpoints.last().filter(|_| !is_exact) {
            let hash = self.rpc.block(checkpoint.block)?.hash;
            is_exact = hash == checkpoint.hash;
            if is_exact || checkpoints.len() == 1 {
                state.clone_from(checkpoint);
                state.hash = hash;
            }
            checkpoints.truncate(checkpoints.len() - usize::from(!is_exact));
        }
        checkpoints.extend(checkpoints.is_empty().then(|| state.clone()));
        *reorgs += 1;
        Ok((state.block, is_exact))
    }

    /// Names the pools that are new, and looks for more among those that have traded in the last so many blocks.
    fn discover(&mut self, head: &BlockHeader, blocks: u64) -> Result<(), ChainError> {
        let (state, reads) = (&mut self.saved.state, Reads { rpc: &self.rpc, book: &self.book, block: head });
        let swaps = self.rpc.logs(
            json!({ "topics": [PoolEvent::TOPICS[0]] }),
            head.number.saturating_sub(blocks - 1)..=head.number,
            Duration::from_secs(5),
        );
        // Some nodes answer only about named contracts.
        let traded = swaps.unwrap_or_default().into_iter().map(|log| log.address);
        let unknown = BTreeSet::from_iter(
            traded.filter(|pool| !state.pools.contains_key(pool) && !state.impostors.contains(pool)),
        );
        let unnamed = state.pools.iter().filter(|(_, pool)| pool.pair.is_none()).map(|(address, _)| *address);
        let (unnamed, unknown) =
            (Vec::from_iter(unnamed.take(PAGE)), Vec::from_iter(unknown.into_iter().take(PAGE)));
        // A stranger's contract can spoil the request that it is in, so the factory's own pools are asked apart.
        for (pools, are_strangers) in [(unnamed, false), (unknown, true)] {
            let pairs = match reads.pairs(&pools) {
                Err(ChainError::Refused(_)) if are_strangers => continue,
                pairs => pairs?,
            };
            for (address, pair) in pools.into_iter().zip(pairs) {
                if pair.is_some() {
                    let pool = state.add(address, head.time);
                    pool.pair = pair;
                    pool.warm(head.time, if are_strangers { 1.0 } else { 0.0 });
                } else if are_strangers {
                    state.impostors.insert(address);
                }
            }
        }
        if state.impostors.len() > MAX_IMPOSTORS {
            state.impostors.clear();
        }
        Ok(())
    }

    /// Reads the prices of the pools that have waited longest, in about a third of the budget.
    fn scan(&mut self, head: &BlockHeader) -> Result<(), ChainError> {
        let (state, reads) = (&mut self.saved.state, Reads { rpc: &self.rpc, book: &self.book, block: head });
        let mut waiting = Vec::from_iter(
            state.pools.iter_mut().filter(|(_, pool)| !pool.is_followed || pool.depth.is_none()),
        );
        waiting.sort_by_key(|(_, pool)| pool.scanned);
        let requests = (self.budget.requests_a_minute / (5 * USUAL_REQUESTS)).clamp(1, MAX_SCANS);
        for page in waiting.chunks_mut(PAGE).take(requests as usize) {
            let depths = reads.depths(&Vec::from_iter(page.iter().map(|(address, _)| **address)))?;
            for ((_, pool), depth) in page.iter_mut().zip(depths) {
                pool.scanned = state.rounds;
                depth.into_iter().for_each(|depth| pool.scan(head.time, depth));
            }
        }
        Ok(())
    }

    /// How long to wait before the next round, to keep to the budget.
    pub fn rest(&mut self) -> Duration {
        let (now, requests) = (self.rpc.clock().elapsed(), self.rpc.requests());
        let cost = Duration::from_secs(60)
            .mul_f64((requests - self.paid.1) as f64 / f64::from(self.budget.requests_a_minute.max(1)));
        // Time that was not used is not saved up for a burst.
        self.paid = ((self.paid.0 + cost).max(now), requests);
        self.paid.0 - now
    }

    /// Writes its folder, and returns what it shows.
    pub fn save(&self) -> Result<WatchView, WatchError> {
        let view = self.view();
        Ok(self.saved.write(&self.folder, &view).map(|()| view)?)
    }

    /// What it shows.
    pub fn view(&self) -> WatchView {
        WatchView::new(&self.saved.state, Some(&self.book), self.saved.reorgs)
    }
}
