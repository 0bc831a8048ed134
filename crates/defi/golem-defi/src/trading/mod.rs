//! A strategy at work on one market, as the engine sees it.

mod acting;
mod adjusting;
mod briefing;
mod holder;
mod imagining;
mod predicting;
mod review;
mod revision;
mod shadow;
mod stance;

use std::collections::{BTreeMap, VecDeque};

use golem_core::{Span, Timestamp, Untrusted, format};
use golem_dreams::Knob;
use golem_ta::{
    Activity, Bar, Horizon, Indicator, IndicatorKind, RegimeDetector, SituationModel, VolatilityModel,
};
use serde::{Deserialize, Serialize};

pub use adjusting::Adjustment;
use adjusting::Rebase;
use holder::Holder;
pub use revision::Revision;

use crate::expr::{Function, MAX_TERMS};
use crate::others::End;
use crate::planner::{NO_PRICE, Planner};
use crate::{Books, Diagnostic, Order, Receipt, Strategy};

/// What a host reports when a bar closes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candles {
    /// The bar of the market that is traded.
    pub bar: Bar,
    /// The same period's bar of each watched market that has one, with that market's position.
    pub watched: Vec<(usize, Bar)>,
    /// What is on record of the pool and the lender in that bar.
    pub activity: Option<Box<Activity>>,
}

impl From<Bar> for Candles {
    fn from(bar: Bar) -> Self {
        Self { bar, watched: Vec::new(), activity: None }
    }
}

/// What the rules saw on a tick.
#[derive(Clone, Debug)]
pub struct Notes {
    /// The bar that has just closed.
    pub bar: Bar,
    /// The fall from peak equity.
    pub drawdown: f64,
    /// The value of each of [`Strategy::terms`], or NaN while its window fills.
    pub terms: Vec<f64>,
    /// Its books, if it had anything in a pool or with a lender, or can hold other tokens.
    pub positions: Option<Box<Books>>,
}

/// Where a term's value comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Supply {
    /// An indicator, and what to multiply it by.
    Past(Indicator, f64),
    /// A category of prediction.
    Forecast(Function, usize),
}

/// A market whose price is predicted.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Feed {
    name: Untrusted,
    volatility: VolatilityModel,
    /// The log of the close in the latest observation, if that had one.
    reading: Option<f64>,
}

/// The books as floats. They are read on every tick and change on few.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Marks {
    cash: f64,
    held: f64,
    /// Costs that are not paid from cash.
    apart: f64,
}

/// The trading domain: a strategy's rules, its books, and the markets that it predicts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trading {
    strategy: Strategy,
    interval: Span,
    supplies: Vec<Supply>,
    values: Vec<f64>,
    /// A bit for each term that has a value.
    ready: u64,
    /// The traded market first. Empty when nothing is predicted.
    feeds: Vec<Feed>,
    /// Each category's feed, length and prepared horizon.
    horizons: Vec<(usize, Span, Horizon)>,
    regime: RegimeDetector,
    situation: SituationModel,
    knobs: Vec<Knob>,
    /// The latest bars, for dreams to try other parameters on, and how many to keep.
    past: (VecDeque<Candles>, usize),
    bar: Option<Bar>,
    close: f64,
    previous_close: f64,
    /// A price from after the last close, if one is known.
    latest: Option<golem_core::Price>,
    /// For the shadows: the time since the close before, and what is on record of it.
    since: Span,
    activity: Option<Box<Activity>>,
    books: Books,
    marks: Marks,
    rebased: Option<Rebase>,
    peak: f64,
    real: Holder,
    /// Whether fees, interest and liquidations are worked out here, and not read from a chain.
    is_simulated: bool,
    /// Whether more than two balances must be valued at each tick.
    has_had_positions: bool,
    /// When each rule that an edit has removed last sent an order, in case it is put back.
    waits: BTreeMap<Untrusted, Timestamp>,
    at_birth: review::Mark,
    #[serde(skip)]
    warnings: Vec<Diagnostic>,
}

const _: () = assert!(MAX_TERMS <= u64::BITS as usize);

