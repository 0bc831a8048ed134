//! Which rule decides a lane. The real position and every shadow use this one procedure.

use serde::{Deserialize, Serialize};

use crate::{RuleOutcome, RuleSpec, Stance};

/// What a rule may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Open,
    /// It may only reduce risk.
    Closed,
    /// It decides as usual, but adds no risk. Its purchase might have ended its own condition, so a stop below it
    /// is still read.
    Held,
    /// The same for a rule that waits between its actions: it is passed over while it wants to add.
    Deferred,
    /// It is left out, to see how the others do without it.
    Absent,
}

impl Access {
    pub(crate) fn held(rule: &RuleSpec) -> Self {
        if rule.paced { Self::Deferred } else { Self::Held }
    }
}

/// Rules that compete with each other, such as those of one market.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lane {
    /// See [`RuleSpec::lane`].
    pub(crate) id: usize,
    /// Their positions, in the order that they are read.
    pub(crate) rules: Vec<usize>,
}

impl Lane {
    /// The lanes of these rules, in the order that each first appears.
    pub(crate) fn all(rules: &[RuleSpec]) -> Vec<Self> {
        let mut lanes = Vec::<Self>::new();
        for (position, rule) in rules.iter().enumerate() {
            match lanes.iter_mut().find(|lane| lane.id == rule.lane) {
                Some(lane) => lane.rules.push(position),
                None => lanes.push(Self { id: rule.lane, rules: vec![position] }),
            }
        }
        lanes
    }
}

/// The rule that decides a lane.
#[derive(Clone, Copy)]
pub(crate) struct Decision<I> {
    pub(crate) rule: usize,
    /// What it wants changed, if anything.
    pub(crate) intent: Option<I>,
    pub(crate) is_reduction: bool,
}

impl<I> Decision<I> {
    fn content(rule: usize) -> Self {
        Self { rule, intent: None, is_reduction: false }
    }

    fn adding(rule: usize, intent: I) -> Self {
        Self { rule, intent: Some(intent), is_reduction: false }
    }
}

pub(crate) struct Choice<I> {
    pub(crate) decided: Option<Decision<I>>,
    /// The first rule that wanted more risk and was not let.
    pub(crate) blocked: Option<usize>,
}

/// Reads a lane's rules in order until one decides, and tells `note` what became of each. A paced rule that is
/// `stuck` with what it wants to add decides only if no later rule wants a change.
#[inline]
pub(crate) fn choose<I: Copy>(
    rules: &[RuleSpec],
    lane: &Lane,
    stance: impl Fn(usize) -> Stance<I>,
    access: impl Fn(usize) -> Access,
    stuck: impl Fn(I) -> bool,
    mut note: impl FnMut(usize, RuleOutcome),
) -> Choice<I> {
    let mut choice = Choice { decided: None, blocked: None };
    // A closed rule at its target would sell again whatever a later rule bought, for a fee each way.
    let mut at_target = None;
    let (mut first_stuck, mut held) = (None, None);
    for &rule in &lane.rules {
        let spec = &rules[rule];
        let access = match access(rule) {
            Access::Absent => continue,
            access => access,
        };
        let closed = access == Access::Closed;
        let outcome = match stance(rule) {
            Stance::WarmingUp => RuleOutcome::WarmingUp,
            Stance::Silent => RuleOutcome::Silent,
            Stance::Waiting => RuleOutcome::Waiting,
            Stance::Needless => RuleOutcome::Needless,
            Stance::Reduce(_) if held.is_some() && !spec.conditional => break,
            Stance::Content | Stance::Add(_) if held.is_some() => break,
            Stance::Content if closed => {
                at_target.get_or_insert(rule);
                RuleOutcome::GateClosed
            }
            Stance::Add(_) if closed => {
                choice.blocked.get_or_insert(rule);
                RuleOutcome::GateClosed
            }
            Stance::Add(_) if access != Access::Open => {
                choice.blocked.get_or_insert(rule);
                held = (access == Access::Held).then_some(Decision::content(rule));
                RuleOutcome::HeldBack
            }
            Stance::Add(_) if at_target.is_some() => {
                choice.decided = at_target.map(Decision::content);
                RuleOutcome::Overruled
            }
            Stance::Add(intent) if spec.paced && stuck(intent) => {
                first_stuck.get_or_insert(Decision::adding(rule, intent));
                RuleOutcome::Refused
            }
            Stance::Content => {
                choice.decided = Some(Decision::content(rule));
                RuleOutcome::Decided
            }
            Stance::Add(intent) => {
                choice.decided = Some(Decision::adding(rule, intent));
                RuleOutcome::Decided
            }
            Stance::Reduce(intent) => {
                choice.decided = Some(Decision { rule, intent: Some(intent), is_reduction: true });
                RuleOutcome::Decided
            }
        };
        note(rule, outcome);
        if choice.decided.is_some() {
            break;
        }
    }
    choice.decided = choice.decided.or(held);
    if first_stuck.is_some() && choice.decided.is_none_or(|decided| decided.intent.is_none()) {
        choice.decided = first_stuck;
    }
    choice
}
