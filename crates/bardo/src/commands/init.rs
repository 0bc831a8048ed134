//! `bardo init`

use std::io::Write;
use std::path::PathBuf;

use clap::ValueEnum;
use golem_defi::Template;
use serde_json::json;

use crate::screen::{Screen, typed};

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    /// Hold while a short average is above a long one
    Trend,
    /// Keep a fixed share of equity in the market
    Rebalance,
    /// Buy a fixed amount every week
    #[value(alias = "dca")]
    WeeklyBuy,
    /// Hold less when more volatility is forecast
    #[value(alias = "vol-target")]
    VolatilityTarget,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write, or a folder to write STRATEGY.md in
    #[arg(value_name = "FILE", default_value = "STRATEGY.md")]
    path: PathBuf,
    /// The kind of strategy to start from
    #[arg(long, value_name = "NAME", default_value = "trend")]
    template: Choice,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let template = match self.template {
            Choice::Trend => Template::Trend,
            Choice::Rebalance => Template::Rebalance,
            Choice::WeeklyBuy => Template::WeeklyBuy,
            Choice::VolatilityTarget => Template::VolatilityTarget,
        };
        let is_folder = self.path.is_dir() || self.path.to_string_lossy().ends_with(std::path::is_separator);
        let path = if is_folder { self.path.join("STRATEGY.md") } else { self.path };
        super::write_new(&path, self.force, |file| file.write_all(template.text().as_bytes()))?;
        let file = typed(&path);
        screen.show(&json!({ "path": path.to_string_lossy() }), || {
            format!(
                "Wrote {file}. Edit it, then:\n\n  bardo check {file}\n  bardo data fetch ETH/USDT --out eth.csv\n  \
                 bardo backtest {file} --data eth.csv --out results"
            )
        })
    }
}
