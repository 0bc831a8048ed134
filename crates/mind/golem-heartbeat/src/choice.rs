//! Which rule decides a tick. The real position and every shadow use this one procedure.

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

pub(crate) struct Choice<I> {
    /// The deciding rule, and what it wants changed, if anything.
    pub(crate) decided: Option<(usize, Option<I>)>,
    /// The first rule that wanted more risk and was not let.
    pub(crate) blocked: Option<usize>,
}

/// Reads each lane, and takes the first reduction, or else the first addition. What is `stuck` comes after both.
#[inline]
pub(crate) fn choose<I: Copy>(
    rules: &[RuleSpec],
    stance: impl Fn(usize) -> Stance<I>,
    access: impl Fn(usize) -> Access,
    stuck: impl Fn(usize, I) -> bool,
    mut note: impl FnMut(usize, RuleOutcome),
) -> Choice<I> {
    if rules.iter().all(|rule| rule.lane == 0) {
        return choose_in_lane(rules, stance, access, stuck, note);
    }
    let rank = |decided: Option<(usize, Option<I>)>| match decided {
        Some((rule, Some(intent))) => {
            2 + u8::from(matches!(stance(rule), Stance::Reduce(_))) + 2 * u8::from(!stuck(rule, intent))
        }
        other => u8::from(other.is_some()),
    };
    let (mut best, mut read) = (Choice { decided: None, blocked: None }, 0u64);
    for lane in rules.iter().map(|rule| rule.lane) {
        if read >> lane & 1 == 1 {
            continue;
        }
        read |= 1 << lane;
        let own = |rule: usize| if rules[rule].lane == lane { access(rule) } else { Access::Absent };
        let mut choice = choose_in_lane(rules, &stance, own, &stuck, &mut note);
        if rank(choice.decided) > rank(best.decided) {
            std::mem::swap(&mut choice.decided, &mut best.decided);
        }
        if let Some((rule, Some(_))) = choice.decided {
            note(rule, RuleOutcome::Queued);
        }
        best.blocked = best.blocked.or(choice.blocked);
    }
    best
}

/// Reads the rules in order until one decides, and tells `note` what became of each. A paced rule that is
/// `stuck` with what it wants to add decides only if no later rule wants a change.
fn choose_in_lane<I: Copy>(
    rules: &[RuleSpec],
    stance: impl Fn(usize) -> Stance<I>,
    access: impl Fn(usize) -> Access,
    stuck: impl Fn(usize, I) -> bool,
    mut note: impl FnMut(usize, RuleOutcome),
) -> Choice<I> {
    let mut choice = Choice { decided: None, blocked: None };
    // A closed rule at its target would sell again whatever a later rule bought, for a fee each way.
    let mut at_target = None;
    let (mut first_stuck, mut held) = (None, None);
    for (rule, spec) in rules.iter().enumerate() {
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
                held = (access == Access::Held).then_some((rule, None));
                RuleOutcome::HeldBack
            }
            Stance::Add(_) if at_target.is_some() => {
                choice.decided = at_target.map(|earlier| (earlier, None));
                RuleOutcome::Overruled
            }
            Stance::Add(intent) if spec.paced && stuck(rule, intent) => {
                first_stuck.get_or_insert((rule, Some(intent)));
                RuleOutcome::Refused
            }
            Stance::Content => {
                choice.decided = Some((rule, None));
                RuleOutcome::Decided
            }
            Stance::Add(intent) | Stance::Reduce(intent) => {
                choice.decided = Some((rule, Some(intent)));
                RuleOutcome::Decided
            }
        };
        note(rule, outcome);
        if choice.decided.is_some() {
            break;
        }
    }
    choice.decided = choice.decided.or(held);
    if first_stuck.is_some() && !matches!(choice.decided, Some((_, Some(_)))) {
        choice.decided = first_stuck;
    }
    choice
}
