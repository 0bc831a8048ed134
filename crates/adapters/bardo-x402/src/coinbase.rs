//! An API key of the Coinbase Developer Platform, whose facilitator wants a new token for each request.

use base64::prelude::{BASE64_STANDARD, Engine};
use golem_core::{Secret, Timestamp};
use golem_evm::{B256, ChainError};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey};
use serde_json::json;

const TOKEN_SECONDS: i64 = 120;
/// What PKCS #8 puts before an Ed25519 seed (RFC 8410).
const ED25519_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// A secret API key, of either kind that Coinbase issues.
pub struct CoinbaseKey {
    id: String,
    algorithm: Algorithm,
    key: EncodingKey,
}

impl CoinbaseKey {
    /// `secret` is an Ed25519 key in base64, or a P-256 key in PEM, whose line breaks may be written `\n`.
    pub fn new(id: &str, secret: &Secret) -> Result<Self, ChainError> {
        let text = Secret::from(secret.expose().replace("\\n", "\n"));
        let text = text.expose().trim();
        let edwards = || {
            let pair = BASE64_STANDARD.decode(text).ok().filter(|pair| pair.len() == 64)?;
            Some((Algorithm::EdDSA, EncodingKey::from_ed_der(&[ED25519_PREFIX, &pair[..32]].concat())))
        };
        let p256 = || {
            let key = p256::SecretKey::from_sec1_pem(text)
                .ok()
                .or_else(|| p256::SecretKey::from_pkcs8_pem(text).ok())?;
            Some((Algorithm::ES256, EncodingKey::from_ec_der(key.to_pkcs8_der().ok()?.as_bytes())))
        };
        let (algorithm, key) = edwards().or_else(p256).ok_or_else(|| {
            ChainError::Input("facilitator.key_secret must be a secret API key as Coinbase gives it: Ed25519 in base64, or EC in PEM".into())
        })?;
        Ok(Self { id: id.into(), algorithm, key })
    }

    /// A token that is good for two minutes, and only for this method and URL.
    pub(crate) fn token(&self, method: &str, url: &str, now: Timestamp) -> Result<String, ChainError> {
        let mut header = Header::new(self.algorithm);
        (header.kid, header.nonce) =
            (Some(self.id.clone()), Some(format!("{:x}", B256::random())[..32].into()));
        let place = url.split_once("://").map_or(url, |(_, place)| place);
        let claims = json!({
            "sub": self.id, "iss": "cdp", "aud": ["cdp_service"], "uris": [format!("{method} {place}")],
            "iat": now.unix(), "nbf": now.unix(), "exp": now.unix() + TOKEN_SECONDS,
        });
        jsonwebtoken::encode(&header, &claims, &self.key)
            .map_err(|error| ChainError::Input(format!("facilitator.key_secret cannot sign: {error}")))
    }
}
