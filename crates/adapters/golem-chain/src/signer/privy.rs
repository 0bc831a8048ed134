//! A client for Privy's server wallets.

use std::path::Path;
use std::time::Duration;

use alloy_consensus::{SignableTransaction, TxEip1559, TxEnvelope};
use alloy_eips::eip2718::Decodable2718;
use alloy_primitives::{Address, Bytes, Signature, U128, hex, keccak256};
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_core::{Secret, Untrusted};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{DerSignature, SigningKey};
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey};
use rand_core::OsRng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use super::local::{read_private, unusable};
use super::{policy, write_private};
use crate::{AddressBook, ChainError, Clock, Fault, Http, SystemClock, Transport};

const RETRIES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];
/// How long a signed request is good for.
const EXPIRY: Duration = Duration::from_secs(120);
const KEY_PREFIX: &str = "wallet-auth:";

fn public(key: &SigningKey) -> String {
    BASE64_STANDARD.encode(key.verifying_key().to_public_key_der().expect("a key has an encoding"))
}

fn private(key: &SigningKey) -> Zeroizing<String> {
    let mut text = Zeroizing::new(String::with_capacity(256) + KEY_PREFIX);
    BASE64_STANDARD.encode_string(key.to_pkcs8_der().expect("a key has an encoding").as_bytes(), &mut text);
    text
}

/// A wallet that Privy keeps, and the key with which a Golem asks it to sign.
pub struct PrivyWallet {
    id: String,
    address: Address,
    key: SigningKey,
}

#[derive(Serialize, Deserialize)]
struct WalletFile<'a> {
    version: u32,
    wallet_id: &'a str,
    address: Address,
    authorization_key: &'a str,
}

impl PrivyWallet {
    /// Reads the file that [`Privy::create_wallet`] wrote.
    pub fn read(path: &Path) -> Result<Self, ChainError> {
        let (text, wrong) = (read_private(path)?, || unusable(path, "it is not the file of a Privy wallet"));
        let file: WalletFile<'_> = serde_json::from_str(text.expose()).map_err(|_| wrong())?;
        if file.version != 1 {
            return Err(unusable(
                path,
                format_args!("it has format version {}, which needs a newer Bardo", file.version),
            ));
        }
        let der = Zeroizing::new(
            BASE64_STANDARD
                .decode(file.authorization_key.trim_start_matches(KEY_PREFIX))
                .map_err(|_| wrong())?,
        );
        let id = Some(file.wallet_id).filter(|id| is_id(id)).ok_or_else(wrong)?.into();
        Ok(Self { id, address: file.address, key: SigningKey::from_pkcs8_der(&der).map_err(|_| wrong())? })
    }

    /// Its address.
    pub fn address(&self) -> Address {
        self.address
    }
}

/// An id goes into a URL, where it must stay one segment.
fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// One Privy app.
pub struct Privy {
    http: Http,
    app_id: String,
    secret: Secret,
}

impl Privy {
    /// The app at this API. Nothing is sent yet.
    pub fn new(url: &Secret, app_id: &str, secret: Secret) -> Result<Self, ChainError> {
        if !is_id(app_id) {
            return Err(ChainError::Input("privy.app_id must be letters and digits".into()));
        }
        Ok(Self { http: Http::new(url)?, app_id: app_id.into(), secret })
    }

    /// Makes a wallet whose one signer is held to Bardo's policy, and writes that signer to `file`. The key that
    /// owns the wallet and the policy goes to `recovery`, and is never needed by the Golem.
    pub fn create_wallet(
        &self,
        book: &AddressBook,
        owner: Address,
        file: &Path,
        recovery: &Path,
    ) -> Result<PrivyWallet, ChainError> {
        let (owners, key) = (SigningKey::random(&mut OsRng), SigningKey::random(&mut OsRng));
        let held_by = json!({ "public_key": public(&owners) });
        let signer = self
            .create(
                "/v1/key_quorums",
                json!({ "public_keys": [public(&key)], "authorization_threshold": 1 }),
            )?
            .0;
        let rules = policy::rules(book, owner);
        let policy = json!({ "version": "1.0", "name": "Bardo Golem", "chain_type": "ethereum", "rules": rules, "owner": held_by });
        let signers =
            json!([{ "signer_id": signer, "override_policy_ids": [self.create("/v1/policies", policy)?.0] }]);
        let (id, wallet) = self.create(
            "/v1/wallets",
            json!({ "chain_type": "ethereum", "owner": held_by, "additional_signers": signers }),
        )?;
        let address =
            wallet["address"].as_str().and_then(|address| address.parse().ok()).ok_or_else(malformed)?;
        for (path, key) in [(recovery, &owners), (file, &key)] {
            let contents =
                WalletFile { version: 1, wallet_id: &id, address, authorization_key: &private(key) };
            write_private(
                path,
                &Zeroizing::new(serde_json::to_string_pretty(&contents).expect("it is text")),
                false,
            )?;
        }
        Ok(PrivyWallet { id, address, key })
    }

