//! A bearer token that a service signs, and that it or another with its secret reads back.

use golem_core::{Secret, Timestamp};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The claims of a bearer token, which is a JWT.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BearerClaims {
    /// Whose it is.
    pub sub: String,
    /// What it is good for.
    pub scope: String,
    exp: i64,
}

impl BearerClaims {
    /// A token that ends at this time.
    pub fn sign(secret: &Secret, subject: &str, scope: &str, until: Timestamp) -> Result<String, Error> {
        let ticket = Self { sub: subject.into(), scope: scope.into(), exp: until.unix() };
        let key = EncodingKey::from_secret(secret.expose().as_bytes());
        key.and_then(|key| jsonwebtoken::encode(&Header::default(), &ticket, &key))
            .map_err(|error| Error::Failed(format!("a token cannot be signed: {error}")))
    }

    /// What a token says, if it was signed with this secret and has not ended.
    pub fn read(secret: &Secret, token: &str) -> Result<Self, Error> {
        let read = DecodingKey::from_secret(secret.expose().as_bytes())
            .and_then(|key| jsonwebtoken::decode(token, &key, &Validation::new(Algorithm::HS256)));
        read.map(|token| token.claims).map_err(|_| {
            Error::refused(401, "unauthorized", "that is not a token of this service, or it has expired")
        })
    }
}
