//! What a row of the journal holds: the facts that an input caused, and then the input.
//!
//! Readers decode only the facts. The input is for the host's recovery, and for an audit. Both are a stored format, and
//! both are in the audit log's chain of hashes.

use golem_context::{ModelRequestId, ModelResponse, ModelSetup, Steer};
use golem_coordination::Layer;
use golem_core::{Span, Timestamp};
use golem_defi::{Refill, Revision, Strategy};
use golem_evm::B256;
use golem_facts::{Epoch, Fact, LifeEvent, OrderUpdate, Setup};
use golem_grimoire::Archive;
use golem_heartbeat::{Command, Heritage};
use golem_portfolio::{Candles, IntrabarPrices, OrderEvent, Posting};
use golem_store::{JournalRow, Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::chain_event::{ChainEvent, Origin};
use crate::codec::{decode, decode_next, encode};
use crate::post::{Post, Said};

/// What a Golem is made from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Genesis {
    pub(crate) setup: Setup,
    pub(crate) strategy: Strategy,
    pub(crate) interval: Span,
    /// `None` for a replay.
    pub(crate) origin: Option<Origin>,
}

/// Something that happened outside the engine.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JournalInput {
    /// The first input of every journal, with the version that began it.
    Genesis(Box<Genesis>, Epoch),
    /// Another version of the engine takes over.
    Epoch(EpochStart),
    Begin,
    Market(Candles),
    /// Prices from between two closes that bear on an exit or a loss limit.
    Intrabar(IntrabarPrices),
    /// News of an order, other than what a [`ChainEvent`] brings.
    Order(OrderUpdate),
    Command(Command),
    Revise(Box<Revision>),
    /// Closes from the journal and the history file, for windows that lack them.
    Refill(Box<Refill>),
    Hasten,
    Inherit(Box<Heritage>),
    Equip(Box<ModelSetup>),
    Reported(ModelRequestId, ModelResponse),
    Steer(Steer),
    Import(Box<Archive>),
    Join(Option<Layer>),
    Post(Box<Post>),
    Chain(Box<ChainEvent>),
    /// Something is wrong, or with `None` no longer is.
    Alert(Topic, Option<String>),
    /// Something for the owner to be sent, which is no fact and does not last as an alert does.
    Announce(Announcement, String),
}

/// What ties a new epoch's start into the audit log.
#[derive(Serialize, Deserialize)]
pub(crate) struct EpochStart {
    pub(crate) epoch: Epoch,
    /// The hash of the checkpoint that it starts from.
    pub(crate) checkpoint: B256,
    /// If the file was upgraded just before, the chain of hashes over the translations of all earlier rows.
    pub(crate) translations: Option<B256>,
}

/// What an announcement is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Announcement {
    /// A loss limit has been reached.
    Halted,
    /// The host is stopping, and the Golem has a position.
    Stopped,
    /// A host has started, and the Golem has a position.
    Running,
    /// The line has ended, and left a position that its strategy would have guarded.
    Unguarded,
}

/// What an alert is about. Each has at most one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    Edit,
    Settings,
    History,
    Chain,
    Oracle,
    Grant,
    Gas,
    Order,
    Sending,
    Receipts,
    Chore,
    Books,
    /// The same, when it keeps every order from being sent.
    BooksInDoubt,
    Taken,
    Cash,
    Sold,
    Writer,
    Loan,
    Parted,
    RuleWaits,
    StopNotReady,
    Unpriced,
    Peg,
    Exit,
    ExitCost,
    SaleCost,
}

/// What one input caused.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Consequences {
    #[serde(rename = "t")]
    pub(crate) time: Timestamp,
    #[serde(rename = "f")]
    pub(crate) facts: Vec<Fact>,
    /// What it has to tell other Golems.
    #[serde(rename = "s", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) said: Vec<Said>,
}

impl Consequences {
    pub(crate) fn read(store: &Store, row: JournalRow<'_>) -> Result<Self, StoreError> {
        decode(store, row.body())
    }

    pub(crate) fn read_with_input(
        store: &Store,
        row: JournalRow<'_>,
    ) -> Result<(Self, JournalInput), StoreError> {
        let mut bytes = row.body();
        let consequences: Self = decode_next(store, &mut bytes)?;
        let input = match consequences.candles() {
            Some(candles) if bytes.is_empty() => JournalInput::Market(candles.clone()),
            _ => decode(store, bytes)?,
        };
        Ok((consequences, input))
    }

    /// The bar that closed, if that was the input. An upgrade may have put another fact before it.
    pub(crate) fn candles(&self) -> Option<&Candles> {
        self.facts.iter().find_map(|fact| if let Fact::Market(candles) = fact { Some(candles) } else { None })
    }

    /// Whether a ledger, a table of trades or a mailbox has to read this row.
    pub(crate) fn is_notable(&self) -> bool {
        let is_notable = |fact: &Fact| match fact {
            Fact::Order(update) => matches!(update.event, OrderEvent::Filled(_) | OrderEvent::Reorged(..)),
            Fact::Posted(posting) => matches!(
                posting,
                Posting::Transfer { .. }
                    | Posting::Gas { .. }
                    | Posting::GasReversed(_)
                    | Posting::Liquidation { .. }
            ),
            Fact::Life(event) => matches!(event, LifeEvent::Died { .. }),
            _ => false,
        };
        !self.said.is_empty() || self.facts.iter().any(is_notable)
    }
}

impl JournalInput {
    /// The bytes that follow the consequences in a row. Prices need none, since they are among the facts.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        if matches!(self, Self::Market(_)) { Vec::new() } else { encode(self) }
    }
}
