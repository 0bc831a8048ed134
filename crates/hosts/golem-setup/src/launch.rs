//! Runs a Golem in this process.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bardo_user::{User, shell_path};
use golem_alerts::Receiver;
use golem_context::Model;
use golem_defi::{Override, Strategy};
use golem_market_data::{ReadOptions, Series};
use golem_results::Summary;
use golem_runtime::{Chain, Custody, Ending, Extension, HistoryFile, Host, Log, Plan, Status, StrategyFile};
use golem_tools::{ModelWithTools, Tool};
use styx_client::{ClientConfig, StyxClient};

use crate::alerts::Outbox;
use crate::error::SetupError;
use crate::extra_data::ExtraData;
use crate::metrics::MetricsFile;
use crate::prices::{PriceReader, days};
use crate::record::absolute;
use crate::restart::{Start, StartOptions};
use crate::{GolemSetup, registry};

/// What a program supplies to a Golem that it runs.
#[derive(Clone)]
pub struct RunHooks {
    /// Setting this stops the Golem in good order.
    pub stop: Arc<AtomicBool>,
    /// Is given each line of its log, after a label: `note`, `alert`, or an event's time.
    pub log: fn(&str, &str),
    /// Makes the tools with which its model reads the folder of `bardo watch`.
    pub watch_tools: fn(&Path) -> Vec<Tool>,
}

/// A Golem to run.
pub struct Launch<'a> {
    /// The folder that holds its state. A Golem that is there is resumed.
    pub folder: &'a Path,
    /// Its settings.
    pub setup: GolemSetup,
    /// Settings to lay over its strategy.
    pub overrides: Vec<Override>,
    /// How to read its files of prices.
    pub read_options: ReadOptions,
    /// The histories that go with a replay.
    pub extra_data: ExtraData,
    /// Whether it runs without its mind. `None` keeps what the folder began with.
    pub rules_only: Option<bool>,
    /// Stop after this many ticks.
    pub ticks: Option<u64>,
    /// A dead Golem's folder, for a new one to inherit from.
    pub parent: Option<PathBuf>,
    /// What the program supplies.
    pub hooks: RunHooks,
    /// Is called once the Golem has been born or recovered.
    pub on_start: Option<&'a dyn Fn()>,
    /// Whether a service manager runs it, with nobody at its log. A start that fails is then an alert.
    pub is_service: bool,
    /// Whether a Golem that refuses its strategy's file starts with its last good one.
    pub(crate) keeps_last_good: bool,
    /// What its folder is to remember of this start.
    pub(crate) start: Option<Start>,
    /// Why `golem.toml` could not be read, if the settings are the last good ones.
    pub(crate) refused_settings: Option<SetupError>,
}

/// How a run ended.
pub struct FinishedRun {
    /// The strategy that it started with.
    pub strategy: Strategy,
    /// The result of its whole line.
    pub summary: Summary,
    /// Whether it traded real money.
    pub was_live: bool,
    /// Why it ended and how to carry on, in words.
    pub next_step: String,
    /// What to tell the owner, if the line has ended with real tokens whose stop can no longer work.
    pub unguarded: Option<String>,
}

/// A Golem that has been born or recovered, and has yet to run.
struct StartedGolem {
    host: Host,
    strategy: Strategy,
    route: Option<ClientConfig>,
}

impl<'a> Launch<'a> {
    /// A run until the Golem dies, its history ends or it is stopped.
    pub fn new(folder: &'a Path, setup: GolemSetup, hooks: RunHooks) -> Self {
        Self {
            folder,
            setup,
            overrides: Vec::new(),
            read_options: ReadOptions::default(),
            extra_data: ExtraData::default(),
            rules_only: None,
            ticks: None,
            parent: None,
            hooks,
            on_start: None,
            is_service: false,
            keeps_last_good: true,
            start: None,
            refused_settings: None,
        }
    }

    /// The same with these options laid over what the folder remembers of its last start.
    pub fn from_options(
        folder: &'a Path,
        options: StartOptions,
        user: Arc<dyn User>,
        hooks: RunHooks,
    ) -> Result<Self, SetupError> {
        let start = Start::new(folder, options, &*user);
        let (settings, refused_settings) = match start.settings() {
            Ok(settings) => (settings, None),
            Err(error) => match start.last_good_settings() {
                Some(last_good) => (last_good, Some(error)),
                None => return Err(error),
            },
        };
        Ok(Self {
            overrides: start.strategy_flags(),
            keeps_last_good: start.is_own_strategy(&settings.strategy_path()),
            start: Some(start),
            refused_settings,
            ..Self::new(folder, GolemSetup { settings, user }, hooks)
        })
    }

