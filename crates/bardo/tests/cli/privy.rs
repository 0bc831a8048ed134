//! A stand-in for Privy's server wallets, which cannot be reached from a test. It keeps to their documented
//! authentication, request signatures and policies, and is down for the first request to sign.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use alloy_consensus::{SignableTransaction, TxEip1559, TxEnvelope};
use alloy_eips::eip2718::Encodable2718;
use alloy_primitives::{Address, Bytes, TxKind, U256, keccak256};
use alloy_signer::SignerSync;
use alloy_signer_local::PrivateKeySigner;
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_evm::AddressBook;
use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{Signature, VerifyingKey};
use p256::pkcs8::DecodePublicKey;
use serde_json::{Value, json};

pub(crate) const APP: &str = "app1";
pub(crate) const SECRET: &str = "the-apps-own-secret";
/// The seed of the key that signs its users' tokens.
pub(crate) const KEY: u8 = 7;

pub(crate) struct Privy {
    pub(crate) url: String,
    /// Everything that has been created, by id.
    made: Arc<Mutex<HashMap<String, Value>>>,
    server: Arc<tiny_http::Server>,
}

impl Drop for Privy {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn number(value: &Value) -> U256 {
    value.as_str().map_or_else(|| U256::from(value.as_u64().unwrap()), |text| text.parse().unwrap())
}

fn holds(condition: &Value, transaction: &Value) -> bool {
    let (field, wanted) = (condition["field"].as_str().unwrap(), number(&condition["value"]));
    assert_eq!(condition["operator"], "eq");
    if condition["field_source"] == "ethereum_transaction" {
        return number(&transaction[field]) == wanted;
    }
    let (data, (function, argument)) =
        (transaction["data"].as_str().unwrap().parse::<Bytes>().unwrap(), field.split_once('.').unwrap());
    let inputs = condition["abi"].as_array().unwrap().iter().find(|entry| entry["name"] == function).unwrap()
        ["inputs"]
        .as_array()
        .unwrap();
    let types: Vec<_> = inputs.iter().map(|input| input["type"].as_str().unwrap()).collect();
    let place = 4 + 32 * inputs.iter().position(|input| input["name"] == argument).unwrap();
    data.starts_with(&keccak256(format!("{function}({})", types.join(",")))[..4])
        && U256::from_be_slice(&data[place..place + 32]) == wanted
}

fn allows(policy: &Value, transaction: &Value) -> bool {
    let matches = |rule: &&Value| {
        rule["method"] == "eth_signTransaction"
            && rule["conditions"].as_array().unwrap().iter().all(|condition| holds(condition, transaction))
    };
    let actions: Vec<_> =
        policy["rules"].as_array().unwrap().iter().filter(matches).map(|rule| &rule["action"]).collect();
    !actions.is_empty() && actions.iter().all(|action| *action == "ALLOW")
}

fn key(id: &str) -> PrivateKeySigner {
    PrivateKeySigner::from_bytes(&keccak256(id)).unwrap()
}

fn sign(id: &str, fields: &Value) -> Value {
    let transaction = TxEip1559 {
        chain_id: number(&fields["chain_id"]).to(),
        nonce: number(&fields["nonce"]).to(),
        gas_limit: number(&fields["gas_limit"]).to(),
        max_fee_per_gas: number(&fields["max_fee_per_gas"]).to(),
        max_priority_fee_per_gas: number(&fields["max_priority_fee_per_gas"]).to(),
        to: TxKind::Call(fields["to"].as_str().unwrap().parse().unwrap()),
        value: number(&fields["value"]),
        input: fields["data"].as_str().unwrap().parse().unwrap(),
        ..TxEip1559::default()
    };
    let signature = key(id).sign_hash_sync(&transaction.signature_hash()).unwrap();
    let raw = Bytes::from(TxEnvelope::from(transaction.into_signed(signature)).encoded_2718());
    json!({ "method": "eth_signTransaction", "data": { "signed_transaction": raw, "encoding": "rlp" } })
}

fn answer(
    made: &mut HashMap<String, Value>,
    url: &str,
    path: &str,
    headers: &HashMap<String, String>,
    mut body: Value,
) -> Result<Value, (u16, &'static str)> {
    if path == format!("/v1/apps/{APP}/jwks.json") {
        return Ok(crate::tokens::key_set(KEY));
    }
    if headers["authorization"] != format!("Basic {}", BASE64_STANDARD.encode(format!("{APP}:{SECRET}")))
        || headers["privy-app-id"] != APP
    {
        return Err((401, "Invalid app ID or app secret."));
    }
    let Some(id) = path.strip_prefix("/v1/wallets/").and_then(|rest| rest.strip_suffix("/rpc")) else {
        let id = format!("{}{}", &path[4..], made.len());
        (body["id"], body["address"]) = (json!(id), json!(key(&id).address()));
        made.insert(id, body.clone());
        return Ok(body);
    };
    if made.insert("outage".into(), Value::Null).is_none() {
        return Err((503, "Try again."));
    }
    let signer = &made[id]["additional_signers"][0];
    let covered = ["privy-app-id", "privy-idempotency-key", "privy-request-expiry"]
        .into_iter()
        .filter_map(|name| Some((name, headers.get(name)?.clone())));
    let payload = json!({ "version": 1, "method": "POST", "url": format!("{url}{path}"), "body": body, "headers": Value::from_iter(covered) });
    let signature =
        Signature::from_der(&BASE64_STANDARD.decode(&headers["privy-authorization-signature"]).unwrap())
            .unwrap();
    let signed = serde_json_canonicalizer::to_vec(&payload).unwrap();
    let is_by = |public: &Value| {
        let key =
            VerifyingKey::from_public_key_der(&BASE64_STANDARD.decode(public.as_str().unwrap()).unwrap());
        key.unwrap().verify(&signed, &signature).is_ok()
    };
    let transaction = &body["params"]["transaction"];
    if is_by(&made[id]["owner"]["public_key"]) {
        return Ok(sign(id, transaction));
    } else if !is_by(&made[signer["signer_id"].as_str().unwrap()]["public_keys"][0]) {
        return Err((401, "No valid authorization signature."));
    }
    allows(&made[signer["override_policy_ids"][0].as_str().unwrap()], transaction)
        .then(|| sign(id, transaction))
        .ok_or((400, "Policy violation."))
}

impl Privy {
    pub(crate) fn start() -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let privy = Self {
            url: format!("http://{}", server.server_addr()),
            made: Arc::default(),
            server: server.clone(),
        };
        let (url, made) = (privy.url.clone(), privy.made.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let headers = request
                    .headers()
                    .iter()
                    .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()))
                    .collect();
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let answer = answer(&mut made.lock().unwrap(), &url, request.url(), &headers, body);
                let (status, body) = answer
                    .map_or_else(|(status, error)| (status, json!({ "error": error })), |body| (200, body));
                request
                    .respond(tiny_http::Response::from_string(body.to_string()).with_status_code(status))
                    .unwrap();
            }
        });
        privy
    }

    /// Gives the wallet's policy the rules with which version 0.1.0 let it trade, in place of those for a grant.
    pub(crate) fn restore_released_policy(&self, book: &AddressBook) {
        let mut made = self.made.lock().unwrap();
        let policy = made.iter_mut().find(|(id, _)| id.starts_with("policies")).unwrap().1;
        let rules = policy["rules"].as_array_mut().unwrap();
        rules.retain(|rule| rule["name"] != "Trade under a grant" && rule["name"] != "Announce a purchase");
        let is = |field: &str, value: Value| json!({ "field_source": "ethereum_transaction", "field": field, "operator": "eq", "value": value });
        let abi = json!([{ "name": "approve", "inputs": [{ "name": "spender", "type": "address" }, { "name": "amount", "type": "uint256" }] }]);
        let to_router = json!({ "field_source": "ethereum_calldata", "field": "approve.spender", "abi": abi, "operator": "eq", "value": book.router });
        let no_ether = is("value", json!("0x0"));
        for (to, condition) in [
            (book.router, &no_ether),
            (book.permit2, &no_ether),
            (book.usdc, &to_router),
            (book.weth, &to_router),
        ] {
            let conditions = [&is("to", json!(to)), condition];
            rules.push(
                json!({ "method": "eth_signTransaction", "action": "ALLOW", "conditions": conditions }),
            );
        }
    }

    /// Whether the policy that Bardo made lets its signer send this.
    pub(crate) fn allows(&self, to: Address, wei: u64, data: Vec<u8>) -> bool {
        let made = self.made.lock().unwrap();
        let policy = made.iter().find(|(id, _)| id.starts_with("policies")).unwrap().1;
        allows(policy, &json!({ "chain_id": 84_532, "to": to, "value": wei, "data": Bytes::from(data) }))
    }
}
