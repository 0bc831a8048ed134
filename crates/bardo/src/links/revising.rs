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

pub(super) fn revise(
    verb: Verb,
    words: &str,
    old: &str,
    save: impl FnOnce(&str) -> anyhow::Result<()>,
) -> anyhow::Result<String> {
    if verb == Verb::Tune {
        return tuned(old, words).and_then(|new| save(&new)).map(|()| SAVED.into());
    }
    let draft = tempfile::Builder::new().prefix("STRATEGY-").suffix(".md").tempfile()?.into_temp_path();
    std::fs::write(&draft, old)?;
    let new = edited(&draft)?;
    if new == old {
        return Ok("Nothing was changed.".into());
    }
    let take = || {
        let warnings: String = Strategy::parse(NAME, &new, &[])?
            .warnings()
            .iter()
            .map(|warning| format!("warning: {warning}\n"))
            .collect();
        let question =
            format!("{warnings}The strategy is valid. The Golem may trade on it at its next tick.");
        OwnerArgs { owner_key: None, yes: false }.agree(&question, "nothing was saved")?;
        save(&new)
    };
    match take() {
        Ok(()) => Ok(SAVED.into()),
        Err(error) => anyhow::bail!("{error:#}\n\nYour draft is kept in {}", typed(&draft.keep()?)),
    }
}

fn tuned(old: &str, words: &str) -> anyhow::Result<String> {
    let change: Override = words.parse().map_err(|help| anyhow::anyhow!("{help}"))?;
    // This is what knows every setting, and suggests the nearest to a slip.
    Strategy::parse(NAME, old, std::slice::from_ref(&change))?;
    let new = Page::new(old, &[]).and_then(|page| page.with_setting(&change)).map_err(anyhow::Error::msg)?;
    Strategy::parse(NAME, &new, &[])?;
    Ok(new)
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
