//! How a Golem stands, read from its folder.

use std::path::Path;

use golem_core::{Amount, Price, Timestamp, Untrusted};
use golem_custody::GrantKind;
use golem_evm::{Address, B256, ether};
use golem_heartbeat::{CorticalState, Kinship};
use golem_results::Summary;
use golem_store::{Lock, Store, StoreError};
use serde::Serialize;

use crate::Error;
use crate::live::Record;
use crate::state::State;

/// A live Golem's standing on its chain.
#[derive(Clone, Debug, Serialize)]
pub struct OnChain {
    /// Whose tokens it trades.
    pub owner: Address,
    /// Its key.
    pub key: Address,
    /// Where the tokens are kept.
    pub purse: GrantKind,
    /// When its grant ends.
    pub grant_ends: Option<Timestamp>,
    /// Its ERC-8004 id, once it is registered.
    pub agent_id: Option<u64>,
    /// The ether that its transactions have cost.
    pub gas_spent: Amount,
    /// The transaction that it is waiting for.
    pub pending: Option<B256>,
    /// How many transactions its key has sent that were not its own.
    pub foreign_transactions: u64,
}

impl OnChain {
    fn new(record: &Record) -> Option<Self> {
        let parties = record.origin.parties?;
        Some(Self {
            owner: parties.owner,
            key: parties.key,
            purse: parties.purse,
            grant_ends: record.grant_ends,
            agent_id: record.facts.identity.map(|identity| identity.id),
            gas_spent: ether(record.facts.wei),
            pending: record.open.front().map(|slot| slot.latest().signed.hash),
            foreign_transactions: record.foreign,
        })
    }
}

/// How a Golem stands, as of its last commit.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// Its strategy's title.
    pub title: Untrusted,
    /// Whether a host is running it.
    pub running: bool,
    /// The time of its last input.
    pub time: Timestamp,
    /// The last close.
    pub price: Option<Price>,
    /// The quote tokens that it holds.
    pub cash: Amount,
    /// The base tokens that it holds.
    pub held: Amount,
    /// Whether an order waits to be settled.
    pub order_in_flight: bool,
    /// The chain that it watches, or `None` for a replay.
    pub chain_id: Option<u64>,
    /// Its standing there, or `None` on paper.
    pub live: Option<OnChain>,
    /// What is wrong now.
    pub alerts: Vec<String>,
    /// Its signals, or `None` if it is dead.
    pub golem: Option<CorticalState>,
    /// What it has from Styx, if it has joined.
    pub styx: Option<Kinship>,
    /// The result of its whole line.
    pub summary: Summary,
}

impl Status {
    /// Whether the folder holds a Golem.
    pub fn exists(folder: &Path) -> bool {
        folder.join(Store::FILE).exists()
    }

    /// Reads the folder without disturbing a host that is running there.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut state =
            State::recover(&Store::open(folder)?)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        Self::of(&mut state, Lock::is_held(folder))
    }

    pub(crate) fn of(state: &mut State, running: bool) -> Result<Self, Error> {
        let (summary, trading) = (state.summary()?, state.engine.domain());
        Ok(Self {
            title: trading.strategy().title().clone(),
            running,
            time: state.now,
            price: trading.last_bar().map(|bar| bar.close),
            cash: trading.books().cash,
            held: trading.books().held,
            order_in_flight: state.engine.is_busy(),
            chain_id: state.chain.as_ref().map(|record| record.origin.chain_id),
            live: state.chain.as_ref().and_then(OnChain::new),
            alerts: state.alerts.values().cloned().collect(),
            golem: state.engine.cortical_state(),
            styx: state.engine.kinship(),
            summary,
        })
    }
}
