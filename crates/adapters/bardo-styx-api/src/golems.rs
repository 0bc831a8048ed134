//! An owner's Golems, as a relay knows them.

use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A Golem that has connected to the relay.
#[derive(Serialize, Deserialize)]
pub struct RelayedGolem {
    /// Its name on the relay.
    pub name: Untrusted,
    /// Its strategy's title.
    pub title: Untrusted,
    /// The market that it trades.
    pub market: Untrusted,
    /// The address of the key that signs its messages.
    pub key: String,
    /// Its ERC-8004 id.
    pub agent: i64,
    /// Whether its reputation admits it to Lethe.
    pub lethe: bool,
    /// When it was last connected.
    pub seen_at: Option<Timestamp>,
    /// When it last uploaded a snapshot.
    pub snapshot_at: Option<Timestamp>,
    /// Whether it is connected now.
    pub connected: bool,
}

impl RelayedGolem {
    /// Whether it is connected, or when it last was, in words.
    pub fn presence(&self) -> String {
        match self.seen_at {
            _ if self.connected => "connected".into(),
            Some(time) => format!("last seen {time}"),
            None => "never seen".into(),
        }
    }
}

/// All of an owner's Golems.
#[derive(Serialize, Deserialize)]
pub struct RelayedGolems {
    /// In order of name.
    pub golems: Vec<RelayedGolem>,
}

/// What screens draw of a Golem.
#[derive(Serialize, Deserialize)]
pub struct RelayedScene {
    /// The Golem.
    #[serde(flatten)]
    pub golem: RelayedGolem,
    /// It changes with the scene, and is 0 until the Golem has sent one.
    pub tag: u64,
    /// Null if the caller has it already. The relay passes it on without reading it.
    pub scene: Option<Value>,
}

/// A Golem's answer to its owner's command.
#[derive(Serialize, Deserialize)]
pub struct RelayedReply {
    /// The answer as the Golem gave it, which may have many lines.
    pub message: String,
}

/// The Golems whose records the relay has deleted.
#[derive(Serialize, Deserialize)]
pub struct ForgottenGolems {
    /// The key whose passes were ended, if it was expelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Their names.
    pub forgotten: Vec<Untrusted>,
}
