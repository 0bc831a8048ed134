//! `bardo dev`

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Context;
use bardo_devnet::Devnet;
use golem_core::{Price, Span};
use golem_custody::{Bounds, GrantKind};
use golem_defi::{Other, Override};
use golem_evm::{Address, AddressBook, Clock, LocalKey, Registries, SystemClock, usdc};
use golem_market_data::Simulation;
use serde_json::json;
use styx_protocol::Pass;

use crate::hosting::stop_flag;
use crate::inputs::{BadInput, ReadArgs};
use crate::screen::{self, Screen, facts, heading, typed};

/// Marks a folder as one whose files may be replaced, and is locked while its chain runs.
const MARK: &str = ".bardo-dev";
const FILES: [&str; 8] =
    ["golem.toml", "golem.key", "grant.json", "pass.json", "owner.key", "history.csv", COMPUTE_DIR, STYX_DIR];
const STYX_DIR: &str = "styx";
const STYX: [(&str, &str); 4] = [
    ("listen", "127.0.0.1:0"),
    ("dir", STYX_DIR),
    ("chain.confirmations", "1"),
    ("limits.requests_a_minute", "60000"),
];
const COMPUTE_DIR: &str = "compute";
const COMPUTE: [(&str, &str); 10] = [
    ("listen", "127.0.0.1:0"),
    ("dir", COMPUTE_DIR),
    ("dev.tethered", "true"),
    ("chain.confirmations", "1"),
    ("golems.tick", "1s"),
    ("golems.gas", "0.01"),
    ("pool.size", "2"),
    ("caps.owner", "400"),
    ("caps.region", "400"),
    ("limits.requests_a_minute", "60000"),
];
/// The seconds of simulated market before the chain starts, and after it until the path turns back.
const HISTORY: usize = 1_800;
const PATH: usize = 20_000;
const NOISE: f64 = 0.0003;
const BLOCK: Duration = Duration::from_secs(1);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a new local chain with real contracts and a moving market, and Bardo Compute and Styx on it, until Ctrl-C
    Up(Up),
}

#[derive(clap::Args)]
pub(crate) struct Up {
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
        let (stop, (history, path)) = (stop_flag()?, up.prices()?);
        let (dir, _lock) = claim(&up.dir)?;
        let mut chain = Devnet::start(path[0], |package| screen::note(format_args!("installing {package}")))?;
        chain.open_lender()?;
        chain.open_markets()?;
        let styx = up.relay(&chain, &dir)?;
        furnish(&chain, &dir, &history, styx.url())
            .with_context(|| format!("cannot set up {}", dir.display()))?;

        let compute = up.serve(&chain, &dir, !history.is_empty(), styx.url())?;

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
        let config = typed(&up.dir.join("golem.toml"));
        let lines = [
            ("RPC", format!("{}, with the id and addresses of Base Sepolia", chain.url())),
            ("Owner", format!("{owner}, with 100,000 test USDC")),
            (
                "Market",
                up.data.as_deref().map_or("simulated".into(), typed)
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
            let (key, strategy) = (typed(&dir.join("owner.key")), typed(&up.dir.join("STRATEGY.md")));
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
        up.drive(&chain, &path, &stop)
    }
}

impl Up {
    /// The prices before the chain starts, and from then on.
    fn prices(&self) -> anyhow::Result<(Vec<Price>, Vec<Price>)> {
        let mut recipe = Simulation::new(self.seed, HISTORY + PATH);
        recipe.noise = NOISE;
        let series =
            self.data.as_ref().map_or_else(|| Ok(recipe.run("simulated")), |data| self.read.read(data))?;
        if let Some(bar) = series.bars().iter().find(|bar| !Devnet::PRICES.contains(&bar.close.to_f64())) {
            let (least, most) = Devnet::PRICES.into_inner();
            return Err(BadInput(format!(
                "{} closes at {} at {}, and the pool takes {least} to {most}",
                series.name(),
                bar.close,
                bar.time
            ))
            .into());
        }
        let mut history: Vec<Price> = series.bars().iter().map(|bar| bar.close).collect();
        let path = history.split_off(if self.data.is_some() { 0 } else { HISTORY });
        Ok((history, path))
    }

