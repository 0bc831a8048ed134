//! `bardo data fetch`

use std::path::PathBuf;
use std::time::SystemTime;

use bardo_console::screen::{self, Screen};
use bardo_user::shell_path;
use clap::ValueEnum;
use golem_core::format::count;
use golem_core::{Span, Timestamp};
use golem_market_data::{Download, Exchange, FetchError, FetchProgress};
use golem_settings::parse_url;
use golem_venues::uniswap::pool_named;
use golem_watch::{History, WatchError};
use serde_json::json;

use crate::args::ConfigArgs;
use crate::error::BadInput;

/// A block is downloaded once it has this many confirmations, which is about a minute, unless `chain.confirmations` says otherwise.
const SETTLED: u64 = 30;

#[derive(Clone, Copy, ValueEnum)]
enum SourceArg {
    Binance,
    Coinbase,
    /// A V3 pool's events, from a chain
    Uniswap,
    /// A token's rates, from a chain
    Aave,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The market, such as ETH/USDT on Binance or ETH/USD on Coinbase; a pair or a pool's address on Uniswap; a token on Aave
    market: String,
    /// The CSV file to write, or to carry on with
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Where to download from
    #[arg(long, value_name = "NAME", default_value = "binance", visible_alias = "source")]
    exchange: SourceArg,
    /// The length of a bar
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    interval: Span,
    /// The first bar [default: a year before the last, or a week on a chain]
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// When the last bar closes [default: now]
    #[arg(long, value_name = "TIME")]
    to: Option<Timestamp>,
    /// The exchange's address, for a mirror or a regional site; or a chain's, in place of chain.rpc
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Args {
    fn download_from_chain(&self, to: Timestamp, screen: Screen) -> anyhow::Result<()> {
        let mut setup = self.config.load_if_any()?;
        if let Some(url) = &self.url {
            setup.settings.chain.rpc =
                vec![parse_url(url).map_err(|complaint| BadInput(format!("--url {complaint}")))?];
        }
        let (rpc, venue) = setup.connect(false)?;
        let history = match self.exchange {
            SourceArg::Aave => History::of_rates(&rpc, &venue.book, venue.book.token(&self.market)?)?,
            _ => History::of_pool(&rpc, &venue.book, pool_named(&venue.book, &self.market, venue.fee)?)?,
        };
        let (bar, confirmations) =
            (screen::progress(1_000), setup.settings.chain.confirmations.unwrap_or(SETTLED));
        let written = history.download(&self.out, (self.from, to), confirmations, |share| {
            bar.set_position((share * 1_000.0) as u64)
        });
        bar.finish_and_clear();
        if matches!(written, Err(WatchError::Chain(_))) {
            self.note_what_arrived();
        }
        let written = written?;
        self.show(written.rows, written.rows.saturating_sub(written.kept), ("row", "the chain"), screen)
    }

    fn note_what_arrived(&self) {
        if self.out.exists() {
            screen::note(format_args!(
                "what has arrived is in {}; run the same command again to carry on",
                shell_path(&self.out)
            ));
        }
    }

    fn show(
        &self,
        rows: u64,
        added: u64,
        (noun, source): (&str, &str),
        screen: Screen,
    ) -> anyhow::Result<()> {
        screen.show(&json!({ "path": self.out.to_string_lossy(), "rows": rows, "added": added }), || {
            format!(
                "Added {} from {source}. {} has {}.",
                count(added, noun),
                shell_path(&self.out),
                count(rows, noun)
            )
        })
    }

    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        super::check_is_not_a_store(&self.out)?;
        let now = Timestamp::from_unix(SystemTime::UNIX_EPOCH.elapsed()?.as_secs().try_into()?);
        let to = self.to.map_or(now, |to| to.min(now));
        let exchange = match self.exchange {
            SourceArg::Binance => Exchange::Binance,
            SourceArg::Coinbase => Exchange::Coinbase,
            SourceArg::Uniswap | SourceArg::Aave => return self.download_from_chain(to, screen),
        };
        let mut download = Download::new(exchange, &self.market, self.interval, to);
        download.from = self.from;
        download.url = self.url.clone().unwrap_or(download.url);

        let bar = screen::progress(1_000);
        let result = download.run(&self.out, |progress| match progress {
            FetchProgress::Reached(time, share) => {
                bar.set_position((share * 1_000.0) as u64);
                bar.set_message(time.date());
            }
            FetchProgress::Waiting(reason, wait) => {
                bar.suspend(|| {
                    screen::note(format_args!("{reason}; trying again in {:.1} s", wait.as_secs_f64()))
                });
            }
        });
        bar.finish_and_clear();
        if matches!(result, Err(FetchError::Exchange(_))) {
            self.note_what_arrived();
        }
        let fetched = result?;
        self.show(fetched.kept + fetched.added, fetched.added, ("bar", &exchange.to_string()), screen)
    }
}
