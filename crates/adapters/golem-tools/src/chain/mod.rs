//! The tools that read a chain, and those with which an owner acts on it.

mod abi;
mod cache;
mod identity;
mod lending;
mod liquidity;
mod look;
mod owner;
mod pools;
mod safety;
mod tokens;
mod values;
mod vaults;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use golem_context::Permission;
use golem_evm::Rpc;
use golem_venues::Venue;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Tool, ToolError, ToolErrorKind};
use cache::Cache;
use look::Look;

type Connect = dyn Fn() -> Result<(Rpc, Venue), ToolError> + Send + Sync;

struct Link {
    connect: Box<Connect>,
    connected: OnceLock<(Rpc, Venue)>,
    grant: Option<PathBuf>,
    cache: Mutex<Cache>,
}

/// A chain, which is reached when a tool first needs it.
#[derive(Clone)]
pub struct ChainTools(Arc<Link>);

#[derive(Serialize, JsonSchema)]
struct AtBlock<R> {
    /// The block that was read.
    block: u64,
    #[serde(flatten)]
    result: R,
}

impl ChainTools {
    /// `grant` is the file of a Golem's grant.
    pub fn new(
        connect: impl Fn() -> Result<(Rpc, Venue), ToolError> + Send + Sync + 'static,
        grant: Option<PathBuf>,
    ) -> Self {
        Self(Arc::new(Link {
            connect: Box::new(connect),
            connected: OnceLock::new(),
            grant,
            cache: Mutex::default(),
        }))
    }

    /// One whose tools can be listed, and say what is missing when they are called.
    pub fn none() -> Self {
        Self::new(
            || {
                Err(ToolErrorKind::NotConfigured
                    .because("there is no chain: set chain.rpc in the golem.toml that --config names"))
            },
            None,
        )
    }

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

    fn tool<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        &self,
        name: &str,
        category: Permission,
        description: &str,
        run: impl Fn(&Look<'_>, A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Tool {
        let link = self.0.clone();
        Tool::new(name, category, description, move |arguments, _| {
            let connected = match link.connected.get() {
                Some(connected) => connected,
                None => (link.connect)().map(|connected| link.connected.get_or_init(|| connected))?,
            };
            let look = Look::new(connected, link.grant.as_deref(), &link.cache)?;
            Ok(AtBlock { block: look.block.number, result: run(&look, arguments)? })
        })
    }
}
