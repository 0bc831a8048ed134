//! The x402 payment protocol, versions 1 and 2, with the `exact` scheme in USDC.
//!
//! A seller answers with a [`Quote`], and checks the [`Payment`] that comes back. A buyer reads a [`Bill`], and signs
//! it in a step of its own, so that a price can be shown first and a payment saved before it is sent. Nothing here
//! settles by itself: only the chain says whether money moved.
//!
//! ```
//! use bardo_x402::{Bill, Payment, Quote};
//! use golem_evm::{Address, AddressBook, LocalKey, Usdc};
//!
//! let (usdc, now) = (Usdc::new(&AddressBook::of(8453).unwrap()), "2026-01-01".parse()?);
//! let quote = Quote::new(usdc, Address::repeat_byte(7), 50_000, "https://example.com/hour", "An hour");
//! let (header, body) = quote.challenge("payment required");
//! let payment = Bill::read(Some(&header), &body)?.pay(&LocalKey::random(), now);
//! assert!(Payment::parse(&payment.header().1)?.check(&quote, now).is_ok());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bill;
mod coinbase;
mod facilitator;
mod payment;
mod quote;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use golem_evm::Network;

pub use bill::Bill;
pub use coinbase::CoinbaseKey;
pub use facilitator::{Facilitator, FacilitatorAuth};
pub use payment::{Payment, PaymentRejection};
pub use quote::Quote;

/// Version 1 names chains, where version 2 numbers them.
fn network(version: u8, chain_id: u64) -> String {
    match (version, Network::of(chain_id)) {
        (1, Some(known)) => known.x402_name.into(),
        _ => format!("eip155:{chain_id}"),
    }
}

fn encode(value: &Value) -> String {
    BASE64_STANDARD.encode(value.to_string())
}

fn decode(header: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_STANDARD.decode(header.trim()).ok()?).ok()
}

fn address(value: &Value) -> Option<golem_evm::Address> {
    value.as_str()?.parse().ok()
}
