//! Many backtests of one history, each with only the work that can change a trade.
//!
//! Every run goes through the driver, so its fills and its equity are those of [`Backtest::run`]. What differs is how much
//! is left out: see [`Effort`].

mod cache;
mod skipping;

use std::sync::OnceLock;

use cache::TermCache;
use golem_core::Timestamp;
use golem_defi::{Fill, PriceColumns, Receipt, Strategy};
use golem_facts::{Fact, OrderUpdate};
use golem_market_data::Series;
use golem_portfolio::OrderEvent;
use golem_results::Tracker;
use rayon::prelude::*;

use crate::backtest::Backtest;
use crate::error::Error;
use crate::history::History;
use crate::options::Options;

/// How much of a Golem a run needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// The rules were worked out on columns, and the engine ticked only where one of them might want an order.
    Columns,
    /// The engine ticked at every bar, with the rules and the limits alone.
    Rules,
    /// The mind could have changed a trade, so all of it ran.
    WholeMind,
}

/// What a backtest did.
#[derive(Clone, Debug, PartialEq)]
pub struct FastRun {
    /// The equity at each close that was lived.
    pub equity: Vec<f64>,
    /// Each swap, with the time at which its bar opened.
    pub fills: Vec<(Timestamp, Fill)>,
    /// Whether a loss limit has stopped it for good.
    pub is_stopped: bool,
    /// How much ran.
    pub effort: Effort,
}

/// One history, and what runs of a strategy's variants over it can share. They may run on several threads at once.
pub struct FastRunner<'a> {
    strategy: &'a Strategy,
    series: &'a Series,
    prices: OnceLock<PriceColumns>,
    terms: TermCache,
    stays_fit: OnceLock<bool>,
}

impl<'a> FastRunner<'a> {
    /// A runner for this strategy with any parameters, which keeps about so many bytes of indicators.
    pub fn new(strategy: &'a Strategy, series: &'a Series, cache_bytes: usize) -> Self {
        let terms = TermCache::new(cache_bytes / (series.bars().len() * size_of::<f64>()));
        Self { strategy, series, prices: OnceLock::new(), terms, stays_fit: OnceLock::new() }
    }

    /// Runs a variant of the strategy. Its loss limits take it to start so far under an earlier peak.
    pub fn run(&self, variant: &Strategy, options: Options<'_>, drawdown: f64) -> Result<FastRun, Error> {
        let needs_mind = self.needs_mind(variant, options);
        let backtest =
            Backtest::unchecked(variant, self.series, Options { rules_only: !needs_mind, ..options })?;
        let mut core = backtest.core()?.without_results();
        if drawdown > 0.0 {
            core.engine_mut().carry_drawdown(backtest.period().0, drawdown);
        }
        let (mut equity, mut fills) = (Vec::with_capacity(backtest.range.len()), Vec::new());
        let on_fact = |_, fact: &Fact, _: &Tracker| {
            if let Fact::Order(OrderUpdate { event: OrderEvent::Filled(execution), .. }) = fact
                && let Receipt::Fill(fill) = execution.receipt
            {
                fills.push((execution.time, fill));
            }
        };
        let fits_columns = !needs_mind && options.grant.is_none() && variant.fits_columns();
        let terms = fits_columns.then(|| self.terms.columns(core.trading(), self.prices())).flatten();
        let (core, effort) = match terms {
            Some(terms) => {
                let terms = Vec::from_iter(terms.iter().map(|term| &**term));
                let columns = skipping::Columns { prices: self.prices(), terms: &terms };
                (skipping::drive(&backtest, core, columns, on_fact, &mut equity), Effort::Columns)
            }
            None => {
                let core = backtest.drive(core, on_fact, |_, core| equity.push(skipping::equity_of(core)));
                (core, if needs_mind { Effort::WholeMind } else { Effort::Rules })
            }
        };
        let is_stopped = core.engine().halted_by().is_some() && core.engine().halted_until().is_none();
        Ok(FastRun { equity, fills, is_stopped, effort })
    }

    /// Does the work that every run would otherwise wait for, on the threads of the present pool.
    pub(crate) fn prepare(&self, variants: &[Strategy], options: Options<'_>) {
        let fill_cache = |variant: &Strategy| {
            let core = Backtest::unchecked(variant, self.series, options).and_then(|run| Ok(run.core()?));
            core.iter().for_each(|core| drop(self.terms.columns(core.trading(), self.prices())));
        };
        let on_columns = variants.par_iter().with_max_len(1).filter(|variant| variant.fits_columns());
        rayon::join(|| self.needs_mind(self.strategy, options), || on_columns.for_each(fill_cache));
    }

    fn needs_mind(&self, variant: &Strategy, options: Options<'_>) -> bool {
        let Options { rules_only, watched, roster, model, grimoire, .. } = options;
        let is_alone = watched.is_empty() && roster.is_none() && model.is_none() && grimoire.is_none();
        let stays_fit = || variant.settings().life.immortal || self.stays_fit();
        !(rules_only || (is_alone && variant.trades_as_written() && stays_fit()))
    }

    fn stays_fit(&self) -> bool {
        // A strategy whose own windows do not fit these bars is left to the whole mind.
        let check = || self.strategy.stays_fit(self.series.interval(), self.history()).unwrap_or(false);
        *self.stays_fit.get_or_init(check)
    }

    fn prices(&self) -> &PriceColumns {
        let instruments = self.strategy.instruments().len();
        self.prices.get_or_init(|| PriceColumns::new(self.history().collect(), instruments))
    }

    fn history(&self) -> History<'a> {
        History::new(self.series, self.series.bars().len(), &[])
    }
}
