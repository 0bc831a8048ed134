//! `bardo watch`

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use golem_core::Timestamp;
use golem_core::format::{count, grouped, number, percent};
use golem_evm::AddressBook;
use golem_venues::uniswap::pool_named;
use golem_views::pool_name as name;
use golem_watch::{Anomaly, PoolView, RequestBudget, Watch, WatchError, WatchView, read_logs};

use crate::chain::ConfigArgs;
use crate::hosting::stop_flag;
use crate::inputs::ReadArgs;
use crate::screen::{self, Screen, heading, table, typed};

const BLOCK: Duration = Duration::from_secs(2);
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// An event is logged as it happens if its surprise is this many nats.
const NOTABLE: f64 = 2.0;
/// `--once` gives up after this many failures in a row.
const TRIES: u32 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder that holds what it has learned [default: the `watch` setting, or watch beside golem.toml]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Always follow this pool: a pair such as ETH/USDC, or an address; repeat for more
    #[arg(long = "pool", value_name = "POOL")]
    pools: Vec<String>,
    /// Start a new folder at this time, and not now
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// The most requests to make in a minute, on average
    #[arg(long, value_name = "N", default_value_t = 120, value_parser = clap::value_parser!(u32).range(10..=100_000))]
    budget: u32,
    /// How many pools' logs to read; the rest are scanned in turn
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=500))]
    follow: u16,
    /// Stop once it has caught up
    #[arg(long)]
    once: bool,
    /// Show what the folder holds, and read nothing
    #[arg(long, conflicts_with = "once")]
    show: bool,
    /// Triage a file of one pool's undecoded logs, and no chain
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dir", "pools", "from", "once", "show"])]
    logs: Option<PathBuf>,
    /// With --logs, make no forecasts
    #[arg(long, requires = "logs")]
    triage_only: bool,
    /// How many pools and anomalies to show
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    top: u16,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    read: ReadArgs,
}

fn wait(time: Duration, stop: &AtomicBool) {
    let end = Instant::now() + time;
    while Instant::now() < end && !stop.load(Relaxed) {
        std::thread::sleep((end - Instant::now()).min(Duration::from_millis(50)));
    }
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let view = match &self.logs {
            Some(path) => {
                WatchView::of_logs(&read_logs(path, self.read.options())?, self.top.into(), !self.triage_only)
            }
            None => self.follow()?,
        };
        screen.show(&view, || render(&view, self.top.into()))
    }

    fn follow(&self) -> anyhow::Result<WatchView> {
        let config = self.config.load_if_any()?;
        let folder = self.dir.as_ref().unwrap_or(&config.watch);
        if self.show {
            return Ok(WatchView::read(folder)?);
        }
        let (stop, (rpc, venue), mut budget) =
            (stop_flag()?, config.connect(false)?, RequestBudget::default());
        (budget.requests_a_minute, budget.followed) = (self.budget, self.follow.into());
        let pinned: Vec<_> = self
            .pools
            .iter()
            .map(|pool| pool_named(&venue.book, pool, venue.fee))
            .collect::<Result<_, _>>()?;
        let from = self.from.map(|from| rpc.block_at(from, &rpc.head()?)).transpose()?;
        let chain =
            if rpc.is_local() { "a local chain".into() } else { AddressBook::name(venue.book.chain_id) };
        screen::note(format_args!("watching {chain}, into {}", typed(folder)));
        let mut watch =
            Watch::open(folder, (rpc.stopped_by(stop.clone()), venue.book), budget, &pinned, from)?;
        let (mut saved, mut failures) = (None::<Instant>, 0);
        while !stop.load(Relaxed) {
            let is_behind = match watch.round() {
                Ok(round) => {
                    match round.reorg {
                        Some((block, true)) => {
                            screen::note(format_args!("a reorg; reading again from block {block}"))
                        }
                        Some((block, false)) => screen::warn(format_args!(
                            "a reorg went past block {block}, so some earlier events may not have happened"
                        )),
                        None if failures > 0 => screen::note("the chain answers again"),
                        None => {}
                    }
                    round.anomalies.iter().filter(|odd| odd.surprise >= NOTABLE).for_each(|odd| {
                        screen::tell(
                            odd.time,
                            format_args!("{} in {}: {}", odd.oddity.words(), odd.pool, odd.transaction),
                        );
                    });
                    failures = 0;
                    round.behind > 0
                }
                Err(error @ WatchError::Chain(_)) if !self.once || failures + 1 < TRIES => {
                    failures += 1;
                    if failures == 1 {
                        screen::warn(format_args!("{error}; trying again"));
                    }
                    false
                }
                Err(error) => return watch.save().and(Err(error)).map_err(Into::into),
            };
            if self.once && !is_behind && failures == 0 {
                break;
            } else if saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY) {
                saved = Some(watch.save().map(|_| Instant::now())?);
            }
            wait(watch.rest().max(if is_behind { Duration::ZERO } else { BLOCK }), &stop);
        }
        Ok(watch.save()?)
    }
}

