//! Changes a strategy's text from a screen. Only a strategy that the Golem would take is saved.

use bardo_compile::with_setting;
use bardo_user::{Proposal, shell_path};
use golem_defi::{Override, Strategy};
use golem_setup::strategy_text;
use golem_views::describe_conflict;

use crate::error::LinkError;
use crate::workstation::Workstation;

/// Where a strategy is kept.
pub(crate) trait StrategyStore {
    fn read(&self) -> Result<String, LinkError>;

    /// Finds what faults can be found without saving.
    fn check(&self, text: &str) -> Result<Strategy, LinkError> {
        Ok(Strategy::parse("STRATEGY.md", text, &[])?)
    }

    /// Saves a text if the Golem would take it, and returns what to tell the owner.
    fn write(&self, text: &str) -> Result<String, LinkError>;
}

/// Saves `new`, unless someone else has changed the strategy since it was `old`.
pub(crate) fn replace(store: &impl StrategyStore, old: &str, new: &str) -> Result<String, LinkError> {
    let now = store.read()?;
    if now != old {
        return Err(LinkError::Failed(describe_conflict(old, &now)));
    }
    store.write(new)
}

/// Applies one `KEY=VALUE`.
pub(crate) fn tune(store: &impl StrategyStore, setting: &str) -> Result<String, LinkError> {
    let old = store.read()?;
    let change = setting.parse::<Override>().map_err(|help| LinkError::Input(help.to_string()))?;
    let new = with_setting(&old, &change).map_err(|error| LinkError::Input(error.to_string()))?;
    replace(store, &old, &new)
}

/// Lets the owner edit a copy, which is kept if it cannot be saved.
pub(crate) fn edit(store: &impl StrategyStore, workstation: &Workstation) -> Result<String, LinkError> {
    let old = store.read()?;
    let draft = tempfile::Builder::new().prefix("STRATEGY-").suffix(".md").tempfile()?.into_temp_path();
    std::fs::write(&draft, &old)?;
    workstation.assistant.edit(&draft).map_err(LinkError::Failed)?;
    let new = strategy_text(&draft)?;
    if new == old {
        return Ok("Nothing was changed.".into());
    }
    let save = || {
        let warnings: String =
            store.check(&new)?.warnings().iter().map(|warning| format!("warning: {warning}\n")).collect();
        let question =
            format!("{warnings}The strategy is valid. The Golem may trade on it at its next tick.");
        workstation.user.confirm(&Proposal::text(question, "nothing was saved"))?;
        replace(store, &old, &new)
    };
    save().or_else(|error| {
        let kept = draft.keep().map_err(std::io::Error::from)?;
        Err(LinkError::Failed(format!(
            "{}\n\nYour draft is kept in {}",
            error.to_string().trim_end(),
            shell_path(&kept)
        )))
    })
}
