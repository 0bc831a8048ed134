//! The executor of a Golem that has a key, and its state between rounds.

use std::cell::Cell;

use golem_core::{Timestamp, Token, Untrusted};
use golem_custody::{Account, Bounds, Holdings};
use golem_driver::Permits;
use golem_evm::{B256, ChainError};
use golem_facts::OrderUpdate;
use golem_venues::MarketSnapshot;

use super::reconciler::Reconciler;
use super::settings::{Chain, Custody};
use super::writer::Writer;
use crate::chain_event::{Baseline, Parties};
use crate::chain_record::FloatState;
use crate::error::Error;
use crate::state::State;

/// One block, as the Golem's key sees it.
pub(super) struct WalletView {
    pub(super) snapshot: MarketSnapshot,
    pub(super) holdings: Holdings,
    /// The key's next nonce.
    pub(super) nonce: u64,
    /// The earliest time that the next block can have.
    pub(super) now: Timestamp,
    /// Whether the books have caught up with the wallet.
    pub(super) balanced: bool,
    /// Whether they are sure enough to sign anything on, and no other folder has the right of way.
    pub(super) may_sign: bool,
}

/// What an executor has to show for one call in a round.
pub(super) enum Progress {
    /// Something has happened to an order. It is to be called again once that is on record.
    Update(OrderUpdate),
    /// It has done all that it can at this block.
    Done { is_busy: bool },
}

/// A receipt that no endpoint would give.
pub(super) struct RefusedReceipt {
    pub(super) hash: B256,
    pub(super) words: Untrusted,
    pub(super) asked_at: Timestamp,
}

/// Nothing here is journalled: a restart loses only what it would soon find out again.
pub(super) struct LiveExecutor {
    pub(super) chain: Chain,
    pub(super) custody: Custody,
    pub(super) account: Account,
    pub(super) bounds: Bounds,
    pub(super) parties: Parties,
    pub(super) permits: Permits,
    /// What it still has to report of this round, last first.
    pub(super) unreported: Vec<Progress>,
    /// The token of the purchase that it last announced. The Warden keeps one notice, for any purchase to use.
    pub(super) announced_for: Option<Token>,
    /// When the pending nonces were last broadcast.
    pub(super) broadcast_at: Timestamp,
    /// When a reorg last made a nonce pending again.
    pub(super) reorged_at: Timestamp,
    /// When a chore that cannot be done is next tried.
    pub(super) next_chore_at: Timestamp,
    /// When ether that could not be drawn early is next tried.
    pub(super) next_refuel_at: Timestamp,
    /// When it last acted on a loan between ticks.
    pub(super) rescued_at: Timestamp,
    /// What is booked from this block or an earlier one is beyond any reorg.
    pub(super) final_block: u64,
    /// While there is one, it sends nothing but exits.
    pub(super) refused_receipt: Option<RefusedReceipt>,
    pub(super) reconciler: Reconciler,
    pub(super) writer: Writer,
    /// A nonce, and how far the blocks have been searched for it, so that a failed read loses no ground.
    pub(super) scanned: Cell<(u64, u64)>,
}

/// Reads the grant, and checks that it is between the parties that the Golem began with.
pub(super) fn open_account(
    chain: &Chain,
    custody: &Custody,
    parties: Parties,
) -> Result<Account, ChainError> {
    let account = custody.account(&chain.venue)?.anchored_in(parties.anchors);
    let grant = account.grant();
    if (grant.owner(), grant.key(), grant.kind()) != (parties.owner, parties.key, parties.grant_kind) {
        let Parties { owner, key, .. } = parties;
        return Err(ChainError::Input(format!(
            "this Golem needs a grant of the kind that it began with, from {owner} to {key}; for another, use a new folder"
        )));
    }
    Ok(account)
}

impl LiveExecutor {
    pub(super) fn new(chain: &Chain, custody: &Custody, parties: Parties) -> Result<Self, Error> {
        let account = open_account(chain, custody, parties)?;
        let never = Timestamp::default();
        Ok(Self {
            chain: chain.clone(),
            custody: custody.clone(),
            bounds: account.grant().bounds(),
            account,
            parties,
            permits: Permits::default(),
            unreported: Vec::new(),
            announced_for: None,
            broadcast_at: never,
            reorged_at: never,
            next_chore_at: never,
            next_refuel_at: never,
            rescued_at: never,
            final_block: 0,
            refused_receipt: None,
            reconciler: Reconciler::default(),
            writer: Writer::new(custody.lock_key(&chain.venue)?, chain.rpc.clock().elapsed()),
            scanned: Cell::default(),
        })
    }

    /// Whether its books are fit to decide on: they have all that the chain shows, and any float has arrived.
    pub(super) fn can_decide(&self, state: &State) -> bool {
        self.reconciler.is_sure
            && (!self.account.is_float() || state.chain().totals.float == FloatState::Drawn)
    }

    /// Whether the books hold a float that has yet to be drawn for the first time.
    pub(super) fn awaits_capital(&self, state: &State) -> bool {
        self.account.is_float() && state.chain().totals.float == FloatState::Awaited
    }

    /// The baseline, if its figures are of the cage that the grant now names.
    pub(super) fn comparable<'a>(&self, baseline: &'a Baseline) -> Option<&'a Baseline> {
        (baseline.is_current_cage == self.account.is_current()).then_some(baseline)
    }
}
