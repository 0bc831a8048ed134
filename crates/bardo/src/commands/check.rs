//! `bardo check`

use bardo_console::screen::{self, Screen, facts, heading};
use golem_core::format::{count, money};
use serde_json::json;

use crate::args::StrategyArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A golem.toml that names an archetype, to show its limits too
    #[arg(long, value_name = "FILE")]
    config: Option<std::path::PathBuf>,
    #[command(flatten)]
    strategy: StrategyArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (strategy, setup) = self.strategy.load_with_models(self.config.as_deref())?;
        let roster = setup.roster()?;
        let lead = roster.as_ref().map(|roster| (&roster.lead().name, &roster.lead().limits));
        let (warnings, terms, rules) = (strategy.warnings(), strategy.describe_terms(lead), strategy.rules());
        let params =
            strategy.params().iter().map(|param| (param.name.clone(), param.value.to_string().into()));
        let described = |rule| json!({ "name": golem_defi::Rule::name(rule), "gated": rule.is_gated(), "meaning": strategy.describe_rule(rule) });
        let value = json!({
            "title": strategy.title(),
            "market": strategy.market().to_string(),
            "capital": strategy.capital(),
            "params": params.collect::<serde_json::Map<_, _>>(),
            "rules": rules.iter().map(described).collect::<Vec<_>>(),
            "terms": terms.iter().map(|(heading, text)| (heading.to_lowercase(), json!(text))).collect::<serde_json::Map<_, _>>(),
            "warnings": warnings.iter().map(|warning| json!({ "line": warning.line(), "message": warning.message() })).collect::<Vec<_>>(),
        });
        screen.print(&value, || {
            let steps = facts(rules.iter().enumerate().map(|(at, rule)| (format!("{}. {}", at + 1, rule.name()), strategy.describe_rule(rule))));
            let idle = if rules.iter().all(|rule| rule.condition().is_some()) { "If none holds, the position stays as it is.\n" } else { "" };
            let traded = strategy.instruments().iter().filter(|instrument| !instrument.is_refuge);
            let markets = Vec::from_iter(traded.map(|instrument| instrument.market.to_string())).join(", ");
            let scope = match strategy.has_several_markets() {
                true => format!(" its own market.\nA rule with no `market` trades only {}", strategy.market()),
                false => String::new(),
            };
            let verdict = if warnings.is_empty() { "No problems found.".into() } else { format!("{}.", count(warnings.len() as u64, "warning")) };
            format!(
                "{}Trades {}, starting with {}.\n\nAt each bar's close, the first of these rules that holds decides{scope}:\n{steps}{idle}\n{}\n{verdict}",
                heading(strategy.title()),
                markets,
                money(strategy.capital()),
                facts(terms),
            )
        })?;
        warnings.iter().for_each(screen::warn);
        Ok(())
    }
}
