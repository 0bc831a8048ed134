//! The proof that a call has been tried.

use crate::call::Call;

/// A call that has been run, in revm or by a node, and succeeded. It cannot be made in any other way, and signing uses it up.
///
/// ```compile_fail,E0382
/// fn twice(signer: &golem_evm::Signer, call: golem_evm::Simulated, fees: golem_evm::Fees) {
///     let _ = (signer.sign(call, 0, fees), signer.sign(call, 1, fees));
/// }
/// ```
///
/// ```compile_fail,E0599
/// fn copy(call: golem_evm::Simulated) {
///     let _ = call.clone();
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Simulated {
    pub(crate) call: Call,
    pub(crate) chain_id: u64,
    gas_used: u64,
    gas_limit: u64,
    logs: Vec<alloy_primitives::Log>,
}

impl Simulated {
    /// The reason that a node's simulation gives for a sender with too little ether.
    pub const CANNOT_PAY: &str = "the sender has too little ether for its gas";

    pub(crate) fn new(call: Call, chain_id: u64, gas_needed: u64) -> Self {
        // The margin covers the 1/64 of gas that each nested call holds back (EIP-150), and any further ticks that the
        // pool has to cross by the time the transaction is mined.
        let gas_limit = if gas_needed == 21_000 { gas_needed } else { gas_needed + gas_needed / 4 + 80_000 };
        Self { call, chain_id, gas_used: gas_needed, gas_limit, logs: Vec::new() }
    }

    pub(crate) fn with_receipt(self, gas_used: u64, logs: Vec<alloy_primitives::Log>) -> Self {
        Self { gas_used, logs, ..self }
    }

    /// The gas that its receipt will show, if the chain does not change first. A node's figure is a little more.
    pub fn gas_used(&self) -> u64 {
        self.gas_used
    }

    /// The gas limit to send it with, which includes a margin.
    pub fn gas_limit(&self) -> u64 {
        self.gas_limit
    }

    /// The events that it will emit, if it was run in revm.
    pub fn logs(&self) -> &[alloy_primitives::Log] {
        &self.logs
    }
}
