//! `bardo deploy`

mod berth;
mod deployment;
mod hosted;
mod own;
mod packing;
mod tending;

use std::path::{Path, PathBuf};

use golem_core::Span;
use golem_defi::{Override, Strategy};
use golem_evm::write_private;
use serde_json::json;

pub(crate) use deployment::Deployment;
pub(crate) use tending::Upgrade;

use super::grant::Terms;
use super::hosted::strategy_text;
use crate::config::{self, Config, CustodyMode};
use crate::inputs::SetArgs;
use crate::paying::PayArgs;
use crate::screen::{self, Screen};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Provider {
    /// Pay a Bardo Compute service to run it
    Compute,
    /// Set up a folder with its key, grant and settings, to run yourself
    #[value(name = "self")]
    Own,
    /// A Linux server that you reach with ssh
    Ssh,
    /// A Docker container
    Docker,
    /// An app on your Fly account, whose token is in FLY_API_TOKEN
    Fly,
    /// A project on your Railway account, whose token is in RAILWAY_API_TOKEN
    Railway,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The strategy file [default: STRATEGY.md]
    #[arg(long, value_name = "FILE")]
    strategy: Option<PathBuf>,
    /// micro, small, medium or large
    #[arg(long, value_name = "NAME", default_value = "small")]
    tier: String,
    /// How many hours to pay for
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u64).range(1..=720))]
    hours: u64,
    /// Where it is to run [default: wherever there is room]
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// The length of a bar; use the one that you backtested [default: the service's]
    #[arg(long, value_name = "TIME")]
    tick: Option<Span>,
    /// A hosted Golem of yours for it to inherit from
    #[arg(long, value_name = "NAME", value_parser = crate::remote::name)]
    parent: Option<String>,
    /// Let it ask the operator's model, within its tier's daily allowance and then for a price
    #[arg(long)]
    model: bool,
    /// Trade live, with delegation, local_key or embedded custody [default: on paper]
    #[arg(long, value_name = "MODE", value_parser = config::custody)]
    custody: Option<CustodyMode>,
    /// A golem.toml that names the chain, for making the grant
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Who runs it
    #[arg(long, value_name = "WHO", default_value = "compute")]
    provider: Provider,
    /// Where to keep its settings and grant [default: a folder with its name]
    #[arg(long, value_name = "DIR", required_if_eq("provider", "self"))]
    dir: Option<PathBuf>,
    #[command(flatten)]
    set: SetArgs,
    #[command(flatten)]
    pay: PayArgs,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    whereabouts: berth::Whereabouts,
}

/// What is to be deployed.
struct Manifest {
    config: Config,
    text: String,
    overrides: Vec<Override>,
    strategy: Strategy,
}

impl Args {
    /// A flag that would be passed over shows that something else was meant, and a purchase cannot be taken back.
    fn stray_flag(&self) -> Option<&'static str> {
        let is_placed = !matches!(self.provider, Provider::Compute | Provider::Own);
        let slips = [
            (
                !is_placed && self.whereabouts.is_given(),
                "--host, --name, --image, --dry-run and their like need --provider ssh, docker, fly or railway",
            ),
            (
                self.provider != Provider::Compute && (self.model || self.parent.is_some()),
                "--model and --parent are for Bardo Compute",
            ),
            (
                self.custody.is_none() && self.terms.is_given(),
                "--capital, --loss and the other terms of a grant need --custody; a strategy's capital is --set capital=N",
            ),
        ];
        slips.into_iter().find(|(is_made, _)| *is_made).map(|(_, help)| help)
    }

    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        self.stray_flag().map_or(Ok(()), |help| Err(crate::inputs::BadInput(help.into())))?;
        let (mut config, overrides) = Config::load(self.config.as_deref(), &self.set.overrides)?;
        if self.config.is_none() && Path::new("golem.toml").exists() {
            screen::note("golem.toml is read only with --config");
        } else if config.live && self.custody.is_none() {
            screen::note("it will trade on paper, whatever its settings say, since there is no --custody");
        }
        // Live trading is never taken from a file that was named for its endpoints.
        (config.custody, config.live, config.hosted) = (self.custody, self.custody.is_some(), None);
        (config.strategy, config.chain.tick) =
            (self.strategy.clone().or(config.strategy), self.tick.or(config.chain.tick));
        let text = strategy_text(&config.strategy())?;
        let strategy = Strategy::parse(&config.strategy().to_string_lossy(), &text, &overrides)?;
        strategy.warnings().iter().for_each(screen::warn);
        let manifest = Manifest { config, text, overrides, strategy };
        match (self.provider, &self.dir) {
            (Provider::Own, Some(folder)) => own::deploy(&self, manifest, folder, screen),
            (Provider::Own | Provider::Compute, _) => hosted::deploy(&self, manifest, screen),
            _ => berth::deploy(&self, manifest, screen),
        }
    }
}

