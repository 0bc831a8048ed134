//! What the journal holds of a Golem's life on chain, and how each step of that reaches the books.
//!
//! Everything that is signed for one nonce is a [`Slot`], of which at most one attempt can land. An order is
//! signed for a second nonce only after the chain has shown that the first went to something else. That is
//! why no crash, time-out or replacement can fill it twice.

use std::collections::VecDeque;

use golem_chain::{Address, AddressBook, B256, ChainError, Fees, Purse, Rpc, Signed};
use golem_core::{Amount, Price, Span, Timestamp, Untrusted};
use golem_defi::{Adjustment, Fill, Side};
use golem_heartbeat::{EffectId, Input};
use golem_results::Trade;
use golem_safety::LoopGuard;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::lines::{Line, Paid};
use crate::state::{LINE, State};

/// How many transactions back a reorg can be undone.
const MOST_RECENT: usize = 32;
/// An attempt this many replacements ago is long past its deadline, and outbid.
const MOST_ATTEMPTS: usize = 64;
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
    pub(crate) purse: Purse,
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
        mid: Price,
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
        if let Self::Swap { order, .. } = self { Some(*order) } else { None }
    }

    pub(super) fn words(&self) -> &'static str {
        match self {
            Self::Swap { .. } => "swap",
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
    pub(crate) signed: Signed,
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
    pub(crate) fill: Option<Fill>,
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
    /// The key's nonce has reached this without the Golem.
    Foreign(u64),
    BaseFees(Vec<u128>),
    Granted(Timestamp),
    /// The announced purchase is no longer expected.
    Unannounced,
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
    slot: Slot,
    pub(super) closing: Closing,
    before: Facts,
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
    base_fees: VecDeque<u128>,
    sampled: Timestamp,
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

    pub(super) fn median_fee(&self) -> u128 {
        let mut fees = Vec::from(self.base_fees.clone());
        fees.sort_unstable();
        fees.get(fees.len() / 2).copied().unwrap_or(0)
    }

    pub(super) fn needs_fee_sample(&self, now: Timestamp) -> bool {
        now - self.sampled >= Span::HOUR
    }
}

impl State {
    pub(super) fn record(&self) -> &Record {
        self.chain.as_ref().expect("the Golem is on a chain")
    }

    fn record_mut(&mut self) -> &mut Record {
        self.chain.as_mut().expect("the Golem is on a chain")
    }

    pub(crate) fn follow(&mut self, step: Step) {
        let now = self.now;
        let record = self.record_mut();
        match step {
            Step::Signed(nonce, attempt) => {
                let place = record.open.partition_point(|slot| slot.nonce < nonce);
                if record.open.get(place).is_none_or(|slot| slot.nonce != nonce) {
                    record.open.insert(place, Slot { nonce, attempts: Vec::new(), forfeit: false });
                }
                record.open[place].forfeit = false;
                let attempts = &mut record.open[place].attempts;
                attempts.push(attempt);
                attempts.drain(..attempts.len().saturating_sub(MOST_ATTEMPTS));
                record.next_nonce = record.next_nonce.max(Some(nonce + 1));
            }
            Step::Closed(closing) => self.close(closing),
            Step::Reorged(count) => (0..count).for_each(|_| self.reopen()),
            Step::Transfer(amount, hash) => self.transfer(amount, hash),
            Step::Foreign(nonce) => {
                record.foreign += record.next_nonce.replace(nonce).map_or(0, |known| nonce - known)
            }
            Step::BaseFees(fees) => {
                record.base_fees.extend(fees);
                record.base_fees.drain(..record.base_fees.len().saturating_sub(FEE_SAMPLES));
                record.sampled = now;
            }
            Step::Granted(ends) => record.grant_ends = Some(ends),
            Step::Unannounced => record.facts.announced = false,
        }
    }

    fn close(&mut self, closing: Closing) {
        let record = self.record_mut();
        let (slot, before) = (record.open.pop_front().expect("only an open slot closes"), record.facts);
        match &closing.landing {
            Some(landing) => self.land(slot.purpose_of(landing.paid.hash), landing),
            None => record.foreign += 1,
        }
        let recent = &mut self.record_mut().recent;
        recent.push_back(Closed { slot, closing, before });
        recent.drain(..recent.len().saturating_sub(MOST_RECENT));
    }

