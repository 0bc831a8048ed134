//! `bardo why`

use std::path::PathBuf;

use bardo_backtest::Explanation;
use golem_core::Timestamp;

use crate::screen::Screen;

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
        let explanation = Explanation::find(&self.folder, self.time)?;
        screen.show(&explanation, || explanation.to_string())
    }
}
