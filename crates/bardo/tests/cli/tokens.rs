//! An identity provider's signing key, for the stand-ins.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use p256::ecdsa::SigningKey;
use p256::pkcs8::EncodePrivateKey;
use serde_json::{Value, json};

fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32].into()).unwrap()
}

pub(crate) fn key_set(seed: u8) -> Value {
    let point = key(seed).verifying_key().to_encoded_point(false);
    let [x, y] = [point.x(), point.y()].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.unwrap()));
    json!({ "keys": [{ "kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": "one", "x": x, "y": y }] })
}

/// A token that lasts this many more seconds.
pub(crate) fn token(seed: u8, mut claims: Value, seconds: i64) -> String {
    claims["exp"] = json!(jsonwebtoken::get_current_timestamp() as i64 + seconds);
    let mut header = Header::new(Algorithm::ES256);
    header.kid = Some("one".into());
    jsonwebtoken::encode(
        &header,
        &claims,
        &EncodingKey::from_ec_der(key(seed).to_pkcs8_der().unwrap().as_bytes()),
    )
    .unwrap()
}
