//! What a host tells readers at each commit, besides its facts: how its mind and its chain stand now.

use golem_core::{Amount, Timestamp};
use golem_custody::GrantKind;
use golem_evm::{Address, B256, ether};
use golem_portfolio::Portfolio;
use golem_results::MindReport;
use golem_scene::Outlook;
use serde::{Deserialize, Serialize};

use crate::chain_event::Baseline;
use crate::chain_record::ChainRecord;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Published {
    /// The last link of the audit log.
    pub(crate) log_head: B256,
    pub(crate) mind: MindReport,
    /// What is wrong now.
    pub(crate) alerts: Vec<String>,
    #[serde(default)]
    pub(crate) outlook: Outlook,
    /// `None` for a replay.
    pub(crate) chain: Option<ChainStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ChainStatus {
    pub(crate) chain_id: u64,
    /// `None` on paper.
    pub(crate) live: Option<OnChain>,
    /// How its wallet stood when its books last agreed with it.
    #[serde(default)]
    pub(crate) baseline: Option<Baseline>,
}

/// A live Golem's standing on its chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnChain {
    /// Whose tokens it trades.
    pub owner: Address,
    /// Their trading account, if the tokens are in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Address>,
    /// Its key.
    pub key: Address,
    /// Where the tokens are kept.
    #[serde(rename = "purse")]
    pub grant_kind: GrantKind,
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

impl ChainStatus {
    pub(crate) fn of(record: &ChainRecord, portfolio: &Portfolio) -> Self {
        let live = record.origin.parties.map(|parties| OnChain {
            owner: parties.owner,
            account: parties.account,
            key: parties.key,
            grant_kind: parties.grant_kind,
            grant_ends: record.grant_ends,
            agent_id: record.totals.identity.map(|identity| identity.id),
            gas_spent: portfolio.costs().native_gas.unwrap_or(ether(0)),
            pending: record.pending.front().map(|pending| pending.latest().signed.hash),
            foreign_transactions: record.foreign,
        });
        Self { chain_id: record.origin.chain_id, live, baseline: record.baseline.clone() }
    }
}
