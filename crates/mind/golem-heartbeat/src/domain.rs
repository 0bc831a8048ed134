//! What the engine needs from a world in order to act in it.

use std::fmt::Debug;

use golem_core::{Amount, PredictionDomain, Timestamp, Untrusted};
use golem_dreams::{Knob, Tuning};
use golem_mortality::Findings;
use golem_oracle::Prediction;
use golem_safety::{Assess, Limit, Limits, Standing};
use serde::{Deserialize, Serialize};

/// The most rules that a domain may have. The cost of shadow records grows with the square of the number of rules
/// that share a shadow: see [`ActionDomain::lane_shadow`].
pub const MAX_RULES: usize = 2_048;

/// One of the owner's rules, as far as the engine cares.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleSpec {
    /// The owner's name for it.
    pub name: Untrusted,
    /// Whether it must earn the right to add risk. Otherwise it is a mandate.
    pub gated: bool,
    /// Whether a lesson or a feeling may keep it from adding risk.
    pub heeds: bool,
    /// Whether it waits between its actions. Such a rule leaves most ticks to the rules below it, so when
    /// its action would be refused it is passed over, and does not hide them while it keeps trying.
    pub paced: bool,
    /// Whether it has a condition. One that has none is for when no rule above it holds.
    pub conditional: bool,
    /// Rules compete only within a lane, such as one market. Of what the lanes want, reductions are done first.
    pub lane: usize,
}

/// What a rule has to say about the present.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stance<I> {
    /// It has not seen enough history to tell.
    WarmingUp,
    /// Its condition does not hold.
    Silent,
    /// It acted too recently.
    Waiting,
    /// Its condition holds, and there is nothing for it to act on. It is passed over.
    Needless,
    /// Its condition holds, and things are already as it wants them.
    Content,
    /// It wants less risk.
    Reduce(I),
    /// It wants more.
    Add(I),
}

/// What a model is told of a domain.
#[derive(Clone, Debug, Default)]
pub struct Briefing {
    /// The owner's own words.
    pub mission: String,
    /// What the rules and limits are, a line for each.
    pub rules: Vec<String>,
    /// How things stand, the most useful line first.
    pub state: Vec<String>,
}

/// Something that could happen next: a copy of the domain, and what it would then observe.
pub type Scenario<D> = (D, Vec<(Timestamp, <D as PredictionDomain>::Observation)>);

/// A world that a Golem can act in, by its owner's rules.
///
/// A *shadow* is a make-believe copy of the owner's position. The engine runs several, with different
/// rules switched on, to measure what each rule adds.
///
/// The methods with defaults serve models and dreams, and a domain works without them.
pub trait ActionDomain: PredictionDomain + Sized {
    /// What a rule wants, before it is worked out exactly.
    type Intent: Copy;
    /// An exact action, with what it is expected to yield.
    type Action: Assess + Clone + Debug;
    /// A host's report of what an action did.
    type Receipt: Debug;
    /// A make-believe position.
    type Shadow: Clone;
    /// What the domain saw on a tick, kept so that the decision can be explained.
    type Notes: Debug;
    /// A change of rules, which the host has checked.
    type Revision;
    /// A change to the position that no open action made.
    type Adjustment;

    /// The rules, in the order that they are read. At most [`MAX_RULES`].
    fn rules(&self) -> Vec<RuleSpec>;

    /// Takes on a change of rules. Returns, for each rule, its old position if it means what it did.
    fn revise(&mut self, revision: Self::Revision) -> Vec<Option<usize>>;

    /// Whether the latest observation must be decided on, whatever the adaptive clock says.
    fn is_decisive(&self) -> bool;

    /// Where the owner stands after the latest observation.
    fn standing(&self) -> Standing;

    /// Takes in this tick's predictions, by category, before any rule is considered.
    fn analyze(&mut self, predictions: &[Option<Prediction>]);

    /// Whether a rule reads this category's predictions. No lesson and no model may then change them, since a
    /// narrower one could keep a stop from acting.
    fn reads(&self, _category: usize) -> bool {
        false
    }

    /// What a rule wants for the real position, or for a shadow.
    fn consider(
        &self,
        rule: usize,
        shadow: Option<&Self::Shadow>,
        now: Timestamp,
        limits: &Limits,
    ) -> Stance<Self::Intent>;

    /// The intent to bring exposure down to this share of equity.
    fn reduce_to(&self, exposure: f64) -> Self::Intent;

    /// What a limit of the domain's own calls for. It comes before every other limit and rule.
    fn emergency(&self) -> Option<(Limit, Self::Intent)> {
        None
    }

    /// The domain's own exits that have been set off and are not yet done. They are sent between ticks.
    fn exits(&self) -> Vec<(Limit, Self::Intent)> {
        Vec::new()
    }

    /// The least and the most that equity can be taken to be, if that is not just [`Self::standing`]'s: because its
    /// sources differ, or because an [adjustment](Self::adjust) has brought readings from after the last observation.
    fn equity_bounds(&self) -> Option<[f64; 2]> {
        None
    }

    /// Whether the owner counts on its rules or exits to end a position. One that no heir can take over is then closed.
    fn has_stop(&self) -> bool {
        false
    }

    /// Whether an action could lead to something that [`Self::unwinding`] would close.
    fn can_open_positions(&self) -> bool {
        false
    }

    /// The intent to close whatever must not be left with nobody to watch it, if there is any.
    fn unwinding(&self) -> Option<Self::Intent> {
        None
    }

