//! Death masks as ERC-721 tokens.

use alloy_primitives::{Address, B256, keccak256};

use crate::abi::DeathMasks;
use crate::book::{DEPLOYER, compiled};
use crate::{Call, ChainError, PlannedTx, Rpc};

/// One minter's masks. A life is named by any text that no other life of theirs has.
#[derive(Clone, Copy, Debug)]
pub struct Masks {
    minter: Address,
}

fn code() -> Vec<u8> {
    compiled(include_str!("../../../../contracts/artifacts/DeathMasks.hex"))
}

impl Masks {
    /// Those of this account.
    pub fn of(minter: Address) -> Self {
        Self { minter }
    }

    /// Where the contract is, or will be, on any chain.
    pub fn address() -> Address {
        DEPLOYER.create2_from_code(B256::ZERO, code())
    }

    /// What deploys the contract, if nobody has.
    pub fn deployment(rpc: &Rpc) -> Result<Option<PlannedTx>, ChainError> {
        let call = Call { to: DEPLOYER, value: 0, data: [B256::ZERO.to_vec(), code()].concat().into() };
        let tx = PlannedTx::new(format!("deploy DeathMasks (unaudited) at {}", Self::address()), call);
        Ok(rpc.code(Self::address(), &rpc.head()?)?.is_empty().then_some(tx))
    }

    /// A life's token, if it has been minted.
    pub fn token(&self, rpc: &Rpc, life: &str) -> Result<Option<u64>, ChainError> {
        if Self::deployment(rpc)?.is_some() {
            return Ok(None);
        }
        let call = DeathMasks::idOfCall { minter: self.minter, life: keccak256(life) };
        Ok(Some(rpc.call(Self::address(), &call, &rpc.head()?)?.saturating_to()).filter(|&id| id != 0))
    }

    /// Mints a life's mask, linked to the one before if that has been minted by then.
    pub fn minting(&self, life: &str, previous: Option<&str>, generation: u32, svg: &str) -> PlannedTx {
        let (life, previous) = (keccak256(life), previous.map(keccak256).unwrap_or_default());
        let call = DeathMasks::mintCall { life, previous, generation, svg: svg.as_bytes().to_vec().into() };
        PlannedTx::new(format!("mint the mask of generation {generation}"), Call::new(Self::address(), &call))
    }
}
