//! A service that puts payments on chain, and pays their gas.

use bardo_http::{ApiClient, Method};
use golem_core::{Secret, Untrusted};
use golem_evm::{ChainError, SignedAuthorization, Usdc};
use serde_json::json;

use crate::Quote;

/// A facilitator of version 2. A payment of either version is the same signature, so it can settle both.
pub struct Facilitator {
    site: ApiClient,
    token: Option<Secret>,
}

impl Facilitator {
    /// The one at this URL, with a bearer token if it wants one.
    pub fn new(url: &Secret, token: Option<Secret>) -> Result<Self, ChainError> {
        Ok(Self {
            site: ApiClient::new(url.expose())
                .map_err(|error| ChainError::Input(format!("the facilitator: {error}")))?,
            token,
        })
    }

    /// Asks it to carry a cheque out. Whatever it answers, the cheque may or may not land.
    pub fn settle(&self, usdc: Usdc, signed: &SignedAuthorization, resource: &str) -> Result<(), ChainError> {
        let quote =
            Quote::new(usdc, signed.authorization.to, signed.authorization.amount(), resource, "Bardo");
        let payment = json!({ "x402Version": 2, "accepted": quote.requirements(2), "resource": quote.resource(), "payload": signed });
        let body = json!({ "x402Version": 2, "paymentPayload": payment, "paymentRequirements": quote.requirements(2) });
        let request =
            self.token.iter().fold(self.site.json(Method::POST, "/settle", &body), |request, token| {
                request.bearer_auth(token.expose())
            });
        let answer = self.site.send(request).map_err(|error| ChainError::Unanswered(error.to_string()))?;
        match (answer.json["success"].as_bool(), answer.json["errorReason"].as_str()) {
            (Some(true), _) => Ok(()),
            (_, Some(reason)) if answer.status < 500 && !reason.starts_with("unexpected") => {
                Err(ChainError::Reverts(Untrusted::excerpt(reason)))
            }
            _ => Err(ChainError::Unanswered(format!(
                "the facilitator answered with HTTP status {}",
                answer.status
            ))),
        }
    }
}
