//! Asking a model for rules until it gives some that can run.

use std::path::Path;

use bardo_backtest::{Backtest, Options};
use bardo_user::printable;
use golem_context::{ModelReply, Prompt, Turn, json_in, object};
use golem_core::{Amount, Untrusted};
use golem_defi::{Override, Strategy};
use golem_evm::usdc;
use golem_market_data::Series;
use golem_results::Summary;
use golem_setup::GolemSetup;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::{DraftRule, StrategyDocument};
use crate::error::CompileError;

const MOST_DRAFTS: usize = 3;
const MOST_DOUBTS: usize = 20;
const MAX_PROSE_BYTES: usize = 32 << 10;
const MAX_TOKENS: u64 = 1_500;

#[derive(Deserialize)]
struct ModelDraft {
    rules: Vec<DraftRule>,
    #[serde(default)]
    unsure: Vec<String>,
}

fn draft_schema() -> Value {
    let text = json!({ "type": "string" });
    let rule = object(json!({ "name": text, "when": text, "do": text, "every": text }));
    object(
        json!({ "rules": { "type": "array", "items": rule }, "unsure": { "type": "array", "items": text } }),
    )
}

/// A strategy with a model's rules, for its owner to check. Nothing has been written.
pub struct DraftedStrategy {
    /// The whole file.
    pub text: String,
    /// The same, parsed.
    pub strategy: Strategy,
    /// What the model said it was unsure of.
    pub unsure: Vec<Untrusted>,
    /// The model that answered.
    pub model: Untrusted,
    /// What all the drafts cost.
    pub cost: Amount,
    /// How the rules did on the prices, if there were any.
    pub backtest: Option<Summary>,
}

/// A strategy in words, to draft rules for.
pub struct RuleDrafter<'a> {
    name: String,
    document: StrategyDocument,
    overrides: Vec<Override>,
    prices: Option<&'a Series>,
}

impl<'a> RuleDrafter<'a> {
    /// Checks the owner's own part of the text, since no model could mend that. `path` is what errors call it.
    pub fn new(
        path: &Path,
        text: &str,
        overrides: Vec<Override>,
        prices: Option<&'a Series>,
    ) -> Result<Self, CompileError> {
        let wrong = |cause: &str| CompileError::Input(format!("{}: {cause}", path.display()));
        let defaults = [("market", "ETH/USDC".into()), ("capital", 10_000.into())];
        let document = StrategyDocument::new(text, &defaults).map_err(|cause| wrong(&cause))?;
        if !(1..=MAX_PROSE_BYTES).contains(&document.prose().len()) {
            return Err(wrong("it must say in words, of up to 32 kB, what to do"));
        }
        let drafter = Self { name: path.to_string_lossy().into(), document, overrides, prices };
        drafter.check(&[DraftRule::idle()]).map_err(CompileError::Input)?;
        Ok(drafter)
    }

    /// Whether the text has rules already, which a draft would replace.
    pub fn has_rules(&self) -> bool {
        self.document.has_rules()
    }

    /// Asks the model that the settings name, and shows it the fault in each draft that cannot run.
    pub fn draft(&self, setup: &GolemSetup) -> Result<DraftedStrategy, CompileError> {
        let help =
            "this needs a model: set inference.base_url and inference.model, with --set or in --config";
        let models = setup.command_models()?.ok_or_else(|| CompileError::Input(help.into()))?;
        let mut budget = setup.command_budget()?;
        let mut prompt =
            Prompt::new(include_str!("language.md"), &self.document.prose(), draft_schema(), MAX_TOKENS);
        for number in 1..=MOST_DRAFTS {
            let completion = models.ask(&prompt, &mut budget)?;
            let answer = if let ModelReply::Answer(text) = &completion.reply { text } else { "" };
            let parsed = serde_json::from_str::<ModelDraft>(json_in(answer))
                .map_err(|error| format!("it is not the JSON that was asked for: {error}"));
            match parsed.and_then(|draft| Ok((self.check(&draft.rules)?, draft.unsure))) {
                Ok(((text, strategy), unsure)) => {
                    let cost = usdc(budget.spent().into());
                    // Other commands wait for the budget's lock, and a backtest may be slow.
                    drop(budget);
                    let backtest = self
                        .prices
                        .map(|prices| Backtest::new(&strategy, prices, Options::default())?.run())
                        .transpose()?;
                    let unsure = unsure.into_iter().take(MOST_DOUBTS).map(Untrusted::from).collect();
                    return Ok(DraftedStrategy {
                        text,
                        strategy,
                        unsure,
                        model: completion.model.into(),
                        cost,
                        backtest,
                    });
                }
                Err(fault) => {
                    setup.user.note(&format!("draft {number} is no good: {}", printable(&fault)));
                    prompt.turns.push(Turn::Model(format!("{answer}\n.")));
                    prompt.turns.push(Turn::User(format!(
                        "That cannot run. Mend it, and give all the rules again.\n{fault}"
                    )));
                }
            }
        }
        Err(CompileError::Failed(format!(
            "none of {MOST_DRAFTS} drafts could run, and nothing was written; try a larger model, or `bardo init`"
        )))
    }

    /// The text with these rules, and its strategy, or the fault in words.
    fn check(&self, rules: &[DraftRule]) -> Result<(String, Strategy), String> {
        let text = self.document.with_rules(rules)?;
        let strategy =
            Strategy::parse(&self.name, &text, &self.overrides).map_err(|error| error.to_string())?;
        if let Some(prices) = self.prices {
            Backtest::new(&strategy, prices, Options::default()).map_err(|error| error.to_string())?;
        }
        Ok((text, strategy))
    }
}
