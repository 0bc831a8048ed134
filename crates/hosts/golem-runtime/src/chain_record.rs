//! What a Golem's chain events add up to: its nonces, its identity and its grant.
//!
//! Everything that is signed for one nonce is a [`PendingNonce`], of which at most one attempt can land. An order is
//! signed for a second nonce only after the chain has shown that the first went to something else. That is why no
//! crash, time-out or replacement can fill it twice.

use std::collections::{BTreeSet, VecDeque};

use golem_core::{Amount, Span, Timestamp};
use golem_evm::B256;
use golem_portfolio::{Asset, OrderId, Position, TxHash, UndoPoint};
use golem_safety::LoopGuard;
use serde::{Deserialize, Serialize};

use crate::chain_event::{Attempt, Baseline, FoundTx, MinedTx, NonceOutcome, Origin, TxPurpose};

/// The base fee is sampled hourly for seven days.
pub(crate) const FEE_SAMPLES: usize = 7 * 24;
/// An attempt this many replacements ago is long past its deadline, and outbid.
const MOST_ATTEMPTS: usize = 64;
/// How many transactions it remembers having booked. A search must never go back past the oldest of them.
const MOST_BOOKED: usize = 512;
/// How many of the key's unknown transactions it looks for by their nonces.
const MOST_UNREAD: usize = 4_096;

/// A nonce that the Golem has signed for, and whose outcome is not yet booked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PendingNonce {
    pub(crate) nonce: u64,
    pub(crate) attempts: Vec<Attempt>,
    /// Whether the Golem has gone on as if its latest attempt had failed, which must then be cancelled and never
    /// broadcast again. Only a reorg leads to that.
    pub(crate) is_abandoned: bool,
}

impl PendingNonce {
    pub(crate) fn latest(&self) -> &Attempt {
        self.attempts.last().expect("a nonce is pending from its first attempt")
    }

    pub(crate) fn purpose_of(&self, hash: TxHash) -> &TxPurpose {
        let attempt = self.attempts.iter().find(|attempt| attempt.signed.hash.0 == hash.0);
        &attempt.expect("only an attempt can land").purpose
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) generation: u32,
    pub(crate) id: u64,
    /// The fingerprint of what the registry says.
    pub(crate) described: B256,
    pub(crate) bequeathed: bool,
}

/// Where the capital is, for a Golem that trades from its key's own wallet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FloatState {
    /// The books hold the capital, and the wallet does not yet.
    #[default]
    Awaited,
    Drawn,
    Returned,
}

/// What the transactions that have been mined add up to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ChainTotals {
    pub(crate) float: FloatState,
    pub(crate) identity: Option<Identity>,
    /// When the audit log was last anchored, and how many Golems had died by then.
    pub(crate) anchored: Option<(Timestamp, usize)>,
    pub(crate) has_announced: bool,
    pub(crate) order_reverts: LoopGuard,
    pub(crate) chore_reverts: LoopGuard,
}

impl ChainTotals {
    pub(crate) fn add(&mut self, purpose: &TxPurpose, mined: &MinedTx) {
        match purpose {
            TxPurpose::Swap { .. } | TxPurpose::Move { .. } => {
                self.order_reverts.note(mined.succeeded, mined.time)
            }
            TxPurpose::Cancel | TxPurpose::Unrecorded => {}
            _ => self.chore_reverts.note(mined.succeeded, mined.time),
        }
        match (purpose, &mut self.identity) {
            _ if !mined.succeeded => {}
            (
                TxPurpose::Swap { was_announced: true, .. } | TxPurpose::Move { was_announced: true, .. },
                _,
            ) => {
                self.has_announced = false;
            }
            (TxPurpose::Announce, _) => self.has_announced = true,
            (TxPurpose::Fund, _) => self.float = FloatState::Drawn,
            (TxPurpose::Sweep, _) if self.float == FloatState::Drawn => self.float = FloatState::Returned,
            (&TxPurpose::Register(generation), identity) => {
                *identity = mined.agent.map(|id| Identity {
                    generation,
                    id,
                    described: B256::ZERO,
                    bequeathed: false,
                });
            }
            (&TxPurpose::Describe(fingerprint), Some(identity)) => identity.described = fingerprint,
            (TxPurpose::Bequeath, Some(identity)) => identity.bequeathed = true,
            (&TxPurpose::Anchor(deaths), _) => self.anchored = Some((mined.time, deaths)),
            _ => {}
        }
    }
}

/// How the journal came to know of a nonce.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum NonceSource {
    Signed(PendingNonce),
    Found(FoundTx),
}

impl NonceSource {
    pub(crate) fn purpose_of(&self, hash: TxHash) -> &TxPurpose {
        match self {
            Self::Signed(pending) => pending.purpose_of(hash),
            Self::Found(found) => &found.purpose,
        }
    }
}

