//! `bardo dev`

use std::io::Write;
use std::path::{Path, PathBuf};

use bardo_console::screen::{self, Screen, facts, heading};
use bardo_console::{ConsoleUser, ReadArgs, stop_flag};
use bardo_dev::{DevMarket, DevStack, Rehearsal, Trouble, rehearse};
use bardo_user::shell_path;
use golem_core::Span;
use golem_core::format::{number, setting};
use golem_defi::Override;
use serde_json::json;

const DEFAULT_DIR: &str = "bardo-dev";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a new local chain with real contracts and a moving market, and Bardo Compute and Styx on it, until Ctrl-C
    Up(Box<UpArgs>),
    /// Rehearse a crash: ETH and BTC fall in one block, and stay down
    Crash {
        /// How far they fall
        #[arg(long, value_name = "SHARE", default_value = "30%", value_parser = parse_fall)]
        by: f64,
        #[command(flatten)]
        chain: ChainArg,
    },
    /// Rehearse a frozen oracle: the feeds of ETH and BTC stop, while the pools move on
    Freeze {
        /// Start as if ETH's feed had stopped this long ago; after 1h it is stale
        #[arg(long, value_name = "TIME")]
        age: Option<Span>,
        #[command(flatten)]
        chain: ChainArg,
    },
    /// Rehearse a depeg: USDC leaves the dollar, and everything else keeps its price in dollars
    Depeg {
        /// USDC's price in dollars
        #[arg(long, value_name = "DOLLARS", default_value = "0.88", value_parser = between(0.01, 2.0))]
        to: f64,
        #[command(flatten)]
        chain: ChainArg,
    },
    /// Rehearse a gas spike: every block has a high base fee
    GasSpike {
        /// The base fee
        #[arg(long, value_name = "N", default_value = "5", value_parser = between(0.001, 10_000.0))]
        gwei: f64,
        #[command(flatten)]
        chain: ChainArg,
    },
    /// End every rehearsal, and put the market back on its path
    Calm(ChainArg),
}

#[derive(clap::Args)]
pub(crate) struct ChainArg {
    /// The folder of the running `bardo dev up`
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIR)]
    dir: PathBuf,
}

fn between(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("it must be a number from {least} to {most}"))
    }
}

fn parse_fall(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').and_then(|number| between(0.01, 99.0)(number).ok());
    percent.map(|percent| percent / 100.0).ok_or("it must be a percentage from 0.01% to 99%")
}

#[derive(clap::Args)]
pub(crate) struct UpArgs {
    /// Where to write a golem.toml, keys and a grant for it
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIR)]
    dir: PathBuf,
    /// Move the pool along these closes, and stay at the last [default: a simulated market]
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// How long each price lasts
    #[arg(long, value_name = "TIME", default_value = "1s")]
    pace: Span,
    /// Fixes the simulated market
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "data")]
    seed: u64,
    /// Change a setting of its Compute service, such as dev.hour=1m, or of its relay, such as styx.search.price=0.001
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (trouble, ChainArg { dir }) = match self {
            Self::Up(up) => return up.run(screen),
            Self::Crash { by, chain } => (Trouble::Crash(by), chain),
            Self::Freeze { age, chain } => (Trouble::Freeze(age), chain),
            Self::Depeg { to, chain } => (Trouble::Depeg(to), chain),
            Self::GasSpike { gwei, chain } => (Trouble::GasSpike((gwei * 1e9).round() as u64), chain),
            Self::Calm(chain) => (Trouble::Calm, chain),
        };
        show_rehearsal(&rehearse(&dir, trouble)?, &dir, screen)
    }
}

/// The command that changes the market of the chain in this folder.
fn rehearsal_command(name: &str, dir: &Path) -> String {
    match dir == Path::new(DEFAULT_DIR) {
        true => format!("bardo dev {name}"),
        false => format!("bardo dev {name} --dir {}", shell_path(dir)),
    }
}

