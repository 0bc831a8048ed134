//! Changes a strategy's text from a screen. Only a valid strategy is saved.

use std::path::Path;
use std::process::Command;

use anyhow::Context;
use golem_defi::{Override, Strategy};
use golem_views::Verb;

use crate::commands::compile::Page;
use crate::commands::hosted::strategy_text;
use crate::commands::owner::OwnerArgs;
use crate::screen::typed;

const NAME: &str = "STRATEGY.md";
const SAVED: &str = "Saved. It is in force once the heartbeat shows it; a --set flag still wins.";

/// Where a strategy is kept.
pub(super) trait Paper {
    fn read(&self) -> anyhow::Result<String>;
    fn write(&self, text: &str) -> anyhow::Result<()>;
}

fn warnings(text: &str) -> anyhow::Result<String> {
    Ok(Strategy::parse(NAME, text, &[])?
        .warnings()
        .iter()
        .map(|warning| format!("warning: {warning}\n"))
        .collect())
}

pub(super) fn replace(paper: &impl Paper, was: &str, text: &str) -> anyhow::Result<String> {
    let warnings = warnings(text)?;
    anyhow::ensure!(paper.read()? == was, "the strategy has been changed meanwhile");
    paper.write(text).map(|()| warnings + SAVED)
}

pub(super) fn revise(verb: Verb, words: &str, paper: &impl Paper) -> anyhow::Result<String> {
    let old = &paper.read()?;
    if verb == Verb::Tune {
        return replace(paper, old, &tuned(old, words)?);
    }
    let draft = tempfile::Builder::new().prefix("STRATEGY-").suffix(".md").tempfile()?.into_temp_path();
    std::fs::write(&draft, old)?;
    let new = edited(&draft)?;
    if new == *old {
        return Ok("Nothing was changed.".into());
    }
    let take = || {
        let question =
            format!("{}The strategy is valid. The Golem may trade on it at its next tick.", warnings(&new)?);
        OwnerArgs { owner_key: None, yes: false }.agree(&question, "nothing was saved")?;
        replace(paper, old, &new)
    };
    match take() {
        Ok(_) => Ok(SAVED.into()),
        Err(error) => anyhow::bail!("{error:#}\n\nYour draft is kept in {}", typed(&draft.keep()?)),
    }
}

fn tuned(old: &str, words: &str) -> anyhow::Result<String> {
    let change: Override = words.parse().map_err(|help| anyhow::anyhow!("{help}"))?;
    // This is what knows every setting, and suggests the nearest to a slip.
    Strategy::parse(NAME, old, std::slice::from_ref(&change))?;
    Page::new(old, &[]).and_then(|page| page.with_setting(&change)).map_err(anyhow::Error::msg)
}

fn edited(draft: &Path) -> anyhow::Result<String> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    let editor = named.unwrap_or_else(|| "vi".into());
    // By custom the variable is a shell command, such as `code --wait`.
    let status = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(draft).status();
    anyhow::ensure!(
        status.context("cannot start a shell")?.success(),
        "`{editor}` failed; set EDITOR to your editor"
    );
    strategy_text(draft)
}
