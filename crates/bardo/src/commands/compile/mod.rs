//! `bardo compile`

mod page;

use std::io::Write;
use std::path::PathBuf;

use bardo_backtest::{Backtest, Options};
use golem_context::{ModelReply, Prompt, Turn, json_in, object};
use golem_core::Untrusted;
use golem_defi::{Override, Strategy};
use golem_evm::usdc;
use golem_inference::Models;
use golem_market_data::Series;
use serde::Deserialize;
use serde_json::{Value, json};

use super::hosted::strategy_text;
use super::owner::OwnerArgs;
use crate::allowance::Allowance;
use crate::config::Config;
use crate::inputs::{BadInput, ReadArgs, SetArgs};
use crate::remote::said_at_length;
use crate::screen::{self, Screen, facts, heading, typed};
use crate::summary;
use page::DraftRule;
pub(crate) use page::Page;

const DRAFTS: usize = 3;
const MAX_PROSE: usize = 32 << 10;
const MAX_TOKENS: u64 = 1_500;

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

#[derive(Deserialize)]
struct Answer {
    rules: Vec<DraftRule>,
    #[serde(default)]
    unsure: Vec<String>,
}

fn schema() -> Value {
    let text = json!({ "type": "string" });
    let rule = object(json!({ "name": text, "when": text, "do": text, "every": text }));
    object(
        json!({ "rules": { "type": "array", "items": rule }, "unsure": { "type": "array", "items": text } }),
    )
}

struct Draft {
    text: String,
    strategy: Strategy,
    unsure: Vec<Untrusted>,
}

struct Desk<'a> {
    name: String,
    page: Page,
    overrides: Vec<Override>,
    series: Option<&'a Series>,
}

impl Desk<'_> {
    /// A draft must pass the checks that a person's rules do.
    fn check(&self, rules: &[DraftRule]) -> Result<(String, Strategy), String> {
        let text = self.page.with_rules(rules)?;
        let strategy =
            Strategy::parse(&self.name, &text, &self.overrides).map_err(|error| error.to_string())?;
        self.series
            .map(|series| Backtest::new(&strategy, series, Options::default()))
            .transpose()
            .map_err(|error| error.to_string())?;
        Ok((text, strategy))
    }

    /// Shows the model each fault in turn. Returns the model's name too.
    fn draft(&self, models: &Models, allowance: &mut Allowance) -> anyhow::Result<(Draft, String)> {
        let mut prompt = Prompt::new(include_str!("language.md"), &self.page.prose(), schema(), MAX_TOKENS);
        for number in 1..=DRAFTS {
            let completion = models.ask(&prompt, allowance)?;
            let said = if let ModelReply::Answer(text) = &completion.reply { text } else { "" };
            let answer = serde_json::from_str::<Answer>(json_in(said))
                .map_err(|error| format!("it is not the JSON that was asked for: {error}"));
            let checked = answer.and_then(|answer| {
                let (text, strategy) = self.check(&answer.rules)?;
                Ok(Draft {
                    text,
                    strategy,
                    unsure: answer.unsure.into_iter().take(20).map(Untrusted::from).collect(),
                })
            });
            match checked {
                Ok(draft) => return Ok((draft, completion.model)),
                Err(fault) => {
                    screen::note(format_args!("draft {number} is no good: {}", said_at_length(&fault)));
                    prompt.turns.extend([
                        Turn::Model(format!("{said}\n.")),
                        Turn::User(format!(
                            "That cannot run. Mend it, and give all the rules again.\n{fault}"
                        )),
                    ]);
                }
            }
        }
        anyhow::bail!(
            "none of {DRAFTS} drafts could run, and nothing was written; try a larger model, or `bardo init`"
        )
    }
}

impl Args {
    fn desk<'a>(
        &self,
        text: &str,
        overrides: Vec<Override>,
        series: Option<&'a Series>,
    ) -> Result<Desk<'a>, BadInput> {
        let wrong = |cause: &str| BadInput(format!("{}: {cause}", self.path.display()));
        let page = Page::new(text, &[("market", "ETH/USDC".into()), ("capital", 10_000.into())])
            .map_err(|cause| wrong(&cause))?;
        match &self.out {
            _ if !(1..=MAX_PROSE).contains(&page.prose().len()) => {
                return Err(wrong("it must say in words, of up to 32 kB, what to do"));
            }
            Some(out) if out.exists() => {
                return Err(BadInput(format!("{} already exists; name another --out", out.display())));
            }
            None if page.has_rules() => {
                return Err(wrong("it has rules already; give --out FILE, so that they are not lost"));
            }
            _ => {}
        }
        let desk = Desk { name: self.path.to_string_lossy().into(), page, overrides, series };
        // No model can mend a fault in the owner's own settings.
        desk.check(&[DraftRule::idle()]).map_err(BadInput).map(|_| desk)
    }

    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let ((config, overrides), original) =
            (Config::load(self.config.as_deref(), &self.set.overrides)?, strategy_text(&self.path)?);
        let series = self.data.as_ref().map(|path| self.read.read(path)).transpose()?;
        let desk = self.desk(&original, overrides, series.as_ref())?;
        let help =
            "this needs a model: set inference.base_url and inference.model, with --set or in --config";
        let models = config.thinking.for_command()?.0.ok_or_else(|| BadInput(help.into()))?;
        let mut allowance = config.thinking.allowance()?;
        let (Draft { text, strategy, unsure }, model) = desk.draft(&models, &mut allowance)?;
        let cost = usdc(allowance.spent.into());
        drop(allowance);
        let result = series
            .as_ref()
            .map(|series| Backtest::new(&strategy, series, Options::default())?.run())
            .transpose()?;

        let rules = strategy
            .rules()
            .iter()
            .enumerate()
            .map(|(at, rule)| (format!("{}. {}", at + 1, rule.name()), strategy.describe_rule(rule)));
        let doubts = unsure.iter().map(|doubt| ("Model unsure", doubt.to_string())).chain(
            strategy
                .warnings()
                .iter()
                .map(|warning| ("Warning", warning.message().to_string()))
                .collect::<Vec<_>>(),
        );
        let tested = result
            .as_ref()
            .map_or("It has not been backtested; give --data FILE for that.".into(), |result| {
                summary::render(&strategy, result, Vec::new())
            });
        let title = heading(format_args!(
            "Rules drafted by {}, for {cost} USD. Check them against what you meant.",
            Untrusted::new(&model)
        ));
        OwnerArgs { owner_key: None, yes: self.yes }
            .agree(&format!("{title}{}{}\n{tested}", facts(rules), facts(doubts)), "nothing was written")?;

        let path = self.out.as_ref().unwrap_or(&self.path);
        anyhow::ensure!(
            self.out.is_some() || strategy_text(path)? == original,
            "{} changed in the meantime, so it was left alone",
            path.display()
        );
        super::write_new(path, self.out.is_none(), |file| file.write_all(text.as_bytes()))?;
        let document = json!({ "path": path.to_string_lossy(), "model": model, "cost": cost, "unsure": unsure, "backtest": result });
        screen.show(&document, || {
            format!("Wrote the rules to {}. They are yours now, and need no model to run.", typed(path))
        })
    }
}
