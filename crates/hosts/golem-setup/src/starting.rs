//! From a launch's settings to a host, with whatever last worked in place of what is now wrong.

use std::sync::Arc;

use bardo_user::shell_path;
use golem_context::Model;
use golem_defi::Strategy;
use golem_market_data::Series;
use golem_runtime::{Chain, Custody, Extension, HistoryFile, Host, Log, Plan, Status, StrategyFile};
use golem_tools::ModelWithTools;
use styx_client::ClientConfig;

use crate::GolemSetup;
use crate::error::SetupError;
use crate::launch::Launch;
use crate::metrics::MetricsFile;
use crate::prices::{PriceReader, days};
use crate::record::absolute;
use crate::restart::Start;

/// A Golem that has been born or recovered and has yet to run, its strategy, its way to its relay, and the warnings about
/// a file that it replays.
type StartedGolem = (Host, Strategy, Option<ClientConfig>, Vec<String>);

impl Launch<'_> {
    /// Settings that can be read may still not fit the Golem, as with another tick. That is a refused edit too.
    pub(crate) fn start_or_fall_back(&mut self) -> Result<StartedGolem, SetupError> {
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
        let refusal = |cause| {
            format!(
                "golem.toml was not taken, and its last good settings are in force until it is restarted: {cause}"
            )
        };
        let mut faults = Vec::from_iter(self.refused_settings.as_ref().map(refusal));
        let (mut plan, route) = match &replay {
            Some(series) => (Plan::new(self.folder, strategy.clone(), series), None),
            None => {
                let (chain, route) = self.connect(&file, &mut faults)?;
                (Plan::on_chain(self.folder, strategy.clone(), chain), route)
            }
        };
        plan.watch = Some(file);
        plan.refused_edit = refused_edit;
        plan.history = settings
            .chain
            .history
            .as_deref()
            .map(|path| HistoryFile::new(absolute(path), self.read_options.clone()));
        plan.seed = settings.seed;
        plan.rules_only = self.rules_only;
        plan.ticks = self.ticks;
        plan.pace = settings.replay.pace.unwrap_or_default();
        plan.stop = self.hooks.stop.clone();
        plan.parent = self.parent.clone();
        plan.share = route.as_ref().map(|_| settings.styx.layer());
        plan.roster = self.setup.roster()?;
        plan.model = self.optional("a model", self.model(replay.as_ref()), &mut faults)?;
        let mut extensions: Vec<Box<dyn Extension>> =
            vec![Box::new(Log::new(self.is_in_real_time(), self.hooks.log))];
        extensions.extend(self.optional("metrics", self.metrics(), &mut faults)?);
        plan.settings_alert = (!faults.is_empty()).then(|| faults.join("\n"));
        let host = Host::start(plan, extensions)?;
        let data_warnings = replay.as_ref().map(|series| series.notes().to_vec()).unwrap_or_default();
        Ok((host, strategy, route, data_warnings))
    }

    /// No stop needs this part, so a fault in it does not keep a Golem on a chain from being restarted. It goes into
    /// `faults`, for an alert. With a flag that has just been typed, somebody is there to put it right.
    fn optional<T>(
        &self,
        part: &str,
        opened: Result<Option<T>, SetupError>,
        faults: &mut Vec<String>,
    ) -> Result<Option<T>, SetupError> {
        let is_restart =
            self.start.as_ref().is_some_and(Start::repeats_last) && self.setup.settings.replay.file.is_none();
        opened.or_else(|error| {
            if !is_restart {
                return Err(error);
            }
            faults.push(format!("it runs without {part}: {error}"));
            Ok(None)
        })
    }

    fn reader(&self) -> PriceReader {
        PriceReader { options: self.read_options.clone(), user: self.setup.user.clone() }
    }

    fn connect(
        &self,
        file: &StrategyFile,
        faults: &mut Vec<String>,
    ) -> Result<(Chain, Option<ClientConfig>), SetupError> {
        let GolemSetup { settings, user } = &self.setup;
        if settings.chain.rpc.is_empty() {
            let help = "give --replay FILE, or --config with a golem.toml that sets chain.rpc";
            return Err(SetupError::Input(format!("there is nothing to trade on: {help}")));
        }
        let (mut chain, id) = self.setup.open_chain(settings.is_live())?;
        let signer = settings.is_live().then(|| self.setup.signer()).transpose()?;
        let route =
            self.optional("Styx", self.setup.styx_route(self.folder, signer.as_ref(), file), faults)?;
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

    fn metrics(&self) -> Result<Option<Box<dyn Extension>>, SetupError> {
        let Some(path) = &self.setup.settings.metrics.file else { return Ok(None) };
        let unwritable =
            |error| SetupError::Input(format!("metrics.file: cannot write {}: {error}", shell_path(path)));
        Ok(Some(Box::new(MetricsFile::start(path.clone()).map_err(unwritable)?)))
    }
}
