//! `bardo data`

use std::path::PathBuf;

use bardo_console::ReadArgs;
use bardo_console::screen::{Screen, facts, heading};
use bardo_user::shell_path;
use clap::Subcommand;
use golem_core::format::{count, grouped};
use golem_defi::Override;
use golem_market_data::{Bar, Simulation};
use golem_setup::describe_gaps;
use serde_json::json;

use crate::error::BadInput;
use crate::summary::simulated_label;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show how a price file is read, and what is missing from it
    Check(Check),
    /// Download candles from an exchange, or a pool's or a lender's history from a chain; run it again to resume or update
    Fetch(super::fetch::Args),
    /// Turn a file of a Uniswap V3 pool's undecoded logs into one of its events
    Decode(Decode),
    /// Write a made-up hourly market, for experiments whose right answer is known
    Simulate(Simulate),
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Check(args) => args.run(screen),
            Self::Fetch(args) => args.run(screen),
            Self::Decode(args) => args.run(screen),
            Self::Simulate(args) => args.run(screen),
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Check {
    /// The candles, as a vendor or a spreadsheet saved them, or a folder with a file for each symbol
    file: PathBuf,
    /// market=BASE/QUOTE [default: ETH/USDC], and for a pool's file pool.token0=SYMBOL
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Check {
    fn run(self, screen: Screen) -> anyhow::Result<()> {
        let series = self.read.reader().read_with_overrides(&self.file, &self.overrides)?;
        let bars = series.bars();
        let (first, last) = (bars[0], bars[bars.len() - 1]);
        let value = json!({
            "rows": bars.len(),
            "start": first.time,
            "end": last.time,
            "interval_seconds": series.interval(),
            "gaps": series.gaps().count(),
            "missing_bars": series.gaps().map(|gap| gap.bars).sum::<u64>(),
            "first_close": first.close,
            "last_close": last.close,
            "simulated": series.is_simulated(),
            "has_volume": bars.iter().any(|bar| !bar.volume.is_unknown()),
            "data_warnings": series.notes(),
        });
        screen.show(&value, || {
            let bar = |bar: Bar| {
                let volume = bar
                    .volume
                    .get()
                    .map(|tokens| format!(", volume {}", grouped(tokens, 2)))
                    .unwrap_or_default();
                format!(
                    "{} UTC: open {}, high {}, low {}, close {}{volume}",
                    bar.time.minute(),
                    bar.open,
                    bar.high,
                    bar.low,
                    bar.close
                )
            };
            let facts = facts([
                ("Bars", format!("{} of {}", grouped(bars.len() as f64, 0), series.interval())),
                ("First", bar(first)),
                ("Last", bar(last)),
                ("Gaps", describe_gaps(&series).unwrap_or("none".into())),
            ]);
            heading(series.name()) + &simulated_label(series.is_simulated()) + &facts
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Decode {
    /// The logs, with a column of topics and one of data
    file: PathBuf,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    read: ReadArgs,
}

impl Decode {
    fn run(self, screen: Screen) -> anyhow::Result<()> {
        if self.out.canonicalize().is_ok_and(|out| self.file.canonicalize().is_ok_and(|file| file == out)) {
            return Err(BadInput("--out would replace the logs; name another file".into()).into());
        }
        let (logs, mut rows) = (golem_watch::read_logs(&self.file, self.read.options())?, 0);
        super::write_new(&self.out, self.force, |file| {
            golem_watch::write_events(&logs, file).map(|written| rows = written)
        })?;
        screen.show(&json!({ "path": self.out.to_string_lossy(), "logs": logs.len(), "rows": rows }), || {
            format!(
                "Wrote {} from {} to {}.",
                count(rows, "event"),
                count(logs.len() as u64, "log"),
                shell_path(&self.out)
            )
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Simulate {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many bars
    #[arg(long, value_name = "N", default_value_t = 8_000)]
    bars: usize,
    /// Fixes every draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The standard deviation of the new part of each return
    #[arg(long, value_name = "RATIO", default_value_t = 0.006)]
    noise: f64,
    /// The share of each return that carries into the next: a planted edge
    #[arg(long, value_name = "RATIO", default_value_t = 0.0, allow_negative_numbers = true)]
    autocorrelation: f64,
    /// Carry the mean of this many returns, and not the last alone: a planted window
    #[arg(long, value_name = "N", default_value_t = 1)]
    lookback: usize,
    /// Reverse the edge after every so many bars, so that two regimes take turns
    #[arg(long, value_name = "N")]
    regime: Option<usize>,
    /// Add calm and stormy spells, busy hours and long drifts
    #[arg(long)]
    lifelike: bool,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Simulate {
    fn run(self, screen: Screen) -> anyhow::Result<()> {
        for (flag, value, least, most) in [
            ("--bars", self.bars as f64, 2.0, Simulation::MAX_BARS as f64),
            ("--noise", self.noise, 0.0, 0.2),
            ("--autocorrelation", self.autocorrelation, -0.99, 0.99),
            ("--lookback", self.lookback as f64, 1.0, 1_000.0),
            ("--regime", self.regime.unwrap_or(1) as f64, 1.0, Simulation::MAX_BARS as f64),
        ] {
            if !(least..=most).contains(&value) {
                return Err(BadInput(format!("{flag} must be from {least} to {most}")).into());
            }
        }
        let mut recipe = Simulation::new(self.seed, self.bars);
        (recipe.noise, recipe.autocorrelation, recipe.lifelike) =
            (self.noise, self.autocorrelation, self.lifelike);
        (recipe.lookback, recipe.regime) = (self.lookback, self.regime);
        super::write_new(&self.out, self.force, |file| recipe.write(file))?;
        let value = json!({ "path": self.out.to_string_lossy(), "rows": self.bars });
        screen.show(&value, || {
            format!(
                "Wrote {} of made-up prices to {}.",
                count(self.bars as u64, "bar"),
                shell_path(&self.out)
            )
        })
    }
}
