//! The arguments that name a Golem whose owner acts on the chain, by its folder, its name or its settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_compute_api::parse_hosted_name;
use bardo_console::{SetArgs, screen};
use bardo_user::{User, shell_path};
use golem_defi::Override;
use golem_runtime::Status;
use golem_settings::GolemSettings;
use golem_setup::{GolemSetup, LaunchRecord, registry};

use super::settings::load_leniently;
use crate::error::BadInput;

const SETTINGS: &str = "golem.toml";

#[derive(clap::Args)]
pub(crate) struct OwnedGolemArgs {
    /// The Golem's folder, or its name on Compute. With --config it can be left out.
    #[arg(value_name = "GOLEM")]
    golem: Option<PathBuf>,
    /// The Golem's settings [default: those that its folder was run with, or golem.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    set: SetArgs,
}

impl OwnedGolemArgs {
    /// Its folder, if that holds its journal.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.golem.as_deref().filter(|folder| Status::exists(folder))
    }

    /// Another of the owner's commands for the same Golem, as it would be typed.
    pub(crate) fn command(&self, name: &str) -> String {
        let golem = self.golem.iter().map(|golem| shell_path(golem));
        let config = self.config.iter().map(|config| format!("--config {}", shell_path(config)));
        Vec::from_iter([format!("bardo {name}")].into_iter().chain(golem).chain(config)).join(" ")
    }

    /// The Golem as `bardo resume` takes it.
    pub(crate) fn name(&self, setup: &GolemSetup) -> String {
        let given = self.golem.as_deref().map(shell_path);
        setup.settings.compute.golem.clone().or(given).unwrap_or_else(|| "GOLEM".into())
    }

    /// These commands take money out of danger, so neither a damaged folder nor a wrong line may keep an owner out.
    pub(crate) fn load(&self, user: Arc<dyn User>) -> anyhow::Result<GolemSetup> {
        let (flags, config) = (&self.set.overrides, self.config.as_deref());
        let Some(golem) = &self.golem else {
            return Ok(GolemSetup { user, ..load_leniently(config.unwrap_or(Path::new(SETTINGS)), flags)? });
        };
        let remembered = LaunchRecord::read(golem).ok().flatten().and_then(|record| record.config);
        let as_it_runs =
            remembered.as_ref().and_then(|_| GolemSetup::of_folder(golem, config, flags, user.clone()).ok());
        let setup = match as_it_runs {
            Some((setup, _)) => setup,
            None => {
                let file = self.config.clone().or(remembered).or_else(|| find_settings(golem));
                GolemSetup { user, ..load_leniently(&file.ok_or_else(|| not_found(golem))?, flags)? }
            }
        };
        check_is_same(golem, &setup)?;
        Ok(setup)
    }

    /// For a command that puts money at risk, and so passes over no wrong line. Also returns the overrides that are
    /// the strategy's.
    pub(crate) fn load_all(&self, user: Arc<dyn User>) -> anyhow::Result<(GolemSetup, Vec<Override>)> {
        let (flags, config) = (&self.set.overrides, self.config.as_deref());
        let Some(golem) = &self.golem else {
            return Ok(GolemSetup::load(Some(config.unwrap_or(Path::new(SETTINGS))), flags, user)?);
        };
        let loaded = if LaunchRecord::read(golem).ok().flatten().is_some_and(|record| record.config.is_some())
        {
            GolemSetup::of_folder(golem, config, flags, user)?
        } else {
            let file =
                self.config.clone().or_else(|| find_settings(golem)).ok_or_else(|| not_found(golem))?;
            GolemSetup::load(Some(&file), flags, user)?
        };
        check_is_same(golem, &loaded.0)?;
        Ok(loaded)
    }
}

/// The settings in the folder that `bardo deploy` left, wherever that was, or in any here that is for a hosted Golem of
/// this name.
fn find_settings(golem: &Path) -> Option<PathBuf> {
    let own = golem.join(SETTINGS);
    if own.exists() {
        return Some(own);
    }
    let folders = fs::read_dir(".").into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()));
    let nearby = folders.chain([".".into()]).map(|folder| folder.join(SETTINGS));
    registry::hosted_settings(&golem.to_string_lossy())
        .into_iter()
        .chain(nearby)
        .filter(|file| file.is_file())
        .find(|file| {
            let loaded = GolemSettings::load_with(Some(file), &[], |_| Ok(()));
            loaded.is_ok_and(|(settings, _)| {
                settings.compute.golem.is_some_and(|name| Path::new(&name) == golem)
            })
        })
}

fn not_found(golem: &Path) -> BadInput {
    let name = shell_path(golem);
    match Status::read(golem) {
        Ok(status) if status.live.is_none() => on_paper(golem),
        Ok(_) => BadInput(format!("{name} does not say where its golem.toml is; name that with --config")),
        Err(_) if parse_hosted_name(&name).is_ok() => BadInput(format!(
            "the folder that `bardo deploy` left for {name} cannot be found; name its golem.toml with --config. If you deployed it from a browser, use its page there"
        )),
        Err(_) => BadInput(format!(
            "there is no Golem that can be read in {name}; name its golem.toml with --config"
        )),
    }
}

fn on_paper(golem: &Path) -> BadInput {
    let name = shell_path(golem);
    BadInput(format!("{name} trades on paper, and holds no real tokens; `bardo dissolve {name}` has it sell"))
}

/// Settings that have come to name another key would act on another Golem's tokens.
fn check_is_same(golem: &Path, setup: &GolemSetup) -> Result<(), BadInput> {
    if !Status::exists(golem) {
        return Ok(());
    }
    let live = match Status::read(golem) {
        Ok(status) => status.live.ok_or_else(|| on_paper(golem))?,
        Err(error) => {
            screen::warn(format_args!("{error}; this goes by its settings and the chain alone"));
            return Ok(());
        }
    };
    match setup.read_grant().map(|grant| grant.key()) {
        Ok(key) if key != live.key => Err(BadInput(format!(
            "{} trades with the key {}, and {} is a grant to {key}; name its own settings with --config",
            shell_path(golem),
            live.key,
            shell_path(&setup.settings.custody.grant)
        ))),
        _ => Ok(()),
    }
}
