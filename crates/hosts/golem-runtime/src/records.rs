//! All that a Golem's folder can tell its owner.

use std::collections::VecDeque;
use std::path::Path;

use golem_facts::{Fact, LifeEvent};
use golem_grimoire::Archive;
use golem_portfolio::Receipt;
use golem_results::Trade;
use golem_store::Lock;

use crate::error::Error;
use crate::journal::{Journal, each_standing_fact};
use crate::present::ReaderContext;
use crate::status::Status;

const TRADES: usize = 200;
const TESTAMENTS: usize = 10;

/// A Golem's records, as of its last commit.
#[derive(Clone, Debug)]
pub struct Records {
    /// How it stands.
    pub status: Status,
    /// What it remembers.
    pub grimoire: Archive,
    /// Its last 200 trades, oldest first.
    pub trades: VecDeque<Trade>,
    /// The text of its line's last 10 testaments, oldest first.
    pub testaments: VecDeque<String>,
}

fn keep<T>(latest: &mut VecDeque<T>, most: usize, new: T) {
    latest.drain(..latest.len().saturating_sub(most - 1));
    latest.push_back(new);
}

impl Records {
    /// Reads the folder without disturbing a host that is running there.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let journal = Journal::open(folder)?;
        let (mut trades, mut testaments) = (VecDeque::new(), VecDeque::new());
        each_standing_fact(&journal.store, |_, fact| {
            if let Some((update, execution)) = fact.execution()
                && let Receipt::Fill(fill) = execution.receipt
            {
                keep(&mut trades, TRADES, Trade { time: execution.time, rule: update.sender.clone(), fill });
            } else if let Fact::Life(LifeEvent::Died { text, .. }) = fact {
                keep(&mut testaments, TESTAMENTS, text.clone());
            }
            Ok(())
        })?;
        let state = journal.recover()?;
        let (running, reader) = (Lock::is_held(folder), ReaderContext::of(folder));
        let status = Status::of(state.tracker(), state.published(), state.now(), running, &reader)?;
        Ok(Self { status, grimoire: state.engine().grimoire().export(), trades, testaments })
    }
}