impl Trading {
    /// Fits a strategy to bars of this length. `watched` names other markets to predict and not trade;
    /// without `predicts`, nothing is predicted, the regime is not followed, and forecast terms never have a
    /// value.
    pub fn new(
        strategy: &Strategy,
        interval: Span,
        predicts: bool,
        watched: &[Untrusted],
    ) -> Result<Self, Diagnostic> {
        let books = Books::of(strategy);
        let mut trading = Self {
            strategy: strategy.clone(),
            interval,
            supplies: Vec::new(),
            values: vec![f64::NAN; strategy.terms.len()],
            ready: 0,
            feeds: Vec::new(),
            horizons: Vec::new(),
            regime: RegimeDetector::new(interval),
            situation: SituationModel::new(interval),
            knobs: strategy.knobs(interval),
            past: (VecDeque::new(), imagining::bars_to_keep(strategy, interval)?),
            bar: None,
            close: 0.0,
            previous_close: 0.0,
            latest: None,
            since: interval,
            activity: None,
            books,
            marks: Marks::default(),
            rebased: None,
            peak: 0.0,
            real: Holder::new(strategy),
            is_simulated: true,
            has_had_positions: !strategy.is_plain(),
            waits: BTreeMap::new(),
            at_birth: review::Mark::new(books),
            warnings: Vec::new(),
        };
        if predicts {
            trading.add_feeds(watched);
        }
        for term in 0..strategy.terms.len() {
            let supply = trading.supply(term)?;
            trading.supplies.push(supply);
        }
        trading.remark();
        Ok(trading)
    }

    fn add_feeds(&mut self, watched: &[Untrusted]) {
        let interval = self.interval;
        let names =
            [Untrusted::from(self.strategy.market.to_string())].into_iter().chain(watched.iter().cloned());
        self.feeds = names
            .map(|name| Feed { name, volatility: VolatilityModel::new(interval), reading: None })
            .collect();
        // The next bar comes first: its outcomes do not overlap, which the epistemic clock relies on.
        let standard = [interval, Span::HOUR, Span::DAY]
            .into_iter()
            .filter(|span| span.seconds() % interval.seconds() == 0);
        for span in standard {
            self.category(0, (span.seconds() / interval.seconds()) as usize);
        }
        for feed in 1..self.feeds.len() {
            self.category(feed, 1);
        }
    }

    /// The position of the category for this feed and number of bars, which is added if it is new.
    fn category(&mut self, feed: usize, bars: usize) -> usize {
        let span = Span::from_seconds(self.interval.seconds() * bars as i64);
        let known = self.horizons.iter().position(|&(other, length, _)| (other, length) == (feed, span));
        known.unwrap_or_else(|| {
            self.horizons
                .extend(self.feeds.get(feed).map(|model| (feed, span, model.volatility.horizon(bars))));
            self.horizons.len().saturating_sub(1)
        })
    }

    fn supply(&mut self, index: usize) -> Result<Supply, Diagnostic> {
        let (term, interval) = (self.strategy.terms[index], self.interval);
        let least = if term.function == Function::Past(IndicatorKind::Deviation) { 2 } else { 1 };
        let exact = term.span.over(interval);
        if exact < f64::from(least) {
            let complaint = format!(
                "needs at least {}, and this data's bars are {interval} long",
                format::count(least as u64, "bar")
            );
            let shortest = Span::from_seconds(interval.seconds() * i64::from(least));
            return Err(self.strategy.about_term(
                index,
                &complaint,
                format!("use {shortest} or more, or data with shorter bars"),
            ));
        }
        let bars = exact.round() as usize;
        if exact.fract() != 0.0 {
            let complaint = format!("is not a whole number of {interval} bars, and is taken as {bars}");
            let whole = Span::from_seconds(interval.seconds() * bars as i64);
            self.warnings.push(self.strategy.about_term(index, &complaint, format!("write {whole}")));
        }
        Ok(match term.function {
            Function::Past(kind @ IndicatorKind::Deviation) => {
                Supply::Past(Indicator::new(kind, bars), Span::YEAR.over(interval).sqrt())
            }
            Function::Past(kind) => Supply::Past(Indicator::new(kind, bars), 1.0),
            forecast => Supply::Forecast(forecast, self.category(0, bars)),
        })
    }