    /// Gives `set` a service's settings and then the flags that are its own. Its folder is cleared, since its records are
    /// of one chain.
    fn configure(
        &self,
        (chain, dir): (&Devnet, &Path),
        (folder, own): (&str, Vec<(&str, &str)>),
        mut set: impl FnMut(&str, &str, &Path) -> Result<(), bardo_compute::Error>,
    ) -> anyhow::Result<()> {
        for (name, address) in own_addresses(chain) {
            set(&format!("addresses.{name}"), &address.to_string(), dir)?;
        }
        own.into_iter()
            .chain([("chain.rpc", chain.url())])
            .try_for_each(|(key, value)| set(key, value, dir))?;
        for flag in &self.overrides {
            let relays = flag.key().strip_prefix("styx.").filter(|key| *key != "url");
            if relays.is_some() == (folder == STYX_DIR) {
                set(relays.unwrap_or(flag.key()), flag.value(), Path::new(""))
                    .map_err(|error| BadInput(format!("--set: {error}")))?;
            }
        }
        if dir.join(folder).exists() {
            fs::remove_dir_all(dir.join(folder))
                .with_context(|| format!("cannot clear the last chain's {folder} folder"))?;
        }
        Ok(())
    }

    fn serve(
        &self,
        chain: &Devnet,
        dir: &Path,
        has_history: bool,
        styx: &str,
    ) -> anyhow::Result<bardo_compute::Service> {
        let mut settings = bardo_compute::Settings::default();
        let own = COMPUTE
            .into_iter()
            .chain([("styx.url", styx)])
            .chain(has_history.then_some(("golems.history", "history.csv")));
        self.configure((chain, dir), (COMPUTE_DIR, own.collect()), |key, value, folder| {
            settings.set(key, value, folder)
        })?;
        let service = bardo_compute::Service::start(settings, crate::screen::complain)?;
        fund(chain, service.treasury()).map(|()| service)
    }

    /// The second account is Lethe's reviewer.
    fn relay(&self, chain: &Devnet, dir: &Path) -> anyhow::Result<bardo_styx::Service> {
        let (mut settings, reviewer) =
            (bardo_styx::Settings::default(), chain.accounts()[1].address.to_string());
        let own = STYX.into_iter().chain([("lethe.reviewers", reviewer.as_str())]);
        self.configure((chain, dir), (STYX_DIR, own.collect()), |key, value, folder| {
            settings.set(key, value, folder)
        })?;
        let service = bardo_styx::Service::start(settings, crate::screen::complain)?;
        service.gas_payer().map_or(Ok(()), |payer| fund(chain, payer)).map(|()| service)
    }

