//! Reads from a journal what its owner is to be sent. The journal is the queue, so nothing that was committed is lost
//! in a crash, and the heartbeat never waits for a receiver.

use std::collections::BTreeMap;
use std::path::Path;

use golem_alerts::Alert;
use golem_core::{Span, Timestamp, Untrusted};
use golem_scene::{BeatKind, Narrator};
use golem_store::Store;

use crate::entry::{Announcement, Consequences, JournalInput, Topic};
use crate::error::Error;

const INPUTS_A_LOOK: u64 = 4_096;
/// An alert whose figures alone have changed is sent again no sooner than this.
const REPEAT_AFTER: Span = Span::from_seconds(600);

/// A reader of what a Golem's owner is to be sent.
pub struct AlertLog {
    store: Store,
    name: String,
    /// The last input that has been read.
    read_to: u64,
    narrator: Narrator,
    /// Each alert that has been read and has not ended, and its time.
    standing: BTreeMap<Topic, (Timestamp, String)>,
}

impl AlertLog {
    /// An alert's id is its input's number times this, plus its place among that input's alerts.
    pub const IDS_AN_INPUT: u64 = 1_000;

    /// The number of the last input in a folder's journal, or 0 if it has none.
    pub fn head(folder: &Path) -> u64 {
        Store::open(folder).and_then(|store| store.head()).unwrap_or(0)
    }

    /// Reads what follows input `after`, in a folder whose host has started. `name` is the Golem's in each alert.
    pub fn open(folder: &Path, name: &str, after: u64) -> Result<Self, Error> {
        let (store, narrator) = (Store::open(folder)?, Narrator::default());
        Ok(Self { store, name: name.into(), read_to: after, narrator, standing: BTreeMap::new() })
    }

    /// The last input that has been read.
    pub fn read_to(&self) -> u64 {
        self.read_to
    }

    /// The alerts of some of the next inputs, or `None` if there are no more. A damaged input is an alert itself.
    pub fn more(&mut self) -> Result<Option<Vec<Alert>>, Error> {
        let last = self.store.head()?.min(self.read_to + INPUTS_A_LOOK);
        if last <= self.read_to {
            return Ok(None);
        }
        let mut rows = Vec::new();
        let read = self.store.rows::<Error>(self.read_to + 1..=last, |row| {
            rows.push(Consequences::read_with_input(&self.store, row)?);
            Ok(())
        });
        let mut alerts = Vec::new();
        for (Consequences { time, facts, .. }, input) in rows {
            let told = facts.iter().filter_map(|fact| self.narrator.tell(fact));
            let mut news = Vec::from_iter(told.filter_map(|(beat, text)| Some((kind_of(beat)?, text))));
            news.extend(self.tell_input(time, input));
            alerts.extend(self.number(time, news));
        }
        match read {
            Err(error @ Error::Store(golem_store::StoreError::Damaged(..))) => {
                alerts.extend(self.number(Timestamp::default(), vec![("alert", error.to_string())]));
            }
            Err(error) if alerts.is_empty() => return Err(error),
            _ => {}
        }
        Ok(Some(alerts))
    }

    /// Counts one more input as read, and makes alerts of its news.
    fn number(&mut self, time: Timestamp, news: Vec<(&'static str, String)>) -> Vec<Alert> {
        self.read_to += 1;
        let alert = |((kind, text), id): ((&'static str, String), u64)| {
            let lines = Vec::from_iter(text.lines().map(|line| Untrusted::new(line).to_string()));
            Alert { id, ..Alert::new(&self.name, kind, time, lines.join("\n")) }
        };
        news.into_iter().zip(self.read_to * Self::IDS_AN_INPUT..).map(alert).collect()
    }

    fn tell_input(&mut self, time: Timestamp, input: JournalInput) -> Option<(&'static str, String)> {
        match input {
            JournalInput::Announce(Announcement::Halted, text) => Some(("halted", text)),
            JournalInput::Announce(Announcement::Stopped, text) => Some(("stopped", text)),
            JournalInput::Announce(Announcement::Running, text) => Some(("status", text)),
            JournalInput::Announce(Announcement::Unguarded, text) => Some(("unguarded", text)),
            JournalInput::Alert(topic, None) => {
                Some(("resolved", format!("this is over: {}", self.standing.remove(&topic)?.1)))
            }
            JournalInput::Alert(topic, Some(text)) => {
                let words = |text: &str| text.replace(|character: char| !character.is_alphabetic(), "");
                let is_repeat = |(since, old): &(Timestamp, String)| {
                    time - *since < REPEAT_AFTER && words(old) == words(&text)
                };
                if self.standing.get(&topic).is_some_and(is_repeat) {
                    return None;
                }
                self.standing.insert(topic, (time, text.clone()));
                Some(("alert", text))
            }
            _ => None,
        }
    }
}

fn kind_of(beat: BeatKind) -> Option<&'static str> {
    match beat {
        BeatKind::Trade => Some("trade"),
        BeatKind::Failure => Some("failure"),
        BeatKind::Phase => Some("phase"),
        BeatKind::Birth => Some("birth"),
        BeatKind::Death => Some("death"),
        BeatKind::Quiet | BeatKind::Refusal | BeatKind::Mind | BeatKind::Other => None,
    }
}
