//! `--config` and `--set`

use std::path::{Path, PathBuf};

use bardo_console::{ConsoleUser, SetArgs, screen};
use golem_core::Untrusted;
use golem_defi::Override;
use golem_settings::{GolemSettings, is_model_key};
use golem_setup::GolemSetup;

use crate::error::BadInput;

#[derive(clap::Args)]
pub(crate) struct ConfigArgs {
    /// The Golem's settings
    #[arg(long, value_name = "FILE", default_value = "golem.toml")]
    pub(crate) config: PathBuf,
    #[command(flatten)]
    set: SetArgs,
}

impl ConfigArgs {
    /// Also returns the overrides that are the strategy's.
    pub(crate) fn load_all(&self) -> anyhow::Result<(GolemSetup, Vec<Override>)> {
        Ok(GolemSetup::load(Some(&self.config), &self.set.overrides, ConsoleUser::asking())?)
    }

    pub(crate) fn load(&self) -> anyhow::Result<GolemSetup> {
        without_strategy(GolemSettings::load(Some(&self.config), &self.set.overrides)?)
    }

    /// For a command that can do without the usual file.
    pub(crate) fn load_if_any(&self) -> anyhow::Result<GolemSetup> {
        let is_absent = self.config == Path::new("golem.toml") && !self.config.exists();
        without_strategy(GolemSettings::load((!is_absent).then_some(&self.config), &self.set.overrides)?)
    }

    pub(crate) fn load_leniently(&self) -> anyhow::Result<GolemSetup> {
        load_leniently(&self.config, &self.set.overrides)
    }
}

/// For a command that takes money out of danger, which a wrong line must not block. Such a line is only a warning.
pub(super) fn load_leniently(config: &Path, overrides: &[Override]) -> anyhow::Result<GolemSetup> {
    without_strategy(GolemSettings::load_with(Some(config), overrides, |error| {
        screen::warn(error);
        Ok(())
    })?)
}

fn without_strategy((settings, for_strategy): (GolemSettings, Vec<Override>)) -> anyhow::Result<GolemSetup> {
    if let Some(stray) = for_strategy.first() {
        return Err(BadInput(format!(
            "--set: `{}` is not a key of golem.toml",
            Untrusted::excerpt(stray.key())
        ))
        .into());
    }
    Ok(GolemSetup { settings, user: ConsoleUser::asking() })
}

/// For a command that needs only the models, and takes no other override.
pub(crate) fn load_models(config: Option<&Path>, overrides: &[Override]) -> anyhow::Result<GolemSetup> {
    if let Some(stray) = overrides.iter().find(|flag| !is_model_key(flag.key())) {
        return Err(BadInput(format!(
            "--set: `{}` is not a setting of a model",
            Untrusted::excerpt(stray.key())
        ))
        .into());
    }
    Ok(GolemSetup::load(config, overrides, ConsoleUser::asking())?.0)
}
