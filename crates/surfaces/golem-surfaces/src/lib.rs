//! The ways in which other programs reach Golems: tools over their records, a server for the Model Context Protocol,
//! and alerts.
//!
//! A tool's caller may be a model that has read a stranger's text. So it can name only files of prices and strategies,
//! only under one folder, and can replace none.
//!
//! ```
//! use golem_surfaces::LocalTools;
//! use golem_tools::{ToolTier, Toolbox};
//!
//! let mut toolbox = Toolbox::up_to(ToolTier::Read);
//! toolbox.extend(LocalTools::new(".".into(), Vec::new).tools());
//! let example = toolbox.call("strategy_template", serde_json::json!({ "name": "trend" }), &|_| ())?;
//! let checked = toolbox.call("strategy_check", serde_json::json!({ "strategy": example["text"] }), &|_| ())?;
//! assert_eq!(checked["market"], "ETH/USDC");
//! # Ok::<(), golem_tools::ToolError>(())
//! ```

mod mcp;
mod notify;
mod tools;

pub use mcp::serve;
pub use notify::Notifier;
pub use tools::{LocalTools, watch_tools};
