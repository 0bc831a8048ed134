//! The loop that runs a Golem: observe, settle, attend to the owner, commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use golem_defi::Strategy;
use golem_market_data::Series;
use golem_results::{Setup, Summary};

use crate::extension::Extensions;
use crate::files::Files;
use crate::golem::Golem;
use crate::paper::Paper;
use crate::reload::Watcher;
use crate::state::Genesis;
use crate::{Error, Extension, News, StrategyFile};

/// A simulated fill reaches nobody, so a replay can commit many ticks at once: this many inputs, or what it
/// has done in this long. That is also how long a command or a signal can wait.
const MOST_UNCOMMITTED: usize = 1_024;
const ATTEND_EVERY: Duration = Duration::from_millis(50);

/// What to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan<'a> {
    folder: PathBuf,
    strategy: Strategy,
    replay: &'a Series,
    /// A file to reload the strategy from whenever it is edited.
    pub watch: Option<StrategyFile>,
    /// Fixes when chance takes each Golem. A folder keeps the seed that it began with, 0 by default.
    pub seed: Option<u64>,
    /// Whether the rules run alone. A folder keeps the choice that it began with, false by default.
    pub rules_only: Option<bool>,
    /// Stop after this many more ticks.
    pub ticks: Option<u64>,
    /// The least time between bars.
    pub pace: Duration,
    /// Set this, as from a signal handler, to shut down.
    pub stop: Arc<AtomicBool>,
}

impl<'a> Plan<'a> {
    /// Paper trades a history as fast as it can, in a folder that is new or that holds this Golem. If the
    /// Golem has been running another strategy, this one takes over.
    pub fn new(folder: &Path, strategy: Strategy, replay: &'a Series) -> Self {
        let (pace, stop) = (Duration::ZERO, Arc::default());
        Self {
            folder: folder.into(),
            strategy,
            replay,
            watch: None,
            seed: None,
            rules_only: None,
            ticks: None,
            pace,
            stop,
        }
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The history has no more bars.
    HistoryEnded,
    /// It ran the ticks that it was asked to.
    TicksDone,
    /// It was told to stop.
    Stopped,
    /// The Golem is dead, and has no successor.
    Dead,
}

/// A run that ended in good order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// The result of the whole line, over this run and all before it.
    pub summary: Summary,
}

/// A Golem that has been recovered or created, and holds its folder's lock.
pub struct Host<'a> {
    pub(crate) golem: Golem,
    pub(crate) paper: Paper<'a>,
    pub(crate) files: Files,
    pub(crate) extensions: Extensions,
    watcher: Option<Watcher>,
    /// A strategy that waits for the order in flight to settle.
    next_strategy: Option<Strategy>,
    last_tick: Option<u64>,
    pace: Duration,
    stop: Arc<AtomicBool>,
}

impl<'a> Host<'a> {
    /// Takes the folder and brings its Golem back. If the plan does not fit that Golem, nothing changes.
    pub fn start(plan: Plan<'a>, extensions: Vec<Box<dyn Extension>>) -> Result<Self, Error> {
        let extensions = Extensions::new(extensions)?;
        let mut setup = Setup::default();
        (setup.seed, setup.rules_only, setup.simulated) =
            (plan.seed.unwrap_or(0), plan.rules_only.unwrap_or(false), plan.replay.is_simulated());
        let genesis = Genesis { setup, strategy: plan.strategy, interval: plan.replay.interval() };
        let golem = Golem::open_or_create(&plan.folder, &genesis)?;

        let (state, began) = (&golem.state, golem.state.tracker.setup());
        if plan.seed.is_some_and(|seed| seed != began.seed)
            || plan.rules_only.is_some_and(|alone| alone != began.rules_only)
        {
            let mind = if began.rules_only { "the rules alone" } else { "its whole mind" };
            return Err(Error::Input(format!(
                "this Golem began with seed {} and {mind}, which cannot change; use a new folder",
                began.seed
            )));
        }
        let paper = Paper::resume(plan.replay, state)?;
        state.engine.domain().revision(genesis.strategy.clone(), |_| Ok::<_, Error>(Vec::new()))?;
        Ok(Self {
            paper,
            files: Files::rewrite(&plan.folder, &golem.store)?,
            extensions,
            watcher: plan.watch.and_then(Watcher::new),
            next_strategy: Some(genesis.strategy),
            last_tick: plan.ticks.map(|ticks| state.tracker.ticks().saturating_add(ticks)),
            pace: plan.pace,
            stop: plan.stop,
            golem,
        })
    }

