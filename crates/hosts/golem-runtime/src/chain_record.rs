//! What a Golem's chain events add up to: its nonces, its identity and its grant.
//!
//! Everything that is signed for one nonce is a [`PendingNonce`], of which at most one attempt can land. An order is
//! signed for a second nonce only after the chain has shown that the first went to something else. That is why no
//! crash, time-out or replacement can fill it twice.

use std::collections::VecDeque;

use golem_core::{Span, Timestamp};
use golem_evm::B256;
use golem_portfolio::{Asset, OrderId, TxHash, UndoPoint};
use golem_safety::LoopGuard;
use serde::{Deserialize, Serialize};

use crate::chain_event::{Attempt, MinedTx, NonceOutcome, Origin, TxPurpose};

/// The base fee is sampled hourly for seven days.
pub(crate) const FEE_SAMPLES: usize = 7 * 24;
/// An attempt this many replacements ago is long past its deadline, and outbid.
const MOST_ATTEMPTS: usize = 64;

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
            TxPurpose::Cancel => {}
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

/// A nonce whose outcome is booked, with what it takes to undo that after a reorg.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ResolvedNonce {
    pub(crate) pending: PendingNonce,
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

    /// Whether this is one of its own recent transactions.
    pub(crate) fn has_sent(&self, hash: B256) -> bool {
        let mut attempts = self.recent.iter().flat_map(|resolved| &resolved.pending.attempts);
        attempts.any(|attempt| attempt.signed.hash == hash)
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
