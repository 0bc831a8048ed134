//! What an owner signs to read from a relay, and to command a Golem through one.

use golem_core::{Span, Timestamp};
use golem_evm::{Address, Bytes, ChainError, LocalKey, OwnerSigner};
use serde::{Deserialize, Serialize};

use crate::owner_signatures::OwnerSignatures;

/// How far a command's time may be from a Golem's clock, in milliseconds.
const MAX_CLOCK_SKEW: u64 = 60_000;

/// A bearer token for one relay, which an owner makes alone.
pub struct Login;

impl Login {
    /// The longest that one may last.
    pub const LONGEST: Span = Span::HOUR;

    fn text(origin: &str, until: i64) -> String {
        format!(
            "Sign in to the Styx relay at {origin}\nThis costs nothing, and moves no money.\nUntil: {until}"
        )
    }

    /// How long a new token lasts: half of the longest time, which leaves room for clocks that differ.
    pub const LASTS: Span = Span::from_seconds(1_800);

    /// Signs a token with a key.
    pub fn sign(owner: &LocalKey, origin: &str, now: Timestamp) -> String {
        Self::sign_as(&owner.clone().into(), owner.address(), origin, now).expect("a key always signs")
    }

    /// Has the key or the wallet of this owner sign a token.
    pub fn sign_as(
        signer: &OwnerSigner,
        owner: Address,
        origin: &str,
        now: Timestamp,
    ) -> Result<String, ChainError> {
        let until = (now + Self::LASTS).unix();
        let signature = signer.sign_text(&format!("sign in to {origin}"), &Self::text(origin, until))?;
        Ok(format!("{owner}.{until}.{signature}"))
    }

    /// The token's owner, if it is for one of these origins and has not ended.
    pub fn check(
        token: &str,
        origins: &[String],
        now: Timestamp,
        signatures: &OwnerSignatures,
    ) -> Result<Option<Address>, ChainError> {
        let in_force = now.unix()..=(now + Self::LONGEST).unix();
        let Some((owner, until, signature)) =
            Self::parse(token).filter(|(_, until, _)| in_force.contains(until))
        else {
            return Ok(None);
        };
        let texts = Vec::from_iter(origins.iter().map(|origin| Self::text(origin, until)));
        Ok(signatures.has_signed(owner, &texts, &signature)?.then_some(owner))
    }

    fn parse(token: &str) -> Option<(Address, i64, Bytes)> {
        let [owner, until, signature] = Vec::from_iter(token.splitn(3, '.')).try_into().ok()?;
        Some((owner.parse().ok()?, until.parse().ok()?, signature.parse().ok()?))
    }
}

/// An owner's command to one Golem.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerCommand {
    /// Such as `pause`.
    pub verb: String,
    /// Its argument, such as a strategy's text.
    pub words: String,
    /// When it was signed, in Unix milliseconds.
    pub issued: u64,
    signature: Bytes,
}

impl OwnerCommand {
    /// Has an owner's key or wallet sign a command for the Golem of this name.
    pub fn sign(
        owner: &OwnerSigner,
        name: &str,
        (verb, words): (&str, &str),
        issued: u64,
    ) -> Result<Self, ChainError> {
        let command = Self { verb: verb.into(), words: words.into(), issued, signature: Bytes::new() };
        let what = format!("sign the order `{verb}` for {name}, within a minute");
        Ok(Self { signature: owner.sign_text(&what, &command.text(name))?, ..command })
    }

    fn text(&self, name: &str) -> String {
        format!(
            "Bardo order\nGolem: {name}\nIssued: {}\nOrder: {}",
            self.issued,
            serde_json::json!([self.verb, self.words])
        )
    }

    /// Fails unless this owner signed it for this Golem, within a minute of `now` and later than `last`.
    pub fn check(
        &self,
        owner: Address,
        name: &str,
        (last, now): (u64, u64),
        signatures: &OwnerSignatures,
    ) -> Result<(), ChainError> {
        let complaint = if !signatures.has_signed(owner, &[self.text(name)], &self.signature)? {
            "the order is not signed by the Golem's owner"
        } else if self.issued <= last || self.issued.abs_diff(now) > MAX_CLOCK_SKEW {
            "the order is old or has been obeyed; sign it within a minute, and check that both machines have the right time"
        } else {
            return Ok(());
        };
        Err(ChainError::Input(complaint.into()))
    }
}
