//! A Golem's folder, as its link to Styx uses it. What it says is in the journal with the tick that caused it, and what
//! it hears goes in with the cursor that follows. So the link keeps no state, and can be cut at any instant.

use std::collections::BTreeMap;
use std::path::Path;

use golem_chain::B256;
use golem_coordination::{Layer, Tiding, Word};
use golem_core::PredictionDomain;
use golem_core::{Situation, Span, Timestamp, Untrusted};
use golem_store::{Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::state::{State, WORD, decode};

const SERIALS_AN_INPUT: u64 = 1_000;
const INPUTS_A_LOOK: u64 = 4_096;
/// As many as a relay lets one owner have.
const MOST_AUTHORS: usize = 1_000;

/// Something that a Golem has said.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Said {
    /// It rises from word to word.
    pub serial: u64,
    /// How far it may go.
    pub layer: Layer,
    /// When it was said.
    pub at: Timestamp,
    /// What was said.
    pub word: Word,
}

impl Said {
    pub(crate) fn serial(seq: u64, position: usize) -> u64 {
        seq * SERIALS_AN_INPUT + position as u64
    }
}

/// A relay's epoch, and the id of the last of its entries that has been taken.
pub type Cursor = (u64, u64);

/// What has come from a relay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Post {
    /// Where the next is to start.
    pub cursor: Cursor,
    /// Each with its author's name and serial, unless it is from Lethe.
    pub tidings: Vec<(Option<(String, u64)>, Tiding)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Inbox {
    cursor: Cursor,
    /// Each sibling's last serial, and the post that it came in. With this, not even a relay can have a word heard twice.
    authors: BTreeMap<String, (u64, u64)>,
    posts: u64,
}

impl Inbox {
    /// What is new in a post.
    pub(crate) fn open(&mut self, Post { cursor, mut tidings }: Post) -> Vec<Tiding> {
        (self.cursor, self.posts) = (cursor, self.posts + 1);
        tidings.retain(|(from, _)| {
            from.as_ref().is_none_or(|(name, serial)| {
                let is_new = self.authors.get(name).is_none_or(|(last, _)| serial > last);
                self.authors.extend(is_new.then(|| (name.clone(), (*serial, self.posts))));
                is_new
            })
        });
        while self.authors.len() > MOST_AUTHORS {
            let oldest = self.authors.iter().min_by_key(|(_, (_, post))| *post).map(|(name, _)| name.clone());
            self.authors.remove(&oldest.unwrap_or_default());
        }
        tidings.into_iter().map(|(_, tiding)| tiding).collect()
    }
}

/// Who a Golem is, as of when this was opened, and a reader of what it says.
#[non_exhaustive]
pub struct Mailbox {
    /// The first link of its audit log.
    pub log: B256,
    /// Its latest ERC-8004 id, if it has registered itself.
    pub agent: Option<u64>,
    /// Its strategy's title.
    pub title: Untrusted,
    /// Its market.
    pub market: String,
    /// The length of its bars.
    pub tick: Span,
    /// What its world is like.
    pub situation: Situation,
    /// How far it has heard.
    pub cursor: Cursor,
    store: Store,
    /// The last serial that has been given out, or could have been.
    read: u64,
}

impl Mailbox {
    /// Opens the folder without disturbing a host that is running there.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let store = Store::open(folder)?;
        let state = State::recover(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        let trading = state.engine.domain();
        Ok(Self {
            log: state.root,
            agent: state.chain.as_ref().and_then(|record| record.facts.identity).map(|identity| identity.id),
            title: trading.strategy().title().clone(),
            market: trading.strategy().market().to_string(),
            tick: trading.interval(),
            situation: trading.situation(),
            cursor: state.inbox.cursor,
            store,
            read: 0,
        })
    }

    /// Goes on from the word after this one.
    pub fn skip_to(&mut self, serial: u64) {
        self.read = serial;
    }

    /// Some of the next words. There are none only if it has said no more.
    pub fn more(&mut self) -> Result<Vec<Said>, Error> {
        let (head, mut words) = (self.store.head()?, Vec::new());
        while words.is_empty() && self.read.saturating_add(1) < Said::serial(head + 1, 0) {
            let first = (self.read + 1) / SERIALS_AN_INPUT;
            let last = head.min(first + INPUTS_A_LOOK);
            self.store.outputs::<Error>(first..=last, |output| {
                words.extend(
                    (output.kind == WORD).then(|| decode::<Said>(&self.store, &output.body)).transpose()?,
                );
                Ok(())
            })?;
            words.retain(|said| said.serial > self.read);
            self.read = Said::serial(last + 1, 0) - 1;
        }
        Ok(words)
    }
}
