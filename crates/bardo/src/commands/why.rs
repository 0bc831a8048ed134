//! `bardo why`

use std::path::PathBuf;

use bardo_console::screen::{Screen, fitted};
use golem_core::Timestamp;
use golem_links::check_records_are_local;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A Golem's folder, or one that `backtest --out` or `demo` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A time in UTC, such as one from trades.csv [default: the last order or refusal]
    time: Option<Timestamp>,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        check_records_are_local(&self.folder)?;
        let explanation = golem_runtime::explain(&self.folder, self.time)?;
        screen.show(&explanation, || fitted(&explanation.to_string()))
    }
}
