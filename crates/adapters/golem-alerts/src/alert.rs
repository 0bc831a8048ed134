//! One message to a Golem's owner.

use golem_core::Timestamp;
use serde::Serialize;

/// One message to a Golem's owner. A webhook is posted this as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Alert {
    /// With `kind`, it tells an alert that is sent again from a new one.
    pub id: u64,
    /// The Golem's name.
    pub golem: String,
    /// What sort of thing has happened, such as `trade`.
    pub kind: &'static str,
    /// When it did.
    pub time: Timestamp,
    /// What happened.
    pub text: String,
}

impl Alert {
    /// One that is of no row of a journal, and has its time for an id.
    pub fn new(golem: &str, kind: &'static str, time: Timestamp, text: impl Into<String>) -> Self {
        Self { id: time.unix().unsigned_abs(), golem: golem.into(), kind, time, text: text.into() }
    }

    /// As a chat shows it.
    pub(crate) fn line(&self) -> String {
        format!("{}: {}", self.golem, self.text)
    }
}

/// A text of at most so many units of UTF-16, which is how chats count. The middle is left out, since an alert ends
/// with the command to run.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    if text.encode_utf16().count() <= most {
        return text.into();
    }
    let half = |characters: &mut dyn Iterator<Item = char>| {
        let mut units = 0;
        Vec::from_iter(characters.take_while(|character| {
            units += character.len_utf16();
            units < most / 2
        }))
    };
    let (start, end) = (half(&mut text.chars()), half(&mut text.chars().rev()));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}
