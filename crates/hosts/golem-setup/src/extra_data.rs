//! The histories that go with a price file: a lender's rates, other markets, and the quote token's peg.

use std::path::{Path, PathBuf};

use bardo_user::User;
use golem_core::format::{count, grouped};
use golem_core::{Amount, Token, Untrusted};
use golem_defi::{Market, Strategy};
use golem_market_data::{ColumnMap, DataError, Peg, Rates, ReadOptions, Series};

use crate::error::SetupError;

/// The files of those histories.
#[derive(Clone, Default)]
pub struct ExtraData {
    /// A lender's rates, each as `FILE` for the quote token or as `TOKEN=FILE`.
    pub rates: Vec<String>,
    /// The prices of the strategy's other markets, each as `TOKEN=FILE`.
    pub markets: Vec<String>,
    /// The quote token's price in dollars.
    pub peg: Option<PathBuf>,
}

impl ExtraData {
    /// `source` is where the series came from. If that holds several markets, it gives those that have no file.
    pub(crate) fn add_to(
        &self,
        series: &mut Series,
        source: &Path,
        strategy: &Strategy,
        options: &ReadOptions,
        user: &dyn User,
    ) -> Result<(), SetupError> {
        let own_bars = series.bars().len();
        let mut unused =
            Vec::from_iter(self.markets.iter().map(|given| given.split_once('=').unwrap_or((given, ""))));
        // The first instrument's prices are the series itself.
        for asset in &strategy.instruments()[1..] {
            let token = asset.base();
            let covered = match (asset.is_refuge, &self.peg) {
                (true, Some(path)) => {
                    series.add_refuge(&read_beside(options, |options| Peg::read(path, options))?)
                }
                (true, None) => {
                    warn(series, user, format!("with no --peg, the rules about {token} never hold"));
                    continue;
                }
                (false, _) => {
                    let options = ReadOptions {
                        market: Some(asset.market),
                        token0: None,
                        is_further_market: true,
                        ..options.clone()
                    };
                    let shared = series.is_one_of_several().then_some(source);
                    let path = take_file(&mut unused, token).or(shared).ok_or_else(|| {
                        SetupError::Input(format!(
                            "the strategy trades {token} too; give its prices with --also {token}=FILE"
                        ))
                    })?;
                    let prices = read_beside(&options, |options| Series::read(path, options))?;
                    let is_first_again = Some(path) == shared && prices.bars().last() == series.bars().last();
                    if is_first_again && options.symbol.is_some() {
                        return Err(SetupError::Input(format!(
                            "--symbol gives {} the prices of {token}, which the strategy trades too; leave it out",
                            strategy.market().base
                        )));
                    }
                    check_fits_books(strategy, asset.market, &prices)?;
                    series.check_alignment(&prices)?;
                    for note in prices.notes() {
                        warn(series, user, format!("{token} in {}: {note}", prices.name()));
                    }
                    series.add_market(&prices)
                }
            };
            report_coverage(series, token, covered, user)?;
        }
        if let Some((name, _)) = unused.first() {
            return Err(SetupError::Input(format!(
                "--also: `{}` is not another of the strategy's markets, or is given twice",
                Untrusted::excerpt(name)
            )));
        }
        if self.peg.is_some() && strategy.refuge().is_none() {
            return Err(SetupError::Input("--peg needs a strategy with a refuge".into()));
        }
        if series.bars().len() > own_bars {
            let (token, lacking) =
                (strategy.market().base, count((series.bars().len() - own_bars) as u64, "bar"));
            warn(
                series,
                user,
                format!("{token} has no price in {lacking} of the other markets, and is not traded in them"),
            );
        }
        // Last, since the other markets may have added bars.
        self.add_rates(series, strategy.market(), options, user)
    }

