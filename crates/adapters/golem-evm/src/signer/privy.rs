//! A client for Privy's server wallets.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use alloy_consensus::{SignableTransaction, TxEip1559, TxEnvelope};
use alloy_eips::eip2718::Decodable2718;
use alloy_primitives::{Address, Bytes, Signature, U128, hex, keccak256};
use golem_core::{Secret, Untrusted};
use serde_json::{Value, json};

use crate::book::AddressBook;
use crate::clock::{Clock, SystemClock};
use crate::error::ChainError;
use crate::rpc::http::Http;
use crate::rpc::transport::{Transport, TransportError};
use crate::signer::policy::{WalletOwner, policy_rules};
use crate::signer::privy_wallet::{PrivyKey, PrivyWallet, is_id};

const RETRIES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];
/// How long a signed request is good for.
const EXPIRY: Duration = Duration::from_secs(120);
const SIGNED_HEADERS: [&str; 4] =
    ["privy-app-id", "privy-idempotency-key", "privy-request-expiry", "privy-authorization-signature"];

/// Carries a request's `headers` and `body` to whoever has the app's secret, and brings back Privy's answer.
type Relay = dyn Fn(&Value) -> Result<(u16, Option<Value>), String> + Send + Sync;

#[derive(Clone)]
enum Access {
    Secret(Secret),
    Relay(Arc<Relay>),
}

/// One Privy app.
#[derive(Clone)]
pub struct Privy {
    http: Http,
    app_id: String,
    access: Access,
}

impl Privy {
    /// The app at this API. Nothing is sent yet.
    pub fn new(url: &Secret, app_id: &str, secret: Secret) -> Result<Self, ChainError> {
        Self::with(url, app_id, Access::Secret(secret))
    }

    /// As [`Self::new`], for a machine that must not hold the app's secret. `relay` carries each request to
    /// [`Self::forward`] on one that does.
    pub fn relayed(
        url: &Secret,
        app_id: &str,
        relay: impl Fn(&Value) -> Result<(u16, Option<Value>), String> + Send + Sync + 'static,
    ) -> Result<Self, ChainError> {
        Self::with(url, app_id, Access::Relay(Arc::new(relay)))
    }

    fn with(url: &Secret, app_id: &str, access: Access) -> Result<Self, ChainError> {
        if !is_id(app_id) {
            return Err(ChainError::Input("privy.app_id must be letters and digits".into()));
        }
        Ok(Self { http: Http::new(url)?, app_id: app_id.into(), access })
    }

    /// Makes a wallet whose one signer is held to Bardo's policy, and writes that signer to `file`. The key that
    /// owns the wallet and the policy goes to `recovery`, and is never needed by the Golem.
    pub fn create_wallet(
        &self,
        book: &AddressBook,
        owner: WalletOwner,
        file: &Path,
        recovery: &Path,
    ) -> Result<PrivyWallet, ChainError> {
        let (master, key) = (PrivyKey::random(), PrivyKey::random());
        let (id, address) = self.create_wallet_for(book, owner, &master, &key.public())?;
        PrivyWallet::new(&id, address, master)?.write(recovery)?;
        let wallet =
            PrivyWallet { id, address, key, made_for: Some((owner.owner, book.chain_id)), redeems: true };
        wallet.write(file).map(|()| wallet)
    }

    /// As [`Self::create_wallet`], for a signer that is known only by its public key. Returns the wallet's id and
    /// address.
    pub fn create_wallet_for(
        &self,
        book: &AddressBook,
        owner: WalletOwner,
        master: &PrivyKey,
        signer: &str,
    ) -> Result<(String, Address), ChainError> {
        let held_by = json!({ "public_key": master.public() });
        let signer = self
            .create("/v1/key_quorums", json!({ "public_keys": [signer], "authorization_threshold": 1 }))?
            .0;
        let rules = policy_rules(book, owner);
        let policy = json!({ "version": "1.0", "name": "Bardo Golem", "chain_type": "ethereum", "rules": rules, "owner": held_by });
        let signers =
            json!([{ "signer_id": signer, "override_policy_ids": [self.create("/v1/policies", policy)?.0] }]);
        let (id, wallet) = self.create(
            "/v1/wallets",
            json!({ "chain_type": "ethereum", "owner": held_by, "additional_signers": signers }),
        )?;
        Ok((id, wallet["address"].as_str().and_then(|address| address.parse().ok()).ok_or_else(malformed)?))
    }

    /// Passes on a relayed request, to this wallet alone. Privy still checks its signature and the policy.
    pub fn forward(&self, wallet_id: &str, request: &Value) -> Result<(u16, Option<Value>), String> {
        let header = |name: &'static str| Some((name, request["headers"][name].as_str()?.to_owned()));
        let headers: Option<Vec<_>> = SIGNED_HEADERS.into_iter().map(header).collect();
        let headers = headers
            .filter(|_| request["body"]["method"] == "eth_signTransaction")
            .ok_or("it is not a signed request to sign")?;
        self.exchange(&self.http.url(&format!("/v1/wallets/{wallet_id}/rpc")), &headers, &request["body"])
    }

    fn exchange(
        &self,
        url: &str,
        headers: &[(&'static str, String)],
        body: &Value,
    ) -> Result<(u16, Option<Value>), String> {
        let secret = match &self.access {
            Access::Relay(relay) => {
                return relay(&json!({ "headers": Value::from_iter(headers.to_vec()), "body": body }));
            }
            Access::Secret(secret) => secret.expose(),
        };
        let request = self.http.post(url, body).basic_auth(&self.app_id, Some(secret));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let (status, answer) = self.http.exchange(request).map_err(|fault| match fault {
            TransportError::Failed(cause) => cause,
            TransportError::Busy => unreachable!("a status is not a fault here"),
        })?;
        let reason = |answer: Value| json!({ "error": answer["error"].as_str().map(|reason| self.http.redact(reason).replace(secret, "[secret]")) });
        Ok((status, if status < 300 { answer } else { answer.map(reason) }))
    }

    fn create(&self, path: &str, body: Value) -> Result<(String, Value), ChainError> {
        let made = self.post(path, &body, None)?;
        Ok((made["id"].as_str().filter(|id| is_id(id)).ok_or_else(malformed)?.into(), made))
    }

    /// Privy only signs, and the Golem broadcasts. That way the transaction is in the journal before it can be mined.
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

    fn post(&self, path: &str, body: &Value, authority: Option<&PrivyKey>) -> Result<Value, ChainError> {
        let url = self.http.url(path);
        let expiry = (SystemClock.elapsed() + EXPIRY).as_millis().to_string();
        let once = hex::encode(keccak256(format!("{url}{body}{expiry}")));
        let mut headers = vec![("privy-app-id", self.app_id.clone()), ("privy-idempotency-key", once)];
        if let Some(key) = authority {
            headers.push(("privy-request-expiry", expiry));
            let signed = json!({ "version": 1, "method": "POST", "url": url, "body": body, "headers": Value::from_iter(headers.clone()) });
            headers.push(("privy-authorization-signature", key.sign(&signed)));
        }
        let mut waits = RETRIES.into_iter();
        loop {
            match self.exchange(&url, &headers, body) {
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
                    return Err(ChainError::Refused(
                        format!("Privy refused with HTTP status {status}: {}", Untrusted::excerpt(reason))
                            .into(),
                    ));
                }
                Err(cause) => return Err(ChainError::Unanswered(format!("Privy: {cause}"))),
            }
        }
    }
}

fn malformed() -> ChainError {
    ChainError::Unanswered("Privy's answer has the wrong form".into())
}
