//! A new line that starts from what another folder's line learned.

use std::path::Path;

use golem_core::Timestamp;
use golem_heartbeat::{Command, Input};
use golem_store::{Store, StoreError};

use crate::Error;
use crate::state::{Entry, Genesis, State};

/// Adds the inheritance to a newborn's first entries, of which the last is its birth.
pub(crate) fn bequeath(
    folder: &Path,
    genesis: &mut Genesis,
    entries: &mut Vec<(Timestamp, Entry)>,
) -> Result<(), Error> {
    let mut parent =
        State::recover(&Store::open(folder)?)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
    let (trading, born) = (parent.engine.domain(), entries.last().expect("one is the birth").0);
    let (market, interval) = (trading.strategy().market(), trading.interval());
    if (market, interval) != (genesis.strategy.market(), genesis.interval) {
        return Err(Error::Input(format!(
            "the parent traded {market} with a tick of {interval}, and its heir must do the same"
        )));
    }
    // A replay's bars end a tick after they open.
    if parent.now > born + interval {
        return Err(Error::Input(format!(
            "the parent lived until {}, so it would tell an heir born at {born} the future",
            parent.now
        )));
    }
    let mind = genesis.strategy.settings().mind;
    if !mind.inheritance {
        return Err(Error::Input("mind.inheritance is off, so it can take nothing from a parent".into()));
    } else if mind.dreams && !genesis.setup.rules_only {
        genesis.strategy = genesis.strategy.clone().tuned_like(trading.strategy());
    }
    let kept = genesis.strategy.kept_from(trading.strategy());
    // A parent that was lost never died, and only a death discounts. Nothing of this is written to its folder.
    parent.step(Input::Command(Command::Kill));
    let heritage = parent.engine.heritage(&kept).expect("a Golem that is killed is dead");
    entries.insert(entries.len() - 1, (born, Entry::Inherit(Box::new(heritage))));
    if let Some((origin, record)) = genesis.origin.as_mut().zip(parent.chain) {
        origin.parent = record
            .facts
            .identity
            .filter(|_| record.origin.genesis == origin.genesis)
            .map(|identity| identity.id);
    }
    Ok(())
}
