//! Runs a Golem in this process.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bardo_user::{User, shell_path};
use golem_alerts::Receiver;
use golem_defi::{Override, Strategy};
use golem_market_data::ReadOptions;
use golem_results::Summary;
use golem_runtime::Ending;
use golem_tools::Tool;
use styx_client::StyxClient;

use crate::alerts::Outbox;
use crate::error::SetupError;
use crate::extra_data::ExtraData;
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
        let (host, strategy, route, data_warnings) = match self.start_or_fall_back() {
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
            summary: Summary { data_warnings, ..outcome.summary },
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
        outbox.start(usable);
    }

    /// A replay at full speed has too many trades and deaths to tell of each.
    pub(crate) fn is_in_real_time(&self) -> bool {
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

    fn next_step(&self, ending: Ending) -> String {
        let succeed = format!("`bardo succeed {}` starts its successor", shell_path(self.folder));
        match ending {
            Ending::HistoryEnded => {
                "the history has ended; run it again with a longer file to carry on".into()
            }
            Ending::Dead
                if self.is_live() && self.setup.custody_mode().is_ok_and(|mode| mode.has_account()) =>
            {
                let revoke =
                    format!("`bardo revoke {}` brings its cash back to your wallet", shell_path(self.folder));
                format!("the Golem is dead; {revoke}, or with a grant in force, {succeed}")
            }
            Ending::Dead if self.setup.settings.is_live() => {
                format!("the Golem is dead; with a grant in force, {succeed}")
            }
            Ending::Dead => format!("the Golem is dead; {succeed}"),
            _ => "stopped, not dead; run the same command to carry on".into(),
        }
    }
}
