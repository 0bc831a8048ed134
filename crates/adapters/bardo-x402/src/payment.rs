//! What a buyer sends, and a seller's checks of it.

use golem_core::format::money;
use golem_core::{Span, Timestamp, Untrusted};
use golem_evm::{AddressBook, B256, ChainError, Rpc, SignedAuthorization, Usdc, usdc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Quote, address, decode, encode, network};

const MAX_HEADER: usize = 16 << 10;
/// A payment needs this long left to reach a block.
const TO_SETTLE: Span = Span::from_seconds(6);

/// Why a payment is no good.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct PaymentRejection {
    /// x402's name for it.
    pub reason: &'static str,
    /// The same in words.
    pub message: String,
}

impl PaymentRejection {
    pub(crate) fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A signed payment. Sending it again never pays twice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    pub(crate) x402_version: u8,
    pub(crate) payload: SignedAuthorization,
    /// Version 1's scheme and network, or version 2's accepted terms, resource and extensions.
    #[serde(flatten)]
    pub(crate) rest: serde_json::Map<String, Value>,
}

impl Payment {
    /// The headers that may hold one, in versions 2 and 1.
    pub const HEADERS: [&str; 2] = ["payment-signature", "x-payment"];

    /// Reads a header of up to 16 kB.
    pub fn parse(header: &str) -> Result<Self, PaymentRejection> {
        let malformed = |cause: &str| {
            PaymentRejection::new("invalid_payload", format!("the payment cannot be read: {cause}"))
        };
        let value = decode(
            Some(header)
                .filter(|header| header.len() <= MAX_HEADER)
                .ok_or_else(|| malformed("it is over 16 kB"))?,
        );
        let value = value.ok_or_else(|| malformed("it is not JSON in base64"))?;
        if !matches!(value["x402Version"].as_u64(), Some(1 | 2)) {
            return Err(PaymentRejection::new(
                "invalid_x402_version",
                "the payment's x402Version must be 1 or 2",
            ));
        }
        serde_json::from_value(value)
            .map_err(|error| malformed(&Untrusted::excerpt(&error.to_string()).to_string()))
    }

    /// Its header's name and value.
    pub fn header(&self) -> (&'static str, String) {
        (Self::HEADERS[usize::from(self.x402_version == 1)], encode(&json!(self)))
    }

    /// The transfer that it allows.
    pub fn signed(&self) -> &SignedAuthorization {
        &self.payload
    }

    /// Checks all that needs no chain. Version 1 may pay more than was asked, and version 2 may not.
    pub fn check(&self, quote: &Quote, now: Timestamp) -> Result<(), PaymentRejection> {
        let (version, paying, rest) =
            (self.x402_version, &self.payload.authorization, Value::Object(self.rest.clone()));
        let (terms, wanted) =
            (if version == 1 { &rest } else { &rest["accepted"] }, network(version, quote.usdc.chain_id));
        let (after, before) = paying.window();
        let dollars = |amount: u64| money(usdc(amount.into()));
        let no = |reason, message: String| Err(PaymentRejection::new(reason, message));
        if terms["scheme"] != "exact" {
            no("unsupported_scheme", "the payment's scheme must be `exact`".into())
        } else if terms["network"] != wanted {
            let named = Untrusted::excerpt(terms["network"].as_str().unwrap_or("no network"));
            no(
                "invalid_network",
                format!("the payment is for {named}, and this service is on the network {wanted}"),
            )
        } else if version == 2 && address(&terms["asset"]) != Some(quote.usdc.address) {
            no(
                "invalid_payment_requirements",
                format!("the payment must be in the USDC at {}", quote.usdc.address),
            )
        } else if paying.to != quote.pay_to || paying.from == quote.pay_to {
            no(
                "invalid_exact_evm_payload_recipient_mismatch",
                format!("the payment's recipient must be {}, and its sender someone else", quote.pay_to),
            )
        } else if paying.amount() < quote.amount || (version == 2 && paying.amount() != quote.amount) {
            let reason = if version == 1 {
                "invalid_exact_evm_payload_authorization_value"
            } else {
                "invalid_exact_evm_payload_authorization_value_mismatch"
            };
            no(
                reason,
                format!(
                    "the payment's amount is {}, and the price is {}",
                    dollars(paying.amount()),
                    dollars(quote.amount)
                ),
            )
        } else if before < now + TO_SETTLE {
            no(
                "invalid_exact_evm_payload_authorization_valid_before",
                format!("the payment has expired, or will before it can settle: it is good until {before}"),
            )
        } else if after > now {
            no(
                "invalid_exact_evm_payload_authorization_valid_after",
                format!("the payment is not valid until {after}"),
            )
        } else {
            Ok(())
        }
    }

    /// Asks the chain about its signature, its nonce and its payer's funds. That reserves nothing.
    pub fn verify(&self, rpc: &Rpc, token: &Usdc) -> Result<Option<PaymentRejection>, ChainError> {
        let (head, paying) = (rpc.head()?, &self.payload.authorization);
        let no = |reason, message: String| Ok(Some(PaymentRejection::new(reason, message)));
        if !token.is_signed(rpc, &self.payload, &head)? {
            let chain = AddressBook::name(token.chain_id);
            return no(
                "invalid_exact_evm_payload_signature",
                format!(
                    "the signature is not that of {} for USDC on {chain}; a smart wallet must be deployed first",
                    paying.from
                ),
            );
        }
        if token.is_spent(rpc, paying, &head)? {
            return no(
                "invalid_exact_evm_nonce_already_used",
                "the payment's nonce has been used or cancelled".into(),
            );
        }
        match token.balance(rpc, paying.from, &head)? {
            has if has < paying.amount() => {
                no("insufficient_funds", format!("{} has only {}", paying.from, money(usdc(has.into()))))
            }
            _ => Ok(None),
        }
    }

    /// The name and value of the header that says it has settled.
    pub fn receipt(&self, chain_id: u64, transaction: B256) -> (&'static str, String) {
        let (version, payer) = (self.x402_version, self.payload.authorization.from.to_string());
        let receipt = json!({ "success": true, "transaction": transaction, "network": network(version, chain_id), "payer": payer });
        (if version == 1 { "x-payment-response" } else { "payment-response" }, encode(&receipt))
    }
}
