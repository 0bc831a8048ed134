//! `bardo watch`

use std::path::PathBuf;

use bardo_console::screen::{self, Screen, heading, table};
use bardo_console::{ReadArgs, stop_flag};
use golem_core::Timestamp;
use golem_core::format::{count, grouped, number, percent};
use golem_setup::WatchOptions;
use golem_views::pool_name as name;
use golem_watch::{Anomaly, PoolView, RequestBudget, WatchView, read_logs};

use crate::args::ConfigArgs;

/// An event is logged as it happens if its surprise is this many nats.
const NOTABLE: f64 = 2.0;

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
        let setup = self.config.load_if_any()?;
        let folder = self.dir.as_ref().unwrap_or(&setup.settings.watch);
        if self.show {
            return Ok(WatchView::read(folder)?);
        }
        let budget = RequestBudget { requests_a_minute: self.budget, followed: self.follow.into() };
        let options = WatchOptions {
            folder,
            pools: &self.pools,
            from: self.from,
            budget,
            once: self.once,
            stop: stop_flag()?,
        };
        let log = |anomaly: &Anomaly| {
            if anomaly.surprise >= NOTABLE {
                screen::tell(
                    anomaly.time,
                    format_args!("{} in {}: {}", anomaly.oddity.words(), anomaly.pool, anomaly.transaction),
                );
            }
        };
        Ok(setup.watch(options, log)?)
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
