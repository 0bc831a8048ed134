//! A new line that starts from what another folder's line learned.

use std::path::Path;

use golem_core::Timestamp;
use golem_heartbeat::{Command, Input};

use crate::entry::{Genesis, JournalInput};
use crate::error::Error;
use crate::journal::Journal;

/// Adds the inheritance to a newborn's first inputs, of which the last is its birth.
pub(crate) fn bequeath(
    folder: &Path,
    genesis: &mut Genesis,
    inputs: &mut Vec<(Timestamp, JournalInput)>,
) -> Result<(), Error> {
    let mut parent = Journal::open(folder)?.recover()?;
    let (trading, born) = (parent.trading(), inputs.last().expect("one is the birth").0);
    let (market, interval) = (trading.strategy().market(), trading.interval());
    if (market, interval) != (genesis.strategy.market(), genesis.interval) {
        return Err(Error::Input(format!(
            "the parent traded {market} with a tick of {interval}, and its heir must do the same"
        )));
    }
    // A replay's bars end a tick after they open.
    if parent.now() > born + interval {
        return Err(Error::Input(format!(
            "the parent lived until {}, so it would tell an heir born at {born} the future",
            parent.now()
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
    let heritage = parent.engine().heritage(&kept).expect("a Golem that is killed is dead");
    inputs.insert(inputs.len() - 1, (born, JournalInput::Inherit(Box::new(heritage))));
    if let Some((origin, record)) = genesis.origin.as_mut().zip(parent.chain) {
        origin.parent = record
            .totals
            .identity
            .filter(|_| record.origin.is_same_chain(origin.chain_id, origin.genesis))
            .map(|identity| identity.id);
    }
    Ok(())
}
