//! Bardo's own contracts, whose addresses follow from their code.

use alloy_primitives::{Address, B256, address, hex};

use crate::call::Call;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::types::BlockHeader;
use crate::sender::PlannedTx;

/// The CREATE2 factory that every OP Stack chain, and anvil, starts with.
const DEPLOYER: Address = address!("0x4e59b44847b379578588920cA78FbF26c0B4956C");

/// A contract that anyone may deploy by CREATE2. Its address is a hash of its code, so no other code can be there.
#[derive(Clone, Debug)]
pub struct Create2Contract {
    name: &'static str,
    salt: B256,
    init_code: Vec<u8>,
}

impl Create2Contract {
    /// The contract with this compiled code, in hexadecimal, and these ABI-encoded constructor arguments.
    ///
    /// # Panics
    ///
    /// If the code is not hexadecimal.
    pub fn new(name: &'static str, artifact: &str, arguments: &[u8]) -> Self {
        let mut init_code = hex::decode(artifact.trim()).expect("an artifact is hexadecimal");
        init_code.extend(arguments);
        Self { name, salt: B256::ZERO, init_code }
    }

    /// The same code at another address. The default salt is zero.
    pub fn with_salt(self, salt: B256) -> Self {
        Self { salt, ..self }
    }

    /// Where it is, or will be.
    pub fn address(&self) -> Address {
        DEPLOYER.create2_from_code(self.salt, &self.init_code)
    }

    /// The address that a call deploys a contract at, if it is such a deployment.
    pub fn deployed_by(call: &Call) -> Option<Address> {
        let (salt, init_code) = call.data.split_first_chunk::<32>().filter(|_| call.to == DEPLOYER)?;
        Some(DEPLOYER.create2_from_code(salt, init_code))
    }

    /// The transaction that deploys it, or `None` if it is already there at this block.
    pub fn deployment(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Option<PlannedTx>, ChainError> {
        let address = self.address();
        if !rpc.code(address, block)?.is_empty() {
            return Ok(None);
        }
        let call = Call::encoded(DEPLOYER, [self.salt.as_slice(), &self.init_code].concat().into());
        Ok(Some(PlannedTx::new(format!("deploy {} (unaudited) at {address}", self.name), call)))
    }
}
