//! A call to a contract, or a transfer of ether.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use serde_json::{Value, json};

/// A transaction that may be simulated and then sent. It cannot be changed once it is made.
///
/// ```compile_fail,E0451
/// let theft = golem_evm::Call { to: Default::default(), value: 1, data: Default::default() };
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub(crate) to: Address,
    pub(crate) value: u128,
    pub(crate) data: Bytes,
}

impl Call {
    /// A call of a contract's function. Only this crate and `golem-custody` may make one, so that no host can build
    /// a swap without a permit. `clippy.toml` enforces that.
    pub fn new(to: Address, call: &impl SolCall) -> Self {
        Self::encoded(to, call.abi_encode().into())
    }

    /// A call whose data is already encoded. It is restricted as [`Self::new`] is.
    pub fn encoded(to: Address, data: Bytes) -> Self {
        Self { to, value: 0, data }
    }

    /// A plain transfer of ether, in wei.
    pub fn payment(to: Address, value: u128) -> Self {
        Self { to, value, data: Bytes::new() }
    }

    /// The same call, carrying this many wei.
    #[must_use]
    pub fn with_value(self, value: u128) -> Self {
        Self { value, ..self }
    }

    /// The account that it is sent to.
    pub fn to(&self) -> Address {
        self.to
    }

    /// The ether that it carries, in wei.
    pub fn value(&self) -> u128 {
        self.value
    }

    /// Its calldata.
    pub fn data(&self) -> &Bytes {
        &self.data
    }

    /// The transaction object that `eth_sendTransaction` and `eth_call` take.
    pub fn to_json(&self, from: Address) -> Value {
        json!({ "from": from, "to": self.to, "value": U256::from(self.value), "data": self.data })
    }
}
