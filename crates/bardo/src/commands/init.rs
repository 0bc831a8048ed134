//! `bardo init`

use std::io::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use golem_defi::Template;
use serde_json::json;

use crate::screen::{Screen, typed};

fn templates() -> impl TypedValueParser<Value = Template> {
    let choice = |template: &Template| {
        let alias = match template {
            Template::WeeklyBuy => Some("dca"),
            Template::VolatilityTarget => Some("vol-target"),
            _ => None,
        };
        PossibleValue::new(template.name()).help(template.about()).aliases(alias)
    };
    PossibleValuesParser::new(Template::ALL.iter().map(choice)).map(move |name| {
        *Template::ALL.iter().find(|template| choice(template).matches(&name, false)).expect("it is a choice")
    })
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write, or a folder to write STRATEGY.md in
    #[arg(value_name = "FILE", default_value = "STRATEGY.md")]
    path: PathBuf,
    /// The kind of strategy to start from
    #[arg(long, value_name = "NAME", default_value = "trend", value_parser = templates())]
    template: Template,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let is_folder = self.path.is_dir() || self.path.to_string_lossy().ends_with(std::path::is_separator);
        let path = if is_folder { self.path.join("STRATEGY.md") } else { self.path };
        super::write_new(&path, self.force, |file| file.write_all(self.template.text().as_bytes()))?;
        let file = typed(&path);
        let more = match self.template {
            Template::PortfolioManager => " --also BTC=btc.csv",
            Template::RiskSentinel => " --peg usdc.csv",
            Template::Sleepwalker => " --set archetype=sleepwalker",
            _ => "",
        };
        screen.show(&json!({ "path": path.to_string_lossy() }), || {
            format!(
                "Wrote {file}. Edit it, then:\n\n  bardo check {file}\n  bardo data fetch ETH/USDT --out eth.csv\n  \
                 bardo backtest {file} --data eth.csv{more} --out results"
            )
        })
    }
}
