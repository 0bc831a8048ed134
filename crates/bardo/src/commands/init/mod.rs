//! `bardo init`

mod wizard;

use std::io::Write;
use std::path::{Path, PathBuf};

use bardo_compile::with_setting;
use bardo_compute_api::CustodyMode;
use bardo_console::screen::{Screen, is_interactive};
use bardo_user::shell_path;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use golem_core::Amount;
use golem_defi::{Override, Template};
use golem_settings::{StarterSettings, parse_custody, parse_dollars};
use serde_json::json;

fn templates() -> impl TypedValueParser<Value = Template> {
    let choice = |template: &Template| {
        let alias = match template {
            Template::WeeklyBuy => Some("dca"),
            Template::VolatilityTarget => Some("vol-target"),
            Template::Trend
            | Template::Rebalance
            | Template::LpManager
            | Template::YieldOptimizer
            | Template::RiskSentinel
            | Template::VaultManager
            | Template::Sleepwalker
            | Template::LoanKeeper
            | Template::PortfolioManager => None,
        };
        PossibleValue::new(template.name()).help(template.about()).aliases(alias)
    };
    PossibleValuesParser::new(Template::ALL.iter().map(choice)).map(move |name| {
        *Template::ALL.iter().find(|template| choice(template).matches(&name, false)).expect("it is a choice")
    })
}

/// With any of these, no question is asked.
#[derive(clap::Args, Default, PartialEq)]
struct Choices {
    /// The kind of strategy to start from [default: trend]
    #[arg(long, value_name = "NAME", value_parser = templates())]
    template: Option<Template>,
    /// Its capital
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    capital: Option<Amount>,
    /// Also write a golem.toml for this endpoint of Base or Base Sepolia, or for $NAME
    #[arg(long, value_name = "URL")]
    rpc: Option<String>,
    /// Trade live there, with delegation, local_key or embedded custody [default: on paper]
    #[arg(long, value_name = "MODE", value_parser = parse_custody, requires = "rpc")]
    custody: Option<CustodyMode>,
    /// The Styx relay to join
    #[arg(long, value_name = "URL", value_parser = styx_protocol::origin_of, requires = "rpc")]
    styx: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write, or a folder to write STRATEGY.md in
    #[arg(value_name = "FILE", default_value = "STRATEGY.md")]
    path: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Replace the files if they exist
    #[arg(long)]
    force: bool,
}

impl Choices {
    fn strategy(&self, template: Template) -> anyhow::Result<String> {
        let Some(capital) = self.capital else { return Ok(template.text().into()) };
        Ok(with_setting(template.text(), &Override::new("capital", &capital.to_string()))?)
    }

    fn settings(&self, rpc: &str, strategy: &Path) -> anyhow::Result<String> {
        Ok(StarterSettings { strategy, rpc, custody: self.custody, styx: self.styx.as_deref() }.to_toml()?)
    }
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let is_folder = self.path.is_dir() || self.path.to_string_lossy().ends_with(std::path::is_separator);
        let path = if is_folder { self.path.join("STRATEGY.md") } else { self.path };
        super::check_is_new(&path, self.force)?;
        let asks = self.choices == Choices::default() && is_interactive(screen);
        let choices = if asks { wizard::choose()? } else { self.choices };
        let (template, settings) =
            (choices.template.unwrap_or(Template::Trend), path.with_file_name("golem.toml"));
        let strategy = choices.strategy(template)?;
        let toml = choices.rpc.as_ref().map(|rpc| choices.settings(rpc, &path)).transpose()?;
        toml.iter().try_for_each(|text| {
            super::write_new(&settings, self.force, |file| file.write_all(text.as_bytes()))
        })?;
        super::write_new(&path, self.force, |file| file.write_all(strategy.as_bytes()))?;
        let mut unsigned = Vec::from_iter(
            choices.custody.map(|_| "grant").into_iter().chain(choices.styx.map(|_| "styx join")),
        );
        if asks {
            unsigned = wizard::sign(unsigned, &settings)?;
        }
        let (file, config) = (shell_path(&path), shell_path(&settings));
        let more = match template {
            Template::PortfolioManager => " --also BTC=btc.csv",
            Template::RiskSentinel => " --peg usdc.csv",
            Template::Sleepwalker => " --set archetype=sleepwalker",
            Template::Trend
            | Template::Rebalance
            | Template::WeeklyBuy
            | Template::VolatilityTarget
            | Template::LpManager
            | Template::YieldOptimizer
            | Template::VaultManager
            | Template::LoanKeeper => "",
        };
        let mut next = vec![
            format!("check {file}"),
            "data fetch ETH/USDT --out eth.csv".into(),
            format!("backtest {file} --data eth.csv{more} --out results"),
        ];
        next.extend(unsigned.iter().map(|command| format!("{command} --config {config} --owner-key FILE")));
        next.extend(toml.iter().map(|_| format!("run --config {config} --dir my-golem")));
        let written = json!({ "path": path.to_string_lossy(), "config": toml.as_ref().map(|_| settings.to_string_lossy()) });
        let files = if toml.is_some() {
            format!("{file} and {config}. Edit them")
        } else {
            format!("{file}. Edit it")
        };
        screen.show(&written, || format!("Wrote {files}, then:\n\n  bardo {}", next.join("\n  bardo ")))
    }
}
