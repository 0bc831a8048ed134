//! What passes between the engine and its host.

use golem_context::{Advice, ModelRequest, ModelRequestId, ModelResponse, ModelSetup, Steer};
use golem_coordination::{InboundMessage, Layer, PeerMessage};
use golem_core::{Timestamp, Untrusted};
use golem_dreams::ConjectureOutcome;
use golem_grimoire::{Archive, Change, Imported};
use golem_mortality::{DeathStage, Phase, Testament};
use golem_oracle::{AttentionTier, Prediction, Resolution};
use golem_safety::Permit;
use serde::{Deserialize, Serialize};

use crate::{
    ActionDomain, CorticalState, DecisionCycleRecord, Dream, RuleEvidence, Script, Settings, Source,
};

/// Ties an answer to the effect that asked for it. Ids count up from 1 through a whole lineage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EffectId(pub u64);

/// What an owner can tell a Golem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Add no risk. Exits still work, and hosting is still paid.
    Pause,
    /// End a pause.
    Resume,
    /// Die at once, send nothing, and leave no successor.
    Kill,
    /// Close the position, then die and leave no successor.
    Dissolve,
    /// Its right to act is about to end: settle as `on_death` says, and leave no successor.
    Expire,
    /// Its right to act has gone: die at once, and leave no successor.
    Revoke,
    /// Its machine is being destroyed before its time: settle as `on_death` says, and leave no successor.
    Destroy,
}

/// Something that happened outside the engine.
pub enum Input<D: ActionDomain> {
    /// Start the next Golem of the line, unless one is alive. Observations before the first birth are a
    /// warm-up: they fill windows, calibrate forecasts and gather evidence, and nothing is done.
    Begin,
    /// The host has looked at the world.
    Observed(D::Observation),
    /// The answer to [`Effect::Act`]. An answer to an action that is not open is dropped.
    Outcome {
        /// The effect that this answers.
        id: EffectId,
        /// What the action did, or why it did nothing.
        result: Result<D::Receipt, Untrusted>,
    },
    /// The owner's word.
    Command(Command),
    /// The owner has changed the rules or the settings. It is dropped while any action is open. The
    /// seed, the faculties and `always_succeed` stay as they were.
    Revise {
        /// The new settings.
        settings: Box<Settings>,
        /// The domain's part of the change.
        revision: D::Revision,
    },
    /// The position changed, and no open action accounts for it.
    Adjust(D::Adjustment),
    /// Have a dying Golem close its position, or a living one meet an emergency, a loss limit or an exit, without waiting for its next tick.
    Hasten,
    /// Takes what another line has left. It is ignored once a Golem is alive.
    Inherit(Box<crate::Heritage>),
    /// Publish the present state as events now, without waiting for the slow timescale.
    Publish,
    /// Gives it an archetype and models. A model request that is out is given up, and counts as costing all that it could.
    Equip(Box<ModelSetup>),
    /// What came of a model request. A report of any but the one that is out is dropped.
    Reported(ModelRequestId, ModelResponse),
    /// The owner's words.
    Steer(Steer),
    /// Another Golem's memories.
    Import(Box<Archive>),
    /// It is to share what it learns this far, or with `None` to keep to itself and forget what it has heard.
    Join(Option<Layer>),
    /// Word from another Golem. It is ignored unless this one has joined.
    Hear(Box<InboundMessage>),
}

/// Something for the host to do.
#[derive(Debug)]
pub enum Effect<A> {
    /// Carry out an action, and answer with [`Input::Outcome`]. No other in [its lane](ActionDomain::lane_of) is
    /// asked for until then. Carry out those that reduce risk first.
    Act {
        /// The id to answer with.
        id: EffectId,
        /// The action, approved.
        permit: Permit<A>,
    },
}

