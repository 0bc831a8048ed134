//! What the journal holds of a Golem's life on chain.
//!
//! Everything that is signed for one nonce is a [`Slot`], of which at most one attempt can land. An order is
//! signed for a second nonce only after the chain has shown that the first went to something else. That is
//! why no crash, time-out or replacement can fill it twice.

use std::collections::VecDeque;

use golem_core::{Amount, Price, Share, Span, Timestamp, Token, Untrusted};
use golem_custody::GrantKind;
use golem_defi::{Books, Move, Position, Receipt, Side};
use golem_evm::{Address, AddressBook, B256, ChainError, Fees, Rpc, SignedTx};
use golem_heartbeat::EffectId;
use golem_safety::LoopGuard;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::lines::Paid;

/// The base fee is sampled hourly for seven days.
pub(super) const FEE_SAMPLES: usize = 7 * 24;

/// Where a Golem was born. It cannot move.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) chain_id: u64,
    /// The hash of block 0, since a local chain has the id of a real one.
    pub(crate) genesis: B256,
    pub(crate) block: u64,
    /// Tells apart two journals that begin alike.
    pub(crate) nanos: u32,
    /// `None` on paper.
    pub(crate) parties: Option<Parties>,
    /// The ERC-8004 id of the Golem, of another line, that the first of this one inherited from.
    #[serde(default)]
    pub(crate) parent: Option<u64>,
}

impl Origin {
    pub(crate) fn check(&self, rpc: &Rpc) -> Result<(), Error> {
        if (rpc.chain_id()?, rpc.block(0)?.hash) == (self.chain_id, self.genesis) {
            return Ok(());
        }
        Err(ChainError::Input(format!(
            "this is not the {} that the Golem was born on. Each `bardo dev up` starts a new chain; use a new folder",
            AddressBook::name(self.chain_id)
        ))
        .into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Parties {
    pub(crate) owner: Address,
    pub(crate) key: Address,
    pub(crate) purse: GrantKind,
    pub(crate) anchors: Address,
}

/// Why a transaction is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Swap {
        order: EffectId,
        rule: Untrusted,
        side: Side,
        asset: Token,
        /// The price that it is measured against, and the share that its pools take.
        mid: Price,
        fee: Share,
        noticed: bool,
    },
    Move {
        order: EffectId,
        rule: Untrusted,
        wanted: Box<Move>,
        noticed: bool,
    },
    Approve,
    Unapprove,
    Announce,
    Refuel,
    Fund,
    Sweep,
    Register(u32),
    Describe(B256),
    Bequeath,
    /// With how many Golems had died by then.
    Anchor(usize),
    Void,
}

impl Purpose {
    pub(super) fn order(&self) -> Option<EffectId> {
        self.sender().map(|(order, _)| order)
    }

    pub(super) fn sender(&self) -> Option<(EffectId, &Untrusted)> {
        match self {
            Self::Swap { order, rule, .. } | Self::Move { order, rule, .. } => Some((*order, rule)),
            _ => None,
        }
    }

    pub(super) fn words(&self) -> &'static str {
        match self {
            Self::Swap { .. } => "swap",
            Self::Move { .. } => "change a position",
            Self::Approve => "approve the router",
            Self::Unapprove => "end an approval",
            Self::Announce => "announce a purchase",
            Self::Refuel => "draw gas",
            Self::Fund => "draw the float",
            Self::Sweep => "return the float",
            Self::Register(_) => "register an identity",
            Self::Describe(_) => "update the identity",
            Self::Bequeath => "give the identity to the owner",
            Self::Anchor(_) => "anchor the audit log",
            Self::Void => "cancel a transaction",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) purpose: Purpose,
    pub(crate) signed: SignedTx,
    pub(crate) fees: Fees,
    /// The head when it was signed.
    pub(crate) block: u64,
    pub(crate) time: Timestamp,
    /// A swap reverts after this.
    pub(crate) deadline: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) nonce: u64,
    pub(crate) attempts: Vec<Attempt>,
    /// Whether the Golem has gone on as if its latest attempt had failed, which must then be cancelled and never
    /// offered again. Only a reorg leads to that.
    pub(super) forfeit: bool,
}