fn render(view: &WatchView, top: usize) -> String {
    let (followed, dash) = (view.pools.iter().filter(|pool| pool.followed).count(), || "-".to_owned());
    let mut text = format!(
        "{} up to block {}, at {} UTC.\n",
        count(view.events, "event"),
        view.block,
        view.time.minute()
    );
    let mut part = |title: String, labels: usize, header: &[&str], rows: Vec<Vec<String>>| {
        text.extend(
            (!rows.is_empty()).then(|| format!("\n{}{}", heading(title), table(labels, header, rows))),
        );
    };
    let pool = |pool: &PoolView| {
        let attention = if pool.followed { "followed" } else { "scanned" };
        vec![
            name(pool),
            attention.into(),
            pool.regime.clone().unwrap_or_else(dash),
            pool.price.map_or_else(dash, number),
            grouped(pool.swaps as f64, 0),
            grouped(pool.heat, 1),
        ]
    };
    let pools = view.pools.iter().filter(|pool| !pool.address.is_zero()).take(top).map(pool).collect();
    part(
        format!("{}, {followed} followed", count(view.pools.len() as u64, "pool")),
        3,
        &["Pool", "Attention", "Regime", "Price", "Swaps", "Heat"],
        pools,
    );
    let rates = view.reserves.iter().map(|reserve| {
        vec![reserve.token.clone(), percent(reserve.supply_rate), percent(reserve.borrow_rate)]
    });
    part("The lender".into(), 1, &["Token", "Lend", "Borrow"], rates.collect());
    if let Some(first) =
        view.pools.iter().find(|pool| pool.forecasts.iter().any(|forecast| forecast.graded > 0))
    {
        let scores = first.forecasts.iter().map(|forecast| {
            let [held, score] =
                [forecast.coverage.map(percent), forecast.score_ratio.map(|ratio| grouped(ratio, 3))]
                    .map(|cell| cell.unwrap_or_else(dash));
            vec![forecast.signal.to_string(), grouped(forecast.graded as f64, 0), held, score]
        });
        let title = format!(
            "90% forecasts for {}, {} ahead; a score under 1 beats the naive one",
            name(first),
            first.forecasts[0].horizon_seconds
        );
        part(title, 1, &["Signal", "Graded", "Held", "Score"], scores.collect());
    }
    let anomaly = |odd: &Anomaly| {
        let pool = view
            .pools
            .iter()
            .find(|pool| pool.address == odd.pool)
            .map_or_else(|| odd.pool.to_string(), name);
        vec![
            odd.time.minute(),
            pool,
            odd.oddity.words().into(),
            format!("{}:{}", odd.block, odd.log_index),
            grouped(odd.surprise, 1),
        ]
    };
    part(
        "The most surprising".into(),
        4,
        &["UTC", "Pool", "Why", "Block:log", "Nats"],
        view.anomalies.iter().filter(|odd| odd.is_notable()).take(top).map(anomaly).collect(),
    );
    text
}
