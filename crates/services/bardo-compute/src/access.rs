//! Signing in with a wallet, by ERC-4361.

use alloy_primitives::hex;
use bardo_sql::params;
use golem_evm::{Address, B256, Bytes};
use hmac::Mac;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::core::{Core, mac, timestamp};

/// In milliseconds.
const CHALLENGE_LIFE: i64 = 300_000;
const LOGIN_LIFE: i64 = 86_400_000;

/// Only this is stored, so the database holds nothing that signs anyone in.
pub(crate) fn fingerprint(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

pub(crate) fn unauthorized(message: &str) -> Error {
    Error::refused(401, "unauthorized", message)
}

impl Core {
    pub(crate) fn authority(&self) -> bardo_ssh::Authority {
        bardo_ssh::Authority::new(&self.derive("ssh", ""))
    }

    fn seal(&self, owner: Address, stamp: &str) -> hmac::Hmac<Sha256> {
        mac(self.secret.expose().as_bytes(), &format!("challenge:{owner}{stamp}"))
    }

    fn message(&self, owner: Address, nonce: &str, issued: i64) -> String {
        let url = &self.settings.url;
        format!(
            "{} wants you to sign in with your Ethereum account:\n{owner}\n\nSign in to Bardo Compute. This costs nothing, and moves no money.\n\n\
             URI: {url}\nVersion: 1\nChain ID: {}\nNonce: {nonce}\nIssued At: {}\nExpiration Time: {}",
            url.split('/').nth(2).unwrap_or_default(),
            self.venue.book.chain_id,
            timestamp(issued),
            timestamp(issued + CHALLENGE_LIFE),
        )
    }

    /// A nonce and the text to sign. The nonce carries its own time and seal, so asking for one stores nothing.
    pub(crate) fn challenge(&self, owner: Address) -> (String, String) {
        let issued = self.now();
        let stamp = format!("{issued:016x}{}", hex::encode(&B256::random()[..8]));
        let nonce = format!("{stamp}{}", hex::encode(self.seal(owner, &stamp).finalize().into_bytes()));
        (nonce.clone(), self.message(owner, &nonce, issued))
    }

    /// A token, and when it ends. Each challenge gives one.
    pub(crate) fn sign_in(
        &self,
        owner: Address,
        nonce: &str,
        signature: &Bytes,
    ) -> Result<(String, i64), Error> {
        let opened = || {
            let (stamp, seal) = nonce
                .split_at_checked(32)
                .filter(|_| nonce.len() == 96 && !nonce.contains(char::is_uppercase))?;
            self.seal(owner, stamp).verify_slice(&hex::decode(seal).ok()?).ok()?;
            i64::from_str_radix(&stamp[..16], 16).ok().filter(|issued| self.now() - issued < CHALLENGE_LIFE)
        };
        let issued =
            opened().ok_or_else(|| unauthorized("the challenge is not for that address, or has expired"))?;
        if !self.rpc.has_signed(owner, &self.message(owner, nonce, issued), signature)? {
            return Err(unauthorized("the signature is not that address's"));
        }
        let token = hex::encode(B256::random());
        self.write(|txn| {
            txn.sql.execute("DELETE FROM logins WHERE expires < ?1", params![txn.now])?;
            let (add, expires) =
                ("INSERT INTO logins VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING", txn.now + LOGIN_LIFE);
            if txn.sql.execute(add, params![fingerprint(&token), nonce, owner.to_string(), expires])? == 0 {
                return Err(unauthorized("that challenge has been used"));
            }
            txn.emit("owner.signed_in", None, json!({ "owner": owner.to_string() }))
                .map(|()| (token, expires))
        })
    }

    /// Ends a token. Its row stays, so that its challenge cannot be used again.
    pub(crate) fn sign_out(&self, token: &str) -> Result<(), Error> {
        let (hash, unusable) = (fingerprint(token), format!("ended {}", B256::random()));
        self.write(|txn| {
            txn.sql.execute(
                "UPDATE logins SET token_hash = ?1 WHERE token_hash = ?2",
                params![&unusable, &hash],
            )?;
            Ok(())
        })
    }

    pub(crate) fn signed_in(&self, token: &str) -> Result<Address, Error> {
        let owner = self.read(|txn| {
            txn.words(
                "SELECT owner FROM logins WHERE token_hash = ?1 AND expires > ?2",
                params![fingerprint(token), txn.now],
            )
        })?;
        owner
            .first()
            .and_then(|owner| owner.parse().ok())
            .ok_or_else(|| unauthorized("sign in with your wallet first, at /v1/auth/challenge"))
    }
}
