//! Changes a strategy's text from a screen. Only a valid strategy is saved.

use bardo_compile::with_setting;
use bardo_user::{Proposal, shell_path};
use golem_defi::{Override, Strategy};
use golem_setup::strategy_text;

use crate::error::LinkError;
use crate::workstation::Workstation;

const SAVED: &str = "Saved. It is in force once the heartbeat shows it; a --set flag still wins.";

/// Where a strategy is kept.
pub(crate) trait StrategyStore {
    fn read(&self) -> Result<String, LinkError>;
    fn write(&self, text: &str) -> Result<(), LinkError>;
}

/// Fails if the strategy is not valid.
fn warnings(text: &str) -> Result<String, LinkError> {
    let strategy = Strategy::parse("STRATEGY.md", text, &[])?;
    Ok(strategy.warnings().iter().map(|warning| format!("warning: {warning}\n")).collect())
}

/// Saves `new`, unless someone else has changed the strategy since it was `old`.
pub(crate) fn replace(store: &impl StrategyStore, old: &str, new: &str) -> Result<String, LinkError> {
    let warnings = warnings(new)?;
    if store.read()? != old {
        return Err(LinkError::Failed("the strategy has been changed meanwhile".into()));
    }
    store.write(new)?;
    Ok(warnings + SAVED)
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
        let question =
            format!("{}The strategy is valid. The Golem may trade on it at its next tick.", warnings(&new)?);
        workstation.user.confirm(&Proposal::text(question, "nothing was saved"))?;
        replace(store, &old, &new)
    };
    match save() {
        Ok(_) => Ok(SAVED.into()),
        Err(error) => {
            let kept = draft.keep().map_err(std::io::Error::from)?;
            Err(LinkError::Failed(format!("{error}\n\nYour draft is kept in {}", shell_path(&kept))))
        }
    }
}
