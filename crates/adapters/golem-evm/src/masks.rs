//! Death masks as ERC-721 tokens.

use alloy_primitives::{Address, keccak256};

use crate::call::Call;
use crate::create2::Create2Contract;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::sender::PlannedTx;

#[allow(unreachable_pub, reason = "the macro makes everything public")]
mod abi {
    alloy_sol_types::sol! {
        interface DeathMasks {
            function mint(bytes32 life, bytes32 previous, uint32 generation, bytes svg);
            function idOf(address minter, bytes32 life) returns (uint256);
        }
    }
}

/// One minter's masks. A life is named by any text that no other life of theirs has.
#[derive(Clone, Copy, Debug)]
pub struct Masks {
    minter: Address,
}

fn contract() -> Create2Contract {
    Create2Contract::new("DeathMasks", include_str!("../../../../contracts/artifacts/DeathMasks.hex"), &[])
}

impl Masks {
    /// The masks that this account mints.
    pub fn of(minter: Address) -> Self {
        Self { minter }
    }

    /// Where the contract is, or will be, on any chain.
    pub fn address() -> Address {
        contract().address()
    }

    /// The transaction that deploys the contract, or `None` if it is already deployed.
    pub fn deployment(rpc: &Rpc) -> Result<Option<PlannedTx>, ChainError> {
        contract().deployment(rpc, &rpc.head()?)
    }

    /// A life's token, if it has been minted.
    pub fn token(&self, rpc: &Rpc, life: &str) -> Result<Option<u64>, ChainError> {
        if Self::deployment(rpc)?.is_some() {
            return Ok(None);
        }
        let call = abi::DeathMasks::idOfCall { minter: self.minter, life: keccak256(life) };
        Ok(Some(rpc.call(Self::address(), &call, &rpc.head()?)?.saturating_to()).filter(|&id| id != 0))
    }

    /// Mints a life's mask, linked to the one before if that has been minted by then.
    pub fn minting(&self, life: &str, previous: Option<&str>, generation: u32, svg: &str) -> PlannedTx {
        let (life, previous) = (keccak256(life), previous.map(keccak256).unwrap_or_default());
        let call =
            abi::DeathMasks::mintCall { life, previous, generation, svg: svg.as_bytes().to_vec().into() };
        PlannedTx::new(format!("mint the mask of generation {generation}"), Call::new(Self::address(), &call))
    }
}
