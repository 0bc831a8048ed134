//! The tools that work on this machine's files.

mod backtests;
mod control;
mod golems;
mod local;
mod markets;
mod watching;

use golem_tools::Tool;

pub use local::LocalTools;
pub use watching::watch_tools;

impl LocalTools {
    /// Its tools, of every tier.
    pub fn tools(&self) -> Vec<Tool> {
        [golems::tools, markets::tools, backtests::tools, control::tools]
            .iter()
            .flat_map(|tools| tools(self))
            .collect()
    }
}
