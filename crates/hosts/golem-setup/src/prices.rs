//! Reading a file of prices for a strategy, and telling the user what looks wrong with it.

use std::path::Path;
use std::sync::Arc;

use bardo_user::User;
use golem_core::Span;
use golem_core::format::count;
use golem_defi::{Override, Strategy};
use golem_market_data::{ReadOptions, Series};

use crate::error::SetupError;
use crate::extra_data::ExtraData;

/// Reads files of prices.
#[derive(Clone)]
pub struct PriceReader {
    /// How to read dates and numbers that could mean two things.
    pub options: ReadOptions,
    /// Hears what was assumed about a file.
    pub user: Arc<dyn User>,
}

impl PriceReader {
    /// Reads a file of candles.
    pub fn read(&self, path: &Path) -> Result<Series, SetupError> {
        self.read_with(path, self.options)
    }

    /// Reads a file that may be a pool's, whose `market` and `pool.token0` are among the overrides.
    pub fn read_with_overrides(&self, path: &Path, overrides: &[Override]) -> Result<Series, SetupError> {
        // Going through a strategy gives the same errors here as in a backtest.
        let text =
            "```toml\nmarket = 'ETH/USDC'\ncapital = 1\nrule = [{ name = 'a', do = 'target 0%' }]\n```";
        self.read_with(path, self.options_for(&Strategy::parse("--set", text, overrides)?))
    }

    /// Reads the prices of a strategy's market, with the histories that go with them.
    pub fn read_for(
        &self,
        strategy: &Strategy,
        path: &Path,
        extra: &ExtraData,
    ) -> Result<Series, SetupError> {
        let options = self.options_for(strategy);
        let mut series = self.read_with(path, options)?;
        let basis_points = |fee: f64| (fee * 1e4).round();
        let assumed = basis_points(strategy.pool().fee.to_f64());
        if let Some(paid) = series.pool_fee().map(basis_points)
            && paid != assumed
            && strategy.provides()
        {
            self.user.warn(&format!("the swaps in {} paid {paid} basis points, and fees are counted at {assumed}; give --set pool.fee_bps={paid}", series.name()));
        }
        extra.add_to(&mut series, strategy, options, &*self.user)?;
        Ok(series)
    }

    /// Like [`Self::read_for`], and also reports the strategy's warnings, gaps, and a file that seems to be of another market.
    pub fn read_for_backtest(
        &self,
        strategy: &Strategy,
        path: &Path,
        extra: &ExtraData,
    ) -> Result<Series, SetupError> {
        let series = self.read_for(strategy, path, extra)?;
        for warning in strategy.warnings() {
            self.user.warn(&warning.to_string());
        }
        if let Some(token) = other_token_in_name(strategy, &series) {
            self.user.note(&format!(
                "{} looks like prices of {token}, and the strategy's market is {}",
                series.name(),
                strategy.market()
            ));
        }
        if let Some(gaps) = describe_gaps(&series) {
            self.user.note(&format!("{}: {gaps}", series.name()));
        }
        Ok(series)
    }

    fn options_for(&self, strategy: &Strategy) -> ReadOptions {
        let mut options = self.options;
        options.market = Some(strategy.market());
        options.token0 = strategy.pool().token0;
        options
    }

    fn read_with(&self, path: &Path, options: ReadOptions) -> Result<Series, SetupError> {
        let series = Series::read(path, options)?;
        for note in series.notes() {
            self.user.note(&format!("{}: {note}", series.name()));
        }
        Ok(series)
    }
}

/// How many UTC days a history can touch.
pub fn days(series: &Series) -> u64 {
    let bars = series.bars();
    (bars[bars.len() - 1].time - bars[0].time).over(Span::DAY).ceil() as u64 + 1
}

/// A well-known token that the file is named for, if that is not the strategy's.
fn other_token_in_name(strategy: &Strategy, series: &Series) -> Option<&'static str> {
    let name = series.name().to_string().to_uppercase();
    let is_named_for = |symbol: &&str| {
        name.match_indices(symbol)
            .any(|(at, _)| name[at + symbol.len()..].trim_start_matches(['-', '_']).starts_with("USD"))
    };
    let named = ["BTC", "ETH", "SOL", "BNB", "XRP", "DOGE"].into_iter().find(is_named_for);
    named.filter(|symbol| !strategy.market().base.symbol().ends_with(symbol))
}

/// The bars that a history lacks, in words, if there are any.
pub fn describe_gaps(series: &Series) -> Option<String> {
    let all = Vec::from_iter(series.gaps());
    let longest = all.iter().max_by_key(|gap| gap.bars)?;
    let gaps = count(all.len() as u64, "gap");
    let missing = all.iter().map(|gap| gap.bars).sum();
    let which = if missing == longest.bars {
        String::new()
    } else {
        format!(", the longest of {}", count(longest.bars, "bar"))
    };
    Some(format!("{gaps} with {} missing{which} from {} UTC", count(missing, "bar"), longest.from.minute()))
}
