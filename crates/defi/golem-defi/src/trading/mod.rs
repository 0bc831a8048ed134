//! A strategy at work on its instruments, as the engine sees it.

mod acting;
mod adjusting;
mod briefing;
mod columns;
mod exits;
mod imagining;
mod intrabar;
mod open_trade;
mod predicting;
mod protection;
mod quiet;
mod retention;
mod review;
mod revision;
mod shadow;
mod stamina;
mod stance;
mod terms;
mod view;
mod warm_up;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub use adjusting::{Adjustment, UNKNOWN_SENDER};
pub use columns::{PriceColumns, TermColumn};
use golem_core::{Span, Timestamp, Untrusted, format};
use golem_dreams::Knob;
use golem_portfolio::{Candles, InstrumentId, IntrabarPrices, Portfolio, Posting, Simulator};
use golem_ta::{Bar, Horizon, Indicator, IndicatorKind, RegimeDetector, SituationModel, VolatilityModel};
use open_trade::{ExitTerms, OpenTrade};
pub use protection::RestingExit;
pub use quiet::RuleColumns;
pub use revision::Revision;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use terms::{Supply, Terms};
use view::AccountView;
use warm_up::Gap;
pub use warm_up::Refill;

use crate::expr::Function;
use crate::planner::Account;
use crate::strategy::{Diagnostic, Strategy};

/// What the rules saw on a tick.
#[derive(Clone, Debug)]
pub struct Notes {
    /// The bar that has just closed, in the market that is listed first.
    pub bar: Bar,
    /// The fall from peak equity.
    pub drawdown: f64,
    /// The value of each of [`Strategy::terms`], or NaN while its window fills.
    pub terms: SmallVec<[f64; 4]>,
    /// The value of each of [`Strategy::measures`], or NaN where there is nothing to measure.
    pub measures: Vec<f64>,
}

/// A market whose price is predicted.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Feed {
    name: Untrusted,
    volatility: VolatilityModel,
    /// The log of the close in the latest observation, if that had one.
    reading: Option<f64>,
}