    fn create(&self, path: &str, body: Value) -> Result<(String, Value), ChainError> {
        let made = self.post(path, &body, None)?;
        Ok((made["id"].as_str().filter(|id| is_id(id)).ok_or_else(malformed)?.into(), made))
    }

    /// Privy only signs, and the Golem sends: so the bytes are in the journal before anything can land.
    pub(crate) fn sign(
        &self,
        wallet: &PrivyWallet,
        transaction: &TxEip1559,
    ) -> Result<Signature, ChainError> {
        let fields = json!({
            "type": 2,
            "chain_id": transaction.chain_id,
            "nonce": transaction.nonce,
            "to": transaction.to.to().map(Address::to_string),
            "value": transaction.value,
            "data": transaction.input,
            "gas_limit": transaction.gas_limit,
            "max_fee_per_gas": U128::from(transaction.max_fee_per_gas),
            "max_priority_fee_per_gas": U128::from(transaction.max_priority_fee_per_gas),
        });
        let body = json!({ "method": "eth_signTransaction", "params": { "transaction": fields } });
        let answer = self.post(&format!("/v1/wallets/{}/rpc", wallet.id), &body, Some(&wallet.key))?;
        let raw: Option<Bytes> =
            answer["data"]["signed_transaction"].as_str().and_then(|raw| raw.parse().ok());
        let signature =
            *raw.and_then(|raw| TxEnvelope::decode_2718_exact(&raw).ok()).ok_or_else(malformed)?.signature();
        match signature.recover_address_from_prehash(&transaction.signature_hash()) {
            Ok(signer) if signer == wallet.address => Ok(signature),
            _ => Err(ChainError::Refused(Untrusted::new(
                "Privy signed something other than what it was given",
            ))),
        }
    }

    fn post(&self, path: &str, body: &Value, authority: Option<&SigningKey>) -> Result<Value, ChainError> {
        let url = self.http.url(path);
        let expiry = (SystemClock.elapsed() + EXPIRY).as_millis().to_string();
        let once = hex::encode(keccak256(format!("{url}{body}{expiry}")));
        let mut headers = vec![("privy-app-id", self.app_id.clone()), ("privy-idempotency-key", once)];
        if let Some(key) = authority {
            headers.push(("privy-request-expiry", expiry));
            let signed = json!({ "version": 1, "method": "POST", "url": url, "body": body, "headers": Value::from_iter(headers.clone()) });
            let signature: DerSignature =
                key.sign(&serde_json_canonicalizer::to_vec(&signed).expect("it is JSON"));
            headers.push(("privy-authorization-signature", BASE64_STANDARD.encode(signature)));
        }
        let mut waits = RETRIES.into_iter();
        loop {
            let request = self.http.post(&url, body).basic_auth(&self.app_id, Some(self.secret.expose()));
            let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
            match self.http.exchange(request) {
                Ok((200..300, answer)) => return answer.ok_or_else(malformed),
                Ok((status @ (408 | 409 | 429 | 500..), _)) => match waits.next() {
                    Some(wait) => SystemClock.sleep(wait),
                    None => {
                        return Err(ChainError::Unanswered(format!(
                            "Privy answers with HTTP status {status}"
                        )));
                    }
                },
                Ok((status, answer)) => {
                    let reason = answer
                        .as_ref()
                        .and_then(|answer| answer["error"].as_str())
                        .unwrap_or("no reason given");
                    let reason = self.http.redact(reason).replace(self.secret.expose(), "[secret]");
                    return Err(ChainError::Refused(
                        format!("Privy refused with HTTP status {status}: {}", Untrusted::excerpt(&reason))
                            .into(),
                    ));
                }
                Err(Fault::Failed(cause)) => return Err(ChainError::Unanswered(format!("Privy: {cause}"))),
                Err(Fault::Busy) => unreachable!("a status is not a fault here"),
            }
        }
    }
}

fn malformed() -> ChainError {
    ChainError::Unanswered("Privy's answer has the wrong form".into())
}
