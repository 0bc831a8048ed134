//! A seller's challenge, as a buyer reads it.

use golem_core::{Span, Timestamp};
use golem_evm::{Address, B256, LocalKey, Network, Usdc};
use serde_json::{Map, Value};

use crate::{Payment, PaymentRejection, address, decode, network};

/// A payment is good for what the seller asks, within these seconds.
const LIFETIME: (i64, i64) = (30, 600);

/// One way to pay that a 402 offers. It is always in Circle's own USDC, so that its amount means dollars.
#[derive(Clone, Debug)]
pub struct Bill {
    /// In millionths of a dollar.
    pub amount: u64,
    /// Who is paid.
    pub pay_to: Address,
    /// The token, and its chain.
    pub usdc: Usdc,
    version: u8,
    terms: Value,
    challenge: Value,
}

impl Bill {
    /// Reads the [`crate::Quote::HEADER`] of a 402, or else its body.
    pub fn read(header: Option<&str>, body: &Value) -> Result<Self, PaymentRejection> {
        let challenge = header.and_then(decode).unwrap_or_else(|| body.clone());
        let version = if challenge["x402Version"] == 1 { 1 } else { 2 };
        let usable = |terms: &Value| {
            let mut books = Network::ALL.iter().map(|known| &known.book);
            let usdc = Usdc::new(books.find(|book| terms["network"] == network(version, book.chain_id))?);
            let amount =
                terms[if version == 1 { "maxAmountRequired" } else { "amount" }].as_str()?.parse().ok()?;
            let is_plain =
                terms["extra"]["assetTransferMethod"].as_str().is_none_or(|method| method == "eip3009");
            let bill = Self {
                amount,
                pay_to: address(&terms["payTo"])?,
                usdc,
                version,
                terms: terms.clone(),
                challenge: challenge.clone(),
            };
            (terms["scheme"] == "exact" && is_plain && address(&terms["asset"]) == Some(usdc.address))
                .then_some(bill)
        };
        let bill = challenge["accepts"].as_array().and_then(|offers| offers.iter().find_map(usable));
        bill.ok_or_else(|| {
            PaymentRejection::new(
                "invalid_payment_requirements",
                "the server takes no exact payment in USDC on Base or Base Sepolia",
            )
        })
    }

    /// Signs it, with a new nonce.
    pub fn pay(&self, key: &LocalKey, now: Timestamp) -> Payment {
        let lifetime = self.terms["maxTimeoutSeconds"].as_i64().unwrap_or(0).clamp(LIFETIME.0, LIFETIME.1);
        let payload = self.usdc.sign(
            key,
            (self.pay_to, self.amount),
            B256::random(),
            (now, now + Span::from_seconds(lifetime)),
        );
        let fields = match self.version {
            1 => vec![("scheme", &self.terms["scheme"]), ("network", &self.terms["network"])],
            // A seller may refuse a payment that does not echo its extensions.
            _ => vec![
                ("accepted", &self.terms),
                ("resource", &self.challenge["resource"]),
                ("extensions", &self.challenge["extensions"]),
            ],
        };
        let rest = Map::from_iter(
            fields
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.into(), value.clone())),
        );
        Payment { x402_version: self.version, payload, rest }
    }
}
