//! Describes the running strategy for the journal.

use golem_core::{PredictionDomain, Untrusted};
use golem_defi::{Rule, Trading};
use golem_facts::{Outline, OutlineChange, RuleOutline, Setup};

pub(crate) fn outline(trading: &Trading, setup: Setup, change: OutlineChange) -> Outline {
    let (strategy, settings) = (trading.strategy(), trading.strategy().settings());
    let rule = |rule: &Rule| RuleOutline {
        name: rule.name().clone(),
        when: rule.condition().cloned(),
        action: rule.action().clone(),
        meaning: strategy.describe_rule(rule).into(),
        instrument: rule.instrument(),
        is_gated: rule.is_gated(),
    };
    let conditions = strategy.describe_terms(None).into_iter();
    Outline {
        change,
        setup,
        interval: trading.interval(),
        title: strategy.title().clone(),
        capital: strategy.capital(),
        instruments: strategy.instruments().to_vec(),
        simulator: *trading.simulator(),
        rules: strategy.rules().iter().map(rule).collect(),
        exits: strategy.exit_keys().map(|limit| limit.to_string().into()).collect(),
        risk_free_rate: Some(strategy.risk_free_rate()),
        terms: strategy.terms().into_iter().map(Untrusted::from).collect(),
        measures: strategy.measures().into_iter().map(Untrusted::new).collect(),
        max_position: settings.limits.max_position,
        credit: (!settings.life.immortal && !setup.rules_only).then_some(settings.life.credit),
        on_death: settings.life.on_death,
        categories: trading.categories(),
        watched: trading.items().into_iter().skip(1).map(|item| item.name).collect(),
        tuned: strategy.tuning().map(|(name, value)| (Untrusted::new(name), Untrusted::new(value))).collect(),
        conditions: conditions.map(|(heading, text)| (Untrusted::new(heading), text.into())).collect(),
    }
}
