//! The virtual-time host.

use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;

use golem_core::{Category, Timestamp, Untrusted};
use golem_defi::{Diagnostic, Strategy, Trading};
use golem_driver::{FactSink, SimulatedExecutor, TradingCore, check_can_pay};
use golem_facts::{Fact, Setup};
use golem_heartbeat::Event;
use golem_market_data::{Bar, Series};
use golem_reports::DataSource;
use golem_results::{Summary, Tracker};

use crate::error::Error;
use crate::history::History;
use crate::options::Options;
use crate::output::Output;
use crate::session::InMemory;

/// The most markets that can be watched beside the one that is traded.
const MAX_WATCHED: usize = 256;

/// A strategy and a history that fit each other, ready to run.
pub struct Backtest<'a> {
    pub(crate) strategy: &'a Strategy,
    pub(crate) series: &'a Series,
    pub(crate) options: Options<'a>,
    /// The bars that are lived through.
    pub(crate) range: Range<usize>,
    pub(crate) categories: Vec<Category>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Backtest<'a> {
    /// Checks that the strategy's windows fit the bars, and that the dates leave some to run on.
    pub fn new(strategy: &'a Strategy, series: &'a Series, options: Options<'a>) -> Result<Self, Error> {
        let mut backtest = Self::unchecked(strategy, series, options)?;
        let core = backtest.core()?;
        backtest.categories = core.tracker().outline().categories.clone();
        backtest.warnings = core.trading().warnings(backtest.range.end);
        Ok(backtest)
    }

    /// The same but for the windows, which are checked when its core is made. It knows no categories and no warnings.
    pub(crate) fn unchecked(
        strategy: &'a Strategy,
        series: &'a Series,
        options: Options<'a>,
    ) -> Result<Self, Error> {
        let (bars, range) = (series.bars(), options.range_in(series));
        if range.len() < 2 {
            let (name, first, last) = (series.name(), bars[0].time, bars[bars.len() - 1].time);
            return Err(Error::Input(format!(
                "--from and --to leave fewer than 2 bars; {name} runs from {first} to {last}"
            )));
        }
        if options.watched.len() > MAX_WATCHED {
            return Err(Error::Input(format!("at most {MAX_WATCHED} markets can be watched")));
        }
        if let Some(other) = options.watched.iter().find(|other| other.interval() != series.interval()) {
            let (name, own, wanted) = (other.name(), other.interval(), series.interval());
            return Err(Error::Input(format!(
                "{name} has {own} bars, and a watched market needs the traded one's {wanted}"
            )));
        }
        if let Some(model) = options.model.filter(|_| !options.rules_only) {
            check_can_pay(strategy, &model.terms()).map_err(Error::Input)?;
        }
        Ok(Self { strategy, series, options, range, categories: Vec::new(), warnings: Vec::new() })
    }

    /// Windows that do not quite fit this data.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Runs it.
    pub fn run(&self) -> Result<Summary, Error> {
        self.summary(&self.drive(self.core()?, ignore_fact, |_, _| {}))
    }

    /// Runs it, and shows `observer` every event from the first birth on, in order.
    pub fn run_with(&self, mut observer: impl FnMut(Timestamp, &Event<Trading>)) -> Result<Summary, Error> {
        self.summary(&self.drive(self.core()?, ignore_fact, |_, core| self.show_events(core, &mut observer)))
    }

    /// Runs it as [`Self::run_with`] does, and writes its files to a folder. Those of an earlier run are
    /// replaced only once the new ones are whole, and nothing else in the folder is touched.
    pub fn run_into(
        &self,
        folder: &Path,
        mut observer: impl FnMut(Timestamp, &Event<Trading>),
    ) -> Result<Summary, Error> {
        let core = self.core()?;
        let output = RefCell::new(Output::create(folder, core.tracker().outline(), self.period())?);
        let on_fact =
            |time, fact: &Fact, tracker: &Tracker| output.borrow_mut().see_fact(time, fact, tracker);
        let core = self.drive(core, on_fact, |_, core| {
            self.show_events(core, &mut |time, event| {
                output.borrow_mut().see_event(event);
                observer(time, event);
            });
        });
        let summary = self.summary(&core)?;
        let archetype = self.options.roster.map(|roster| (&roster.lead().name, &roster.lead().limits));
        let conditions = self.strategy.describe_terms(archetype).into_iter();
        let conditions =
            Vec::from_iter(conditions.map(|(heading, text)| (Untrusted::new(heading), text.into())));
        let source = DataSource::Backtest { name: self.series.name(), notes: self.series.notes() };
        output.into_inner().publish(&core, &summary, source, &conditions).map_err(Error::writing(folder))?;
        Ok(summary)
    }

    fn summary(&self, core: &TradingCore) -> Result<Summary, Error> {
        let summary = core
            .summary()
            .map_err(|error| Error::Input(format!("equity at the last close {error} for the books")))?;
        Ok(Summary { data_warnings: self.series.notes().to_vec(), ..summary })
    }

    /// The grades of forecasts that were made in the warm-up are no part of the result.
    fn show_events(&self, core: &TradingCore, observer: &mut impl FnMut(Timestamp, &Event<Trading>)) {
        let start = self.bars()[0].time;
        for (time, event) in &core.outbox.events {
            if !matches!(event, Event::Resolved(done) if done.prediction.made_at <= start) {
                observer(*time, event);
            }
        }
    }

    /// Whether [`Self::run_into`] this folder would replace the file.
    pub fn would_replace(folder: &Path, file: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        crate::output::FILES
            .iter()
            .any(|name| real(&folder.join(name)).is_some_and(|output| Some(output) == real(file)))
    }

    pub(crate) fn bars(&self) -> &'a [Bar] {
        &self.series.bars()[self.range.clone()]
    }

    /// When the first bar opens and the last one closes.
    pub(crate) fn period(&self) -> (Timestamp, Timestamp) {
        let bars = self.bars();
        (bars[0].time, bars[bars.len() - 1].time.after(self.series.interval()))
    }

    pub(crate) fn core(&self) -> Result<TradingCore, Diagnostic> {
        let Options { seed, rules_only, watched, grant, .. } = self.options;
        let setup = Setup { seed, rules_only, simulated: self.series.is_simulated(), live: false, grant };
        let watched = Vec::from_iter(watched.iter().map(|series| series.name().clone()));
        TradingCore::new(setup, self.strategy, self.series.interval(), &watched)
    }

    /// Runs a core through the bars. `on_close` is called after each bar that is lived.
    pub(crate) fn drive(
        &self,
        core: TradingCore,
        on_fact: impl FactSink,
        on_close: impl FnMut(Timestamp, &TradingCore),
    ) -> TradingCore {
        let (mut session, mut history) = self.host(core, on_fact, on_close);
        let Ok(()) = golem_driver::run(&mut session, &mut history);
        session.core
    }

    /// The session and the market that the driver runs.
    pub(crate) fn host<F: FactSink, C: FnMut(Timestamp, &TradingCore)>(
        &self,
        core: TradingCore,
        on_fact: F,
        on_close: C,
    ) -> (InMemory<'a, F, C>, SimulatedExecutor<History<'a>>) {
        let session = InMemory { core, options: self.options, period: self.period(), on_fact, on_close };
        (session, SimulatedExecutor::new(History::new(self.series, self.range.end, self.options.watched)))
    }
}

pub(crate) fn ignore_fact(_: Timestamp, _: &Fact, _: &Tracker) {}
