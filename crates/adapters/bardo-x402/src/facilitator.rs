//! A service that puts payments on chain, and pays their gas.

use bardo_http::{Answer, ApiClient, Method};
use golem_core::{Secret, Untrusted};
use golem_evm::{B256, ChainError, Clock, SignedAuthorization, SystemClock, Usdc};
use serde_json::{Value, json};

use crate::{CoinbaseKey, Quote, network};

/// A reason with one of these in it is about the facilitator, and says nothing against the payment.
const UNDECIDED: [&str; 5] = ["unexpected", "pending", "timeout", "timed_out", "node_failure"];

/// How a facilitator knows its customer.
pub enum FacilitatorAuth {
    /// It serves anyone.
    None,
    /// One bearer token for every request.
    Token(Secret),
    /// A key that signs a token for each request.
    Coinbase(CoinbaseKey),
}

/// A facilitator of version 2. A payment of either version is the same signature, so it can settle both.
pub struct Facilitator {
    site: ApiClient,
    auth: FacilitatorAuth,
}

fn complaint(answer: &Answer) -> String {
    let words = answer.json["errorMessage"].as_str().map_or_else(|| answer.complaint(), String::from);
    format!("the facilitator says: {}", Untrusted::cut(&words, 200))
}

impl Facilitator {
    /// The one at this URL. Nothing is sent yet.
    pub fn new(url: &Secret, auth: FacilitatorAuth) -> Result<Self, ChainError> {
        let site = ApiClient::new(url.expose())
            .map_err(|error| ChainError::Input(format!("the facilitator: {error}")))?;
        Ok(Self { site, auth })
    }

    fn call(&self, path: &str, body: Option<&Value>) -> Result<Answer, ChainError> {
        let (method, request) = match body {
            Some(body) => ("POST", self.site.json(Method::POST, path, body)),
            None => ("GET", self.site.get(path)),
        };
        let request = match &self.auth {
            FacilitatorAuth::None => request,
            FacilitatorAuth::Token(token) => request.bearer_auth(token.expose()),
            FacilitatorAuth::Coinbase(key) => {
                request.bearer_auth(key.token(method, &self.site.url(path), SystemClock.now())?)
            }
        };
        self.site.send(request).map_err(|error| ChainError::Unanswered(format!("the facilitator: {error}")))
    }

    /// Fails with [`ChainError::Input`] if it refuses the credentials, or says that it does not serve this chain.
    pub fn check(&self, usdc: Usdc) -> Result<(), ChainError> {
        let (answer, wanted) = (self.call("/supported", None)?, network(2, usdc.chain_id));
        let suits = |kind: &Value| {
            kind["scheme"] == "exact" && (kind["network"] == wanted || kind["network"] == "eip155:*")
        };
        match answer.json["kinds"].as_array() {
            _ if [401, 403].contains(&answer.status) => Err(ChainError::Input(format!(
                "{}. Check facilitator.token, or for Coinbase's facilitator.key_id and facilitator.key_secret",
                complaint(&answer)
            ))),
            Some(kinds) if kinds.iter().any(suits) => Ok(()),
            Some(_) => {
                Err(ChainError::Input(format!("the facilitator settles no exact payments on {wanted}")))
            }
            None => Err(ChainError::Unanswered(complaint(&answer))),
        }
    }

    /// Asks it to carry an authorization out, and returns the transaction if it names one. Whatever it answers, the
    /// authorization may or may not land.
    pub fn settle(
        &self,
        usdc: Usdc,
        signed: &SignedAuthorization,
        resource: &str,
    ) -> Result<Option<B256>, ChainError> {
        let quote =
            Quote::new(usdc, signed.authorization.to, signed.authorization.amount(), resource, "Bardo");
        let payment = json!({ "x402Version": 2, "accepted": quote.requirements(2), "resource": quote.resource(), "payload": signed });
        let body = json!({ "x402Version": 2, "paymentPayload": payment, "paymentRequirements": quote.requirements(2) });
        let answer = self.call("/settle", Some(&body))?;
        let transaction = answer.json["transaction"].as_str().and_then(|hash| hash.parse().ok());
        let is_decided =
            |reason: &&str| answer.status < 500 && !UNDECIDED.iter().any(|word| reason.contains(word));
        match answer.json["errorReason"].as_str().filter(is_decided) {
            _ if answer.json["success"] == true => Ok(transaction),
            Some(reason) => Err(ChainError::Reverts(Untrusted::excerpt(reason))),
            None if transaction.is_some() => Ok(transaction),
            None => Err(ChainError::Unanswered(complaint(&answer))),
        }
    }
}
