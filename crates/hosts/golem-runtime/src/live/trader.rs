//! The part of a live Golem that has a key: its state between rounds, and its watch on the grant.

use std::cell::Cell;

use golem_core::{Span, Timestamp};
use golem_custody::{Account, Bounds, Holdings};
use golem_evm::ChainError;
use golem_heartbeat::Command;
use golem_mortality::Cause;
use golem_venues::MarketSnapshot;

use super::record::{Float, Parties, Step};
use super::{Chain, Custody, guards};
use crate::Error;
use crate::desk::Desk;
use crate::state::{Entry, State, Topic};

/// A Golem warns this long before its grant ends, or for the last quarter of a shorter one.
const WARNING: Span = Span::days(3);
/// It settles this long before, or in the last tenth.
const SETTLEMENT: Span = Span::from_seconds(1_800);

/// One block, as the Golem's key sees it.
pub(super) struct View {
    pub(super) snapshot: MarketSnapshot,
    pub(super) holdings: Holdings,
    /// The key's next nonce.
    pub(super) nonce: u64,
    /// The earliest time that the next block can have.
    pub(super) now: Timestamp,
    /// Whether the books have caught up with the wallet.
    pub(super) balanced: bool,
}

/// Nothing here is journalled: a restart loses only what it would soon find out again.
pub(super) struct Trader {
    pub(super) chain: Chain,
    pub(super) custody: Custody,
    pub(super) account: Account,
    pub(super) bounds: Bounds,
    parties: Parties,
    /// Why the order in flight has not been sent, if something is holding it.
    pub(super) held: Option<String>,
    /// When the open slots were last offered to the nodes, and when a reorg last opened one.
    pub(super) offered: Timestamp,
    pub(super) reorged: Timestamp,
    /// When a chore that cannot be done is next tried.
    pub(super) chores_rest: Timestamp,
    /// When it last acted on a loan between ticks.
    pub(super) rescued: Timestamp,
    /// The last block at which the books and the wallet agreed.
    pub(super) balanced_at: Option<u64>,
    /// When the logs first failed to explain a difference.
    pub(super) searching: Option<Timestamp>,
    /// A nonce, and how far the blocks have been searched for it, so that a failed read loses no ground.
    pub(super) scanned: Cell<(u64, u64)>,
}

pub(super) fn is_killed(state: &State) -> bool {
    state.death() == Some(Cause::Killed)
}

pub(super) fn step(desk: &mut Desk, step: Step) {
    desk.submit(Entry::Chain(Box::new(step)));
}

fn account(chain: &Chain, custody: &Custody, parties: Parties) -> Result<Account, ChainError> {
    let account = custody.account(&chain.venue)?.anchored_in(parties.anchors);
    let grant = account.grant();
    if (grant.owner(), grant.key(), grant.kind()) != (parties.owner, parties.key, parties.purse) {
        let Parties { owner, key, .. } = parties;
        return Err(ChainError::Input(format!(
            "this Golem needs a grant of the kind that it began with, from {owner} to {key}; for another, use a new folder"
        )));
    }
    Ok(account)
}

impl Trader {
    pub(super) fn new(chain: &Chain, custody: &Custody, parties: Parties) -> Result<Self, Error> {
        let (account, never) = (account(chain, custody, parties)?, Timestamp::default());
        Ok(Self {
            chain: chain.clone(),
            custody: custody.clone(),
            bounds: account.grant().bounds(),
            account,
            parties,
            held: None,
            offered: never,
            reorged: never,
            chores_rest: never,
            rescued: never,
            balanced_at: None,
            searching: None,
            scanned: Cell::default(),
        })
    }

    pub(super) fn awaits_float(&self, state: &State) -> bool {
        self.account.is_float() && state.record().facts.float != Float::Drawn
    }

    /// Brings the journal up to a block: receipts, reorgs, transfers, and what has become of the grant.
    pub(super) fn catch_up(&mut self, desk: &mut Desk, snapshot: &MarketSnapshot) -> Result<View, Error> {
        // The file is read after the block was chosen, so a renewal is seen before the end of what it replaces.
        let unreadable = self.reload_grant(desk).err();
        let (rpc, head) = (self.chain.rpc.clone(), &snapshot.block);
        let (nonce, holdings) = (rpc.nonce(self.parties.key, head)?, self.account.holdings(&rpc, head)?);
        let mut view = View {
            snapshot: snapshot.clone(),
            holdings,
            nonce,
            now: head.time.max(rpc.clock().now()),
            balanced: false,
        };
        self.undo_reorg(desk, &view)?;
        self.close_slots(desk, &view)?;
        self.watch_key(desk, &view);
        view.balanced = self.reconcile(desk, &view)?;
        self.watch_grant(desk, &view, unreadable)?;
        Ok(view)
    }

