//! The virtual-time host.

use std::ops::Range;
use std::path::Path;

use golem_core::{Category, PredictionDomain, Timestamp, Untrusted};
use golem_defi::{Candles, Diagnostic, Fill, Strategy, Swap, Trading};
use golem_heartbeat::{Effect, Engine, Event, Faculties, Input, Outbox};
use golem_market_data::{Bar, Series};
use golem_safety::Permit;

use crate::output::Output;
use crate::tracker::Tracker;
use crate::{Error, Summary};

/// The most markets that can be watched beside the one that is traded.
const MAX_WATCHED: usize = 256;

/// How to run a backtest.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Fixes when chance takes each Golem.
    pub seed: u64,
    /// Run the rules, limits and trading costs alone: no gate, mortality or running costs.
    pub rules_only: bool,
    /// Start with the first bar that opens at or after this. Earlier bars are a warm-up.
    pub from: Option<Timestamp>,
    /// Stop before the first bar that opens at or after this.
    pub to: Option<Timestamp>,
    /// Other markets to predict and not trade. Their bars must be as long as the traded market's.
    pub watched: &'a [Series],
}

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
        let bars = series.bars();
        let index = |time: Timestamp| bars.partition_point(|bar| bar.time < time);
        let range = options.from.map_or(0, index)..options.to.map_or(bars.len(), index);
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
        let mut backtest =
            Self { strategy, series, options, range, categories: Vec::new(), warnings: Vec::new() };
        let domain = backtest.domain()?;
        (backtest.categories, backtest.warnings) = (domain.categories(), domain.warnings(backtest.range.end));
        Ok(backtest)
    }

    /// Windows that do not quite fit this data.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Runs it.
    pub fn run(&self) -> Result<Summary, Error> {
        self.run_with(|_, _| {})
    }

    /// Runs it, and shows `observer` every event from the first birth on, in order.
    pub fn run_with(&self, mut observer: impl FnMut(Timestamp, &Event<Trading>)) -> Result<Summary, Error> {
        let mut tracker = Tracker::new(self);
        let (start, _) = self.period();
        let engine = self.drive(Outbox::default(), |_, _, events| {
            for (time, event) in events {
                // Forecasts from the warm-up resolve after it, and are no part of the result.
                if !matches!(event, Event::Resolved(done) if done.prediction.made_at <= start) {
                    tracker.see(*time, event);
                    observer(*time, event);
                }
            }
        })?;
        tracker.finish(self, *engine.domain().books(), engine.decision_hash())
    }

    /// Runs it as [`Self::run_with`] does, and writes its files to a folder. Those of an earlier run are
    /// replaced only once the new ones are whole, and nothing else in the folder is touched.
    pub fn run_into(
        &self,
        folder: &Path,
        mut observer: impl FnMut(Timestamp, &Event<Trading>),
    ) -> Result<Summary, Error> {
        let mut output = Output::create(self, folder)?;
        let summary = self.run_with(|time, event| {
            output.see(time, event);
            observer(time, event);
        })?;
        output.publish(&summary).map_err(Error::writing(folder))?;
        Ok(summary)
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
        (bars[0].time, bars[bars.len() - 1].time + self.series.interval())
    }

    fn faculties(&self) -> Faculties {
        let mut faculties = if self.options.rules_only { Faculties::NONE } else { Faculties::ALL };
        faculties.oracle |= self.strategy.uses_forecasts();
        faculties
    }

    fn domain(&self) -> Result<Trading, Diagnostic> {
        let watched: Vec<Untrusted> =
            self.options.watched.iter().map(|series| series.name().clone()).collect();
        Trading::new(self.strategy, self.series.interval(), self.faculties().oracle, &watched)
    }

    /// Steps the engine through the bars. After each one that is lived, `each` gets the time of its close,
    /// the domain, and the events since the last.
    pub(crate) fn drive(
        &self,
        mut out: Outbox<Trading>,
        mut each: impl FnMut(Timestamp, &Trading, &[(Timestamp, Event<Trading>)]),
    ) -> Result<Engine<Trading>, Error> {
        let mut settings = self.strategy.settings();
        (settings.seed, settings.faculties, settings.always_succeed) =
            (self.options.seed, self.faculties(), true);
        let mut engine = Engine::new(self.domain()?, settings);
        let mut watched: Vec<&[Bar]> = self.options.watched.iter().map(Series::bars).collect();

        for (index, bar) in self.series.bars()[..self.range.end].iter().enumerate() {
            if index == self.range.start {
                engine.step(bar.time, Input::Begin, &mut out);
            }
            if let Some(Effect::Act { id, permit }) = out.effects.pop() {
                engine.step(bar.time, Input::Outcome { id, result: self.fill(permit, bar) }, &mut out);
            }
            let mut candles = Candles::from(*bar);
            for (market, rest) in watched.iter_mut().enumerate() {
                *rest = &rest[rest.iter().take_while(|other| other.time < bar.time).count()..];
                candles.watched.extend(
                    rest.first().filter(|other| other.time == bar.time).map(|other| (market, *other)),
                );
            }
            let close = bar.time + self.series.interval();
            engine.step(close, Input::Observed(candles), &mut out);
            if index + 1 == self.range.end {
                engine.step(close, Input::Publish, &mut out);
            }
            if index >= self.range.start {
                each(close, engine.domain(), &out.events);
            }
            out.events.clear();
        }
        Ok(engine)
    }

    fn fill(&self, permit: Permit<Swap>, bar: &Bar) -> Result<Fill, Untrusted> {
        let swap = permit.redeem();
        self.strategy
            .costs()
            .fill(self.strategy.market(), swap.side, swap.pay, bar.open)
            .map_err(Untrusted::new)
    }
}
