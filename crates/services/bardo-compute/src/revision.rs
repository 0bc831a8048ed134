//! An owner's edit of a hosted strategy. It is stored only if its Golem would take it, and could act on it.

use bardo_compute_api::{HostedStatus, StrategyEdit};
use golem_defi::{Diagnostic, Strategy, Trading};
use golem_evm::Address;
use golem_runtime::Chain;
use golem_views::describe_conflict;
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn};
use crate::golem::HostedGolem;

/// An edit that has passed every check that the service can make by itself.
pub(crate) struct CheckedEdit {
    pub(crate) golem: HostedGolem,
    pub(crate) text: String,
    old: String,
    strategy: Strategy,
    /// Why its rules may have to wait, if it lengthens a window.
    wait: Option<String>,
}

pub(crate) fn refused_edit(reason: impl Into<String>) -> Error {
    Error::refused(400, "invalid_strategy", reason)
}

impl Txn<'_, '_> {
    /// Its strategy, unless that is no longer the text that an edit was begun from.
    fn unchanged_strategy(&mut self, name: &str, was: Option<&str>) -> Result<String, Error> {
        let now = self.document(name, "strategy")?.unwrap_or_default();
        match was.filter(|was| *was != now) {
            Some(was) => Err(Error::refused(409, "changed", describe_conflict(was, &now))),
            None => Ok(now),
        }
    }
}

impl Core {
    pub(crate) fn check_edit(
        &self,
        owner: Address,
        name: &str,
        edit: StrategyEdit,
    ) -> Result<CheckedEdit, Error> {
        let golem = self.read(|txn| txn.owned(name, owner))?;
        golem.check_not_ending()?;
        let old = self.read(|txn| txn.unchanged_strategy(name, edit.was.as_deref()))?;
        let manifest = &golem.manifest;
        let running = self.check_strategy(&old, manifest)?;
        let strategy = self.check_strategy(&edit.text, manifest)?;
        let refused = |error: Diagnostic| refused_edit(error.to_string());
        let trading = |strategy| Trading::new(strategy, manifest.tick, true, &[]).map_err(refused);
        let before = trading(&running)?;
        before.revision(strategy.clone(), |_, _| Ok::<_, Diagnostic>(Vec::new())).map_err(refused)?;
        self.check_can_act(&golem, &strategy)?;
        let is_longer = trading(&strategy)?.bars_needed() > before.bars_needed();
        let cold = if is_longer { self.cold_start(&strategy, manifest.tick)? } else { None };
        Ok(CheckedEdit { golem, text: edit.text, old, strategy, wait: cold.map(|cold| cold.describe()) })
    }

    /// A Golem would take such a strategy in place of one that works, and then hold every order of it.
    fn check_can_act(&self, golem: &HostedGolem, strategy: &Strategy) -> Result<(), Error> {
        if let Some(misfit) = Chain::new(self.rpc.clone(), self.venue.clone()).misfit(strategy, None) {
            return Err(refused_edit(format!("nothing was saved, since {misfit}")));
        }
        let Some(account) = self.account(golem)?.filter(|account| !account.is_float()) else { return Ok(()) };
        let granted = account.grant().bounds();
        if granted.covering(strategy, &self.venue)? == granted {
            return Ok(());
        }
        let name = &golem.name;
        let help = format!(
            "nothing was saved, since its grant does not allow the liquidity or the loans of this strategy. \
             Put the strategy in the Golem's folder as STRATEGY.md, renew the grant with `bardo grant {name}`, and save again"
        );
        Err(Error::refused(409, "needs_grant", help))
    }

    /// Stores the new text, and returns what to tell the owner. `is_confirmed` is whether its machine has said that the
    /// Golem takes it.
    pub(crate) fn store_edit(&self, edit: &CheckedEdit, is_confirmed: bool) -> Result<String, Error> {
        let CheckedEdit { golem, text, old, strategy, wait } = edit;
        let name = &golem.name;
        self.write(|txn| {
            txn.golem(name)?.check_not_ending()?;
            txn.unchanged_strategy(name, Some(old))?;
            txn.store_document(name, "strategy", text)?;
            txn.emit("owner.revised", Some(golem), json!({}))
        })?;
        let lift = |key: &str| match golem.manifest.set.contains_key(key) {
            true => format!(
                "That was fixed when it was bought; `bardo deploy --parent {name}` starts an heir without it."
            ),
            false => "Its hosting sets that.".into(),
        };
        let mut saved = strategy.describe_saving(old, lift);
        if let Some(wait) = wait {
            saved +=
                &format!("\nBut {wait}, less what the Golem has seen itself. Until then they do not hold.");
        }
        Ok(match golem.status {
            _ if golem.born.is_none() => format!("{saved}\nIt starts with this."),
            _ if !is_confirmed => format!(
                "Not in force yet: its machine has not said whether the Golem takes it. The edit waits for it, and `bardo logs {name}` shows what comes of it."
            ),
            HostedStatus::Dead => format!("{saved}\nThe Golem is dead, and its heir will run it."),
            _ => format!("{saved}\nIts log shows it being taken up."),
        })
    }
}