    fn reload_grant(&mut self, desk: &mut Desk) -> Result<(), ChainError> {
        let account = account(&self.chain, &self.custody, self.parties)?;
        if account.grant() != self.account.grant() {
            (self.bounds, self.account, self.chores_rest) =
                (account.grant().bounds(), account, Timestamp::default());
        }
        let (known, ends) = (desk.golem.state.record().grant_ends, self.account.grant().expiry());
        if known != Some(ends) {
            step(desk, Step::Granted(ends));
            known.inspect(|_| desk.notice(format!("the grant is renewed until {} UTC", ends.minute())));
        }
        Ok(())
    }

    fn watch_key(&mut self, desk: &mut Desk, view: &View) {
        let record = desk.golem.state.record();
        let (known, median, sampled) =
            (record.next_nonce, record.median_fee(), !record.needs_fee_sample(desk.now()));
        if known.is_none_or(|known| view.nonce > known) {
            step(desk, Step::Foreign(view.nonce));
            known.filter(|_| !view.holdings.revoked).inspect(|_| desk.notice("the Golem's key has sent a transaction from elsewhere; if that was not you, run `bardo revoke`"));
        }
        if !sampled {
            step(desk, Step::BaseFees(vec![view.snapshot.block.base_fee]));
        }
        let alive = desk.golem.state.is_alive() && !view.holdings.revoked;
        if !desk.golem.state.is_alive() {
            desk.alert(Topic::Order, None);
        }
        let low = alive && view.holdings.gas < 2 * guards::reserve(&view.snapshot, median);
        desk.alert(
            Topic::Gas,
            low.then(|| format!("the key is low on gas; send ether to {}", self.parties.key)),
        );
        let blind = guards::price(&view.snapshot, &self.bounds, view.now, true).err().filter(|_| alive);
        desk.alert(
            Topic::Oracle,
            blind.map(|cause| {
                format!("{cause}, so not even a stop can be sent; to get out now, sell by hand")
            }),
        );
    }

    fn watch_grant(
        &mut self,
        desk: &mut Desk,
        view: &View,
        unreadable: Option<ChainError>,
    ) -> Result<(), Error> {
        let (grant, state) = (self.account.grant(), &desk.golem.state);
        let (left, length) = (grant.expiry() - view.now, grant.expiry() - grant.issued());
        let within = |most: Span, part: i64| left <= most.min(Span::from_seconds(length.seconds() / part));
        // A death cannot be taken back, so it waits until the revocation is as sure as a receipt.
        let revoked =
            view.holdings.revoked && self.account.holdings(&self.chain.rpc, &self.confirmed(view)?)?.revoked;
        // A float can still be traded when its grant has gone.
        let is_over = (revoked || left.seconds() <= 0) && !self.account.is_float();
        let vetoed = state.record().facts.announced
            && state.record().open.is_empty()
            && view.holdings.cage.is_some_and(|cage| cage.notice.is_none());
        if state.is_alive() && (is_over || (!state.engine.is_dying() && (revoked || within(SETTLEMENT, 10))))
        {
            desk.submit(Entry::Command(if is_over { Command::Revoke } else { Command::Expire }));
        }
        if vetoed {
            step(desk, Step::Unannounced);
            desk.submit(Entry::Command(Command::Pause));
            desk.notice("the announced purchase was vetoed, so the Golem is paused until `bardo resume`");
        }
        let warning = (desk.golem.state.is_alive() && within(WARNING, 4)).then(|| {
            format!(
                "the grant ends at {} UTC, and the Golem with it; renew it with `bardo grant`",
                grant.expiry().minute()
            )
        });
        desk.alert(
            Topic::Grant,
            unreadable.map(|error| format!("the last grant still holds, since {error}")).or(warning),
        );
        Ok(())
    }
}