    /// Windows that had to be rounded to fit the bars, and those that `bars` bars would never fill.
    pub fn warnings(&self, bars: usize) -> Vec<Diagnostic> {
        let unfilled = self.supplies.iter().enumerate().filter_map(|(term, supply)| match supply {
            Supply::Past(indicator, _) if indicator.closes_needed() > bars => {
                let complaint = format!(
                    "needs {} bars and the data has {bars}, so its rules never hold",
                    indicator.closes_needed()
                );
                Some(self.strategy.about_term(term, &complaint, "use a shorter window or more data".into()))
            }
            _ => None,
        });
        self.warnings.iter().cloned().chain(unfilled).collect()
    }

    /// How many bars its longest window takes to fill.
    pub fn bars_needed(&self) -> usize {
        let needed = |supply: &Supply| {
            if let Supply::Past(indicator, _) = supply { indicator.closes_needed() } else { 0 }
        };
        self.supplies.iter().map(needed).max().unwrap_or(0)
    }

    /// The strategy that is running.
    pub fn strategy(&self) -> &Strategy {
        &self.strategy
    }

    /// The length of a bar.
    pub fn interval(&self) -> Span {
        self.interval
    }

    /// The last bar that closed.
    pub fn last_bar(&self) -> Option<Bar> {
        self.bar
    }

    /// Leaves fees, interest and liquidations to [`Adjustment::Positions`], since they are real.
    pub fn on_chain(self) -> Self {
        Self { is_simulated: false, ..self }
    }

    /// Simulates an order at this price of the main market, and the last closes of the others.
    pub fn fill(&self, order: &Order, price: golem_core::Price) -> Result<Receipt, &'static str> {
        Planner { strategy: &self.strategy, books: &self.books, price, limits: &Default::default() }
            .fill(order)
    }

    /// Simulates an order at the open of the next bar.
    pub fn fill_at(
        &self,
        order: &Order,
        bar: &Bar,
        activity: Option<&Activity>,
    ) -> Result<Receipt, &'static str> {
        let asset = order.swap().map(crate::Swap::asset);
        let Some(at) = self.strategy.others.iter().position(|other| Some(other.token) == asset) else {
            return self.fill(order, bar.open);
        };
        activity.and_then(|activity| *activity.others.get(at)?).ok_or(NO_PRICE)?;
        let mut books = self.books;
        books.mark(activity, End::Open);
        Planner { strategy: &self.strategy, books: &books, price: bar.open, limits: &Default::default() }
            .fill(order)
    }

    /// The accounts.
    pub fn books(&self) -> &Books {
        &self.books
    }

    /// Refreshes the floats after the books have changed.
    fn remark(&mut self) {
        self.has_had_positions |= self.books.has_positions();
        let Books { cash, held, compute, inference, ether_gas, .. } = self.books;
        self.marks = Marks {
            cash: cash.to_f64(),
            held: held.to_f64(),
            apart: (compute + inference + ether_gas).to_f64(),
        };
        if self.has_had_positions {
            [self.marks.held, self.marks.cash] = self.real.measure(&self.strategy, &self.books, self.close);
        }
        self.revalue();
    }

    /// Refreshes the position after the price or the books have changed.
    fn revalue(&mut self) {
        let capital = self.trading_equity();
        self.real.position = if capital > 0.0 { self.marks.held * self.close / capital } else { 0.0 };
    }

    /// What the rules have to work with. Running costs are paid from elsewhere.
    fn trading_equity(&self) -> f64 {
        self.marks.cash + self.marks.held * self.close
    }

    /// Equity with deposits and withdrawals taken out, so that neither is a gain or a loss.
    #[inline]
    fn equity(&self) -> f64 {
        let own = self.trading_equity() - self.marks.apart;
        self.rebased.map_or(own, |rebase| rebase.index(own))
    }
}