    /// Makes a block every second, with the price that is due.
    fn drive(&self, chain: &Devnet, path: &[Price], stop: &AtomicBool) -> anyhow::Result<()> {
        let (start, mut next, mut spell, mut failures) = (Instant::now(), Instant::now() + BLOCK, 0, 0);
        while !stop.load(Ordering::Relaxed) {
            if Instant::now() < next {
                sleep(Duration::from_millis(20));
                continue;
            }
            next = (next + BLOCK).max(Instant::now());
            let seconds = start.elapsed().as_secs();
            let (step, last) = ((seconds / self.pace.seconds().unsigned_abs()) as usize, path.len() - 1);
            let place =
                if self.data.is_some() { step.min(last) } else { last - last.abs_diff(step % (2 * last)) };
            let mut moved = chain.move_to(path[place]);
            // The other feeds would go stale.
            if std::mem::replace(&mut spell, seconds / 1_800) != spell {
                moved = moved.and(chain.move_peg_to(1.0)).and(chain.move_btc_to(Devnet::BTC.parse()?));
            }
            // Someone may be trying things on the chain, such as a reorg or a halt to mining.
            match moved {
                Ok(()) => failures = 0,
                Err(error) if chain.rpc().block(0).is_err() && failures >= 2 => return Err(error.into()),
                Err(_) => failures += 1,
            }
        }
        Ok(())
    }
}

fn fund(chain: &Devnet, account: Address) -> anyhow::Result<()> {
    Ok(chain.rpc().request("anvil_setBalance", json!([account, format!("{:#x}", 10u128.pow(21))]))?)
}

/// Those that Base Sepolia lacks.
fn own_addresses(chain: &Devnet) -> Vec<(&'static str, Address)> {
    let mut own = chain.venue().book.clone();
    let mut usual = AddressBook::of(own.chain_id).expect("Base Sepolia has a book");
    let both = own.entries().into_iter().zip(usual.entries());
    both.filter(|(own, usual)| own.1 != usual.1).map(|((name, address), _)| (name, *address)).collect()
}

/// Takes a folder, unless it holds someone's real keys or settings, or another chain is using it.
fn claim(dir: &Path) -> anyhow::Result<(PathBuf, File)> {
    if let Some(file) = FILES.iter().find(|file| dir.join(file).exists() && !dir.join(MARK).exists()) {
        return Err(BadInput(format!("{} already has a {file}; choose another --dir", dir.display())).into());
    }
    let lock = fs::create_dir_all(dir).and_then(|()| File::create(dir.join(MARK)));
    let lock =
        lock.map_err(|error| BadInput(format!("cannot use {} as a folder: {error}", dir.display())))?;
    lock.try_lock().map_err(|_| anyhow::anyhow!("a chain is already running in {}", dir.display()))?;
    Ok((std::path::absolute(dir)?, lock))
}

/// Writes what a live Golem needs. The key is kept from one chain to the next, since a key is never deleted.
fn furnish(chain: &Devnet, dir: &Path, history: &[Price], styx: &str) -> anyhow::Result<()> {
    for (file, key) in [("golem.key", LocalKey::random()), ("owner.key", chain.owner())] {
        if !dir.join(file).exists() {
            key.write(&dir.join(file), None)?;
        }
    }
    let key = LocalKey::read(&dir.join("golem.key"), || {
        Err(golem_evm::ChainError::Input("its golem.key is a keystore".into()))
    })?;
    // A tick a second gets through a real day's limits in minutes.
    let mut bounds = Bounds::new(usdc(50_000_000_000));
    (bounds.turnover, bounds.loss) = (bounds.capital.scale(100_000, 1), bounds.capital);
    (bounds.unannounced, bounds.positions, bounds.debt) = (bounds.turnover, true, bounds.capital);
    bounds.others[..2].copy_from_slice(&[Other::parse("BTC", false), Other::parse("USDT", true)]);
    chain
        .grant(key.address(), GrantKind::Cage, bounds, Span::days(30))?
        .grant()
        .write(&dir.join("grant.json"))?;

    let (now, registries) = (SystemClock.now(), Registries::new(&chain.venue().book));
    Pass::sign(&chain.owner(), key.address(), None, registries, (now, now + Span::days(30)))
        .write(&dir.join("pass.json"))?;
    let first = SystemClock.now().unix() - history.len() as i64;
    let row = |(pair, time): (&[Price], i64)| format!("{time},{},{}\n", pair[0], pair[1]);
    let rows: String = history.windows(2).zip(first + 1..).map(row).collect();
    fs::write(
        dir.join("history.csv"),
        format!("# Simulated market: these prices are made up\ntimestamp,open,close\n{rows}"),
    )?;
    let history = if history.is_empty() { "" } else { "history = \"history.csv\"\n" };
    let url = chain.url();
    let addresses = String::from_iter(
        own_addresses(chain).iter().map(|(name, address)| format!("{name} = \"{address}\"\n")),
    );
    let config = format!(
        "# Written by `bardo dev up`, for a chain that lasts as long as that command runs.\n\
         strategy = \"STRATEGY.md\"\nmode = \"live\"\n\n\
         [chain]\nrpc = \"{url}\"\ntick = \"1s\"\n{history}confirmations = 1\nreplace_after = \"3s\"\nanchor_every = \"1m\"\n\n\
         [custody]\nmode = \"delegation\"\nkey = \"golem.key\"\ngrant = \"grant.json\"\n\n\
         [styx]\nurl = \"{styx}\"\n\n\
         [addresses]\n{addresses}"
    );
    fs::write(dir.join("golem.toml"), config)?;
    if !dir.join("STRATEGY.md").exists() {
        fs::write(dir.join("STRATEGY.md"), include_str!("dev.md"))?;
    }
    Ok(())
}
