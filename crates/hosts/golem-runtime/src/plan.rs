//! What a host is to run, and where.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use golem_context::{Model, Roster};
use golem_coordination::Layer;
use golem_defi::Strategy;
use golem_market_data::Series;

use crate::history::HistoryFile;
use crate::live::Chain;
use crate::reload::StrategyFile;

#[derive(Clone)]
pub(crate) enum World<'a> {
    Replay(&'a Series),
    Chain(Box<Chain>),
}

/// What to run.
#[derive(Clone)]
pub struct Plan<'a> {
    pub(crate) folder: PathBuf,
    pub(crate) strategy: Strategy,
    pub(crate) world: World<'a>,
    /// A file to reload the strategy from whenever it is edited.
    pub watch: Option<StrategyFile>,
    /// Why that file was not taken at this start, if the strategy is the last good one in its place.
    pub refused_edit: Option<String>,
    /// What is wrong with its settings, if it starts all the same.
    pub settings_alert: Option<String>,
    /// On a chain, a file to fill its windows from whenever they lack prices.
    pub history: Option<HistoryFile>,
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
    /// Its name on Bardo Compute, which the commands in its alerts then give in place of its folder.
    pub hosted_name: Option<String>,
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
            refused_edit: None,
            settings_alert: None,
            history: None,
            seed: None,
            rules_only: None,
            parent: None,
            roster: None,
            model: None,
            share: None,
            hosted_name: None,
            ticks: None,
            pace,
            stop,
        }
    }
}