fn show_rehearsal(
    Rehearsal { conditions, market }: &Rehearsal,
    dir: &Path,
    screen: Screen,
) -> anyhow::Result<()> {
    let document = json!({
        "fall": conditions.fall,
        "peg": conditions.peg,
        "frozen": conditions.is_frozen,
        "pool": market.pool,
        "oracle": market.oracle.map(|reading| reading.price),
        "base_fee_wei": market.block.base_fee.to_string(),
    });
    screen.show(&document, || {
        let mut pool = format!("ETH is at {} USDC", number(market.pool.to_f64()));
        if conditions.fall > 0.0 {
            pool += &format!(", after a fall of {}", setting(conditions.fall));
        }
        let mut oracle = market
            .oracle
            .map_or("no price".into(), |reading| format!("ETH is at ${}", number(reading.price.to_f64())));
        if let Some(reading) = market.oracle.filter(|_| conditions.is_frozen) {
            oracle += &format!(", frozen since {}", reading.time);
        }
        let lines = [
            ("Pools", pool),
            ("Oracle", oracle),
            ("USDC", format!("${}", conditions.peg)),
            ("Gas", format!("{} gwei", market.block.base_fee as f64 / 1e9)),
        ];
        if conditions.is_calm() {
            return heading("The market is calm") + &facts(lines);
        }
        let calm = rehearsal_command("calm", dir);
        format!(
            "{}{}\nSee how your Golem stands with `bardo status`. To end it:\n\n  {calm}",
            heading("Rehearsing"),
            facts(lines)
        )
    })
}

impl UpArgs {
    fn run(self, screen: Screen) -> anyhow::Result<()> {
        let stop = stop_flag()?;
        let market = match &self.data {
            Some(path) => DevMarket::following(&self.read.reader().read(path)?)?,
            None => DevMarket::simulated(self.seed)?,
        };
        let stack = DevStack::start(
            &self.dir,
            &market,
            &self.overrides,
            &*ConsoleUser::asking(),
            screen::service_warning,
        )?;
        let DevStack { chain, compute, styx, dir, .. } = &stack;

        let (book, owner) = (&chain.venue().book, chain.accounts()[0].address);
        let accounts = chain.accounts().iter().map(
            |account| json!({ "address": account.address.to_string(), "private_key": account.private_key }),
        );
        let document = json!({
            "rpc_url": chain.url(),
            "chain_id": book.chain_id,
            "usdc": book.usdc.to_string(),
            "weth": book.weth.to_string(),
            "pool": chain.venue().pool().to_string(),
            "accounts": Vec::from_iter(accounts),
            "owner": owner.to_string(),
            "golem_config": dir.join("golem.toml").to_string_lossy(),
            "compute_url": compute.url(),
            "styx_url": styx.url(),
        });
        let config = shell_path(&self.dir.join("golem.toml"));
        let lines = [
            ("RPC", format!("{}, with the id and addresses of Base Sepolia", chain.url())),
            ("Owner", format!("{owner}, with 100,000 test USDC")),
            (
                "Market",
                self.data.as_deref().map_or("simulated".into(), shell_path)
                    + &format!(", a price every {}", self.pace),
            ),
            ("Compute", format!("{}, which also serves its web pages", compute.url())),
            ("Styx", styx.url().into()),
            ("Stop", "Ctrl-C; the chain and its hosted Golems are not kept".into()),
        ];
        let text = if screen.is_json() {
            document.to_string()
        } else {
            // These are for pasting, so they are never wrapped.
            let (key, strategy) =
                (shell_path(&dir.join("owner.key")), shell_path(&self.dir.join("STRATEGY.md")));
            let hosted = format!(
                "export BARDO_COMPUTE={} BARDO_STYX={} BARDO_OWNER_KEY={key}\n  bardo deploy --strategy {strategy} --hours 2",
                compute.url(),
                styx.url()
            );
            let own = format!("bardo run --config {config} --dir my-golem");
            let rehearsals = ["crash", "freeze", "depeg", "gas-spike", "calm"]
                .map(|name| rehearsal_command(name, &self.dir));
            let rehearsals = rehearsals.join("\n  ");
            format!(
                "{}{}\nIn another terminal, run a Golem, or pay for a hosted one:\n\n  {own}\n\n  {hosted}\n\n\
                 While it runs, rehearse a crash, a frozen oracle, a depeg or a gas spike, and then calm the market:\n\n  {rehearsals}",
                heading("A local chain is running"),
                facts(lines)
            )
        };
        writeln!(std::io::stdout(), "{text}")?;
        Ok(market.drive(chain, self.pace, &stop)?)
    }
}
