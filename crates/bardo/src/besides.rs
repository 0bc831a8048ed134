//! The histories that go with a price file: a lender's rates, other markets, and the quote token's peg.

use std::path::{Path, PathBuf};

use golem_core::Untrusted;
use golem_core::format::count;
use golem_defi::{Market, Strategy};
use golem_market_data::{Peg, Rates, ReadOptions, Series};

use crate::inputs::BadInput;
use crate::screen;

#[derive(clap::Args, Default)]
pub(crate) struct Besides {
    /// A lender's history of the quote token, for real interest; give TOKEN=FILE for the base token's too
    #[arg(long, value_name = "[TOKEN=]FILE", help_heading = None)]
    rates: Vec<String>,
    /// The prices of another of the strategy's markets, in bars of the same length
    #[arg(long, value_name = "TOKEN=FILE", help_heading = None)]
    also: Vec<String>,
    /// The quote token's price in dollars, as a Chainlink feed's rounds or as candles, for a strategy with a refuge
    #[arg(long, value_name = "FILE", help_heading = None)]
    peg: Option<PathBuf>,
}

impl Besides {
    pub(crate) fn add_to(
        &self,
        series: &mut Series,
        strategy: &Strategy,
        options: ReadOptions,
    ) -> anyhow::Result<()> {
        self.add_rates(series, strategy.market(), options)?;
        let mut given =
            Vec::from_iter(self.also.iter().map(|given| given.split_once('=').unwrap_or((given, ""))));
        for other in strategy.others() {
            let (token, mut options) = (other.token, options);
            let covered = match (other.is_refuge, &self.peg) {
                (true, Some(path)) => series.add_refuge(&Peg::read(path, options)?),
                (true, None) => {
                    screen::note(format_args!("with no --peg, the rules about {token} never hold"));
                    continue;
                }
                (false, _) => {
                    let at = given.iter().position(|(name, _)| {
                        name.split('/')
                            .next()
                            .is_some_and(|name| name.trim().eq_ignore_ascii_case(token.symbol()))
                    });
                    let missing = || {
                        BadInput(format!(
                            "the strategy trades {token} too; give its prices with --also {token}=FILE"
                        ))
                    };
                    (options.market, options.token0) =
                        (Market::parse(&format!("{token}/{}", strategy.market().quote)), None);
                    let prices = Series::read(Path::new(given.remove(at.ok_or_else(missing)?).1), options)?;
                    prices
                        .notes()
                        .iter()
                        .for_each(|note| screen::note(format_args!("{}: {note}", prices.name())));
                    if prices.interval() != series.interval() {
                        let (name, own, wanted) = (prices.name(), prices.interval(), series.interval());
                        return Err(BadInput(format!(
                            "{name} has {own} bars, and {} has {wanted}",
                            series.name()
                        ))
                        .into());
                    }
                    series.add_market(&prices)
                }
            };
            match series.bars().len() {
                _ if covered == 0 => {
                    return Err(BadInput(format!(
                        "the prices for {token} cover none of the time of {}",
                        series.name()
                    ))
                    .into());
                }
                bars if series.activity(bars - 1).is_some_and(|last| last.others.last() == Some(&None)) => {
                    screen::warn(format_args!(
                        "the prices for {token} end before {} does; it is not traded after that, and is valued at its last",
                        series.name()
                    ))
                }
                bars if covered < bars => screen::note(format_args!(
                    "{token} has a price in {} of {bars}, and is not traded in the rest",
                    count(covered as u64, "bar")
                )),
                _ => {}
            }
        }
        let has_refuge = strategy.others().iter().any(|other| other.is_refuge);
        match given.first() {
            Some((name, _)) => Err(BadInput(format!(
                "--also: `{}` is not another of the strategy's markets, or is given twice",
                Untrusted::excerpt(name)
            ))
            .into()),
            None if self.peg.is_some() && !has_refuge => {
                Err(BadInput("--peg needs a strategy with a refuge".into()).into())
            }
            None => Ok(()),
        }
    }

    fn add_rates(&self, series: &mut Series, market: Market, options: ReadOptions) -> anyhow::Result<()> {
        let mut found = [None, None];
        for given in &self.rates {
            let (token, path) = match given.split_once('=').filter(|_| !Path::new(given).exists()) {
                Some((name, path)) => (
                    market.token_named(name).ok_or_else(|| {
                        BadInput(format!(
                            "--rates: `{}` is neither token of {market}",
                            Untrusted::excerpt(name)
                        ))
                    })?,
                    path,
                ),
                None => (market.quote, given.as_str()),
            };
            if found[usize::from(token == market.quote)]
                .replace(Rates::read(Path::new(path), options)?)
                .is_some()
            {
                return Err(BadInput(format!(
                    "--rates gives {token} twice; name each file's token, as in {}=FILE",
                    market.base
                ))
                .into());
            }
        }
        let (bars, [base, quote]) = (series.bars().len(), found);
        match quote.map(|quote| series.add_interest(&quote, base.as_ref())) {
            None if base.is_some() => {
                Err(BadInput(format!("--rates needs a file for {} too", market.quote)).into())
            }
            Some(0) => Err(BadInput(format!("the rates cover none of the time of {}", series.name())).into()),
            Some(covered) if covered < bars => {
                screen::note(format_args!(
                    "the rates cover {} of {bars}; the rest bear the assumed rate",
                    count(covered as u64, "bar")
                ));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
