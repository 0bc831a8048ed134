//! Checks the tokens of an identity provider against the keys that it publishes.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bardo_http::ApiClient;
use golem_core::Untrusted;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use crate::CloudError;

const KEEP: Duration = Duration::from_secs(3_600);
/// A token with an unknown key has the keys fetched again, but anyone can send one.
const SOONEST: Duration = Duration::from_secs(10);

enum Keys {
    At(String),
    Discovered,
}

#[derive(Default)]
struct KeyCache {
    keys: Vec<Jwk>,
    asked: Option<Instant>,
    fetched: Option<Instant>,
}

/// An identity provider that signs tokens for one audience.
pub struct Issuer {
    name: String,
    audience: String,
    keys: Keys,
    cache: Mutex<KeyCache>,
}

fn fetch(url: &str) -> Result<Value, CloudError> {
    let site = ApiClient::new(url)?;
    let answer = site.send(site.get("").timeout(Duration::from_secs(10)))?;
    match answer.is_ok() {
        true => Ok(answer.json),
        false => {
            let words = format!("{} gives no keys: HTTP status {}", site.origin(), answer.status);
            let is_wrong = [400, 401, 404].contains(&answer.status);
            Err(if is_wrong { CloudError::Misconfigured(words) } else { CloudError::Failed(words) })
        }
    }
}

impl Issuer {
    /// One whose name is a URL, and whose keys are found there by OpenID discovery.
    pub(crate) fn open_id(url: &str, audience: &str) -> Self {
        Self { name: url.into(), audience: audience.into(), keys: Keys::Discovered, cache: Mutex::default() }
    }

    /// One whose keys are at this URL.
    pub fn with_keys_at(name: &str, audience: &str, url: &str) -> Self {
        Self { keys: Keys::At(url.into()), ..Self::open_id(name, audience) }
    }

    fn published(&self) -> Result<Vec<Jwk>, CloudError> {
        let set = match &self.keys {
            Keys::At(url) => fetch(url)?,
            Keys::Discovered => {
                let about = fetch(&format!("{}/.well-known/openid-configuration", self.name))?;
                if let Some(other) = about["issuer"].as_str().filter(|issuer| *issuer != self.name) {
                    let other = Untrusted::cut(other, 200);
                    return Err(CloudError::Misconfigured(format!(
                        "tokens come from {other}, and not from {}",
                        self.name
                    )));
                }
                fetch(about["jwks_uri"].as_str().unwrap_or(""))?
            }
        };
        Ok(set["keys"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|key| serde_json::from_value(key.clone()).ok())
            .collect())
    }

    /// Fails unless it publishes a key, without which none of its tokens can be taken.
    pub fn check(&self) -> Result<(), CloudError> {
        if self.published()?.is_empty() {
            return Err(CloudError::Misconfigured(format!("{} publishes no keys", self.name)));
        }
        Ok(())
    }

    /// While the issuer is out of reach, the last keys that it gave still count.
    fn key(&self, id: Option<&str>) -> Result<Option<Jwk>, CloudError> {
        let find = |keys: &[Jwk]| {
            keys.iter().find(|key| id.is_none() || key.common.key_id.as_deref() == id).cloned()
        };
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut known = cache();
        let (found, is_within) =
            (find(&known.keys), |when: Option<Instant>, time| when.is_some_and(|when| when.elapsed() < time));
        if (found.is_some() && is_within(known.fetched, KEEP)) || is_within(known.asked, SOONEST) {
            return Ok(found);
        }
        known.asked = Some(Instant::now());
        // With no keys at all, the others must wait for these.
        let held = known.keys.is_empty().then_some(known);
        match self.published() {
            Ok(keys) => {
                let mut known = held.unwrap_or_else(cache);
                (known.keys, known.fetched) = (keys, Some(Instant::now()));
                Ok(find(&known.keys))
            }
            // To the bearer of a token, this is a failure of the service and no fault of theirs.
            Err(error) => found.map(Some).ok_or(CloudError::Failed(error.to_string())),
        }
    }

    /// The claims of a token that it signed with RS256 or ES256, for this audience, and that has not expired.
    pub fn claims(&self, token: &str) -> Result<Option<Value>, CloudError> {
        let header = jsonwebtoken::decode_header(token)
            .ok()
            .filter(|header| [Algorithm::RS256, Algorithm::ES256].contains(&header.alg));
        let Some(header) = header else { return Ok(None) };
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.name]);
        rules.set_audience(&[&self.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        let key = self.key(header.kid.as_deref())?.and_then(|key| DecodingKey::from_jwk(&key).ok());
        Ok(key.and_then(|key| jsonwebtoken::decode(token, &key, &rules).ok()).map(|token| token.claims))
    }
}
