//! Tools with typed arguments, results and errors, for a Golem's model and for other programs.
//!
//! A read tool changes nothing. A write tool changes something and moves no money. A privileged one can move money or
//! add risk. A [`Toolbox`] holds only the tiers that its owner has allowed, so no other can be called. A third party's
//! tool is WebAssembly, and can reach nothing but the read tools that its manifest names.
//!
//! ```
//! use golem_tools::{ChainTools, ToolTier, Toolbox};
//!
//! let mut toolbox = Toolbox::up_to(ToolTier::Read);
//! toolbox.extend(ChainTools::none().tools());
//! let arguments = serde_json::json!({ "low": 1800, "high": 2200, "from": 2000, "to": 2000 });
//! assert_eq!(toolbox.call("impermanent_loss", arguments, &|_| ())?["loss"], 0.0);
//! # Ok::<(), golem_tools::ToolError>(())
//! ```

mod chain;
mod error;
mod model;
mod tool;
mod toolbox;
mod wasm;

pub use chain::ChainTools;
pub use error::{ToolError, ToolErrorKind};
pub use model::ModelWithTools;
pub use tool::{Nothing, Progress, Tool, ToolTier};
pub use toolbox::Toolbox;
