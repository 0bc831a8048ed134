//! The loop that runs a Golem: observe, settle, attend to the owner, commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use golem_context::{Model, ModelSetup, Roster};
use golem_coordination::Layer;
use golem_defi::Strategy;
use golem_market_data::Series;
use golem_results::{Setup, Summary};

use crate::courier::Courier;
use crate::desk::Desk;
use crate::extension::Extensions;
use crate::golem::Golem;
use crate::live::Live;
use crate::paper::Paper;
use crate::state::{Entry, Genesis};
use crate::{Chain, Error, Extension, StrategyFile, parent};

/// A simulated fill reaches nobody, so a replay can commit many ticks at once: this many inputs, or what it
/// has done in this long. That is also how long a command or a signal can wait.
const MOST_UNCOMMITTED: usize = 1_024;
const ATTEND_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone)]
enum World<'a> {
    Replay(&'a Series),
    Chain(Box<Chain>),
}

/// What to run.
#[derive(Clone)]
pub struct Plan<'a> {
    folder: PathBuf,
    strategy: Strategy,
    world: World<'a>,
    /// A file to reload the strategy from whenever it is edited.
    pub watch: Option<StrategyFile>,
    /// Fixes when chance takes each Golem. A folder keeps the seed that it began with, 0 by default.
    pub seed: Option<u64>,
    /// Whether the rules run alone. A folder keeps the choice that it began with, false by default.
    pub rules_only: Option<bool>,
    /// The folder of a dead Golem for a newborn to inherit from. Its books and its key are not inherited.
    pub parent: Option<PathBuf>,
    /// The Golem's archetype. A folder keeps the last that it was given, since that may hold limits.
    pub roster: Option<Roster>,
    /// The models that it may ask. Each start sets these afresh.
    pub model: Option<Arc<dyn Model>>,
    /// How far it shares what it learns. Each start sets this afresh.
    pub share: Option<Layer>,
    /// Stop after this many more ticks.
    pub ticks: Option<u64>,
    /// The least time between the bars of a replay.
    pub pace: Duration,
    /// Set this, as from a signal handler, to shut down.
    pub stop: Arc<AtomicBool>,
}

impl<'a> Plan<'a> {
    /// Paper trades a history as fast as it can, in a folder that is new or that holds this Golem. If the
    /// Golem has been running another strategy, this one takes over.
    pub fn new(folder: &Path, strategy: Strategy, replay: &'a Series) -> Self {
        Self::over(folder, strategy, World::Replay(replay))
    }

    /// The same on a chain: live if it has custody, and otherwise on paper.
    pub fn on_chain(folder: &Path, strategy: Strategy, chain: Chain) -> Self {
        Self::over(folder, strategy, World::Chain(Box::new(chain)))
    }