/// Something that happened inside the engine, at the time of the input that caused it.
#[derive(Debug)]
pub enum Event<D: ActionDomain> {
    /// A life began.
    Born {
        /// How many came before it.
        generation: u32,
    },
    /// The rules or settings changed.
    Revised {
        /// For each rule, its position before, if it means what it did.
        kept: Vec<Option<usize>>,
    },
    /// A prediction was made.
    Predicted(Prediction),
    /// A prediction was graded, or found void.
    Resolved(Resolution),
    /// A tick was decided.
    Cycle(DecisionCycleRecord<D>),
    /// An action was handed to the host: on a tick, or as the next step of one that has settled.
    Ordered {
        /// Its effect.
        id: EffectId,
        /// Who wanted it.
        by: Source,
        /// The action.
        action: D::Action,
    },
    /// An action was carried out and booked.
    Settled {
        /// The effect that asked for it.
        id: EffectId,
        /// Who wanted it.
        by: Source,
        /// What it did.
        receipt: D::Receipt,
    },
    /// An action was not carried out.
    Failed {
        /// The effect that asked for it.
        id: EffectId,
        /// The host's reason.
        reason: Untrusted,
    },
    /// A gated rule gained or lost the right to act.
    GateChanged {
        /// The rule's position.
        rule: usize,
        /// Whether it may now act.
        open: bool,
    },
    /// An item moved to another attention tier.
    AttentionChanged {
        /// The item's position.
        item: usize,
        /// Its new tier.
        tier: AttentionTier,
    },
    /// The living Golem entered another phase.
    PhaseChanged(Phase),
    /// A rule's shadow record so far.
    Evidence(RuleEvidence),
    /// A snapshot of the Golem's signals.
    Cortical(CorticalState),
    /// The Curator drew a lesson, or found one false.
    Curated(Change),
    /// An [`Input::Import`] was dealt with.
    Imported(Imported),
    /// It has this to tell others, as far as this layer.
    Shared(Layer, Box<PeerMessage>),
    /// Something that it has heard is worth telling its owner.
    Heard(Untrusted),
    /// It dreamed.
    Dreamed(Dream),
    /// A hypothesis entered the playbook, or left it.
    Playbook(ConjectureOutcome),
    /// Its tunable parameters have these names and values from the next tick.
    Tuned(Vec<(Untrusted, String)>),
    /// A model gave advice, or why a question came to nothing.
    Advised(Result<Advice, Untrusted>),
    /// Models are costing too much: this today, of this cap, in millionths of a dollar.
    Burning(u64, u64),
    /// A dying Golem entered a phase of Thanatopsis.
    Dying(DeathStage),
    /// A life ended.
    Died(Box<Testament>),
}

/// Where the engine leaves its output. The host drains it after each step, and reuses it.
pub struct Outbox<D: ActionDomain> {
    /// What to do.
    pub effects: Vec<Effect<D::Action>>,
    /// What to ask of a model, and answer with [`Input::Reported`]. Nothing waits for it, and no other is asked
    /// for until then.
    pub model_request: Option<ModelRequest>,
    /// What happened, in order.
    pub events: Vec<(Timestamp, Event<D>)>,
    /// While this is set, the engine does what it says and decides nothing. See [`Engine::finish_script`](crate::Engine::finish_script).
    pub script: Option<Script<D::Action>>,
    pub(crate) routine: bool,
    /// Whether it is a dream's, which nobody reads. Actions are then left out too, since they are large.
    pub(crate) is_unread: bool,
}

impl<D: ActionDomain> Outbox<D> {
    /// An outbox for a host that will not read what every tick brings: records, predictions, grades and
    /// snapshots are left out. The engine decides exactly as it would have.
    pub fn without_routine() -> Self {
        Self { routine: false, ..Self::default() }
    }

    pub(crate) fn unread() -> Self {
        Self { is_unread: true, ..Self::without_routine() }
    }
}

impl<D: ActionDomain> Default for Outbox<D> {
    fn default() -> Self {
        Self {
            effects: Vec::new(),
            model_request: None,
            events: Vec::new(),
            script: None,
            routine: true,
            is_unread: false,
        }
    }
}
