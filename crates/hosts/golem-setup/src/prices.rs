//! Reading a file of prices for a strategy, and telling the user what looks wrong with it.

use std::path::Path;
use std::sync::Arc;

use bardo_user::User;
use golem_core::Span;
use golem_core::format::count;
use golem_defi::{Override, Strategy};
use golem_market_data::{ReadOptions, Series};

use crate::error::SetupError;
use crate::extra_data::{ExtraData, check_fits_books, read_beside, warn};

/// Reads files of prices.
#[derive(Clone)]
pub struct PriceReader {
    /// How to read a file that could mean two things.
    pub options: ReadOptions,
    /// Hears what was assumed about a file.
    pub user: Arc<dyn User>,
}

impl PriceReader {
    /// Reads a file of candles.
    pub fn read(&self, path: &Path) -> Result<Series, SetupError> {
        self.read_with(path, self.options.clone())
    }

    /// Reads the candles of a market that is only watched. Its warnings join those of the series that is traded.
    pub fn read_watched(&self, path: &Path, traded: &mut Series) -> Result<Series, SetupError> {
        let series = read_beside(&self.options, |options| Series::read(path, options))?;
        for note in series.notes() {
            warn(traded, &*self.user, format!("{}: {note}", series.name()));
        }
        Ok(series)
    }

    /// Reads a file that may be a pool's, whose `market` and `pool.token0` are among the overrides.
    pub fn read_with_overrides(&self, path: &Path, overrides: &[Override]) -> Result<Series, SetupError> {
        // Going through a strategy gives the same errors here as in a backtest.
        let text =
            "```toml\nmarket = 'ETH/USDC'\ncapital = 1\nrule = [{ name = 'a', do = 'target 0%' }]\n```";
        let mut series =
            self.read_with(path, self.options_for(&Strategy::parse("--set", text, overrides)?))?;
        describe_gaps(&series).into_iter().for_each(|gaps| series.add_note(gaps));
        Ok(series)
    }

    /// Reads the prices of a strategy's market, with the histories that go with them.
    pub fn read_for(
        &self,
        strategy: &Strategy,
        path: &Path,
        extra: &ExtraData,
    ) -> Result<Series, SetupError> {
        let options = self.options_for(strategy);
        let mut series = self.read_with(path, options.clone())?;
        check_fits_books(strategy, strategy.market(), &series)?;
        let basis_points = |fee: f64| (fee * 1e4).round();
        let assumed = basis_points(strategy.pool().fee.to_f64());
        if let Some(paid) = series.pool_fee().map(basis_points)
            && paid != assumed
            && strategy.provides()
        {
            let warning = format!(
                "the swaps in {} paid {paid} basis points, and fees are counted at {assumed}; give --set pool.fee_bps={paid}",
                series.name()
            );
            self.user.warn(&warning);
            series.add_note(warning);
        }
        if let Some(token) = other_token_in_name(strategy, &series).filter(|_| self.options.symbol.is_none())
        {
            let (name, market) = (series.name(), strategy.market());
            let note = format!("{name} looks like prices of {token}, and the strategy's market is {market}");
            warn(&mut series, &*self.user, note);
        }
        extra.add_to(&mut series, path, strategy, &options, &*self.user)?;
        if let Some(gaps) = describe_gaps(&series) {
            self.user.note(&format!("{}: {gaps}", series.name()));
            series.add_note(gaps);
        }
        Ok(series)
    }

    /// Like [`Self::read_for`], and also reports the strategy's warnings.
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
        Ok(series)
    }

    fn options_for(&self, strategy: &Strategy) -> ReadOptions {
        let mut options = self.options.clone();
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
    named.filter(|symbol| !series.is_one_of_several() && !strategy.market().base.symbol().ends_with(symbol))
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
