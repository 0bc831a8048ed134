//! The product's promises, tested through the real engine.

mod ablation;
mod clade;
mod exits;
mod fast;
mod gate;
mod limits;
mod luck;
mod markets;
mod mind;
mod model;
mod mortality;
mod positions;
mod promises;
mod round_trips;
mod rules;
mod statistics;
mod sweep;

use bardo_backtest::{Backtest, Options, Summary};
use golem_core::Timestamp;
use golem_defi::{Fill, Strategy};
use golem_heartbeat::{Event, Source};
use golem_market_data::{Bar, ReadOptions, Series, Simulation};

/// 2024-01-01.
const START: i64 = 1_704_067_200;
const FREE: &str = "costs = { fee_bps = 0, slippage_bps = 0, gas = 0 }\n";
const TREND: &str = r#"rule = [
    { name = "in", when = "sma(12h) > sma(3d)", do = "target 100%" },
    { name = "out", when = "sma(12h) < sma(3d)", do = "target 0%" },
]"#;
const CHASE: &str = r#"rule = [
    { name = "in", when = "ret(1h) > 0", do = "target 100%", gate = true },
    { name = "out", do = "target 0%" },
]"#;

fn strategy(body: &str) -> Strategy {
    let market = if body.starts_with("market") { "" } else { "market = 'ETH/USDC'" };
    let text = format!("```toml\n{market}\ncapital = 10000\n{body}\n```");
    Strategy::parse("s.md", &text, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Hourly bars with these closes, each opening at the close before it.
fn closes(closes: &[f64]) -> Series {
    let rows: String = closes
        .iter()
        .enumerate()
        .map(|(hour, close)| format!("{},{close}\n", START + 3_600 * hour as i64))
        .collect();
    Series::parse("closes", format!("time,close\n{rows}").as_bytes(), ReadOptions::default()).unwrap()
}

fn series<'a>(bars: impl IntoIterator<Item = &'a Bar>) -> Series {
    let rows: String = bars
        .into_iter()
        .map(|bar| format!("{},{},{},{},{}\n", bar.time.unix(), bar.open, bar.high, bar.low, bar.close))
        .collect();
    Series::parse("bars", rows.as_bytes(), ReadOptions::default()).unwrap()
}

fn market(seed: u64, bars: usize, autocorrelation: f64) -> Series {
    let mut recipe = Simulation::new(seed, bars);
    recipe.autocorrelation = autocorrelation;
    recipe.run("simulated")
}

fn hour(time: Timestamp) -> i64 {
    (time.unix() - START) / 3_600
}

struct Run {
    summary: Summary,
    fills: Vec<(i64, Source, Fill)>,
}

impl Run {
    /// Each fill as `hour side quantity`.
    fn trades(&self) -> Vec<String> {
        self.fills
            .iter()
            .map(|(hour, _, fill)| {
                format!("{hour} {} {}", fill.side, (fill.quantity().to_f64() * 1e4).round() / 1e4)
            })
            .collect()
    }
}

fn run_with(
    body: &str,
    series: &Series,
    options: Options<'_>,
    mut observer: impl FnMut(Timestamp, &Event<golem_defi::Trading>),
) -> Run {
    let (strategy, mut fills) = (strategy(body), Vec::new());
    let summary = Backtest::new(&strategy, series, options).unwrap().run_with(|time, event| {
        if let Event::Settled { by, receipt: golem_defi::Receipt::Fill(receipt), .. } = event {
            fills.push((hour(time), *by, *receipt));
        }
        observer(time, event);
    });
    Run { summary: summary.unwrap(), fills }
}

fn run(body: &str, series: &Series) -> Run {
    run_with(body, series, Options::default(), |_, _| {})
}

fn rules_only<'a>() -> Options<'a> {
    Options { rules_only: true, ..Options::default() }
}