impl Slot {
    pub(crate) fn latest(&self) -> &Attempt {
        self.attempts.last().expect("a slot opens with an attempt")
    }

    pub(super) fn purpose_of(&self, hash: B256) -> &Purpose {
        &self
            .attempts
            .iter()
            .find(|attempt| attempt.signed.hash == hash)
            .expect("only an attempt can land")
            .purpose
    }
}

/// A receipt, as far as the books need it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Landing {
    pub(crate) paid: Paid,
    pub(crate) time: Timestamp,
    pub(crate) succeeded: bool,
    pub(crate) receipt: Option<Receipt>,
    pub(crate) agent: Option<u64>,
}

/// How the first open slot ended, as of a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Closing {
    pub(crate) block: u64,
    pub(crate) hash: B256,
    /// `None` if the nonce went to a transaction that was not the Golem's.
    pub(crate) landing: Option<Landing>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Signed(u64, Attempt),
    Closed(Closing),
    /// The last so many closings are no longer in the chain.
    Reorged(usize),
    Transfer(Amount, Option<B256>),
    /// By so much a vault differed from the strategy's capital at birth. Nothing moved.
    Opening(Amount),
    /// The key's nonce has reached this without the Golem.
    Foreign(u64),
    BaseFees(Vec<u128>),
    Granted(Timestamp),
    /// The announced purchase is no longer expected.
    Unannounced,
    /// What its Annex holds, and the price then.
    Positions(Option<Position>, [Amount; 3], Price),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) generation: u32,
    pub(crate) id: u64,
    /// The fingerprint of what the registry says.
    pub(crate) described: B256,
    pub(crate) bequeathed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Float {
    /// The books hold the capital, and the wallet does not yet.
    #[default]
    Awaited,
    Drawn,
    Returned,
}

/// What the transactions that have landed add up to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) wei: u128,
    pub(crate) float: Float,
    pub(crate) identity: Option<Identity>,
    pub(crate) anchored: Option<(Timestamp, usize)>,
    pub(crate) announced: bool,
    pub(crate) swaps: LoopGuard,
    pub(crate) chores: LoopGuard,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Closed {
    pub(super) slot: Slot,
    pub(super) closing: Closing,
    pub(super) before: Facts,
    /// The books before a move.
    pub(super) books: Option<Box<Books>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) origin: Origin,
    /// By nonce. There is more than one only after a reorg.
    pub(crate) open: VecDeque<Slot>,
    pub(super) recent: VecDeque<Closed>,
    pub(crate) facts: Facts,
    /// The first nonce that is not accounted for.
    pub(super) next_nonce: Option<u64>,
    pub(crate) foreign: u64,
    pub(crate) grant_ends: Option<Timestamp>,
    pub(super) base_fees: VecDeque<u128>,
    pub(super) sampled: Timestamp,
}

impl Record {
    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            origin,
            open: VecDeque::new(),
            recent: VecDeque::new(),
            facts: Facts::default(),
            next_nonce: None,
            foreign: 0,
            grant_ends: None,
            base_fees: VecDeque::new(),
            sampled: Timestamp::default(),
        }
    }

    /// The block of the last transaction that is in the books.
    pub(super) fn booked_to(&self) -> u64 {
        self.recent.back().map_or(self.origin.block, |closed| closed.closing.block)
    }

    /// Whether this is one of its own recent transactions.
    pub(super) fn has_sent(&self, hash: B256) -> bool {
        self.recent.iter().flat_map(|closed| &closed.slot.attempts).any(|attempt| attempt.signed.hash == hash)
    }

    pub(super) fn median_fee(&self) -> u128 {
        let mut fees = Vec::from(self.base_fees.clone());
        fees.sort_unstable();
        fees.get(fees.len() / 2).copied().unwrap_or(0)
    }

    pub(super) fn needs_fee_sample(&self, now: Timestamp) -> bool {
        now - self.sampled >= Span::HOUR
    }
}