/// Writes the strategy, and a `golem.toml` with what an owner's commands need. Returns that file's path.
fn write_folder(folder: &Path, config: &Config, strategy: &str) -> anyhow::Result<PathBuf> {
    let (chain, mut lines) = (
        &config.chain,
        vec![format!(
            "strategy = \"STRATEGY.md\"\nmode = {}",
            json!(if config.live { "live" } else { "paper" })
        )],
    );
    let whole = |path: &Option<PathBuf>| path.as_ref().and_then(|path| std::path::absolute(path).ok());
    let span = |span: Option<Span>| json!(span.map(|span| span.to_string()));
    let settings = [
        ("seed", json!(config.seed)),
        ("chain.rpc", json!(Vec::from_iter(chain.rpc_written.iter().map(|url| url.expose())))),
        ("chain.id", json!(chain.id)),
        ("chain.tick", span(chain.tick)),
        ("chain.history", json!(whole(&chain.history).filter(|_| config.hosted.is_none()))),
        ("chain.pool_fee_bps", json!(chain.pool_fee_bps)),
        ("chain.confirmations", json!(chain.confirmations)),
        ("chain.max_slippage_bps", json!(chain.max_slippage_bps)),
        ("chain.replace_after", span(chain.replace_after)),
        ("chain.anchor_every", span(chain.anchor_every)),
        ("chain.gas_breaker", json!(chain.gas_breaker)),
        ("custody.mode", json!(config.custody)),
        ("custody.address", json!(config.address.map(|key| key.to_string()))),
        ("custody.passphrase_file", json!(whole(&config.passphrase_file))),
        ("privy.app_id", json!(config.privy_app)),
        ("privy.url", json!(config.privy_url.as_ref().map(|url| url.expose()))),
        ("styx.url", json!(config.styx.url)),
        ("styx.share", json!(config.styx.url.as_ref().map(|_| config.styx.share))),
        ("compute.url", json!(config.compute)),
        ("compute.golem", json!(config.hosted)),
    ];
    // JSON's strings, numbers and lists are TOML's too.
    lines.extend(
        settings
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| format!("{key} = {value}")),
    );
    lines.extend(
        std::collections::BTreeMap::from_iter(chain.addresses.clone())
            .iter()
            .map(|(name, address)| format!("addresses.{name} = \"{address}\"")),
    );
    lines.extend(
        config
            .carried
            .iter()
            .filter(|_| config.hosted.is_none())
            .map(|(key, value)| format!("{key} = {}", json!(value.expose()))),
    );
    write_private(&folder.join("STRATEGY.md"), strategy.trim_end(), true)?;
    write_private(&folder.join("golem.toml"), &lines.join("\n"), true)?;
    Ok(folder.join("golem.toml"))
}

/// Refuses a folder that has anything in it, since it may be another Golem's.
fn check_is_empty(folder: &Path) -> anyhow::Result<()> {
    match std::fs::read_dir(folder).map(|mut entries| entries.next().is_none()).unwrap_or(!folder.exists()) {
        true => Ok(()),
        false => Err(crate::inputs::BadInput(format!(
            "{} is not an empty folder; choose another --dir",
            folder.display()
        ))
        .into()),
    }
}
