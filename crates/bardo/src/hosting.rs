//! Runs a Golem in this process, for `bardo run` and for `golem`.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use golem_context::Model;
use golem_core::Span;
use golem_core::format::duration;
use golem_defi::{Override, Strategy, Trading};
use golem_evm::{Clock, SystemClock};
use golem_runtime::{Chain, Custody, Ending, Extension, Host, Log, Plan, Status, StrategyFile};
use golem_tools::ModelWithTools;
use signal_hook::consts::TERM_SIGNALS;
use styx_client::StyxClient;

use crate::config::Config;
use crate::inputs::{BadInput, ReadArgs};
use crate::metrics::Metrics;
use crate::screen::{self, Screen, typed};
use crate::summary;

pub(crate) struct Hosting<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) config: Config,
    /// The strategy's overrides.
    pub(crate) overrides: Vec<Override>,
    pub(crate) read: &'a ReadArgs,
    pub(crate) besides: crate::besides::Besides,
    pub(crate) rules_only: Option<bool>,
    pub(crate) ticks: Option<u64>,
    pub(crate) parent: Option<std::path::PathBuf>,
    /// Called once the Golem has been recovered or born.
    pub(crate) started: Option<&'a dyn Fn()>,
}

impl Hosting<'_> {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        // Before any reading, so that a signal during a slow start is not fatal.
        let (stop, config) = (stop_flag()?, &self.config);
        let file = StrategyFile::new(config.strategy(), self.overrides);
        let strategy = file.load()?;
        strategy.warnings().iter().for_each(screen::warn);
        let series = config
            .replay
            .as_ref()
            .map(|replay| self.read.read_for(&strategy, replay, &self.besides))
            .transpose()?;
        let mut route = None;
        let (mut plan, mode) = match &series {
            Some(series) => (Plan::new(self.folder, strategy.clone(), series), "Paper run"),
            None if config.chain.rpc.is_empty() => {
                let help = "give --replay FILE, or --config with a golem.toml that sets chain.rpc";
                return Err(BadInput(format!("there is nothing to trade on: {help}")).into());
            }
            None => {
                let (mut chain, id) = config.open_chain(config.live)?;
                let signer = config.live.then(|| config.signer()).transpose()?;
                route = config.styx.route(self.folder, signer.as_ref(), (&config.strategy(), &file))?;
                chain.custody = signer.map(|signer| Custody::new(signer, config.grant.clone()));
                if !Status::exists(self.folder) {
                    chain.history =
                        config.chain.history.as_ref().map(|history| self.read.read(history)).transpose()?;
                    warn_of_windows(&strategy, &chain)?;
                }
                let how = if config.live { "live" } else { "on paper" };
                screen::note(format_args!("trading {how} on chain {id}, with a tick of {}", chain.tick));
                (
                    Plan::on_chain(self.folder, strategy.clone(), chain),
                    if config.live { "Live run" } else { "Paper run" },
                )
            }
        };
        (plan.watch, plan.seed, plan.rules_only) = (Some(file), config.seed, self.rules_only);
        (plan.ticks, plan.pace, plan.stop) = (self.ticks, config.pace.unwrap_or_default(), stop);
        let log = Log::new(series.is_none() || !plan.pace.is_zero(), screen::log);
        (plan.parent, plan.share) = (self.parent, route.as_ref().map(|_| config.styx.share));
        plan.roster = config.thinking.roster()?;
        let adviser = config.thinking.adviser(series.is_some())?;
        if let Some((adviser, series)) = adviser.as_ref().zip(series.as_ref()) {
            config.thinking.warn_of_cost(&adviser.terms(), crate::inputs::days(series));
        }
        let toolbox = config.tools_for_golem()?;
        plan.model = adviser.map(|adviser| Arc::new(ModelWithTools(adviser, toolbox)) as Arc<dyn Model>);
        let mut extensions: Vec<Box<dyn Extension>> = vec![Box::new(log)];
        if let Some(path) = &config.metrics {
            let metrics = Metrics::start(path.clone())
                .map_err(|error| BadInput(format!("metrics.file: cannot write {}: {error}", typed(path))))?;
            extensions.push(Box::new(metrics));
        }
        let host = Host::start(plan, extensions)?;
        self.started.inspect(|started| started());
        crate::fleet::enrol(self.folder, &config.strategy());
        // The host has its own copy, most of it on disk.
        drop(series);
        let styx_client = route.map(|route| StyxClient::start(route, |line| screen::note(line)));
        let outcome = host.run()?;
        drop(styx_client);

        let folder = typed(self.folder);
        let next = match outcome.ending {
            Ending::HistoryEnded => {
                "the history has ended; run it again with a longer file to carry on".into()
            }
            Ending::Dead if config.live => format!(
                "the Golem is dead; with a grant in force, `bardo succeed {folder}` starts its successor"
            ),
            Ending::Dead => format!("the Golem is dead; `bardo succeed {folder}` starts its successor"),
            Ending::TicksDone | Ending::Stopped => {
                "stopped, not dead; run the same command to carry on".into()
            }
        };
        let next = vec![("Trades", typed(&self.folder.join("trades.csv"))), (mode, next)];
        screen.show(&outcome.summary, || summary::render(&strategy, &outcome.summary, next))
    }
}

/// A flag that SIGTERM or SIGINT sets. A second signal ends the process.
pub(crate) fn stop_flag() -> std::io::Result<Arc<AtomicBool>> {
    // A second set of handlers would take the first signal for the second.
    static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    if let Some(stop) = FLAG.get() {
        return Ok(stop.clone());
    }
    let stop = FLAG.get_or_init(Arc::default).clone();
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// A newborn has a reason to wait while a window is longer than its history.
fn warn_of_windows(strategy: &Strategy, chain: &Chain) -> anyhow::Result<()> {
    let history = chain.history.as_ref();
    let seen = history
        .map_or(0, |series| series.bars().len() as i64 * series.interval().seconds() / chain.tick.seconds());
    let needed = Trading::new(strategy, chain.tick, true, &[])?.bars_needed() as i64;
    if needed > seen + 1 {
        let wait = duration(Span::from_seconds((needed - seen) * chain.tick.seconds()));
        screen::warn(format_args!(
            "a rule's window will take {wait} to fill; set chain.history to a file of recent prices to fill it now"
        ));
    }
    let ended = history.and_then(|series| Some(series.bars().last()?.time + series.interval()));
    if let Some(gap) =
        ended.map(|ended| SystemClock.now() - ended).filter(|&gap| gap > Span::HOUR.max(chain.tick))
    {
        screen::warn(format_args!(
            "the history ended {} ago, so windows begin with old prices",
            duration(gap)
        ));
    }
    Ok(())
}
