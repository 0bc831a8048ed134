//! The tools that read a chain, and those with which an owner acts on it.

mod abi;
mod cache;
mod connection;
mod identity;
mod lending;
mod liquidity;
mod owner;
mod pools;
mod reader;
mod safety;
mod tokens;
mod values;
mod vaults;

pub use connection::ChainTools;

use crate::Tool;

impl ChainTools {
    /// Its read tools.
    pub fn tools(&self) -> Vec<Tool> {
        [
            tokens::tools,
            pools::tools,
            liquidity::tools,
            lending::tools,
            vaults::tools,
            identity::tools,
            safety::tools,
        ]
        .iter()
        .flat_map(|tools| tools(self))
        .collect()
    }
}