    /// Runs it to the end.
    pub fn run(&mut self) -> Result<FinishedRun, SetupError> {
        let mut outbox = Outbox::new(self.folder, self.setup.user.clone());
        let StartedGolem { host, strategy, route } = match self.start_or_fall_back() {
            Err(error) if self.is_service && !error.is_already_running() => {
                let receivers = self.setup.receivers().into_iter().flatten().collect();
                outbox.tell_failed_start(receivers, &format!("it cannot start, so no stop works: {error}"));
                return Err(error);
            }
            started => started?,
        };
        let GolemSetup { settings, user } = &self.setup;
        if let Some(on_start) = self.on_start {
            on_start();
        }
        if let Some(start) = &self.start {
            start.remember(self.folder, &self.setup);
        }
        registry::add(self.folder, &settings.strategy_path());
        let listener = user.clone();
        let styx = route.map(|route| StyxClient::start(route, move |line| listener.note(line)));
        self.open_outbox(&mut outbox);
        let outcome = host.run();
        drop(styx);
        // A service that has seen its line end is not started again, so it waits out a receiver's outage.
        let is_last_run =
            self.is_service && outcome.as_ref().is_ok_and(|outcome| outcome.ending == Ending::Dead);
        outbox.finish(|| is_last_run && !self.hooks.stop.load(Relaxed));
        let outcome = outcome.inspect_err(|error| {
            outbox.tell_failure(&format!("it has failed, and no stop works until it runs again: {error}"));
        })?;
        let (next_step, was_live) = (self.next_step(outcome.ending), self.is_live());
        Ok(FinishedRun {
            strategy,
            summary: outcome.summary,
            was_live,
            next_step,
            unguarded: outcome.unguarded,
        })
    }

    /// A fault in the settings of its alerts never keeps a Golem from running.
    fn open_outbox(&self, outbox: &mut Outbox) {
        if !self.is_in_real_time() {
            return;
        }
        let (user, all) = (&self.setup.user, self.setup.receivers());
        let count = all.len();
        let warn = |error: &SetupError| user.warn(&format!("{error}, so no alert is sent there"));
        let usable = Vec::from_iter(all.into_iter().filter_map(|receiver| receiver.inspect_err(warn).ok()));
        if !usable.is_empty() {
            user.note(&format!(
                "alerts go to {}",
                Vec::from_iter(usable.iter().map(Receiver::name)).join(" and ")
            ));
        } else if self.is_live() {
            self.setup.warn_if_nobody_hears();
        }
        let has_faults = usable.len() < count || self.refused_settings.is_some();
        outbox.start(usable, has_faults);
    }

    /// A replay at full speed has too many trades and deaths to tell of each.
    fn is_in_real_time(&self) -> bool {
        let replay = &self.setup.settings.replay;
        replay.file.is_none() || replay.pace.is_some_and(|pace| !pace.is_zero())
    }

    /// Fails if a run has left tokens unguarded. A service only warns, or it would be started again without end.
    pub fn check_guarded(&self, run: &FinishedRun) -> Result<(), SetupError> {
        match &run.unguarded {
            Some(words) if self.is_service => self.setup.user.warn(words),
            Some(words) => return Err(SetupError::Failed(words.clone())),
            None => {}
        }
        Ok(())
    }

    fn is_live(&self) -> bool {
        self.setup.settings.replay.file.is_none() && self.setup.settings.is_live()
    }

    /// Settings that can be read may still not fit the Golem, as with another tick. That is a refused edit too.
    fn start_or_fall_back(&mut self) -> Result<StartedGolem, SetupError> {
        if self.refused_settings.is_none() {
            let error = match self.start_host() {
                Err(error) if error.is_bad_input() => error,
                started => return started,
            };
            let tried = self.setup.settings.without_secrets();
            let start = self.start.as_ref();
            match start.and_then(Start::last_good_settings).filter(|older| older.without_secrets() != tried) {
                Some(older) => self.setup.settings = older,
                None => return Err(error),
            }
            self.keeps_last_good =
                start.is_some_and(|start| start.is_own_strategy(&self.setup.settings.strategy_path()));
            self.refused_settings = Some(error);
        }
        self.start_host().map_err(|error| match self.refused_settings.take() {
            Some(first) if error.is_bad_input() => first,
            _ => error,
        })
    }

