//! What passes over the WebSocket: one JSON object a frame, named by its `type`.

use golem_coordination::Trail;
use golem_core::{Span, Untrusted};
use golem_evm::{B256, Bytes, LocalKey, signer_of};
use serde::{Deserialize, Serialize};

use crate::{Author, OwnerCommand, SealedEnvelope};

/// The version of these frames.
pub const VERSION: u32 = 1;
/// The most bytes in a frame.
pub const MAX_FRAME: usize = 1 << 20;

/// A Golem's answer to a challenge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    /// Who it is.
    pub author: Author,
    /// The relay that it thinks it has reached. It is signed, so that one relay cannot pass on another's challenge.
    pub origin: String,
    /// Its strategy's title.
    pub title: Untrusted,
    /// Its market.
    pub market: String,
    /// The length of its bars.
    pub tick: Span,
    /// The relay's epoch, and the last entry that it has from it.
    pub cursor: (u64, u64),
    /// The signature of the challenge, by the key of its pass.
    pub signature: Bytes,
}

impl Hello {
    fn text(&self, nonce: B256) -> String {
        format!(
            "Connect to the Styx relay at {}\nGolem: {}\nIdentity: {}\nChallenge: {nonce}",
            self.origin,
            self.author.name(),
            self.author.agent
        )
    }

    /// This hello, signed for this challenge.
    pub fn signed(self, key: &LocalKey, nonce: B256) -> Self {
        Self { signature: key.sign_text(&self.text(nonce)), ..self }
    }

    /// Whether the key of its pass signed it for this challenge.
    pub fn is_signed(&self, nonce: B256) -> bool {
        signer_of(&self.text(nonce), &self.signature) == Some(self.author.pass.key)
    }
}

/// A relay's answer to a hello.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// The serial of the last message that it has from this Golem.
    pub acked: u64,
    /// It changes when the relay's ids stop meaning what they did.
    pub epoch: u64,
    /// Whether the Golem has the reputation for Lethe.
    pub lethe: bool,
    /// A bearer token for putting snapshots.
    pub token: String,
}

/// A frame from a Golem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientFrame {
    /// Its first frame.
    Hello(Box<Hello>),
    /// A message for the relay to store and forward.
    Write(SealedEnvelope),
    /// What its screens show.
    Scene {
        /// In JSON.
        scene: String,
    },
    /// The result of a command.
    Answer {
        /// The command's id.
        id: u64,
        /// Its reply, or why it refused.
        result: Result<String, String>,
    },
}

/// A frame from a relay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RelayFrame {
    /// Its first frame.
    Challenge {
        /// The version of the frames that follow.
        version: u32,
        /// What to sign.
        nonce: B256,
    },
    /// The Golem has been admitted.
    Welcome(Welcome),
    /// The oldest write that had no answer is on disk, or has been refused.
    Ack {
        /// Why it was refused.
        refusal: Option<String>,
    },
    /// A sibling's message.
    Word {
        /// It rises from entry to entry within an epoch.
        id: u64,
        /// The sibling.
        author: Box<Author>,
        /// The message.
        sealed: SealedEnvelope,
    },
    /// A trail of Lethe's field in the Golem's market.
    Trail {
        /// The trail.
        trail: Trail,
        /// Whether it was laid with bars of about the Golem's length.
        same_pace: bool,
    },
    /// The owner is watching, and wants scenes for a while.
    Want,
    /// The owner's command.
    Order {
        /// The id to answer with.
        id: u64,
        /// The command.
        order: OwnerCommand,
    },
    /// The relay is closing the connection.
    Bye {
        /// A name for programs.
        error: String,
        /// The reason, for people.
        message: String,
    },
    /// A frame of a later version, which is ignored.
    #[serde(other)]
    Unknown,
}
