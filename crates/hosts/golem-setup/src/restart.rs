//! Works out what a Golem starts with, from what its owner asks for now and what its folder remembers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bardo_user::User;
use golem_core::Untrusted;
use golem_defi::Override;
use golem_runtime::{Status, StrategyFile};
use golem_settings::{GolemSettings, is_own_flag};

use crate::GolemSetup;
use crate::error::SetupError;
use crate::record::{LaunchRecord, absolute};

/// What a command line says about one start. Whatever it leaves out is as it was at the last one.
#[derive(Clone, Default)]
pub struct StartOptions {
    /// The `golem.toml`.
    pub config: Option<PathBuf>,
    /// The strategy's file, in place of the one that `golem.toml` names.
    pub strategy: Option<PathBuf>,
    /// Settings that last until they are changed by name.
    pub set: Vec<Override>,
    /// The keys of earlier such settings that are to end.
    pub unset: Vec<String>,
    /// The seed, in place of `seed`.
    pub seed: Option<u64>,
    /// The prices to replay this time.
    pub replay: Option<PathBuf>,
    /// The wait between their bars this time.
    pub pace: Option<Duration>,
}

/// The options of a start, laid over what the folder remembers.
pub(crate) struct Start {
    options: StartOptions,
    record: Option<LaunchRecord>,
    config: Option<PathBuf>,
    /// Every `--set` flag that is in force.
    flags: Vec<Override>,
}

impl Start {
    pub(crate) fn new(folder: &Path, options: StartOptions, user: &dyn User) -> Self {
        let record = LaunchRecord::read(folder).unwrap_or_else(|error| {
            user.warn(&format!("{error}; it goes by its journal and by the flags that are given"));
            None
        });
        let mut flags = match &record {
            Some(record) => record.overrides.clone(),
            None => StrategyFile::overrides_in(folder),
        };
        // A service gives the same flags at every start, so a key that is not set is no error.
        for key in options.unset.iter().filter(|key| flags.iter().all(|flag| flag.key() != key.as_str())) {
            user.warn(&format!("--unset: no --set flag is in force for `{}`", Untrusted::excerpt(key)));
        }
        flags.retain(|flag| !options.unset.iter().any(|key| key == flag.key()));
        for flag in &options.set {
            match flags.iter_mut().rfind(|old| old.key() == flag.key()) {
                Some(old) => *old = flag.clone(),
                None => flags.push(flag.clone()),
            }
        }
        let config = options.config.clone().or_else(|| record.as_ref()?.config.clone());
        Self { options, record, config, flags }
    }

    pub(crate) fn strategy_flags(&self) -> Vec<Override> {
        self.flags.iter().filter(|flag| !is_own_flag(flag)).cloned().collect()
    }

    /// The settings as the file has them now.
    pub(crate) fn settings(&self) -> Result<GolemSettings, SetupError> {
        Ok(self.with_options(GolemSettings::load(self.config.as_deref(), &self.flags)?.0))
    }

    /// The settings of the last good start, unless the owner has named another file since.
    pub(crate) fn last_good_settings(&self) -> Option<GolemSettings> {
        let (record, config) = (self.record.as_ref()?, self.config.as_deref()?);
        if record.config != Some(absolute(config)) {
            return None;
        }
        let mut values = record.last_good.clone();
        values.retain(|key, _| !self.options.unset.contains(key));
        Some(self.with_options(GolemSettings::load_last_good(config, &values, &self.flags).ok()?))
    }

    fn with_options(&self, mut settings: GolemSettings) -> GolemSettings {
        let options = &self.options;
        let remembered = self.record.as_ref().map(|record| record.strategy.clone());
        // The default is named by its short path if it is the same file, as messages are easier to read so.
        let remembered = remembered.filter(|path| *path != absolute(&settings.strategy_path()));
        settings.strategy = match &options.strategy {
            Some(named) => Some(named.clone()),
            None if self.names_strategy() => remembered.or(settings.strategy),
            None => settings.strategy.or(remembered),
        };
        settings.seed = options.seed.or(settings.seed);
        settings.replay.file = options.replay.clone().or(settings.replay.file);
        settings.replay.pace = options.pace.or(settings.replay.pace);
        settings
    }

    /// A strategy that was named on the command line lasts until another is, or a `golem.toml` is named in its place.
    fn names_strategy(&self) -> bool {
        let was_named = self.record.as_ref().is_some_and(|record| record.names_strategy);
        self.options.strategy.is_some() || (was_named && self.options.config.is_none())
    }

    /// Whether the Golem has run before, with this `golem.toml` and with every flag for it that is given now.
    pub(crate) fn repeats_last(&self) -> bool {
        self.record.as_ref().is_some_and(|record| {
            record.config == self.config.as_deref().map(absolute)
                && self.options.set.iter().all(|flag| !is_own_flag(flag) || record.overrides.contains(flag))
        })
    }

    /// Whether this is the file that the Golem has been running. A fault in any other is in the command that named it.
    pub(crate) fn is_own_strategy(&self, path: &Path) -> bool {
        self.record.as_ref().is_none_or(|record| record.strategy == absolute(path))
    }

    /// Writes down a start that has succeeded, and says which flags are in force that were not given to it.
    pub(crate) fn remember(&self, folder: &Path, setup: &GolemSetup) {
        let GolemSetup { settings, user } = setup;
        let strategy = settings.strategy_path();
        let mut record = LaunchRecord::new(folder, self.config.as_deref(), &strategy, self.names_strategy());
        record.overrides = settings.lasting_flags(&self.flags);
        record.last_good = match self.config {
            Some(_) => settings.without_secrets(),
            None => BTreeMap::new(),
        };
        if let Err(error) = record.write(folder) {
            user.warn(&format!("{error}; give the same flags at the next start"));
        }
        let lasts = |flag: &&Override| record.overrides.iter().any(|kept| kept.key() == flag.key());
        let passing = Vec::from_iter(self.flags.iter().filter(|flag| !lasts(flag)).map(Override::key));
        if !record.overrides.is_empty() {
            let flags = Vec::from_iter(record.overrides.iter().map(ToString::to_string)).join(", ");
            let flags = Untrusted::new(&flags);
            user.note(&format!("in force from --set, at every start until --unset KEY: {flags}"));
        }
        if !passing.is_empty() {
            user.note(&format!(
                "for this start only, since no secret is stored: {}. To keep one, write it as $NAME, or in golem.toml",
                passing.join(", ")
            ));
        }
    }
}

impl GolemSetup {
    /// The settings of the Golem in a folder as it runs: its own `golem.toml` unless `config` names another, and its
    /// `--set` flags under these. If the file is broken, they are its last good ones. Also returns the strategy's flags.
    pub fn of_folder(
        folder: &Path,
        config: Option<&Path>,
        flags: &[Override],
        user: Arc<dyn User>,
    ) -> Result<(Self, Vec<Override>), SetupError> {
        let options =
            StartOptions { config: config.map(Path::to_owned), set: flags.into(), ..StartOptions::default() };
        let start = Start::new(folder, options, &*user);
        if start.config.is_none() && flags.is_empty() {
            let cause =
                if Status::exists(folder) { "has not been run from a golem.toml" } else { "holds no Golem" };
            return Err(SetupError::Input(format!(
                "{} {cause}; name its settings with --config",
                folder.display()
            )));
        }
        let settings = start.settings().or_else(|error| {
            let Some(last_good) = start.last_good_settings() else { return Err(error) };
            user.warn(&format!("{error}; its last good settings are used"));
            Ok(last_good)
        })?;
        Ok((Self { settings, user }, start.strategy_flags()))
    }
}
