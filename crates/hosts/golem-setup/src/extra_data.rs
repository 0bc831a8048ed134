//! The histories that go with a price file: a lender's rates, other markets, and the quote token's peg.

use std::path::{Path, PathBuf};

use bardo_user::User;
use golem_core::format::count;
use golem_core::{Token, Untrusted};
use golem_defi::{Market, Strategy};
use golem_market_data::{Peg, Rates, ReadOptions, Series};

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
    pub(crate) fn add_to(
        &self,
        series: &mut Series,
        strategy: &Strategy,
        options: ReadOptions,
        user: &dyn User,
    ) -> Result<(), SetupError> {
        let own_bars = series.bars().len();
        let mut unused =
            Vec::from_iter(self.markets.iter().map(|given| given.split_once('=').unwrap_or((given, ""))));
        // The first instrument's prices are the series itself.
        for asset in &strategy.instruments()[1..] {
            let token = asset.base();
            let covered = match (asset.is_refuge, &self.peg) {
                (true, Some(path)) => series.add_refuge(&Peg::read(path, options)?),
                (true, None) => {
                    user.note(&format!("with no --peg, the rules about {token} never hold"));
                    continue;
                }
                (false, _) => {
                    let mut options = options;
                    options.market = Some(asset.market);
                    options.token0 = None;
                    add_market(series, take_file(&mut unused, token)?, options, user)?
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
            user.note(&format!(
                "{token} has no price in {lacking} of the other markets, and is not traded in them"
            ));
        }
        // Last, since the other markets may have added bars.
        self.add_rates(series, strategy.market(), options, user)
    }

    fn add_rates(
        &self,
        series: &mut Series,
        market: Market,
        options: ReadOptions,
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
            if rates.replace(Rates::read(Path::new(path), options)?).is_some() {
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
            user.note(&format!(
                "the rates cover {} of {bars}; the rest bear the assumed rate",
                count(covered as u64, "bar")
            ));
        }
        Ok(())
    }
}

/// Removes a token's file from those that were given, under its symbol or its pair.
fn take_file<'a>(given: &mut Vec<(&str, &'a str)>, token: Token) -> Result<&'a Path, SetupError> {
    let is_for_token = |name: &str| {
        name.split('/').next().is_some_and(|base| base.trim().eq_ignore_ascii_case(token.symbol()))
    };
    match given.iter().position(|(name, _)| is_for_token(name)) {
        Some(position) => Ok(Path::new(given.remove(position).1)),
        None => Err(SetupError::Input(format!(
            "the strategy trades {token} too; give its prices with --also {token}=FILE"
        ))),
    }
}

/// Returns how many bars have a price in the new market.
fn add_market(
    series: &mut Series,
    path: &Path,
    options: ReadOptions,
    user: &dyn User,
) -> Result<usize, SetupError> {
    let prices = Series::read(path, options)?;
    for note in prices.notes() {
        user.note(&format!("{}: {note}", prices.name()));
    }
    if prices.interval() != series.interval() {
        return Err(SetupError::Input(format!(
            "{} has {} bars, and {} has {}",
            prices.name(),
            prices.interval(),
            series.name(),
            series.interval()
        )));
    }
    Ok(series.add_market(&prices))
}

/// Reports on the market that was added last, which has a price in `covered` bars.
fn report_coverage(series: &Series, token: Token, covered: usize, user: &dyn User) -> Result<(), SetupError> {
    let (name, bars) = (series.name(), series.bars().len());
    if covered == 0 {
        return Err(SetupError::Input(format!("the prices for {token} cover none of the time of {name}")));
    }
    if series.activity(bars - 1).is_some_and(|last| last.others.last() == Some(&None)) {
        user.warn(&format!("the prices for {token} end before {name} does; it is not traded after that, and is valued at its last"));
    } else if covered < bars {
        user.note(&format!(
            "{token} has a price in {} of {bars}, and is not traded in the rest",
            count(covered as u64, "bar")
        ));
    }
    Ok(())
}
