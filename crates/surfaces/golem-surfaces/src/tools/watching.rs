//! Tools that read what a watch has found.

use std::path::Path;

use golem_context::Permission::Intelligence;
use golem_tools::{Tool, ToolError, ToolErrorKind};
use golem_watch::{PoolView, WatchView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::local::limit;

/// The tools for the watch that keeps its state in this folder.
pub fn watch_tools(folder: &Path) -> Vec<Tool> {
    fn tool<R: Serialize + JsonSchema + 'static>(
        folder: &Path,
        name: &str,
        description: &str,
        run: fn(&WatchView, usize) -> R,
    ) -> Tool {
        let folder = folder.to_owned();
        Tool::new(name, Intelligence, description, move |page: Page, _| -> Result<_, ToolError> {
            let view =
                WatchView::read(&folder).map_err(|error| ToolErrorKind::NotConfigured.because(error))?;
            Ok(AsOf { as_of: view.time.to_string(), result: run(&view, limit(page.limit)) })
        })
    }
    vec![
        tool(
            folder,
            "watch_pools",
            "The pools that most deserve attention, of all that have been discovered.",
            pools,
        ),
        tool(
            folder,
            "watch_anomalies",
            "The most surprising events on the chain in the last day.",
            Anomalies::of,
        ),
        tool(
            folder,
            "watch_forecasts",
            "Each followed pool's regime and forecasts, and how each signal has scored.",
            outlooks,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// 20 by default, and at most 200.
    limit: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
struct AsOf<R> {
    /// The time of the last block that was read.
    as_of: String,
    #[serde(flatten)]
    result: R,
}

#[derive(Serialize, JsonSchema)]
struct Pool {
    pool: String,
    pair: Option<String>,
    /// Whether both tokens are in the address book. Otherwise the symbols prove nothing.
    listed: bool,
    price: Option<f64>,
}

impl From<&PoolView> for Pool {
    fn from(pool: &PoolView) -> Self {
        Self {
            pool: pool.address.to_string(),
            pair: pool.pair.as_ref().map(ToString::to_string),
            listed: pool.listed,
            price: pool.price,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Ranked {
    #[serde(flatten)]
    pool: Pool,
    followed: bool,
    heat: f64,
    swaps: u64,
}

#[derive(Serialize, JsonSchema)]
struct Pools {
    known: usize,
    pools: Vec<Ranked>,
}

fn pools(view: &WatchView, most: usize) -> Pools {
    let ranked = |pool: &PoolView| Ranked {
        pool: pool.into(),
        followed: pool.followed,
        heat: pool.heat,
        swaps: pool.swaps,
    };
    Pools { known: view.pools.len(), pools: view.pools.iter().take(most).map(ranked).collect() }
}

#[derive(Serialize, JsonSchema)]
struct Anomaly {
    time: String,
    pool: Option<String>,
    transaction: String,
    kind: String,
    /// In nats.
    surprise: f64,
    why: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Anomalies {
    /// How many were triaged.
    events: u64,
    anomalies: Vec<Anomaly>,
}

impl Anomalies {
    pub(super) fn of(view: &WatchView, most: usize) -> Self {
        let anomalies = view.anomalies.iter().take(most).map(|odd| Anomaly {
            time: odd.time.to_string(),
            pool: (!odd.pool.is_zero()).then(|| odd.pool.to_string()),
            transaction: odd.transaction.to_string(),
            kind: odd.kind.clone(),
            surprise: odd.surprise,
            why: odd.oddity.words(),
        });
        Self { events: view.events, anomalies: anomalies.collect() }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Forecast {
    /// plain uses none.
    signal: String,
    horizon_seconds: i64,
    /// The ends of a 90% interval, as changes from the last price.
    change: Option<[f64; 2]>,
    graded: u64,
    coverage: Option<f64>,
    /// Against a naive baseline. Under 1 is skill.
    score_ratio: Option<f64>,
}

impl From<&golem_watch::SignalForecast> for Forecast {
    fn from(forecast: &golem_watch::SignalForecast) -> Self {
        let golem_watch::SignalForecast { change, graded, coverage, score_ratio, .. } = *forecast;
        Self {
            signal: forecast.signal.to_string(),
            horizon_seconds: forecast.horizon_seconds.seconds(),
            change,
            graded,
            coverage,
            score_ratio,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Outlook {
    #[serde(flatten)]
    pool: Pool,
    regime: String,
    forecasts: Vec<Forecast>,
}

#[derive(Serialize, JsonSchema)]
struct Outlooks {
    pools: Vec<Outlook>,
}

fn outlooks(view: &WatchView, most: usize) -> Outlooks {
    let outlook = |pool: &PoolView| {
        Some(Outlook {
            pool: pool.into(),
            regime: pool.regime.clone()?,
            forecasts: pool.forecasts.iter().map(Forecast::from).collect(),
        })
    };
    Outlooks { pools: view.pools.iter().filter_map(outlook).take(most).collect() }
}
