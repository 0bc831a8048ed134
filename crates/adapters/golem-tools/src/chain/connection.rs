//! The connection that the chain tools share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use golem_context::Permission;
use golem_evm::Rpc;
use golem_venues::Venue;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::Cache;
use super::reader::BlockReader;
use crate::{Tool, ToolError, ToolErrorKind};

type Connect = dyn Fn() -> Result<(Rpc, Venue), ToolError> + Send + Sync;

struct Connection {
    connect: Box<Connect>,
    connected: OnceLock<(Rpc, Venue)>,
    grant: Option<PathBuf>,
    cache: Mutex<Cache>,
}

/// A chain, which is reached when a tool first needs it.
#[derive(Clone)]
pub struct ChainTools(Arc<Connection>);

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
        Self(Arc::new(Connection {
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

    /// A tool that makes all its reads at one block.
    pub(super) fn tool<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        &self,
        name: &str,
        category: Permission,
        description: &str,
        run: impl Fn(&BlockReader<'_>, A) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Tool {
        let connection = self.0.clone();
        Tool::new(name, category, description, move |arguments, _| {
            let connected = match connection.connected.get() {
                Some(connected) => connected,
                None => {
                    (connection.connect)().map(|connected| connection.connected.get_or_init(|| connected))?
                }
            };
            let reader = BlockReader::new(connected, connection.grant.as_deref(), &connection.cache)?;
            Ok(AtBlock { block: reader.block.number, result: run(&reader, arguments)? })
        })
    }
}
