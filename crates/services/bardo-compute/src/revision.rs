//! An owner's edit of a hosted strategy, checked as its Golem would check it.

use bardo_compute_api::{HostedStatus, StrategyEdit};
use golem_defi::{Diagnostic, Trading};
use golem_evm::Address;
use golem_views::describe_conflict;
use serde_json::json;

use crate::Error;
use crate::core::Core;

impl Core {
    /// Stores the new text, and returns what to tell the owner.
    pub(crate) fn revise(&self, owner: Address, name: &str, edit: &StrategyEdit) -> Result<String, Error> {
        let (golem, old) = self
            .read(|txn| Ok((txn.owned(name, owner)?, txn.document(name, "strategy")?.unwrap_or_default())))?;
        golem.check_not_ending()?;
        if let Some(was) = edit.was.as_ref().filter(|was| **was != old) {
            return Err(Error::refused(409, "changed", describe_conflict(was, &old)));
        }
        let manifest = &golem.manifest;
        let (running, new) =
            (self.check_strategy(&old, manifest)?, self.check_strategy(&edit.text, manifest)?);
        Trading::new(&running, manifest.tick, true, &[])
            .and_then(|trading| trading.revision(new.clone(), |_, _| Ok::<_, Diagnostic>(Vec::new())))
            .map_err(|error| Error::refused(400, "invalid_strategy", error.to_string()))?;
        self.write(|txn| {
            txn.store_document(name, "strategy", &edit.text)?;
            txn.emit("owner.revised", Some(&golem), json!({}))
        })?;
        let lift = |key: &str| match manifest.set.contains_key(key) {
            true => format!(
                "That was fixed when it was bought; `bardo deploy --parent {name}` starts an heir without it."
            ),
            false => "Its hosting sets that.".into(),
        };
        let when = match golem.status {
            HostedStatus::Dead => "The Golem is dead, and its heir will run it.",
            _ => "Its log shows it being taken up.",
        };
        Ok(format!("{}\n{when}", new.describe_saving(&old, lift)))
    }
}
