//! The types of format version 1, frozen. Only the upgrade reads them, and they never change.
//!
//! Units, the chain's own types and the mind's durable ones are stored as they always were, and have no copy here.

use golem_context::{ModelRequestId, ModelResponse, ModelSetup, Steer};
use golem_coordination::Layer;
use golem_core::{Amount, Price, Share, Span, Timestamp, Token, Untrusted};
use golem_custody::GrantKind;
use golem_defi::Strategy;
use golem_evm::{Address, B256, Fees, SignedTx};
use golem_facts::Setup;
use golem_grimoire::Archive;
use golem_heartbeat::{Command, Heritage};
use golem_market_data::{Bar, Leg};
use golem_portfolio::{MoveKind, Range, Side};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::entry::Topic;
use crate::post::Post;

/// Input 1.
#[derive(Deserialize)]
pub(super) struct Genesis {
    pub(super) setup: Setup,
    pub(super) strategy: Strategy,
    pub(super) interval: Span,
    pub(super) origin: Option<Origin>,
}

#[derive(Deserialize)]
pub(super) struct Origin {
    pub(super) chain_id: u64,
    pub(super) genesis: B256,
    pub(super) block: u64,
    pub(super) nanos: u32,
    pub(super) parties: Option<Parties>,
    #[serde(default)]
    pub(super) parent: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Parties {
    pub(super) owner: Address,
    pub(super) key: Address,
    pub(super) purse: GrantKind,
    pub(super) anchors: Address,
}

/// Every later input, which is stored after its time.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "entries are read one at a time")]
pub(super) enum Entry {
    Begin,
    Bar(Bar),
    Busy(Bar, Activity),
    Outcome(u64, Result<Receipt, Untrusted>),
    Command(Command),
    Revise(Box<Revision>),
    Hasten,
    Inherit(Box<Heritage>),
    Equip(Box<ModelSetup>),
    Reported(ModelRequestId, ModelResponse),
    Steer(Steer),
    Import(Box<Archive>),
    Join(Option<Layer>),
    Post(Box<Post>),
    Chain(Box<Step>),
    Alert(Topic, Option<String>),
}

#[derive(Deserialize)]
pub(super) struct Activity {
    pub(super) legs: Option<Vec<Leg>>,
    pub(super) interest: Option<Interest>,
    /// The open and the close of each market after the first.
    pub(super) others: Vec<Option<[Price; 2]>>,
}

#[derive(Deserialize)]
pub(super) struct Interest {
    pub(super) lent: f64,
    pub(super) debt: f64,
    pub(super) pledged: f64,
}

#[derive(Deserialize)]
pub(super) struct Revision {
    pub(super) strategy: Strategy,
    /// Those of the first market.
    pub(super) closes: Vec<Price>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "receipts are read one at a time")]
pub(super) enum Receipt {
    Fill(Fill),
    Move(Move),
}

#[derive(Deserialize)]
pub(super) struct Fill {
    pub(super) side: Side,
    pub(super) paid: Amount,
    pub(super) received: Amount,
    pub(super) price: Price,
    pub(super) fee: Amount,
    pub(super) slippage: Amount,
    pub(super) gas: Amount,
}

#[derive(Deserialize)]
pub(super) struct Move {
    pub(super) kind: MoveKind,
    pub(super) tokens: [Amount; 2],
    pub(super) fees: [Amount; 2],
    pub(super) range: Option<Range>,
    pub(super) liquidity: u128,
    pub(super) price: Price,
    pub(super) gas: Amount,
    /// What is pledged, lent and owed.
    pub(super) loans: Option<[Amount; 3]>,
}

#[derive(Deserialize)]
pub(super) struct Position {
    pub(super) range: Range,
    pub(super) liquidity: u128,
    pub(super) deposited: [Amount; 2],
    pub(super) owed: [Amount; 2],
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "steps are read one at a time")]
pub(super) enum Step {
    Signed(u64, Attempt),
    Closed(Closing),
    Reorged(usize),
    Transfer(Amount, Option<B256>),
    Opening(Amount),
    Foreign(u64),
    BaseFees(Vec<u128>),
    Granted(Timestamp),
    Unannounced,
    Positions(Option<Position>, [Amount; 3], Price),
}

#[derive(Deserialize)]
pub(super) struct Attempt {
    pub(super) purpose: Purpose,
    pub(super) signed: SignedTx,
    pub(super) fees: Fees,
    pub(super) block: u64,
    pub(super) time: Timestamp,
    pub(super) deadline: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    Swap { order: u64, rule: Untrusted, side: Side, asset: Token, mid: Price, fee: Share, noticed: bool },
    Move { order: u64, rule: Untrusted, wanted: Box<Move>, noticed: bool },
    Approve,
    Unapprove,
    Announce,
    Refuel,
    Fund,
    Sweep,
    Register(u32),
    Describe(B256),
    Bequeath,
    Anchor(usize),
    Void,
}

#[derive(Deserialize)]
pub(super) struct Closing {
    pub(super) block: u64,
    pub(super) hash: B256,
    pub(super) landing: Option<Landing>,
}

#[derive(Deserialize)]
pub(super) struct Landing {
    pub(super) paid: Paid,
    pub(super) time: Timestamp,
    pub(super) succeeded: bool,
    pub(super) receipt: Option<Receipt>,
    pub(super) agent: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Paid {
    pub(super) hash: B256,
    pub(super) wei: u128,
    pub(super) worth: Amount,
}

/// The kinds of output. That of an order is its id and its digest.
pub(super) const ORDER: &str = "order";
pub(super) const LINE: &str = "line";
pub(super) const TESTAMENT: &str = "testament";
pub(super) const WORD: &str = "word";

/// A line of the books. All but the senders' names can be worked out from the inputs.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "lines are read one at a time")]
pub(super) enum Line {
    Trade(Trade, IgnoredAny),
    Move(Movement, IgnoredAny),
    Gas(IgnoredAny),
    Transfer(IgnoredAny),
    Liquidation(IgnoredAny),
    Struck(IgnoredAny),
}

#[derive(Deserialize)]
pub(super) struct Trade {
    pub(super) rule: Untrusted,
    pub(super) fill: Fill,
}

#[derive(Deserialize)]
pub(super) struct Movement {
    pub(super) rule: Untrusted,
    pub(super) moved: Move,
}

#[derive(Deserialize)]
pub(super) struct Testament {
    pub(super) text: String,
}

/// The snapshot, which is read once for the engine's durable part and once for its domain.
#[derive(Deserialize)]
pub(super) struct Snapshot<E> {
    pub(super) head: B256,
    pub(super) engine: E,
}

#[derive(Deserialize)]
pub(super) struct Engine {
    pub(super) domain: Trading,
}

#[derive(Deserialize)]
pub(super) struct Trading {
    pub(super) strategy: Strategy,
    pub(super) books: Books,
}

#[derive(Deserialize)]
pub(super) struct Books {
    pub(super) cash: Amount,
    pub(super) held: Amount,
    pub(super) others: Vec<Option<Stake>>,
    pub(super) position: Option<Position>,
    pub(super) pledged: Amount,
    pub(super) lent: Amount,
    pub(super) debt: Amount,
    pub(super) fills: u64,
}

#[derive(Deserialize)]
pub(super) struct Stake {
    pub(super) held: Amount,
}