/// The trading domain: a strategy's rules, its portfolio, and the markets that it predicts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trading {
    /// With its tuning, this is the one field that a later version reads from a checkpoint.
    strategy: Arc<Strategy>,
    interval: Span,
    /// The strategy's own, but in a dream of worse costs, or while `relives_first_release`.
    simulator: Simulator,
    /// Whether it is going through inputs that Bardo 0.1.0 recorded.
    relives_first_release: bool,
    terms: Terms,
    /// The gaps in its prices that a window may still span, oldest first. Only a host on a chain reports any.
    gaps: Vec<Gap>,
    /// The market that is listed first, and then those that are only watched. Empty when nothing is predicted.
    feeds: Vec<Feed>,
    /// Each category's feed, length and prepared horizon.
    horizons: Vec<(usize, Span, Horizon)>,
    regime: RegimeDetector,
    situation: SituationModel,
    knobs: Vec<Knob>,
    /// The latest periods, for dreams to try other parameters on.
    past: VecDeque<Candles>,
    past_kept: usize,
    /// The latest period, and the time from the close before it to its own.
    candles: Option<Candles>,
    elapsed: Span,
    /// By instrument. NaN where there has been none.
    previous_closes: Vec<f64>,
    account: Account,
    real: AccountView,
    peak: f64,
    /// By market. Both are empty if the strategy has no exits.
    exit_terms: Vec<ExitTerms>,
    trades: Vec<Option<OpenTrade>>,
    /// When the order whose receipt comes next filled, if its host has said.
    fill_time: Option<Timestamp>,
    /// The latest prices since the last close.
    intrabar: Option<IntrabarPrices>,
    /// What a chain's pool and oracle showed at the last close.
    at_close: Option<IntrabarPrices>,
    /// Whether fees, interest and liquidations are worked out here, and not read from a chain.
    is_simulated: bool,
    /// Whether it can have, or has had, liquidity or a loan.
    uses_pool_or_lender: bool,
    /// When each rule that an edit has removed last sent an order, in case it is put back.
    waits: BTreeMap<Untrusted, Timestamp>,
    at_birth: review::Birth,
    /// The entries that its host has yet to take, if the host wants them.
    postings: Option<Vec<Posting>>,
    #[serde(skip)]
    warnings: Vec<Diagnostic>,
}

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
        let account = Account::new(Portfolio::new(strategy.capital, &strategy.instruments));
        let mut trading = Self {
            strategy: Arc::new(strategy.clone()),
            interval,
            simulator: strategy.simulator,
            relives_first_release: false,
            terms: Terms::default(),
            gaps: Vec::new(),
            feeds: Vec::new(),
            horizons: Vec::new(),
            regime: RegimeDetector::new(interval),
            situation: SituationModel::new(interval),
            knobs: strategy.knobs(interval),
            past: VecDeque::new(),
            past_kept: retention::bars_to_keep(strategy, interval)?,
            candles: None,
            elapsed: interval,
            previous_closes: vec![f64::NAN; strategy.instruments.len()],
            at_birth: review::Birth::of(&account),
            account,
            real: AccountView::new(strategy.rules.len()),
            peak: 0.0,
            exit_terms: Vec::new(),
            trades: Vec::new(),
            fill_time: None,
            intrabar: None,
            at_close: None,
            is_simulated: true,
            uses_pool_or_lender: !strategy.only_swaps(),
            waits: BTreeMap::new(),
            postings: None,
            warnings: Vec::new(),
        };
        if predicts {
            trading.add_feeds(watched);
        }
        let supplies = (0..strategy.terms.len()).map(|term| trading.supply(term));
        trading.terms = Terms::new(supplies.collect::<Result<_, _>>()?);
        trading.refresh_exit_terms();
        Ok(trading)
    }

    fn add_feeds(&mut self, watched: &[Untrusted]) {
        let interval = self.interval;
        let names =
            [Untrusted::from(self.strategy.market().to_string())].into_iter().chain(watched.iter().cloned());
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
            Function::Past(kind) => {
                let is_yearly = kind == IndicatorKind::Deviation;
                let factor = if is_yearly { Span::YEAR.over(interval).sqrt() } else { 1.0 };
                Supply::Past { instrument: term.market.id, indicator: Indicator::new(kind, bars), factor }
            }
            function => Supply::Forecast { function, category: self.category(0, bars) },
        })
    }

    /// Windows that had to be rounded to fit the bars, and those that `bars` bars would never fill.
    pub fn warnings(&self, bars: usize) -> Vec<Diagnostic> {
        let needs = self.terms.supplies().iter().map(Supply::closes_needed).enumerate();
        let unfilled = needs.filter(|&(_, needed)| needed > bars).map(|(term, needed)| {
            let complaint = format!("needs {needed} bars and the data has {bars}, so its rules never hold");
            self.strategy.about_term(term, &complaint, "use a shorter window or more data".into())
        });
        self.warnings.iter().cloned().chain(unfilled).collect()
    }

    /// How many bars its longest window takes to fill.
    pub fn bars_needed(&self) -> usize {
        self.terms.supplies().iter().map(Supply::closes_needed).max().unwrap_or(0)
    }

    /// The strategy that is running.
    pub fn strategy(&self) -> &Strategy {
        &self.strategy
    }

    /// The length of a bar.
    pub fn interval(&self) -> Span {
        self.interval
    }

    /// The last bar that closed, in the market that is listed first.
    pub fn last_bar(&self) -> Option<Bar> {
        self.candles.as_ref().map(|candles| candles.bar)
    }

    /// Leaves fees, interest and liquidations to [`Adjustment::Reconcile`], since they are real.
    pub fn on_chain(self) -> Self {
        Self { is_simulated: false, ..self }
    }

    /// Whether it is on the costs of Bardo 0.1.0.
    pub fn relives_first_release(&self) -> bool {
        self.relives_first_release
    }

    /// Says whether the inputs that follow were recorded by Bardo 0.1.0. Its past keeps the costs that it had.
    pub fn relive_first_release(&mut self, relives: bool) {
        let own = self.strategy.simulator;
        self.relives_first_release = relives;
        self.simulator = if relives { own.as_first_released() } else { own };
    }

    /// The terms on which its orders are planned, and on which a simulation fills them.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// What it holds, owes and has paid.
    #[inline]
    pub fn portfolio(&self) -> &Portfolio {
        self.account.portfolio()
    }

    /// The last close of the market that is listed first, which is the one that is forecast.
    fn lead_price(&self) -> f64 {
        self.account.valuation().price(InstrumentId(0))
    }

    /// Refreshes what the rules read, after the prices or the books have changed.
    #[inline]
    fn measure(&mut self) {
        self.uses_pool_or_lender |= self.portfolio().has_liquidity_or_loans();
        if self.uses_pool_or_lender || self.strategy.refuge().is_some() {
            self.real.measure(&self.account, &self.simulator.lending, self.strategy.refuge());
        }
    }
}
