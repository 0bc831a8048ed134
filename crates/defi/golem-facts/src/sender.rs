//! The names under which orders are recorded.

use golem_core::Untrusted;
use golem_heartbeat::Source;
use golem_safety::Limit;

use crate::outline::RuleOutline;

/// The name of whoever sent an order: a rule's own, or that of a setting or a command.
pub fn sender_name(by: Source, rules: &[RuleOutline]) -> Untrusted {
    match by {
        Source::Rule(rule) => rules[rule].name.clone(),
        Source::Limit(limit) => limit.to_string().into(),
        Source::Model => Untrusted::new("model"),
        Source::Dissolve => Untrusted::new("dissolve"),
        Source::Death => Untrusted::new("life.on_death"),
    }
}

/// Who has this name. A rule comes first, since an owner may give one any name.
pub fn source_named(name: &Untrusted, rules: &[RuleOutline]) -> Option<Source> {
    sources(rules).find(|&by| sender_name(by, rules) == *name)
}

/// Every name that an order can be recorded under.
pub fn sender_names(rules: &[RuleOutline]) -> impl Iterator<Item = Untrusted> {
    sources(rules).map(|by| sender_name(by, rules))
}

fn sources(rules: &[RuleOutline]) -> impl Iterator<Item = Source> {
    let limits = Limit::ALL.map(Source::Limit);
    let others = [Source::Model, Source::Dissolve, Source::Death];
    (0..rules.len()).map(Source::Rule).chain(limits).chain(others)
}