    /// Works an intent out exactly, within the limits where it can be, or says why it cannot be done.
    fn simulate(&self, intent: Self::Intent, limits: &Limits) -> Result<Self::Action, &'static str>;

    /// The lane whose rules must wait while this action is open. With `None` all lanes wait, so there is only ever one
    /// open action. A domain that returns lanes must count what it has [reserved](Self::reserve) when it simulates.
    fn lane_of(&self, _action: &Self::Action) -> Option<usize> {
        None
    }

    /// Notes that an action is open, until [`Self::settle`] or [`Self::failed`] is called with it.
    fn reserve(&mut self, _action: &Self::Action) {}

    /// An intent about the whole account, as one or more that are each within a lane.
    fn split(&self, intent: Self::Intent) -> Vec<Self::Intent> {
        vec![intent]
    }

    /// Notes when a rule's action was sent, or with `None` that its last came to nothing.
    fn sent(&mut self, rule: usize, when: Option<Timestamp>);

    /// Books an adjustment.
    fn adjust(&mut self, adjustment: Self::Adjustment, now: Timestamp);

    /// Books a receipt, and returns the share by which it fell short of the simulation.
    fn settle(&mut self, action: &Self::Action, receipt: &Self::Receipt) -> f64;

    /// Notes that an action came to nothing.
    fn failed(&mut self, _action: &Self::Action) {}

    /// Whether an action is likely to come to nothing. What another lane wants then goes first.
    fn is_doubtful(&self, _action: &Self::Action) -> bool {
        false
    }

    /// What is left of an intent once an action toward it has settled. It is sent at once, and not at the next tick.
    fn remainder(&self, _action: &Self::Action, _receipt: &Self::Receipt) -> Option<Self::Intent> {
        None
    }

    /// Books a running cost.
    fn charge(&mut self, cost: Amount);

    /// Books what a model has cost.
    fn charge_inference(&mut self, cost: Amount) {
        self.charge(cost);
    }

    /// The numbers that identify an action in the decision hash.
    fn digest(action: &Self::Action) -> [i128; 2];

    /// What to keep of this tick.
    fn notes(&self) -> Self::Notes;

    /// A shadow with no position.
    fn shadow(&self) -> Self::Shadow;

    /// A shadow with no position that follows this lane alone. Lanes that have none share [`Self::shadow`].
    fn lane_shadow(&self, _lane: usize) -> Option<Self::Shadow> {
        None
    }

    /// The share of a shadow's equity that is at risk.
    fn exposure(&self, shadow: &Self::Shadow) -> f64;

    /// The exposure that a shadow had through the period that [`Self::advance`] is about to carry it over: what it held,
    /// and what it had ordered.
    fn committed_exposure(&self, shadow: &Self::Shadow) -> f64 {
        self.exposure(shadow)
    }

    /// What full exposure gained since the last tick by doing nothing: in what a shadow follows, or with none, in
    /// everything alike. A gate gives no credit for that.
    fn passive_gain(&self, _shadow: Option<&Self::Shadow>) -> f64 {
        0.0
    }

    /// Has a shadow act on an intent, which may be a rule's. It takes effect as late as a real action would.
    fn pretend(
        &self,
        shadow: &mut Self::Shadow,
        rule: Option<usize>,
        intent: Self::Intent,
        now: Timestamp,
        limits: &Limits,
    );

    /// Carries a shadow from the last tick to this one, and returns its gain as a share of equity, net of
    /// costs.
    fn advance(&self, shadow: &mut Self::Shadow) -> f64;

    /// Marks the start of a life, for [`Self::review`].
    fn begin_life(&mut self, now: Timestamp);

    /// Adds the domain's own account of this life to its testament.
    fn review(&self, findings: &mut Findings);

    /// A change in the first item's reading, as a clause.
    fn describe_move(&self, change: f64) -> String {
        format!("the reading moved by {change:+.2}")
    }

    /// What a model should know. It must hold no secret.
    fn briefing(&self) -> Briefing {
        Briefing::default()
    }

    /// The parameters that the owner lets it tune.
    fn knobs(&self) -> &[Knob] {
        &[]
    }

    /// Where they stand.
    fn tuning(&self) -> Tuning {
        Tuning::written(self.knobs())
    }

    /// The change that would put a tuning into force, unless it does not fit.
    fn retuning(&self, _tuning: &Tuning) -> Option<Self::Revision> {
        None
    }

    /// A domain under this tuning that has seen nothing and holds nothing, unless the tuning does not fit.
    fn variant(&self, _tuning: &Tuning) -> Option<Self> {
        None
    }

    /// The latest observations, oldest first: enough for any tuning to warm up on, and up to 2,000 more. There are
    /// none until it has that many.
    fn past(&self) -> impl ExactSizeIterator<Item = (Timestamp, Self::Observation)> {
        std::iter::empty()
    }

    /// The names of the threats that it can act out. Each reads before "would cost".
    fn threats(&self) -> &'static [&'static str] {
        &[]
    }

    /// One of them, starting from the present.
    fn threat(&self, _threat: usize) -> Option<Scenario<Self>> {
        None
    }

    /// The next readings on the way to this observation that would set off an exit, or take equity down to
    /// `loss_floor`. Only dreams ask.
    fn foresee_exit(&self, _next: &Self::Observation, _loss_floor: Option<f64>) -> Option<Self::Adjustment> {
        None
    }

    /// What an action would do, if this were the next observation. Only dreams ask.
    fn foresee(
        &self,
        _action: &Self::Action,
        _next: &Self::Observation,
    ) -> Result<Self::Receipt, &'static str> {
        Err("this domain cannot imagine an action")
    }
}
