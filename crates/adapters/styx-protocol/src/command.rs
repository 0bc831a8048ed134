//! What an owner signs to read from a relay, and to command a Golem through one.

use alloy_primitives::hex;
use golem_core::{Span, Timestamp};
use golem_evm::{Address, Bytes, LocalKey, signer_of};
use serde::{Deserialize, Serialize};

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

    /// Signs a token for half of the longest time, which leaves room for clocks that differ.
    pub fn sign(owner: &LocalKey, origin: &str, now: Timestamp) -> String {
        let until = now.unix() + Self::LONGEST.seconds() / 2;
        format!("{}.{until}.{}", owner.address(), owner.sign_text(&Self::text(origin, until)))
    }

    /// The token's owner, if it is for one of these origins and has not ended.
    pub fn check(token: &str, origins: &[String], now: Timestamp) -> Option<Address> {
        let [owner, until, signature] = Vec::from_iter(token.splitn(3, '.')).try_into().ok()?;
        let (owner, signature) = (owner.parse().ok()?, hex::decode(signature).ok()?);
        let until =
            until.parse().ok().filter(|until| (now.unix()..=(now + Self::LONGEST).unix()).contains(until))?;
        origins
            .iter()
            .any(|origin| signer_of(&Self::text(origin, until), &signature) == Some(owner))
            .then_some(owner)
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
    /// Signs a command for the Golem of this name.
    pub fn sign(owner: &LocalKey, name: &str, (verb, words): (&str, &str), issued: u64) -> Self {
        let command = Self { verb: verb.into(), words: words.into(), issued, signature: Bytes::new() };
        Self { signature: owner.sign_text(&command.text(name)), ..command }
    }

    fn text(&self, name: &str) -> String {
        format!(
            "Bardo order\nGolem: {name}\nIssued: {}\nOrder: {}",
            self.issued,
            serde_json::json!([self.verb, self.words])
        )
    }

    /// Fails unless this owner signed it for this Golem, within a minute of `now` and later than `last`.
    pub fn check(&self, owner: Address, name: &str, (last, now): (u64, u64)) -> Result<(), &'static str> {
        if signer_of(&self.text(name), &self.signature) != Some(owner) {
            Err("the order is not signed by the Golem's owner")
        } else if self.issued <= last || self.issued.abs_diff(now) > MAX_CLOCK_SKEW {
            Err("the order is old or has been obeyed; check that both machines have the right time")
        } else {
            Ok(())
        }
    }
}
