//! A message in transit, and the signature (its seal) that proves its author.

use alloy_primitives::{hex, keccak256};
use golem_coordination::{Layer, PeerMessage};
use golem_core::{Span, Timestamp};
use golem_evm::{B256, Bytes, LocalKey, Statement};
use serde::{Deserialize, Serialize};

use crate::Pass;

const NAME_PREFIX: &str = "styx-";
const NAME_DIGITS: usize = 20;

/// One line of Golems, as Styx knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// The pass that its owner signed for its key.
    pub pass: Pass,
    /// Its ERC-8004 id.
    pub agent: u64,
    /// The first hash of its audit log, which tells apart two Golems that share a key.
    pub log: B256,
}

impl Author {
    /// Its name, which nobody without its key and its pass can take.
    pub fn name(&self) -> String {
        let hash = keccak256([&self.pass.owner[..], &self.pass.key[..], &self.log[..]].concat());
        format!("{}{}", NAME_PREFIX, hex::encode(&hash[..NAME_DIGITS / 2]))
    }

    /// Whether text has the form of a name.
    pub fn is_name(text: &str) -> bool {
        let digits = text.strip_prefix(NAME_PREFIX).unwrap_or("");
        digits.len() == NAME_DIGITS && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    }

    fn statement<'a>(&self, word: &PeerMessage, contents: &'a str) -> Statement<'a> {
        let death = if let PeerMessage::Stain(stain) = word {
            Some((stain.generation, format!("{:?}", stain.cause).to_lowercase()))
        } else {
            None
        };
        Statement { agent: self.agent, log: self.log, contents, death }
    }

    /// Seals an envelope with the key of its pass.
    pub fn seal(&self, key: &LocalKey, envelope: &Envelope) -> SealedEnvelope {
        let text = serde_json::to_string(envelope).expect("it is JSON");
        SealedEnvelope { seal: self.pass.registries.seal(key, &self.statement(&envelope.word, &text)), text }
    }

    /// The envelope, if this author's key sealed it. The pass is for the caller to check.
    pub fn open(&self, sealed: &SealedEnvelope) -> Result<Envelope, String> {
        let envelope = sealed.peek()?;
        match self.pass.registries.signer_of(&self.statement(&envelope.word, &sealed.text), &sealed.seal) {
            Some(key) if key == self.pass.key => Ok(envelope),
            _ => Err("its seal is not its author's".into()),
        }
    }
}

/// A message, and the market that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    /// It rises with each of an author's messages.
    pub serial: u64,
    /// How far it may go.
    pub layer: Layer,
    /// When it was said.
    pub at: Timestamp,
    /// Its author's market.
    pub market: String,
    /// The length of its author's bars.
    pub tick: Span,
    /// The message.
    pub word: PeerMessage,
}

/// An envelope as the exact text that was signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealedEnvelope {
    /// The envelope, in JSON.
    pub text: String,
    /// An EIP-712 signature.
    pub seal: Bytes,
}

impl SealedEnvelope {
    /// The most bytes of text.
    pub const MAX_TEXT: usize = 8 << 10;

    /// The envelope, if it is well formed. The seal is not checked.
    pub fn peek(&self) -> Result<Envelope, String> {
        if self.text.len() > Self::MAX_TEXT || self.seal.len() != 65 {
            return Err("an entry may be 8 kB at most, with a seal of 65 bytes".into());
        }
        let envelope: Envelope =
            serde_json::from_str(&self.text).map_err(|_| "it is not an entry that this Bardo can read")?;
        let is_sound = envelope.word.is_sound()
            && envelope.word.layer(envelope.layer) == envelope.layer
            && envelope.serial <= i64::MAX as u64;
        is_sound
            .then_some(envelope)
            .ok_or_else(|| "it holds an address, or something that no Golem would say".into())
    }
}
