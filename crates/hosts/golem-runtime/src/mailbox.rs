//! A Golem's folder, as its link to Styx uses it. What it says is in the journal with the tick that caused it, and what
//! it hears goes in with the cursor that follows. So the link keeps no state, and can be cut at any instant.

use std::ops::RangeInclusive;
use std::path::Path;

use golem_core::{PredictionDomain, Situation, Span, Untrusted};
use golem_evm::B256;

use crate::entry::Consequences;
use crate::error::Error;
use crate::journal::Journal;
use crate::post::{Cursor, Inbox, Said};

const INPUTS_A_LOOK: u64 = 4_096;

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
    journal: Journal,
    inbox: Inbox,
    /// The last serial that the relay has, and the next input to read.
    acked: u64,
    next: u64,
}

impl Mailbox {
    /// Opens the folder without disturbing a host that is running there.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let journal = Journal::open(folder)?;
        let state = journal.recover()?;
        let trading = state.core.trading();
        Ok(Self {
            log: state.root,
            agent: state.chain.as_ref().and_then(|record| record.totals.identity).map(|identity| identity.id),
            title: trading.strategy().title().clone(),
            market: trading.strategy().market().to_string(),
            tick: trading.interval(),
            situation: trading.situation(),
            cursor: state.inbox.cursor,
            journal,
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
        self.journal.store.notable_rows::<Error>(inputs, |row| {
            words.extend(Consequences::read(&self.journal.store, row)?.said);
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
        let (head, mut words) = (self.journal.store.head()?, Vec::new());
        while words.is_empty() && self.next <= head {
            let last = head.min(self.next + INPUTS_A_LOOK);
            (words, self.next) = (self.words(self.next..=last)?, last + 1);
            words.retain(|said| said.serial > self.acked);
        }
        Ok(words)
    }
}
