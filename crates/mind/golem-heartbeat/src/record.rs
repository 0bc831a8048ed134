//! The record of one tick: what was seen, what was decided, and why.
//!
//! The journal stores the types here that serialize, so their variants and fields are never renamed or removed.

use golem_context::ModelTier;
use golem_coordination::Sign;
use golem_daimon::{Emotion, Unease};
use golem_grimoire::{EntryId, Lesson};
use golem_mortality::{Cause, Phase};
use golem_safety::{Limit, Standing};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{ActionDomain, EffectId};

/// What became of each rule, by position. A short list needs no allocation.
pub type RuleOutcomes = SmallVec<[RuleOutcome; 16]>;

/// One pass through the heartbeat.
#[derive(Debug)]
pub struct DecisionCycleRecord<D: ActionDomain> {
    /// The Golem that decided.
    pub generation: u32,
    /// Its phase.
    pub phase: Phase,
    /// Its vitality, from 0 to 1.
    pub vitality: f64,
    /// The owner's standing when it decided.
    pub standing: Standing,
    /// The largest error, in half-widths, of the pinned predictions graded since the last tick.
    pub surprise: Option<f64>,
    /// What it remembered of times like this.
    pub recall: Recall,
    /// What it felt, unless affect is off.
    pub emotion: Option<Emotion>,
    /// The tier of model that it asked.
    pub tier: ModelTier,
    /// What became of each rule, by position.
    pub rules: RuleOutcomes,
    /// The first rule that wanted more risk and was not let.
    pub held_back: Option<HeldBack>,
    /// The same in each further lane.
    pub also_held_back: Vec<HeldBack>,
    /// What it decided: its first order if it sent any, and otherwise its first refusal.
    pub verdict: Verdict<D::Action>,
    /// The orders and refusals of further lanes.
    pub also: Vec<Verdict<D::Action>>,
    /// How the last action compared with its simulation, if it settled since the last tick.
    pub verified: Option<Verification>,
    /// What the domain saw.
    pub notes: D::Notes,
}

/// The Golem's scored record in the present regime, from outcomes that had resolved by this tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    /// The regime's position among the domain's regimes.
    pub regime: usize,
    /// How many of this life's predictions made in it have been graded.
    pub graded: u64,
    /// The share of those that held.
    pub coverage: Option<f64>,
    /// The episode that the present one began by calling to mind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub episode: Option<EntryId>,
}

/// What became of a rule on one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleOutcome {
    /// Something before it decided the tick.
    Unread,
    /// It had not seen enough history.
    WarmingUp,
    /// Its condition did not hold.
    Silent,
    /// It had acted too recently.
    Waiting,
    /// It held, and had nothing to act on.
    Needless,
    /// It decided its lane, and had to wait for another action.
    Queued,
    /// It held, and was passed over for its gate.
    GateClosed,
    /// It wanted more risk, and a lesson, a feeling or a model kept it from that.
    HeldBack,
    /// It held, but would have undone the reduction that an earlier rule had made.
    Overruled,
    /// It was due to act and could not, so later rules were read.
    Refused,
    /// It decided the tick.
    Decided,
}

/// A rule that was not allowed to add risk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldBack {
    /// The rule's position.
    pub rule: usize,
    /// Why not.
    pub hold: Hold,
}

/// Why a rule may not add risk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// The shadow record has not yet shown an edge.
    Unproven {
        /// The evidence so far.
        evidence: f64,
        /// The evidence needed.
        threshold: f64,
    },
    /// The rule has lost in such times before.
    Lesson(Lesson),
    /// The Golem is too weak.
    Phase(Phase),
    /// The Golem is uneasy.
    Feeling(Unease),
    /// A model whose record has earned it has advised against more risk.
    Advice,
    /// A sibling has warned of this, and the rule's own shadow has been losing.
    Warning(Sign),
}

/// Who wanted an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The rule at this position.
    Rule(usize),
    /// One of the owner's limits.
    Limit(Limit),
    /// A model whose record has earned it.
    Model,
    /// A dying Golem's settlement.
    Death,
    /// The settlement of a Golem that its owner is dissolving.
    Dissolve,
}

impl Source {
    pub(crate) fn settling(cause: Cause) -> Self {
        if cause == Cause::Dissolved { Self::Dissolve } else { Self::Death }
    }
}

/// Why an action that was wanted was not sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The simulation showed that it cannot be done, for this reason.
    Infeasible(std::borrow::Cow<'static, str>),
    /// The Golem's phase forbids it.
    Phase(Phase),
    /// The owner has paused the Golem.
    Paused,
    /// One of the owner's limits forbids it.
    Limit(Limit),
}

/// How a tick ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict<A> {
    /// No rule held.
    Idle,
    /// The rule at this position held, and wanted no change.
    Content(usize),
    /// This action is still open, and no lane that is free wanted one.
    Busy(EffectId),
    /// An action was sent.
    Ordered {
        /// Who wanted it.
        by: Source,
        /// Its effect.
        id: EffectId,
        /// The action.
        action: A,
    },
    /// An action was wanted and not sent.
    Refused {
        /// Who wanted it.
        by: Source,
        /// Why not.
        why: Refusal,
    },
}

impl<A> Verdict<A> {
    /// The same verdict with its action in another form.
    pub fn map<B>(&self, convert: impl FnOnce(&A) -> B) -> Verdict<B> {
        match self {
            Self::Idle => Verdict::Idle,
            Self::Content(rule) => Verdict::Content(*rule),
            Self::Busy(id) => Verdict::Busy(*id),
            Self::Ordered { by, id, action } => {
                Verdict::Ordered { by: *by, id: *id, action: convert(action) }
            }
            Self::Refused { by, why } => Verdict::Refused { by: *by, why: why.clone() },
        }
    }

    /// Who decided the tick, if anyone did.
    pub fn source(&self) -> Option<Source> {
        match self {
            Self::Idle | Self::Busy(_) => None,
            Self::Content(rule) => Some(Source::Rule(*rule)),
            Self::Ordered { by, .. } | Self::Refused { by, .. } => Some(*by),
        }
    }
}

/// A settled action beside its simulation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    /// The action's effect.
    pub id: EffectId,
    /// The share by which it yielded less than simulated. Below zero if it yielded more.
    pub shortfall: f64,
}
