//! The virtual-time host.

use std::ops::Range;
use std::path::Path;

use golem_context::{Model, ModelSetup, Roster};
use golem_core::{Category, PredictionDomain, Timestamp, Untrusted};
use golem_defi::{Candles, Diagnostic, Strategy, Trading};
use golem_grimoire::Archive;
use golem_heartbeat::{Effect, Engine, Event, Input, Outbox};
use golem_market_data::{Bar, Series};
use golem_results::{Setup, Tracker};

use crate::output::Output;
use crate::{Error, Summary};

/// The most markets that can be watched beside the one that is traded.
const MAX_WATCHED: usize = 256;

/// How to run a backtest.
#[derive(Clone, Copy, Debug, Default)]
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
    /// The Golem's archetype, if not the usual one.
    pub roster: Option<&'a Roster>,
    /// The models to ask. The clock stands still while one answers.
    pub model: Option<&'a dyn Model>,
    /// Memories to start with. Each stays out of reach until its own date.
    pub grimoire: Option<&'a Archive>,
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
        if let Some(model) = options.model.filter(|_| !options.rules_only) {
            Setup::can_pay(strategy, &model.terms()).map_err(Error::Input)?;
        }
        let mut backtest =
            Self { strategy, series, options, range, categories: Vec::new(), warnings: Vec::new() };
        let engine = backtest.engine()?;
        let domain = engine.domain();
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
    pub fn run_with(&self, observer: impl FnMut(Timestamp, &Event<Trading>)) -> Result<Summary, Error> {
        self.live(observer).map(|(summary, _)| summary)
    }

    fn live(
        &self,
        mut observer: impl FnMut(Timestamp, &Event<Trading>),
    ) -> Result<(Summary, Engine<Trading>), Error> {
        let engine = self.engine()?;
        let mut tracker = Tracker::new(self.setup(), engine.domain());
        let engine = self.drive(engine, Outbox::default(), |_, trading, events| {
            for (time, event) in events {
                if tracker.see(*time, event, trading) {
                    observer(*time, event);
                }
            }
        });
        let summary = tracker
            .summary(&engine)
            .map_err(|error| Error::Input(format!("equity at the last close {error} for the books")))?;
        Ok((summary, engine))
    }

    /// Runs it as [`Self::run_with`] does, and writes its files to a folder. Those of an earlier run are
    /// replaced only once the new ones are whole, and nothing else in the folder is touched.
    pub fn run_into(
        &self,
        folder: &Path,
        mut observer: impl FnMut(Timestamp, &Event<Trading>),
    ) -> Result<Summary, Error> {
        let mut output = Output::create(self, folder)?;
        let (summary, engine) = self.live(|time, event| {
            output.see(time, event);
            observer(time, event);
        })?;
        output.publish(&summary, &engine).map_err(Error::writing(folder))?;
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

    pub(crate) fn setup(&self) -> Setup {
        let mut setup = Setup::default();
        (setup.seed, setup.rules_only, setup.simulated) =
            (self.options.seed, self.options.rules_only, self.series.is_simulated());
        setup
    }

    pub(crate) fn engine(&self) -> Result<Engine<Trading>, Diagnostic> {
        let watched: Vec<Untrusted> =
            self.options.watched.iter().map(|series| series.name().clone()).collect();
        self.setup().engine(self.strategy, self.series.interval(), &watched)
    }

    /// Steps the engine through the bars. After each one that is lived, `each` gets the time of its close,
    /// the domain, and the events since the last.
    pub(crate) fn drive(
        &self,
        mut engine: Engine<Trading>,
        mut out: Outbox<Trading>,
        mut each: impl FnMut(Timestamp, &Trading, &[(Timestamp, Event<Trading>)]),
    ) -> Engine<Trading> {
        let mut watched: Vec<&[Bar]> = self.options.watched.iter().map(Series::bars).collect();

        for (index, bar) in self.series.bars()[..self.range.end].iter().enumerate() {
            if index == self.range.start {
                engine.step(bar.time, Input::Begin, &mut out);
                self.equip(&mut engine, bar.time, &mut out);
            }
            let mut candles = Candles::from(*bar);
            candles.activity = self.series.activity(index);
            while let Some(Effect::Act { id, permit }) = out.effects.pop() {
                let result = engine
                    .domain()
                    .fill_at(&permit.redeem(), bar, candles.activity.as_deref())
                    .map_err(Untrusted::new);
                engine.step(bar.time, Input::Outcome { id, result }, &mut out);
            }
            for (market, rest) in watched.iter_mut().enumerate() {
                *rest = &rest[rest.iter().take_while(|other| other.time < bar.time).count()..];
                candles.watched.extend(
                    rest.first().filter(|other| other.time == bar.time).map(|other| (market, *other)),
                );
            }
            let close = bar.time + self.series.interval();
            engine.step(close, Input::Observed(candles), &mut out);
            while let Some((model_request, model)) = out.model_request.take().zip(self.options.model) {
                engine.step(close, Input::Reported(model_request.id, model.run(&model_request)), &mut out);
            }
            if index + 1 == self.range.end {
                engine.step(close, Input::Publish, &mut out);
            }
            if index >= self.range.start {
                each(close, engine.domain(), &out.events);
            }
            out.events.clear();
        }
        engine
    }

    fn equip(&self, engine: &mut Engine<Trading>, now: Timestamp, out: &mut Outbox<Trading>) {
        let Options { roster, model, grimoire, .. } = self.options;
        if roster.is_some() || model.is_some() {
            let (roster, terms) =
                (roster.cloned().unwrap_or_default(), model.map(Model::terms).unwrap_or_default());
            engine.step(now, Input::Equip(Box::new(ModelSetup { roster, terms })), out);
        }
        if let Some(archive) = grimoire {
            engine.step(now, Input::Import(Box::new(archive.clone())), out);
        }
    }
}
