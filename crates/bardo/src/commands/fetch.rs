//! `bardo data fetch`

use std::path::PathBuf;
use std::time::SystemTime;

use clap::ValueEnum;
use golem_core::format::count;
use golem_core::{Span, Timestamp};
use golem_market_data::{Download, Exchange, FetchError, Progress};
use serde_json::json;

use crate::screen::{self, Screen, typed};

#[derive(Clone, Copy, ValueEnum)]
enum Source {
    Binance,
    Coinbase,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The market, such as ETH/USDT on Binance or ETH/USD on Coinbase
    market: String,
    /// The CSV file to write, or to carry on with
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Where to download from
    #[arg(long, value_name = "NAME", default_value = "binance")]
    exchange: Source,
    /// The length of a bar
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    interval: Span,
    /// The first bar [default: a year before the last]
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// When the last bar closes [default: now]
    #[arg(long, value_name = "TIME")]
    to: Option<Timestamp>,
    /// The exchange's address, for a mirror or a regional site
    #[arg(long, value_name = "URL")]
    url: Option<String>,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let now = Timestamp::from_unix(SystemTime::UNIX_EPOCH.elapsed()?.as_secs().try_into()?);
        let to = self.to.map_or(now, |to| to.min(now));
        let exchange = match self.exchange {
            Source::Binance => Exchange::Binance,
            Source::Coinbase => Exchange::Coinbase,
        };
        let mut download = Download::new(exchange, &self.market, self.interval, to);
        download.from = self.from;
        download.url = self.url.unwrap_or(download.url);

        let bar = screen::progress(1_000);
        let result = download.run(&self.out, |progress| match progress {
            Progress::Reached(time, share) => {
                bar.set_position((share * 1_000.0) as u64);
                bar.set_message(time.date());
            }
            Progress::Waiting(reason, wait) => {
                bar.suspend(|| {
                    screen::note(format_args!("{reason}; trying again in {:.1} s", wait.as_secs_f64()))
                });
            }
            _ => {}
        });
        bar.finish_and_clear();
        let file = typed(&self.out);
        if matches!(result, Err(FetchError::Exchange(_))) && self.out.exists() {
            screen::note(format_args!(
                "what has arrived is in {file}; run the same command again to carry on"
            ));
        }
        let fetched = result?;
        let rows = fetched.kept + fetched.added;
        screen.show(
            &json!({ "path": self.out.to_string_lossy(), "rows": rows, "added": fetched.added }),
            || {
                format!(
                    "Added {} from {exchange}. {file} has {}.",
                    count(fetched.added, "bar"),
                    count(rows, "bar")
                )
            },
        )
    }
}
