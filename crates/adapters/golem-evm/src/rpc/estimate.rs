//! A node's own simulation of a transaction.

use alloy_primitives::{Address, U64, U128};
use golem_core::Untrusted;
use serde_json::json;

use crate::call::Call;
use crate::error::ChainError;
use crate::revert::explain_revert;
use crate::rpc::client::Rpc;
use crate::rpc::failure::{EndpointError, has_any};
use crate::rpc::types::BlockHeader;
use crate::simulated::Simulated;

/// More than any transaction of Bardo's takes. A figure over it is a node's fault.
const MOST_GAS: u64 = 8_000_000;
/// How geth, reth and anvil say that the sender's ether runs out.
const POOR_SENDER_WORDS: [&str; 3] = ["insufficient funds", "exceeds allowance", "out of gas"];

impl Rpc {
    /// The least gas with which a call succeeds at a block.
    pub(crate) fn estimate_gas(
        &self,
        from: Address,
        call: &Call,
        block: &BlockHeader,
    ) -> Result<u64, ChainError> {
        let mut transaction = call.to_json(from);
        // With no fee named, nodes run it at a base fee of zero, and PolicyCage reads the base fee.
        transaction["maxFeePerGas"] = json!(U128::from(block.base_fee));
        transaction["maxPriorityFeePerGas"] = json!(U128::ZERO);
        let params = json!([transaction, block.pin()]);
        let outcome = self.first(|node| match node.ask::<U64>("eth_estimateGas", &params) {
            Ok(gas) if gas.to::<u64>() <= MOST_GAS => Ok(Ok(gas.to())),
            Ok(gas) => Err(EndpointError::Refused(format!("it estimates {gas} gas"))),
            Err(EndpointError::Reverted { output, .. }) if !output.is_empty() => {
                Ok(Err(explain_revert(&output)))
            }
            Err(EndpointError::Reverted { words, .. } | EndpointError::Refused(words))
                if has_any(&words, &POOR_SENDER_WORDS) =>
            {
                Ok(Err(Untrusted::new(Simulated::CANNOT_PAY)))
            }
            Err(EndpointError::Reverted { output, .. }) => Ok(Err(explain_revert(&output))),
            Err(failure) => Err(failure),
        });
        outcome?.map_err(ChainError::Reverts)
    }
}
