//! The reasons behind a decision, as clauses.

use golem_core::Untrusted;
use golem_core::format::{evidence, number};
use golem_heartbeat::{Hold, Refusal, RuleOutcome};
use golem_mortality::Phase;
use golem_safety::Limit;
use golem_ta::SituationModel;

/// Why a limit acted, and its name.
pub fn limit_words(limit: Limit) -> String {
    let words = match limit {
        Limit::MaxPosition => "the position is at its largest",
        Limit::MaxDrawdown => "equity has fallen too far from its peak",
        Limit::MaxDailyLoss => "too much was lost in a day",
        Limit::MaxOrder => "the order is too large",
        Limit::MinHealth => "its loan had come too near to liquidation",
        Limit::Stop => "the price fell to its stop",
        Limit::Trail => "the price fell to its trailing stop",
        Limit::TakeProfit => "the price rose to its target",
        Limit::After => "the position had been held for as long as it may be",
        Limit::MaxOrdersPerDay => "there have been too many orders in 24 hours",
    };
    format!("{words} ({limit})")
}

fn phase_words(phase: Phase) -> String {
    format!("the Golem is too weak, in its {phase} phase")
}

/// Why an order was not sent.
pub fn refusal_words(why: &Refusal) -> String {
    match why {
        Refusal::Limit(limit) => limit_words(*limit),
        Refusal::Paused => "its owner had paused it".into(),
        Refusal::Phase(phase) => phase_words(*phase),
        Refusal::Infeasible(reason) => Untrusted::new(reason).to_string(),
    }
}

/// Why a rule was not let to add risk.
pub fn hold_words(hold: Hold) -> String {
    match hold {
        Hold::Unproven { evidence: so_far, threshold } => format!(
            "its shadow record has not shown that it beats doing nothing: the evidence is {}, and {threshold:.0} opens the gate",
            evidence(so_far)
        ),
        Hold::Lesson(lesson) => format!(
            "generation {} had learned by {} that, {}, it loses (Grimoire entry {}, confidence {:.2})",
            lesson.generation,
            lesson.learned_at.date(),
            lesson.when.clause(&SituationModel::FEATURES).to_lowercase(),
            lesson.entry,
            lesson.confidence,
        ),
        Hold::Warning(sign) => format!("a sibling {sign}, and the rule's own shadow had been losing"),
        Hold::Feeling(unease) => unease.to_string(),
        Hold::Advice => "its model had advised against more risk".into(),
        Hold::Phase(phase) => phase_words(phase),
    }
}

/// What became of a rule, given what held it back if anything did.
pub fn outcome_words(outcome: RuleOutcome, hold: Option<Hold>) -> String {
    if let Some(hold) = hold {
        return format!("its condition held, but {}", hold_words(hold));
    }
    let words = match outcome {
        RuleOutcome::Decided => "held, and decided",
        RuleOutcome::Silent => "did not hold",
        RuleOutcome::WarmingUp => "did not hold: a window was not full yet",
        RuleOutcome::Waiting => "passed over: its last order was too recent for `every`",
        RuleOutcome::Needless => "passed over: there was nothing for it to do",
        RuleOutcome::Queued => "held, and had to wait for another order",
        RuleOutcome::GateClosed => "passed over: its gate was closed",
        RuleOutcome::Refused => "held, but its order could not be sent",
        RuleOutcome::Overruled => "passed over: an earlier rule would have sold again what it bought",
        RuleOutcome::Unread | RuleOutcome::HeldBack => "not read",
    };
    words.into()
}

/// The value of a term of a rule, which has none while its window fills.
pub fn term_words(name: &str, value: Option<f64>) -> String {
    match value {
        None => "not enough history yet".into(),
        Some(value) if name.starts_with("ret(") || name.contains(".ret(") || name.contains("volatility(") => {
            format!("{}%", number(value * 100.0))
        }
        Some(value) => number(value),
    }
}