    /// Runs until there is a reason to stop, and shuts down. On an error it stops at once, and the next
    /// start carries on from the last commit.
    pub fn run(mut self) -> Result<Outcome, Error> {
        self.paper.begin(&mut self.golem);
        let (mut attended, mut observed) = (None::<Instant>, None::<Instant>);
        let ending = loop {
            let wait = observed.map_or(Duration::ZERO, |last| self.pace.saturating_sub(last.elapsed()));
            if wait.is_zero() {
                self.paper.settle(&mut self.golem);
            }
            let overdue = attended.is_none_or(|last| last.elapsed() >= ATTEND_EVERY);
            if overdue
                || !wait.is_zero()
                || self.next_strategy.is_some()
                || self.golem.batch.inputs.len() >= MOST_UNCOMMITTED
            {
                self.attend()?;
                attended = Some(Instant::now());
            }
            if let Some(ending) = self.ending() {
                break ending;
            } else if wait.is_zero() {
                observed = Some(Instant::now());
                self.paper.observe(&mut self.golem);
            } else {
                sleep(wait.min(ATTEND_EVERY));
            }
        };
        self.shut_down(ending)
    }

    fn ending(&self) -> Option<Ending> {
        let state = &self.golem.state;
        let reasons = [
            (Ending::Dead, !state.is_alive()),
            (Ending::HistoryEnded, self.paper.is_finished()),
            (Ending::TicksDone, self.last_tick.is_some_and(|last| state.tracker.ticks() >= last)),
            (Ending::Stopped, self.stop.load(Ordering::Relaxed)),
        ];
        reasons.into_iter().find(|&(_, holds)| holds).map(|(ending, _)| ending)
    }

    /// Commits, then takes the owner's requests and edits.
    fn attend(&mut self) -> Result<(), Error> {
        self.commit()?;
        let mut notices = self.golem.answer_requests()?;
        match self.watcher.as_mut().and_then(Watcher::look) {
            Some(Ok(strategy)) => self.next_strategy = Some(strategy),
            Some(Err(error)) => {
                notices.push(format!("the edit was not taken, and the old strategy still runs: {error}"))
            }
            None => {}
        }
        // Events name rules by position, so they are all told before the rules change.
        self.commit()?;
        let engine = &self.golem.state.engine;
        let next = self.next_strategy.take_if(|_| !engine.is_busy());
        if let Some(strategy) = next.filter(|next| !next.is_same_as(engine.domain().strategy())) {
            let warnings: String =
                strategy.warnings().iter().map(|warning| format!("\nwarning: {warning}")).collect();
            notices.push(match self.golem.revise(strategy) {
                Ok(()) => format!("the edited strategy runs from the next tick{warnings}"),
                Err(Error::Strategy(error)) => {
                    format!("the edit was not taken, and the old strategy still runs: {error}")
                }
                Err(error) => return Err(error),
            });
            self.commit()?;
        }
        notices.iter().for_each(|notice| self.extensions.tell(News::Notice(notice)));
        Ok(())
    }

    /// Nothing is written or told until it is in the journal.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        let batch = self.golem.commit()?;
        batch.outputs.iter().try_for_each(|output| self.files.write(&self.golem.store, output))?;
        self.files.flush()?;
        let state = &mut self.golem.state;
        for (time, event) in state.out.events.drain(..) {
            self.extensions.tell(News::Event { time, event: &event, trading: state.engine.domain() });
        }
        Ok(())
    }
}
