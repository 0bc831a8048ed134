//! What a seller asks.

use golem_evm::{Address, Usdc};
use serde_json::{Value, json};

use crate::{encode, network};

/// How long a payment should stay good for.
const TIMEOUT_SECONDS: u64 = 300;

/// A price for one resource.
#[derive(Clone, Debug)]
pub struct Quote {
    pub(crate) usdc: Usdc,
    pub(crate) pay_to: Address,
    pub(crate) amount: u64,
    url: String,
    description: String,
}

impl Quote {
    /// The header of version 2's challenge.
    pub const HEADER: &str = "payment-required";

    /// `amount` is in millionths of a dollar.
    pub fn new(usdc: Usdc, pay_to: Address, amount: u64, url: &str, description: &str) -> Self {
        Self { usdc, pay_to, amount, url: url.into(), description: description.into() }
    }

    /// In millionths of a dollar.
    pub fn amount(&self) -> u64 {
        self.amount
    }

    pub(crate) fn requirements(&self, version: u8) -> Value {
        let mut terms = json!({
            "scheme": "exact",
            "network": network(version, self.usdc.chain_id),
            "asset": self.usdc.address.to_string(),
            "payTo": self.pay_to.to_string(),
            "maxTimeoutSeconds": TIMEOUT_SECONDS,
            "extra": { "name": self.usdc.name(), "version": Usdc::VERSION },
        });
        terms[if version == 1 { "maxAmountRequired" } else { "amount" }] = self.amount.to_string().into();
        if version == 1 {
            (terms["resource"], terms["description"], terms["mimeType"]) =
                (json!(self.url), json!(self.description), json!("application/json"));
        }
        terms
    }

    pub(crate) fn resource(&self) -> Value {
        json!({ "url": self.url, "description": self.description, "mimeType": "application/json" })
    }

    /// A 402's header, which version 2 reads, and its body, which version 1 does.
    pub fn challenge(&self, error: &str) -> (String, Value) {
        let header = json!({ "x402Version": 2, "error": error, "resource": self.resource(), "accepts": [self.requirements(2)] });
        (encode(&header), json!({ "x402Version": 1, "error": error, "accepts": [self.requirements(1)] }))
    }
}