    fn land(&mut self, purpose: &Purpose, &Landing { paid, time, succeeded, fill, agent }: &Landing) {
        let facts = &mut self.record_mut().facts;
        facts.wei += paid.wei;
        match purpose {
            Purpose::Swap { .. } => facts.swaps.note(succeeded, time),
            Purpose::Void => {}
            _ => facts.chores.note(succeeded, time),
        }
        match (purpose, &mut facts.identity) {
            _ if !succeeded => {}
            (Purpose::Swap { noticed: true, .. }, _) => facts.announced = false,
            (Purpose::Announce, _) => facts.announced = true,
            (Purpose::Fund, _) => facts.float = Float::Drawn,
            (Purpose::Sweep, _) if facts.float == Float::Drawn => facts.float = Float::Returned,
            (&Purpose::Register(generation), identity) => {
                *identity =
                    agent.map(|id| Identity { generation, id, described: B256::ZERO, bequeathed: false });
            }
            (&Purpose::Describe(fingerprint), Some(identity)) => identity.described = fingerprint,
            (Purpose::Bequeath, Some(identity)) => identity.bequeathed = true,
            (&Purpose::Anchor(deaths), _) => facts.anchored = Some((time, deaths)),
            _ => {}
        }
        self.step(Input::Adjust(Adjustment::Gas(paid.worth)));
        let (Purpose::Swap { order, rule, .. }, Some(fill)) = (purpose, fill) else {
            let what = format!("{}{}", purpose.words(), if succeeded { "" } else { " (reverted)" });
            return self.keep(LINE, &Line::Gas(time, what, paid));
        };
        self.cover(fill.paid);
        if self.answer(*order, Ok(fill)).is_none() {
            // The order in flight was decided without this fill in the books, and may be its twin.
            if let Some((id, _)) = self.order() {
                let open = self.record_mut().open.iter_mut();
                open.for_each(|slot| slot.forfeit |= slot.latest().purpose.order() == Some(id));
                self.answer(id, Err(Untrusted::new("an earlier order filled after all")));
            }
            self.step(Input::Adjust(Adjustment::Redo(rule.clone(), fill)));
            self.tracker.recount(rule, 1);
        }
        self.keep(LINE, &Line::Trade(Trade::named(time, rule.clone(), fill), Some(paid)));
    }

    fn reopen(&mut self) {
        let record = self.record_mut();
        let Closed { mut slot, closing, before } =
            record.recent.pop_back().expect("only a closing is reorged");
        record.facts = before;
        slot.forfeit = closing.landing.as_ref().is_none_or(|landing| !landing.succeeded);
        record.open.insert(record.open.partition_point(|open| open.nonce < slot.nonce), slot.clone());
        let Some(Landing { paid, fill, .. }) = closing.landing else {
            record.foreign -= 1;
            return;
        };
        self.step(Input::Adjust(Adjustment::Gas(Amount::zero(paid.worth.token()) - paid.worth)));
        if let (Purpose::Swap { rule, .. }, Some(fill)) = (slot.purpose_of(paid.hash), fill) {
            self.cover(fill.received);
            self.step(Input::Adjust(Adjustment::Undo(rule.clone(), fill)));
            self.tracker.recount(rule, -1);
        }
        self.keep(LINE, &Line::Struck(paid.hash));
    }

    /// The chain is the truth: where it spends tokens that the books lack, they came from outside.
    fn cover(&mut self, spent: Amount) {
        let short = spent - self.engine.domain().books().holding(spent.token());
        if short.is_positive() {
            self.transfer(short, None);
        }
    }

    fn transfer(&mut self, amount: Amount, hash: Option<B256>) {
        let worth = self.engine.domain().worth(amount);
        self.step(Input::Adjust(Adjustment::Transfer(amount)));
        self.keep(LINE, &Line::Transfer { time: self.now, amount, worth, hash });
    }

    /// Whether something is signed that could still fill an order at this time.
    pub(super) fn is_signed(&self, order: EffectId, time: Timestamp) -> bool {
        let mut attempts = self.record().open.iter().flat_map(|slot| &slot.attempts);
        attempts.any(|attempt| attempt.purpose.order() == Some(order) && attempt.deadline >= time)
    }
}