/// A nonce whose outcome is booked, with what it takes to undo that after a reorg.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ResolvedNonce {
    pub(crate) source: NonceSource,
    pub(crate) outcome: NonceOutcome,
    pub(crate) totals_before: ChainTotals,
    /// How the order's market stood, if it filled one.
    pub(crate) books_before: Option<Box<UndoPoint>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ChainRecord {
    pub(crate) origin: Origin,
    /// Empty until its first look at the chain.
    pub(crate) assets: Vec<Asset>,
    /// By nonce. There is more than one only after a reorg.
    pub(crate) pending: VecDeque<PendingNonce>,
    pub(crate) recent: VecDeque<ResolvedNonce>,
    pub(crate) totals: ChainTotals,
    /// The first nonce that is not accounted for.
    pub(crate) next_nonce: Option<u64>,
    /// How many transactions its key has sent that were not its own.
    pub(crate) foreign: u64,
    pub(crate) grant_ends: Option<Timestamp>,
    /// `None` until a Golem that an earlier version began has been reconciled.
    pub(crate) baseline: Option<Baseline>,
    /// The nonces that the key has used without this journal, and that have not been looked for.
    pub(crate) unread: BTreeSet<u64>,
    /// How much of its cash the owner's wallet lacks.
    pub(crate) shortfall: Option<Amount>,
    /// Each position as it stood before tokens last left it by the owner's hand.
    pub(crate) left: Vec<Position>,
    /// The latest transactions that are in the books, and how many of them have come since the baseline's block.
    booked: VecDeque<B256>,
    booked_since_check: usize,
    base_fees: VecDeque<u128>,
    sampled: Timestamp,
}

impl ChainRecord {
    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            origin,
            assets: Vec::new(),
            pending: VecDeque::new(),
            recent: VecDeque::new(),
            totals: ChainTotals::default(),
            next_nonce: None,
            foreign: 0,
            grant_ends: None,
            baseline: None,
            unread: BTreeSet::new(),
            shortfall: None,
            left: Vec::new(),
            booked: VecDeque::new(),
            booked_since_check: 0,
            base_fees: VecDeque::new(),
            sampled: Timestamp::default(),
        }
    }

    pub(crate) fn add_attempt(&mut self, nonce: u64, attempt: Attempt) {
        let place = self.pending.partition_point(|pending| pending.nonce < nonce);
        if self.pending.get(place).is_none_or(|pending| pending.nonce != nonce) {
            self.pending.insert(place, PendingNonce { nonce, attempts: Vec::new(), is_abandoned: false });
        }
        let pending = &mut self.pending[place];
        pending.is_abandoned = false;
        pending.attempts.push(attempt);
        pending.attempts.drain(..pending.attempts.len().saturating_sub(MOST_ATTEMPTS));
        self.next_nonce = self.next_nonce.max(Some(nonce + 1));
    }

    /// Whether anything at all is signed for an order, at a nonce that is still pending.
    pub(crate) fn is_signed(&self, order: OrderId) -> bool {
        self.could_fill(order, Timestamp::default())
    }

    /// Whether something is signed that could still fill an order at this time.
    pub(crate) fn could_fill(&self, order: OrderId, time: Timestamp) -> bool {
        let mut attempts = self.pending.iter().flat_map(|pending| &pending.attempts);
        attempts.any(|attempt| attempt.purpose.is_for(order) && attempt.deadline >= time)
    }

    /// The block of the last transaction that is in the books.
    pub(crate) fn booked_to(&self) -> u64 {
        self.recent.back().map_or(self.origin.block, |resolved| resolved.outcome.block)
    }

    /// The block up to which all that happened is in the books.
    pub(crate) fn checked_to(&self) -> u64 {
        self.baseline.as_ref().map_or_else(|| self.booked_to(), |baseline| baseline.block)
    }

    pub(crate) fn check_to(&mut self, block: u64) {
        self.baseline.iter_mut().for_each(|baseline| baseline.block = baseline.block.max(block));
        self.booked_since_check = 0;
    }

    /// Whether the baseline's block must move on before the oldest transaction after it is forgotten.
    pub(crate) fn has_booked_many(&self) -> bool {
        self.booked_since_check >= MOST_BOOKED / 4
    }

    pub(crate) fn has_booked(&self, hash: B256) -> bool {
        self.booked.contains(&hash)
    }

    pub(crate) fn add_booked(&mut self, hash: B256) {
        if !self.has_booked(hash) {
            self.booked.drain(..self.booked.len().saturating_sub(MOST_BOOKED - 1));
            self.booked.push_back(hash);
            self.booked_since_check += 1;
        }
    }

    pub(crate) fn remove_booked(&mut self, hash: B256) {
        self.booked.retain(|booked| *booked != hash);
    }

    /// The key's nonce has reached this, and any that the journal did not sign are someone else's doing.
    pub(crate) fn see_nonce(&mut self, nonce: u64) {
        let known = self.next_nonce.replace(nonce).unwrap_or(nonce);
        self.foreign += nonce - known;
        self.unread.extend((known..nonce).rev().take(MOST_UNREAD));
    }

    /// The unread nonces that the key had used when this was its next.
    pub(crate) fn unread_below(&self, nonce: u64) -> Vec<u64> {
        self.unread.range(..nonce).copied().collect()
    }

    /// Changes how much of its cash the wallet lacks.
    pub(crate) fn add_shortfall(&mut self, change: Amount) {
        self.shortfall =
            Some(self.shortfall.map_or(change, |short| short + change)).filter(|short| short.is_positive());
    }

    pub(crate) fn add_fee_samples(&mut self, fees: Vec<u128>, now: Timestamp) {
        self.base_fees.extend(fees);
        self.base_fees.drain(..self.base_fees.len().saturating_sub(FEE_SAMPLES));
        self.sampled = now;
    }

    pub(crate) fn median_fee(&self) -> u128 {
        let mut fees = Vec::from(self.base_fees.clone());
        fees.sort_unstable();
        fees.get(fees.len() / 2).copied().unwrap_or(0)
    }

    pub(crate) fn needs_fee_sample(&self, now: Timestamp) -> bool {
        now - self.sampled >= Span::HOUR
    }
}
