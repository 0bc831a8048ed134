//! `bardo init`

mod prompts;
mod review;
mod wizard;

use std::io::Write;
use std::path::{Path, PathBuf};

use bardo_compile::with_setting;
use bardo_compute_api::CustodyMode;
use bardo_console::screen::{Screen, is_interactive};
use bardo_user::shell_path;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use golem_core::{Amount, Secret};
use golem_defi::{Override, Template};
use golem_evm::write_private;
use golem_settings::{AlertSettings, StarterSettings, check_url, parse_chat, parse_custody, parse_dollars};
use serde_json::json;

use self::review::HISTORY_FILE;
use crate::error::BadInput;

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
    /// Trade live there, with account custody (for any wallet), or delegation, local_key or embedded [default: on paper]
    #[arg(long, value_name = "MODE", value_parser = parse_custody, requires = "rpc")]
    custody: Option<CustodyMode>,
    /// The Styx relay to join
    #[arg(long, value_name = "URL", value_parser = styx_protocol::origin_of, requires = "rpc")]
    styx: Option<String>,
    /// Post its alerts to this URL, or to the one in $NAME
    #[arg(long, value_name = "URL", requires = "rpc")]
    webhook: Option<String>,
    /// Send its alerts to this chat, by the Telegram bot whose token is in BARDO_TELEGRAM_TOKEN
    #[arg(long, value_name = "ID", value_parser = parse_chat, allow_hyphen_values = true, requires = "rpc")]
    telegram_chat: Option<i64>,
    #[arg(skip)]
    telegram_token: Option<String>,
    #[arg(skip)]
    stop: Option<String>,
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
        let capital = self.capital.map(|capital| Override::new("capital", &capital.to_string()));
        let stop = self.stop.as_ref().map(|stop| Override::new("exits.stop", stop));
        let mut changes = capital.into_iter().chain(stop);
        Ok(changes.try_fold(template.text().to_owned(), |text, change| with_setting(&text, &change))?)
    }

    fn settings(&self, rpc: &str, strategy: &Path) -> anyhow::Result<String> {
        let complaint = |complaint| BadInput(format!("--webhook {complaint}"));
        self.webhook.iter().try_for_each(|url| check_url(url).map_err(complaint))?;
        let alerts = AlertSettings {
            webhook: self.webhook.clone().map(Secret::from),
            telegram_chat: self.telegram_chat,
            telegram_token: self.telegram_token.clone().map(Secret::from),
            telegram_api: None,
        };
        let (custody, styx) = (self.custody, self.styx.as_deref());
        Ok(StarterSettings { strategy, rpc, custody, styx, history: HISTORY_FILE, alerts: &alerts }
            .to_toml()?)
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
        if let Some(text) = &toml {
            super::check_is_new(&settings, self.force)?;
            // It may hold an endpoint's key, a webhook and a bot's token.
            write_private(&settings, text.trim_end(), true)?;
        }
        let history = path.with_file_name(HISTORY_FILE);
        super::write_new(&path, self.force, |file| file.write_all(strategy.as_bytes()))?;
        let mut unsigned = Vec::from_iter(
            choices.custody.map(|_| "grant").into_iter().chain(choices.styx.map(|_| "styx join")),
        );
        if asks && review::show(&path, template, choices.custody)? {
            unsigned = review::sign(unsigned, &settings)?;
        }
        let (file, config) = (shell_path(&path), shell_path(&settings));
        let more = match template {
            Template::PortfolioManager => " --also BTC=btc.csv",
            Template::RiskSentinel => " --peg usdc.csv",
            Template::Trend
            | Template::Sleepwalker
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
            format!("data fetch ETH/USDT --out {}", shell_path(&history)),
            format!("backtest {file} --data {}{more} --out results", shell_path(&history)),
        ];
        next.extend(unsigned.iter().map(|command| format!("{command} --config {config}")));
        if toml.is_some() {
            next.push(format!("doctor --config {config}"));
            next.push(format!("run --config {config} --dir my-golem"));
            next.push("service install my-golem".into());
        }
        let written = json!({ "path": path.to_string_lossy(), "config": toml.as_ref().map(|_| settings.to_string_lossy()) });
        let files = if toml.is_some() {
            format!("{file} and {config}. Edit them")
        } else {
            format!("{file}. Edit it")
        };
        screen.show(&written, || format!("Wrote {files}, then:\n\n  bardo {}", next.join("\n  bardo ")))
    }
}
