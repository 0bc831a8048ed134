//! The kinds of fact.

use golem_context::Advice;
use golem_core::Untrusted;
use golem_dreams::Trigger;
use golem_heartbeat::RuleEvidence;
use golem_mortality::{Phase, Testament};
use golem_oracle::AttentionTier;
use golem_portfolio::{Candles, Execution, OpenOrder, OrderEvent, OrderId, Posting};
use serde::{Deserialize, Serialize};

use crate::decision::{Decision, GradedForecast};
use crate::outline::Outline;

/// Something that happened to a line of Golems.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// From here on, this version of the engine decides.
    Epoch(Epoch),
    /// From here on, this strategy runs.
    Strategy(Box<Outline>),
    /// A period closed at these prices.
    Market(Candles),
    /// A tick was decided. Its orders come just before it.
    Decided(Decision),
    /// A forecast's time came.
    Graded(GradedForecast),
    /// Something happened to an order.
    Order(OrderUpdate),
    /// The books changed, other than by an order.
    Posted(Posting),
    /// A Golem was born, weakened or died.
    Life(LifeEvent),
    /// It learned, dreamed or was advised.
    Mind(MindEvent),
    /// Something that its owner or its chain did, in words for its screens.
    Note(Untrusted),
}

impl Fact {
    /// The order's update and what it did, if this is a fill or a move.
    pub fn execution(&self) -> Option<(&OrderUpdate, &Execution)> {
        match self {
            Self::Order(update @ OrderUpdate { event: OrderEvent::Filled(execution), .. }) => {
                Some((update, execution))
            }
            _ => None,
        }
    }
}

/// The start of a stretch of the journal that one version of the engine decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch {
    /// That version: the release's number, and a hash of the code that decides.
    pub engine: Untrusted,
}

/// An event in the life of one order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderUpdate {
    /// The order.
    pub id: OrderId,
    /// The name of the rule, the setting or the command that sent it.
    pub sender: Untrusted,
    /// What happened to it.
    pub event: OrderEvent,
}

impl OrderUpdate {
    /// An event of an order that is open.
    pub fn of(open: &OpenOrder, event: OrderEvent) -> Self {
        Self { id: open.id, sender: open.order.sender.clone(), event }
    }
}

/// A turn in a Golem's life.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LifeEvent {
    /// A life began.
    Born {
        /// How many came before it.
        generation: u32,
    },
    /// It entered another phase.
    Phase(Phase),
    /// It died.
    Died {
        /// What its record showed.
        testament: Box<Testament>,
        /// The same as Markdown, word for word as its file was first written.
        text: String,
    },
}

impl LifeEvent {
    /// The name and the text of a testament's file, if this is a death.
    pub fn testament_file(&self) -> Option<(String, &str)> {
        let Self::Died { testament, text } = self else { return None };
        Some((format!("generation-{:03}.md", testament.generation), text))
    }
}

/// Something that a Golem's mind did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MindEvent {
    /// A gated rule gained or lost the right to act.
    Gate {
        /// The rule's position.
        rule: usize,
        /// Its name.
        name: Untrusted,
        /// Whether it may now act.
        open: bool,
    },
    /// A rule's shadow record so far.
    Evidence(RuleEvidence),
    /// A watched market moved to another tier of attention.
    Attention {
        /// Its place among the watched markets.
        market: usize,
        /// Its new tier.
        tier: AttentionTier,
    },
    /// It drew this lesson.
    Learned(Untrusted),
    /// This lesson proved false.
    Refuted(Untrusted),
    /// It heard this from another Golem.
    Heard(Untrusted),
    /// It dreamed.
    Dreamed {
        /// What brought the dream on.
        trigger: Trigger,
        /// How many episodes it went over.
        replayed: usize,
        /// How many hypotheses it put to the test.
        proposed: u64,
    },
    /// This hypothesis held, and entered the playbook.
    Proven(Untrusted),
    /// This one left the playbook.
    Retracted(Untrusted),
    /// A model gave advice, or why a question came to nothing.
    Advised(Result<Advice, Untrusted>),
}
