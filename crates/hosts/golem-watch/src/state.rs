//! All that has been learned from the chain up to one block. It reads nothing itself.

use std::collections::{BTreeMap, BTreeSet};

use golem_core::{Span, Timestamp};
use golem_evm::{Address, AddressBook, B256, EventLog};
use golem_ta::Triage;
use golem_venues::aave::RateUpdate;
use golem_venues::uniswap::{PoolCreated, PoolEvent};
use serde::{Deserialize, Serialize};

use crate::Anomaly;
use crate::pool::Pool;

const MAX_POOLS: usize = 2_000;
/// Each takes about 150 kB.
const MAX_OUTLOOKS: usize = 8;
pub(crate) const MAX_ANOMALIES: usize = 200;
/// A pool that is followed keeps its place until another is this many times as hot.
const FOLLOW_HYSTERESIS: f64 = 1.5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) block: u64,
    pub(crate) hash: B256,
    pub(crate) time: Timestamp,
    pub(crate) rounds: u64,
    pub(crate) events: u64,
    pub(crate) pools: BTreeMap<Address, Pool>,
    /// Contracts that log swaps, and are not the factory's.
    pub(crate) impostors: BTreeSet<Address>,
    /// By token: when the lender last changed its rates, and what they became.
    pub(crate) rates: BTreeMap<Address, (Timestamp, [f64; 2])>,
    /// The most surprising first.
    pub(crate) anomalies: Vec<Anomaly>,
    triage: Triage,
}

impl State {
    /// Takes a log of the factory, the lender or a pool.
    pub(crate) fn take(&mut self, book: &AddressBook, log: &EventLog) {
        if log.address == book.factory {
            PoolCreated::decode(&log.topics, &log.data)
                .into_iter()
                .for_each(|made| self.add(made.pool, log.time).warm(log.time, 1.0));
        } else if log.address != book.lender {
            self.take_event(log, MAX_ANOMALIES);
        } else if let Some(update) = RateUpdate::decode(&log.topics, &log.data) {
            self.rates.insert(
                Address::from_word(log.topics[1]),
                (log.time, update.rates.map(|rate| f64::from(rate) / 1e27)),
            );
        }
    }

    /// Keeps the `most` anomalies that are the most surprising.
    pub(crate) fn take_event(&mut self, log: &EventLog, most: usize) {
        let Some((pool, event)) =
            self.pools.get_mut(&log.address).zip(PoolEvent::decode(&log.topics, &log.data))
        else {
            return;
        };
        let (surprise, oddity) = pool.see(&mut self.triage, log, &event);
        self.events += 1;
        let place = self.anomalies.partition_point(|known| known.surprise >= surprise);
        if place < most && surprise > 0.0 {
            self.anomalies.truncate(most - 1);
            self.anomalies.insert(place, Anomaly::new(log, &event, surprise, oddity));
        }
    }

    /// Makes room by forgetting the coldest.
    pub(crate) fn add(&mut self, address: Address, now: Timestamp) -> &mut Pool {
        if self.pools.len() >= MAX_POOLS && !self.pools.contains_key(&address) {
            let is_spare = |pool: &Pool| {
                !pool.is_pinned && !pool.is_followed && !pool.pair.as_ref().is_some_and(|pair| pair.is_listed)
            };
            let spare = self.pools.iter().filter(|(_, pool)| is_spare(pool));
            let coldest =
                spare.min_by(|a, b| a.1.heat(now).total_cmp(&b.1.heat(now))).map(|(address, _)| *address);
            coldest.iter().for_each(|coldest| _ = self.pools.remove(coldest));
        }
        self.pools.entry(address).or_default()
    }

    /// Every followed pool has been read up to this time.
    pub(crate) fn reach(&mut self, time: Timestamp) {
        self.time = time;
        self.pools.values_mut().filter(|pool| pool.is_followed).for_each(|pool| pool.reach(time));
        self.anomalies.retain(|anomaly| time - anomaly.time <= Span::DAY);
    }

    /// Follows the pinned pools and then the hottest, up to `most`.
    pub(crate) fn attend(&mut self, most: usize) {
        let now = self.time;
        let claim = |pool: &Pool| match pool.is_pinned {
            true => f64::INFINITY,
            false => (pool.heat(now) + 1e-6) * if pool.is_followed { FOLLOW_HYSTERESIS } else { 1.0 },
        };
        let mut pools = Vec::from_iter(self.pools.values_mut());
        pools.sort_by(|a, b| claim(b).total_cmp(&claim(a)));
        for (place, pool) in pools.iter_mut().enumerate() {
            pool.follow(place < most || pool.is_pinned);
            pool.outlook.take_if(|_| !pool.is_followed);
        }
        let room = MAX_OUTLOOKS.saturating_sub(pools.iter().filter(|pool| pool.outlook.is_some()).count());
        let lacking = pools
            .into_iter()
            .filter(|pool| pool.is_followed && pool.outlook.is_none() && pool.pair.is_some());
        lacking.filter(|pool| pool.is_pinned || pool.swaps > 0).take(room).for_each(Pool::forecast);
    }
}
