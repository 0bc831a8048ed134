//! A Golem's folder, as its link to Styx uses it. What it says is in the journal with the tick that caused it, and what
//! it hears goes in with the cursor that follows. So the link keeps no state, and can be cut at any instant.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use golem_coordination::{InboundMessage, Layer, PeerMessage};
use golem_core::{PredictionDomain, Situation, Span, Timestamp, Untrusted};
use golem_evm::B256;
use golem_store::{Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::state::{State, WORD, decode};

/// A serial has the minute, then the input, then the word's place among that input's outputs, in so many bits. With
/// the minute first, a Golem that is put back from a backup does not use its serials again.
const SERIAL_BITS: [u32; 3] = [25, 30, 8];
const FIRST_MINUTE: i64 = 29_000_000;
const INPUTS_A_LOOK: u64 = 4_096;
/// As many as a relay lets one owner have.
const MOST_AUTHORS: usize = 1_000;

/// Something that a Golem has said.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    /// It rises from word to word.
    pub serial: u64,
    /// How far it may go.
    pub layer: Layer,
    /// When it was said.
    pub at: Timestamp,
    /// What was said.
    pub word: PeerMessage,
}

impl Said {
    pub(crate) fn serial(time: Timestamp, seq: u64, position: usize) -> u64 {
        let parts = [(time.unix() / 60 - FIRST_MINUTE).max(0).unsigned_abs(), seq, position as u64];
        parts
            .into_iter()
            .zip(SERIAL_BITS)
            .fold(0, |serial, (part, bits)| serial << bits | part.min((1 << bits) - 1))
    }

    fn seq_of(serial: u64) -> u64 {
        serial >> SERIAL_BITS[2] & ((1 << SERIAL_BITS[1]) - 1)
    }
}

/// A relay's epoch, and the id of the last of its entries that has been taken.
pub type Cursor = (u64, u64);

/// What has come from a relay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// Where the next is to start.
    pub cursor: Cursor,
    /// Each with its author's name and serial, unless it is from Lethe.
    pub tidings: Vec<(Option<(String, u64)>, InboundMessage)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Inbox {
    cursor: Cursor,
    /// Each sibling's last serial, and the post that it came in. With this, not even a relay can have a word heard twice.
    authors: BTreeMap<String, (u64, u64)>,
    posts: u64,
}

impl Inbox {
    fn is_new(&mut self, name: &str, serial: u64) -> bool {
        let is_new = self.authors.get(name).is_none_or(|(last, _)| serial > *last);
        self.authors.extend(is_new.then(|| (name.into(), (serial, self.posts))));
        is_new
    }

    /// What is new in a post.
    pub(crate) fn open(&mut self, Post { cursor, mut tidings }: Post) -> Vec<InboundMessage> {
        (self.cursor, self.posts) = (cursor, self.posts + 1);
        tidings.retain(|(from, _)| from.as_ref().is_none_or(|(name, serial)| self.is_new(name, *serial)));
        while self.authors.len() > MOST_AUTHORS {
            let oldest = self.authors.iter().min_by_key(|(_, (_, post))| *post).map(|(name, _)| name.clone());
            self.authors.remove(&oldest.unwrap_or_default());
        }
        tidings.into_iter().map(|(_, inbound)| inbound).collect()
    }
}

/// Who a Golem is, as of when this was opened, and a reader of what it says.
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
    inbox: Inbox,
    /// The last serial that the relay has, and the next input to read.
    acked: u64,
    next: u64,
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
            inbox: state.inbox,
            acked: 0,
            next: 1,
        })
    }

    /// Whether a sibling's word has yet to be heard. It is so only once.
    pub fn is_new(&mut self, author: &str, serial: u64) -> bool {
        self.inbox.is_new(author, serial)
    }

    fn words(&self, inputs: RangeInclusive<u64>) -> Result<Vec<Said>, Error> {
        let mut words = Vec::new();
        self.store.outputs::<Error>(inputs, |output| {
            words.extend(
                (output.kind == WORD).then(|| decode::<Said>(&self.store, &output.body)).transpose()?,
            );
            Ok(())
        })?;
        Ok(words)
    }

    /// Goes on from the word after this one, which a journal from a backup may not have.
    pub fn skip_to(&mut self, serial: u64) -> Result<(), Error> {
        let seq = Said::seq_of(serial);
        let is_here = self.words(seq..=seq)?.iter().any(|said| said.serial == serial);
        (self.acked, self.next) = (serial, if is_here { seq } else { 1 });
        Ok(())
    }

    /// Some of the next words. There are none only if it has said no more.
    pub fn more(&mut self) -> Result<Vec<Said>, Error> {
        let (head, mut words) = (self.store.head()?, Vec::new());
        while words.is_empty() && self.next <= head {
            let last = head.min(self.next + INPUTS_A_LOOK);
            (words, self.next) = (self.words(self.next..=last)?, last + 1);
            words.retain(|said| said.serial > self.acked);
        }
        Ok(words)
    }
}
