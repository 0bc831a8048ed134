//! Tries each kind of request that a Golem makes, so that what an endpoint refuses is known before it is needed.

use alloy_primitives::{Address, B256, keccak256};
use golem_core::{Span, Untrusted};
use serde_json::{Value, json};

use crate::abi::Erc20;
use crate::book::AddressBook;
use crate::call::Call;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::failure::has_any;
use crate::rpc::types::BlockHeader;

/// A transaction is booked from the state of some seconds ago.
const RECENT: Span = Span::from_seconds(10);

/// What an endpoint was found to do. Each refusal is in the endpoint's own words.
#[derive(Clone, Debug)]
pub struct EndpointReport {
    /// Why it does not read state at a recent block that is named by its hash.
    pub refuses_state: Option<Untrusted>,
    /// Why it gives no receipts.
    pub refuses_receipts: Option<Untrusted>,
    /// Why it gives no transactions by their hash.
    pub refuses_transactions: Option<Untrusted>,
    /// Why it does not simulate a transaction.
    pub refuses_simulation: Option<Untrusted>,
    /// The most blocks that it gives the logs of at once, or why it gives none.
    pub log_width: Result<u64, Untrusted>,
}

fn refusal<T>(outcome: Result<T, ChainError>) -> Result<Option<Untrusted>, ChainError> {
    match outcome {
        Ok(_) => Ok(None),
        Err(ChainError::Refused(words)) => Ok(Some(words)),
        Err(error) => Err(error),
    }
}

impl Rpc {
    /// Tries each kind of read. Use it on a client of one endpoint, from [`Self::each`].
    pub fn probe(&self, book: &AddressBook, head: &BlockHeader) -> Result<EndpointReport, ChainError> {
        let recent = self.oldest_since(head.time - RECENT, head)?;
        let state = self.nonce(Address::ZERO, &recent).and_then(|_| self.balance(Address::ZERO, &recent));
        // Every block of the OP Stack has a transaction. On another chain, a node that looks for one will do.
        let mined = recent.transactions.first().or(head.transactions.first()).copied();
        let hash = mined.unwrap_or(B256::ZERO);
        let find = |method: &str| match self.request::<Value>(method, json!([hash]))? {
            Value::Null if mined.is_some() && recent.number < head.number => {
                Err(ChainError::Refused(Untrusted::new("it has none for a transaction in a recent block")))
            }
            _ => Ok(()),
        };
        let nothing =
            json!({ "address": book.usdc, "topics": [keccak256("an event that no contract emits")] });
        let blocks = head.number.saturating_sub(self.log_width() - 1)..=head.number;
        let logs = refusal(self.read_some_logs(&nothing, blocks, &mut Vec::new()))?;
        let view = Call::new(book.usdc, &Erc20::decimalsCall {});
        Ok(EndpointReport {
            refuses_state: refusal(state)?,
            refuses_receipts: refusal(find("eth_getTransactionReceipt"))?,
            refuses_transactions: refusal(find("eth_getTransactionByHash"))?,
            refuses_simulation: refusal(
                self.request::<Value>("eth_estimateGas", json!([view.to_json(Address::ZERO), head.pin()])),
            )?,
            log_width: logs.map_or_else(|| Ok(self.log_width()), Err),
        })
    }

    /// Why the endpoint takes no transactions, if it takes none. It is offered an empty one, which no node can accept.
    pub fn refuses_broadcasts(&self) -> Result<Option<Untrusted>, ChainError> {
        let words = refusal(self.request::<Value>("eth_sendRawTransaction", json!(["0x"])))?;
        let signs = [
            "method",
            "not allowed",
            "read-only",
            "read only",
            "disabled",
            "forbidden",
            "unauthorized",
            "http status",
        ];
        Ok(words.filter(|words| has_any(&words.to_string(), &signs)))
    }
}