    fn over(folder: &Path, strategy: Strategy, world: World<'a>) -> Self {
        let (pace, stop) = (Duration::ZERO, Arc::default());
        Self {
            folder: folder.into(),
            strategy,
            world,
            watch: None,
            seed: None,
            rules_only: None,
            parent: None,
            roster: None,
            model: None,
            share: None,
            ticks: None,
            pace,
            stop,
        }
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// The result of the whole line, over this run and all before it.
    pub summary: Summary,
}

/// Who answers the engine.
pub(crate) enum Market {
    Replay(Paper),
    Chain(Box<Live>),
}

/// When a run is to end, short of a death.
pub(crate) struct Until {
    last_tick: Option<u64>,
    pub(crate) stop: Arc<AtomicBool>,
}

impl Until {
    pub(crate) fn reached(&self, desk: &Desk) -> Option<Ending> {
        let done = self.last_tick.is_some_and(|last| desk.golem.state.tracker.ticks() >= last);
        done.then_some(Ending::TicksDone).or(self.stop.load(Ordering::Relaxed).then_some(Ending::Stopped))
    }
}

impl Desk {
    /// Whether a living Golem has a model request out, and nobody has told it to stop.
    pub(crate) fn is_awaiting_model(&self, until: &Until) -> bool {
        let state = &self.golem.state;
        state.engine.pending_model_request().is_some()
            && state.is_alive()
            && !until.stop.load(Ordering::Relaxed)
    }
}

/// A Golem that has been recovered or created, and holds its folder's lock.
pub struct Host {
    pub(crate) desk: Desk,
    pub(crate) market: Market,
    pub(crate) until: Until,
    pace: Duration,
}

impl Host {
    /// Takes the folder and brings its Golem back. If the plan does not fit that Golem, nothing changes.
    pub fn start(plan: Plan<'_>, extensions: Vec<Box<dyn Extension>>) -> Result<Self, Error> {
        let extensions = Extensions::new(extensions)?;
        let terms = plan.model.as_ref().map(|model| model.terms()).unwrap_or_default();
        Setup::can_pay(&plan.strategy, &terms).map_err(Error::Input)?;
        let mut golem = Golem::open_or_create(&plan.folder, || {
            let (mut setup, strategy) = (Setup::default(), plan.strategy.clone());
            (setup.seed, setup.rules_only) = (plan.seed.unwrap_or(0), plan.rules_only.unwrap_or(false));
            let (mut genesis, mut entries) = match &plan.world {
                World::Chain(chain) => chain.conceive(setup, strategy)?,
                World::Replay(series) => {
                    setup.simulated = series.is_simulated();
                    let genesis = Genesis { setup, strategy, interval: series.interval(), origin: None };
                    (genesis, vec![(series.bars()[0].time, Entry::Begin)])
                }
            };
            if let Some(folder) = &plan.parent {
                parent::bequeath(folder, &mut genesis, &mut entries)?;
            }
            Ok((genesis, entries))
        })?;

        let (state, began) = (&golem.state, golem.state.tracker.setup());
        let fixed = |what: String| {
            Error::Input(format!("this Golem began {what}, which cannot change; use a new folder"))
        };
        if plan.seed.is_some_and(|seed| seed != began.seed)
            || plan.rules_only.is_some_and(|alone| alone != began.rules_only)
        {
            let mind = if began.rules_only { "the rules alone" } else { "its whole mind" };
            return Err(fixed(format!("with seed {} and {mind}", began.seed)));
        }
        state.engine.domain().revision(plan.strategy.clone(), |_| Ok::<_, Error>(Vec::new()))?;
        let market = match (plan.world, &state.chain) {
            (World::Replay(series), None) => Market::Replay(Paper::resume(series, state)?),
            (World::Chain(chain), Some(_)) => {
                Market::Chain(Box::new(Live::resume(*chain, state, &plan.stop)?))
            }
            (_, None) => return Err(fixed("on a replayed file".into())),
            (_, Some(_)) => return Err(fixed("on a chain".into())),
        };
        let last_tick = plan.ticks.map(|ticks| state.tracker.ticks().saturating_add(ticks));
        let had = state.engine.model_setup().cloned().unwrap_or_default();
        let terms = if began.rules_only { Default::default() } else { terms };
        let model_setup = ModelSetup { roster: plan.roster.unwrap_or(had.roster.clone()), terms };
        let changes = if state.tracker.ticks() > 0 { changes(&had, &model_setup) } else { Vec::new() };
        if model_setup != had || state.engine.pending_model_request().is_some() {
            golem.submit(golem.state.now, Entry::Equip(Box::new(model_setup)));
        }
        let share = plan.share.filter(|_| !golem.state.tracker.setup().rules_only);
        if share != golem.state.engine.kinship().map(|kinship| kinship.share) {
            golem.submit(golem.state.now, Entry::Join(share));
        }
        let mut desk =
            Desk::new(&plan.folder, golem, extensions, Courier::new(plan.model), plan.strategy, plan.watch)?;
        changes.into_iter().for_each(|change| desk.notice(change));
        Ok(Self { desk, market, until: Until { last_tick, stop: plan.stop }, pace: plan.pace })
    }

    /// Runs until there is a reason to stop, and shuts down. On an error it stops at once, and the next
    /// start carries on from the last commit.
    pub fn run(mut self) -> Result<Outcome, Error> {
        let ending = match &mut self.market {
            Market::Replay(paper) => replay(paper, &mut self.desk, &self.until, self.pace)?,
            Market::Chain(live) => live.run(&mut self.desk, &self.until)?,
        };
        self.shut_down(ending)
    }
}

/// What an owner who has left out a setting would want to be told.
fn changes(had: &ModelSetup, has: &ModelSetup) -> Vec<String> {
    let (old, new) = (had.roster.lead(), has.roster.lead());
    let limits = (old.limits != new.limits)
        .then(|| format!("its archetype's limits have changed to those of `{}`", new.name));
    let model = had.terms.adviser.as_ref().filter(|_| has.terms.adviser.is_none());
    limits
        .into_iter()
        .chain(model.map(|name| format!("it last ran with the model `{name}`, and has none now")))
        .collect()
}

fn replay(paper: &mut Paper, desk: &mut Desk, until: &Until, pace: Duration) -> Result<Ending, Error> {
    let (mut attended, mut observed) = (None::<Instant>, None::<Instant>);
    loop {
        // With no pace to keep, its clock stands still for a model as a backtest's does.
        while pace.is_zero() && desk.is_awaiting_model(until) {
            desk.listen(ATTEND_EVERY)?;
            desk.attend()?;
        }
        let wait = observed.map_or(Duration::ZERO, |last| pace.saturating_sub(last.elapsed()));
        if wait.is_zero() {
            paper.settle(&mut desk.golem);
        }
        let overdue = attended.is_none_or(|last| last.elapsed() >= ATTEND_EVERY);
        if overdue || !wait.is_zero() || desk.has_edit() || desk.golem.batch.inputs.len() >= MOST_UNCOMMITTED
        {
            desk.attend()?;
            attended = Some(Instant::now());
        }
        let over =
            [(Ending::Dead, !desk.golem.state.is_alive()), (Ending::HistoryEnded, paper.is_finished())];
        if let Some(ending) =
            over.into_iter().find_map(|(ending, holds)| holds.then_some(ending)).or(until.reached(desk))
        {
            return Ok(ending);
        } else if wait.is_zero() {
            observed = Some(Instant::now());
            paper.observe(&mut desk.golem)?;
        } else {
            sleep(wait.min(ATTEND_EVERY));
        }
    }
}
