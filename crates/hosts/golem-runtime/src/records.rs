//! All that a Golem's folder can tell its owner.

use std::collections::VecDeque;
use std::path::Path;

use golem_grimoire::Archive;
use golem_results::Trade;
use golem_store::{Lock, Store, StoreError};

use crate::lines::{self, Line};
use crate::state::{Document, State, TESTAMENT, decode};
use crate::{Error, Status};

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
        let store = Store::open(folder)?;
        let mut state = State::recover(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        let (mut trades, mut testaments) = (VecDeque::new(), VecDeque::new());
        let line = |line| {
            if let Line::Trade(trade, _) = line {
                keep(&mut trades, TRADES, trade);
            }
            Ok(())
        };
        lines::each(&store, line, |output| {
            if output.kind == TESTAMENT {
                keep(&mut testaments, TESTAMENTS, decode::<Document>(&store, &output.body)?.text);
            }
            Ok(())
        })?;
        let grimoire = state.engine.grimoire().export();
        Ok(Self { status: Status::of(&mut state, Lock::is_held(folder))?, grimoire, trades, testaments })
    }
}
