//! What passes between a Golem and Styx, as its journal keeps it.

use std::collections::BTreeMap;

use golem_coordination::{InboundMessage, Layer, PeerMessage};
use golem_core::Timestamp;
use serde::{Deserialize, Serialize};

/// A serial has the minute, then the input, then the word's place among that input's words, in so many bits. With
/// the minute first, a Golem that is put back from a backup does not use its serials again.
const SERIAL_BITS: [u32; 3] = [25, 30, 8];
const FIRST_MINUTE: i64 = 29_000_000;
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

    pub(crate) fn seq_of(serial: u64) -> u64 {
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
    pub(crate) cursor: Cursor,
    /// Each sibling's last serial, and the post that it came in. With this, not even a relay can have a word heard twice.
    authors: BTreeMap<String, (u64, u64)>,
    posts: u64,
}

impl Inbox {
    pub(crate) fn is_new(&mut self, name: &str, serial: u64) -> bool {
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
