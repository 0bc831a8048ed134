//! `bardo why`

use std::path::PathBuf;

use bardo_backtest::Explanation;
use bardo_console::screen::{Screen, fitted};
use golem_core::Timestamp;
use golem_runtime::Status;

use crate::error::BadInput;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder that `backtest --out` or `demo` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A time in UTC, such as one from trades.csv [default: the last order or refusal]
    time: Option<Timestamp>,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        if Status::exists(&self.folder) {
            let complaint = "holds a Golem, and `why` reads a backtest's results; its trades.csv names the rule behind each fill";
            return Err(BadInput(format!("{} {complaint}", self.folder.display())).into());
        }
        let explanation = Explanation::find(&self.folder, self.time)?;
        screen.show(&explanation, || fitted(&explanation.to_string()))
    }
}
