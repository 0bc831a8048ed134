//! A local chain with the makers' own contracts at their Base Sepolia addresses, and a market that can be moved.
//!
//! USDC, WETH, Uniswap V3 and V4, Aave V3, Permit2, Multicall3, Safe and MetaMask's delegation contracts are the real bytecode, from
//! pinned npm packages. The price feeds, the L1 fee and the ERC-8004 registry are stand-ins. It listens on
//! loopback alone, and stops when it is dropped or its process dies.
//!
//! ```
//! let chain = bardo_devnet::Devnet::start("2000".parse()?, |_| ())?;
//! chain.move_to("1900".parse()?)?;
//! let snapshot = chain.venue().snapshot(chain.rpc(), &chain.rpc().head()?)?;
//! assert_eq!(snapshot.pool.to_string(), "1900");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aave;
mod abi;
mod addresses;
mod anvil;
mod conditions;
mod deploy;
mod devnet;
mod markets;
mod packages;
mod restore;
mod safe;

pub use anvil::TestAccount;
pub use conditions::Conditions;
pub use devnet::Devnet;
pub use safe::Safe;

/// Why the chain could not be started or moved.
#[derive(Debug, thiserror::Error)]
pub enum DevnetError {
    /// Its packages could not be installed.
    #[error("cannot install the local chain: {0}")]
    Install(String),
    /// Anvil did not start, or refused.
    #[error("the local chain failed: {0}")]
    Anvil(String),
}

impl From<golem_evm::ChainError> for DevnetError {
    fn from(error: golem_evm::ChainError) -> Self {
        Self::Anvil(error.to_string())
    }
}
