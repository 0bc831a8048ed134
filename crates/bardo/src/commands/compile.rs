//! `bardo compile`

use std::io::Write;
use std::path::PathBuf;

use bardo_compile::{DraftedStrategy, RuleDrafter};
use bardo_console::screen::{Screen, facts, heading};
use bardo_console::{ConsoleUser, ReadArgs, SetArgs};
use bardo_user::{Proposal, shell_path};
use golem_setup::{GolemSetup, strategy_text};
use serde_json::json;

use crate::error::BadInput;
use crate::summary;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A strategy in words. The settings in its toml block are kept, and its rules are replaced.
    #[arg(value_name = "STRATEGY", default_value = "STRATEGY.md")]
    path: PathBuf,
    /// Backtest the draft on these candles
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// Write to this new file [default: the strategy itself, if it has no rules yet]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A golem.toml that names the model
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write the draft without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    set: SetArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (setup, overrides) =
            GolemSetup::load(self.config.as_deref(), &self.set.overrides, ConsoleUser::shared(self.yes))?;
        let original = strategy_text(&self.path)?;
        let prices = self.data.as_ref().map(|path| self.read.reader().read(path)).transpose()?;
        let drafter = RuleDrafter::new(&self.path, &original, overrides, prices.as_ref())?;
        match &self.out {
            Some(out) if out.exists() => {
                return Err(BadInput(format!("{} already exists; name another --out", out.display())).into());
            }
            None if drafter.has_rules() => {
                return Err(BadInput(format!(
                    "{}: it has rules already; give --out FILE, so that they are not lost",
                    self.path.display()
                ))
                .into());
            }
            _ => {}
        }
        let draft = drafter.draft(&setup)?;
        setup.user.confirm(&Proposal::text(render(&draft), "nothing was written"))?;

        let path = self.out.as_ref().unwrap_or(&self.path);
        anyhow::ensure!(
            self.out.is_some() || strategy_text(path)? == original,
            "{} changed in the meantime, so it was left alone",
            path.display()
        );
        super::write_new(path, self.out.is_none(), |file| file.write_all(draft.text.as_bytes()))?;
        let DraftedStrategy { model, cost, unsure, backtest, .. } = draft;
        let document = json!({ "path": path.to_string_lossy(), "model": model, "cost": cost, "unsure": unsure, "backtest": backtest });
        screen.show(&document, || {
            format!("Wrote the rules to {}. They are yours now, and need no model to run.", shell_path(path))
        })
    }
}

fn render(draft: &DraftedStrategy) -> String {
    let DraftedStrategy { strategy, model, cost, .. } = draft;
    let title =
        heading(format_args!("Rules drafted by {model}, for {cost} USD. Check them against what you meant."));
    let rules = strategy
        .rules()
        .iter()
        .zip(1..)
        .map(|(rule, number)| (format!("{number}. {}", rule.name()), strategy.describe_rule(rule)));
    let mut doubts = Vec::from_iter(draft.unsure.iter().map(|doubt| ("Model unsure", doubt.to_string())));
    doubts.extend(strategy.warnings().iter().map(|warning| ("Warning", warning.message().to_string())));
    let tested = match &draft.backtest {
        Some(result) => summary::render(strategy.title(), result, Vec::new()),
        None => "It has not been backtested; give --data FILE for that.".into(),
    };
    format!("{title}{}{}\n{tested}", facts(rules), facts(doubts))
}