    fn start_host(&self) -> Result<StartedGolem, SetupError> {
        let GolemSetup { settings, user } = &self.setup;
        let file = StrategyFile::new(settings.strategy_path(), self.overrides.clone());
        let (strategy, refused_edit) =
            if self.keeps_last_good { file.load_for(self.folder)? } else { (file.load()?, None) };
        for warning in strategy.warnings() {
            user.warn(&warning.to_string());
        }
        let replay = settings
            .replay
            .file
            .as_ref()
            .map(|path| self.reader().read_for(&strategy, path, &self.extra_data))
            .transpose()?;
        let (mut plan, route) = match &replay {
            Some(series) => (Plan::new(self.folder, strategy.clone(), series), None),
            None => {
                let (chain, route) = self.connect(&file)?;
                (Plan::on_chain(self.folder, strategy.clone(), chain), route)
            }
        };
        plan.watch = Some(file);
        plan.refused_edit = refused_edit;
        plan.refused_settings = self.refused_settings.as_ref().map(ToString::to_string);
        plan.history = settings
            .chain
            .history
            .as_deref()
            .map(|path| HistoryFile { path: absolute(path), options: self.read_options });
        plan.seed = settings.seed;
        plan.rules_only = self.rules_only;
        plan.ticks = self.ticks;
        plan.pace = settings.replay.pace.unwrap_or_default();
        plan.stop = self.hooks.stop.clone();
        plan.parent = self.parent.clone();
        plan.share = route.as_ref().map(|_| settings.styx.layer());
        plan.roster = self.setup.roster()?;
        plan.model = self.model(replay.as_ref())?;
        let host = Host::start(plan, self.extensions(self.is_in_real_time())?)?;
        Ok(StartedGolem { host, strategy, route })
    }

    fn reader(&self) -> PriceReader {
        PriceReader { options: self.read_options, user: self.setup.user.clone() }
    }

    fn connect(&self, file: &StrategyFile) -> Result<(Chain, Option<ClientConfig>), SetupError> {
        let GolemSetup { settings, user } = &self.setup;
        if settings.chain.rpc.is_empty() {
            let help = "give --replay FILE, or --config with a golem.toml that sets chain.rpc";
            return Err(SetupError::Input(format!("there is nothing to trade on: {help}")));
        }
        let (mut chain, id) = self.setup.open_chain(settings.is_live())?;
        let signer = settings.is_live().then(|| self.setup.signer()).transpose()?;
        let route = self.setup.styx_route(self.folder, signer.as_ref(), file)?;
        let locks = bardo_user::state_folder().unwrap_or_else(|_| std::env::temp_dir()).join("keys");
        chain.custody =
            signer.map(|signer| Custody::new(signer, settings.custody.grant.clone()).locked_in(locks));
        // A file that is not there yet is taken when it comes.
        let history =
            settings.chain.history.as_ref().filter(|path| path.exists() && !Status::exists(self.folder));
        chain.history = history.map(|path| self.reader().read(path)).transpose()?;
        let how = if settings.is_live() { "live" } else { "on paper" };
        user.note(&format!("trading {how} on chain {id}, with a tick of {}", chain.tick));
        Ok((chain, route))
    }

    fn model(&self, replay: Option<&Series>) -> Result<Option<Arc<dyn Model>>, SetupError> {
        let adviser = self.setup.adviser(replay.is_some())?;
        if let (Some(adviser), Some(series)) = (&adviser, replay) {
            self.setup.warn_of_cost(&adviser.terms(), days(series));
        }
        let toolbox = self.setup.tools_for_golem(self.hooks.watch_tools)?;
        Ok(adviser.map(|adviser| Arc::new(ModelWithTools(adviser, toolbox)) as Arc<dyn Model>))
    }

    fn extensions(&self, logs_events: bool) -> Result<Vec<Box<dyn Extension>>, SetupError> {
        let mut extensions: Vec<Box<dyn Extension>> = vec![Box::new(Log::new(logs_events, self.hooks.log))];
        if let Some(path) = &self.setup.settings.metrics.file {
            let unwritable = |error| {
                SetupError::Input(format!("metrics.file: cannot write {}: {error}", shell_path(path)))
            };
            extensions.push(Box::new(MetricsFile::start(path.clone()).map_err(unwritable)?));
        }
        Ok(extensions)
    }

    fn next_step(&self, ending: Ending) -> String {
        let succeed = format!("`bardo succeed {}` starts its successor", shell_path(self.folder));
        match ending {
            Ending::HistoryEnded => {
                "the history has ended; run it again with a longer file to carry on".into()
            }
            Ending::Dead if self.setup.settings.is_live() => {
                format!("the Golem is dead; with a grant in force, {succeed}")
            }
            Ending::Dead => format!("the Golem is dead; {succeed}"),
            _ => "stopped, not dead; run the same command to carry on".into(),
        }
    }
}