    fn add_rates(
        &self,
        series: &mut Series,
        market: Market,
        options: &ReadOptions,
        user: &dyn User,
    ) -> Result<(), SetupError> {
        let (mut base, mut quote) = (None, None);
        for given in &self.rates {
            // A file's own name may have an equals sign in it.
            let (token, path) = match given.split_once('=').filter(|_| !Path::new(given).exists()) {
                Some((name, path)) => {
                    let unknown = || {
                        SetupError::Input(format!(
                            "--rates: `{}` is neither token of {market}",
                            Untrusted::excerpt(name)
                        ))
                    };
                    (market.token_named(name).ok_or_else(unknown)?, path)
                }
                None => (market.quote, given.as_str()),
            };
            let rates = if token == market.quote { &mut quote } else { &mut base };
            if rates.replace(read_beside(options, |options| Rates::read(Path::new(path), options))?).is_some()
            {
                return Err(SetupError::Input(format!(
                    "--rates gives {token} twice; name each file's token, as in {}=FILE",
                    market.base
                )));
            }
        }
        let covered = match (quote, base) {
            (None, None) => return Ok(()),
            (None, Some(_)) => {
                return Err(SetupError::Input(format!("--rates needs a file for {} too", market.quote)));
            }
            (Some(quote), base) => series.add_interest(&quote, base.as_ref()),
        };
        let bars = series.bars().len();
        if covered == 0 {
            return Err(SetupError::Input(format!("the rates cover none of the time of {}", series.name())));
        } else if covered < bars {
            warn(
                series,
                user,
                format!(
                    "the rates cover {} of the file's {}; any others bear the assumed rate",
                    grouped(covered as f64, 0),
                    count(bars as u64, "bar")
                ),
            );
        }
        Ok(())
    }
}

/// Removes a token's file from those that were given, under its symbol or its pair.
fn take_file<'a>(given: &mut Vec<(&str, &'a str)>, token: Token) -> Option<&'a Path> {
    let is_for_token = |name: &str| {
        name.split('/').next().is_some_and(|base| base.trim().eq_ignore_ascii_case(token.symbol()))
    };
    let position = given.iter().position(|(name, _)| is_for_token(name))?;
    Some(Path::new(given.remove(position).1))
}

/// Tells the user now, and keeps the words for the results.
pub(crate) fn warn(series: &mut Series, user: &dyn User, note: String) {
    user.note(&note);
    series.add_note(note);
}

/// Reads a file that goes with the main one. `--symbol` is the main file's alone. Columns that were given by name
/// apply if this file has them too, and those given by place if it cannot be read without them.
pub(crate) fn read_beside<T>(
    options: &ReadOptions,
    read: impl Fn(ReadOptions) -> Result<T, DataError>,
) -> Result<T, DataError> {
    let mapped = ReadOptions { symbol: None, ..options.clone() };
    let unmapped = ReadOptions { columns: ColumnMap::default(), ..mapped.clone() };
    if options.columns.is_empty() {
        return read(unmapped);
    }
    let (first, second) = if options.columns.has_names() { (mapped, unmapped) } else { (unmapped, mapped) };
    read(first).or_else(|error| read(second).map_err(|_| error))
}

/// Refuses prices so small that the capital would buy more tokens than an amount can hold, since no order could fill.
pub(crate) fn check_fits_books(
    strategy: &Strategy,
    market: Market,
    series: &Series,
) -> Result<(), SetupError> {
    let lowest = series.bars().iter().map(|bar| bar.close.to_f64()).fold(f64::INFINITY, f64::min);
    let most = Amount::from_units(Amount::MAX_UNITS, market.base).to_f64();
    if strategy.capital().to_f64() / lowest < most {
        return Ok(());
    }
    Err(SetupError::Input(format!(
        "{} has a price of {lowest:e}, at which the capital buys more than the {most:.0e} {} that the books can hold\n  \
         = help: use less capital, or prices for a million tokens",
        series.name(),
        market.base
    )))
}

/// Reports on the market that was added last, which has a price in `covered` bars.
fn report_coverage(
    series: &mut Series,
    token: Token,
    covered: usize,
    user: &dyn User,
) -> Result<(), SetupError> {
    let (name, bars) = (series.name(), series.bars().len());
    if covered == 0 {
        return Err(SetupError::Input(format!("the prices for {token} cover none of the time of {name}")));
    }
    if series.activity(bars - 1).is_some_and(|last| last.others.last() == Some(&None)) {
        let warning = format!(
            "the prices for {token} end before {name} does; it is not traded after that, and is valued at its last"
        );
        user.warn(&warning);
        series.add_note(warning);
    } else if covered < bars {
        warn(
            series,
            user,
            format!(
                "{token} has a price in {} of the file's {}, and is not traded in the rest",
                grouped(covered as f64, 0),
                count(bars as u64, "bar")
            ),
        );
    }
    Ok(())
}
