//! What a strategy is compared with: buying its markets in equal parts, and holding them.

use golem_core::{Amount, MoneyError, Price};
use golem_portfolio::{Candles, Costs, Instrument, InstrumentId, Market, Side};
use serde::{Deserialize, Serialize};

/// One market's part of the capital.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Part {
    instrument: InstrumentId,
    market: Market,
    capital: Amount,
    cash: Amount,
    held: Amount,
    /// The same two as floats, since they are read at every close and change at one.
    floats: [f64; 2],
    /// The latest close, from the period of its purchase on.
    price: Option<Price>,
}

impl Part {
    fn buy(&mut self, costs: &Costs, candles: &Candles) {
        let Some(prices) = candles.prices(self.instrument) else { return };
        let costs = costs.in_bar(candles, self.instrument);
        if let Ok(fill) = costs.fill(self.market, Side::Buy, self.cash - costs.gas, prices.open) {
            self.cash -= fill.paid + fill.gas;
            self.held = fill.received;
            self.floats = [self.cash, self.held].map(Amount::to_f64);
        }
    }

    #[inline]
    fn worth(&self) -> f64 {
        let [cash, held] = self.floats;
        cash + held * self.price.map_or(0.0, Price::to_f64)
    }
}

/// Buy-and-hold, on the strategy's terms: it decides at the first close, and pays for one trade in each market. The part
/// for a market that has no price yet waits in cash. It never rebalances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuyAndHold {
    costs: Costs,
    parts: Vec<Part>,
    has_decided: bool,
}

impl BuyAndHold {
    /// An account that has not bought yet. It leaves out a refuge, which is not held for profit.
    pub fn new(instruments: &[Instrument], capital: Amount, costs: Costs) -> Self {
        let traded = Vec::from_iter(instruments.iter().enumerate().filter(|(_, one)| !one.is_refuge));
        let first_parts = |parts: usize| capital.scale(parts as u64, traded.len() as u64);
        let parts = traded.iter().enumerate().map(|(place, &(id, instrument))| {
            let cash = first_parts(place + 1) - first_parts(place);
            Part {
                instrument: InstrumentId(id),
                market: instrument.market,
                capital: cash,
                cash,
                held: Amount::zero(instrument.base()),
                floats: [cash.to_f64(), 0.0],
                price: None,
            }
        });
        Self { costs, parts: parts.collect(), has_decided: false }
    }

    /// What it would hold, to follow the word "Holding": `ETH`, or `all 3 markets`.
    pub fn name(instruments: &[Instrument]) -> String {
        match Vec::from_iter(instruments.iter().filter(|one| !one.is_refuge))[..] {
            [only] => only.base().to_string(),
            [_, _] => "both markets".into(),
            ref all => format!("all {} markets", all.len()),
        }
    }

    /// Takes each period in turn, and returns its equity at that close.
    #[inline]
    pub fn push(&mut self, candles: &Candles) -> f64 {
        if std::mem::replace(&mut self.has_decided, true) {
            self.advance(candles);
        }
        self.worth()
    }

    /// Takes a period that comes after the close at which it decided.
    #[inline]
    pub(crate) fn advance(&mut self, candles: &Candles) {
        for part in &mut self.parts {
            let Some(prices) = candles.prices(part.instrument) else { continue };
            if part.price.replace(prices.close).is_none() {
                part.buy(&self.costs, candles);
            }
        }
    }

    /// Its equity at the latest prices, as a float.
    #[inline]
    pub(crate) fn worth(&self) -> f64 {
        self.parts.iter().map(Part::worth).sum()
    }

    /// The return of one market's part. A refuge has none.
    pub(crate) fn return_in(&self, instrument: InstrumentId) -> f64 {
        let part = self.parts.iter().find(|part| part.instrument == instrument && part.capital.is_positive());
        part.map_or(0.0, |part| part.worth() / part.capital.to_f64() - 1.0)
    }

    /// Its exact equity at the latest prices. It fails if that has outgrown the books.
    pub(crate) fn equity(&self) -> Result<Amount, MoneyError> {
        let nothing = Amount::zero(self.costs.gas.token());
        self.parts.iter().try_fold(nothing, |sum, part| {
            let held = part.price.map_or(Ok(nothing), |price| price.value(part.held, part.market.quote))?;
            Ok(sum + part.cash + held)
        })
    }
}
