//! `bardo dev`

use std::io::Write;
use std::path::PathBuf;

use bardo_console::screen::{self, Screen, facts, heading};
use bardo_console::{ConsoleUser, ReadArgs, stop_flag};
use bardo_dev::{DevMarket, DevStack};
use bardo_user::shell_path;
use golem_core::Span;
use golem_defi::Override;
use serde_json::json;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a new local chain with real contracts and a moving market, and Bardo Compute and Styx on it, until Ctrl-C
    Up(UpArgs),
}

#[derive(clap::Args)]
pub(crate) struct UpArgs {
    /// Where to write a golem.toml, keys and a grant for it
    #[arg(long, value_name = "DIR", default_value = "bardo-dev")]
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
        let Self::Up(up) = self;
        let stop = stop_flag()?;
        let market = match &up.data {
            Some(path) => DevMarket::following(&up.read.reader().read(path)?)?,
            None => DevMarket::simulated(up.seed)?,
        };
        let stack = DevStack::start(
            &up.dir,
            &market,
            &up.overrides,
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
        let config = shell_path(&up.dir.join("golem.toml"));
        let lines = [
            ("RPC", format!("{}, with the id and addresses of Base Sepolia", chain.url())),
            ("Owner", format!("{owner}, with 100,000 test USDC")),
            (
                "Market",
                up.data.as_deref().map_or("simulated".into(), shell_path)
                    + &format!(", a price every {}", up.pace),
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
                (shell_path(&dir.join("owner.key")), shell_path(&up.dir.join("STRATEGY.md")));
            let hosted = format!(
                "export BARDO_COMPUTE={} BARDO_STYX={} BARDO_OWNER_KEY={key}\n  bardo deploy --strategy {strategy} --hours 2",
                compute.url(),
                styx.url()
            );
            let own = format!("bardo run --config {config} --dir my-golem");
            format!(
                "{}{}\nIn another terminal, run a Golem, or pay for a hosted one:\n\n  {own}\n\n  {hosted}",
                heading("A local chain is running"),
                facts(lines)
            )
        };
        writeln!(std::io::stdout(), "{text}")?;
        Ok(market.drive(chain, up.pace, &stop)?)
    }
}
