//! Keeps a Golem running on this machine, as a service of its user's under systemd or launchd.
//!
//! The service is a shell that reads a private file of variables and then becomes `bardo run`. So no secret is in the
//! unit, where `systemctl show` or `launchctl print` would display it.

mod environment;
mod launchd;
mod manager;
mod systemd;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_user::{User, shell_path, state_folder};
use golem_evm::write_private;
use golem_runtime::{Status, StrategyFile};
use golem_setup::{GolemSetup, LaunchRecord};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::error::DeployError;

/// `$0` is the file of variables, and the other arguments are the command.
const WRAPPER: &str = r#"set -a; . "$0"; exec "$@""#;

/// What keeps services running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceManager {
    /// Linux's.
    Systemd,
    /// That of macOS.
    Launchd,
}

impl ServiceManager {
    /// This system's.
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };
}

/// The service of the Golem in one folder, whether or not it has been installed.
pub struct Service {
    manager: ServiceManager,
    folder: PathBuf,
    /// What the manager calls it. Two folders of one name get different ones.
    name: String,
    /// Its unit or property list.
    file: PathBuf,
    /// Its private file of variables.
    variables: PathBuf,
}

/// A service that has been installed and started.
#[derive(Serialize)]
pub struct InstalledService {
    /// How it stands.
    #[serde(flatten)]
    pub state: ServiceState,
    /// The variables that were copied from this environment for it.
    pub variables: Vec<String>,
}

/// How a service stands.
#[derive(Serialize)]
pub struct ServiceState {
    /// What keeps it running.
    pub manager: ServiceManager,
    /// What that calls it.
    pub name: String,
    /// Its unit or property list.
    pub file: PathBuf,
    /// Whether that is there.
    pub installed: bool,
    /// Whether the manager is running it now.
    pub active: bool,
    /// Whether it starts after a reboot with nobody logged in.
    pub starts_at_boot: bool,
    /// The command that shows its log.
    pub log: String,
}

impl Service {
    /// The service for this folder, which need not exist.
    pub fn of(folder: &Path, manager: ServiceManager) -> Result<Self, DeployError> {
        let absolute = std::path::absolute(folder)?;
        let within_parent = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        let folder = absolute.canonicalize().ok().or_else(within_parent).unwrap_or_else(|| absolute.clone());
        let last = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let readable: String =
            last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(40).collect();
        let hash = format!("{:x}", Sha256::digest(folder.as_os_str().as_encoded_bytes()));
        let name = format!("bardo-{readable}-{}", &hash[..8]);
        let home = std::env::home_dir()
            .ok_or_else(|| DeployError::Input("set HOME, where a service is kept".into()))?;
        let file = match manager {
            ServiceManager::Systemd => systemd::unit_path(&home, &name),
            ServiceManager::Launchd => launchd::plist_path(&home, &name),
        };
        let state = state_folder().map_err(|error| DeployError::Input(error.to_string()))?;
        let variables = std::path::absolute(state.join("services").join(format!("{name}.env")))?;
        Ok(Self { manager, folder, name, file, variables })
    }

    /// Checks that the Golem could start with nobody there, installs its service, and starts or restarts that.
    /// `program` is `bardo`. `config` is needed for a Golem that has not been run yet.
    pub fn install(
        &self,
        program: &Path,
        config: Option<&Path>,
        user: Arc<dyn User>,
    ) -> Result<InstalledService, DeployError> {
        let (setup, config) = self.settings(config, user)?;
        let text = self.text(program, &setup, &config)?;
        let variables = environment::gather(&setup, &self.variables)?;
        let status = Status::read(&self.folder).ok();
        let was_installed = self.file.exists();
        write_private(&self.variables, environment::to_script(&variables)?.expose(), true)?;
        write_private(&self.file, text.trim_end(), true)?;
        let started = match self.manager {
            ServiceManager::Systemd => systemd::start(&self.name, &*setup.user),
            ServiceManager::Launchd => launchd::start(&self.name, &self.file),
        };
        if started.is_err() && !was_installed {
            self.remove_files()?;
        }
        started?;
        if !was_installed && status.is_some_and(|status| status.running) {
            setup.user.note(
                "another process is running the Golem; the service takes over as soon as you stop that one",
            );
        }
        setup.warn_if_nobody_hears();
        Ok(InstalledService { state: self.state(), variables: variables.into_keys().collect() })
    }

    /// The unit or property list that [`Self::install`] would write.
    pub fn preview(
        &self,
        program: &Path,
        config: Option<&Path>,
        user: Arc<dyn User>,
    ) -> Result<String, DeployError> {
        let (setup, config) = self.settings(config, user)?;
        self.text(program, &setup, &config)
    }

    /// Stops the service in good order, and removes it with its variables.
    pub fn uninstall(&self) -> Result<(), DeployError> {
        if !self.file.exists() {
            return Err(DeployError::Input(format!("{} has no service", shell_path(&self.folder))));
        }
        match self.manager {
            ServiceManager::Systemd => systemd::stop(&self.name)?,
            ServiceManager::Launchd => launchd::stop(&self.name)?,
        }
        self.remove_files()
    }

    /// Asks the manager how it stands.
    pub fn state(&self) -> ServiceState {
        let installed = self.file.exists();
        let (active, starts_at_boot, log) = match self.manager {
            ServiceManager::Systemd => (
                installed && systemd::is_active(&self.name),
                installed && systemd::starts_at_boot(&self.name),
                format!("journalctl --user-unit {}", self.name),
            ),
            ServiceManager::Launchd => (
                installed && launchd::is_active(&self.name),
                false,
                format!("tail {}", shell_path(&self.log_file())),
            ),
        };
        let (manager, name, file) = (self.manager, self.name.clone(), self.file.clone());
        ServiceState { manager, name, file, installed, active, starts_at_boot, log }
    }

    fn log_file(&self) -> PathBuf {
        self.variables.with_extension("log")
    }

    fn remove_files(&self) -> Result<(), DeployError> {
        for file in [&self.file, &self.variables].into_iter().filter(|file| file.exists()) {
            std::fs::remove_file(file)?;
        }
        Ok(())
    }

    /// The Golem's settings as the service will find them, and their file.
    fn settings(
        &self,
        config: Option<&Path>,
        user: Arc<dyn User>,
    ) -> Result<(GolemSetup, PathBuf), DeployError> {
        let remembered = LaunchRecord::read(&self.folder)?.and_then(|record| record.config);
        let (setup, overrides) = GolemSetup::of_folder(&self.folder, config, &[], user)?;
        let config =
            std::path::absolute(config.or(remembered.as_deref()).expect("the settings came from one"))?;
        if setup.settings.chain.rpc.is_empty() {
            let file = shell_path(&config);
            return Err(DeployError::Input(format!("a service needs a chain: set chain.rpc in {file}")));
        }
        StrategyFile::new(setup.settings.strategy_path(), overrides).load_for(&self.folder)?;
        Ok((setup, config))
    }

    fn text(&self, program: &Path, setup: &GolemSetup, config: &Path) -> Result<String, DeployError> {
        let mut command = vec!["/bin/sh", "-c", WRAPPER, word(&self.variables)?, word(program)?, "run"];
        // The service starts in another folder, where the default strategy would not be found.
        let strategy = std::path::absolute(setup.settings.strategy_path())?;
        if setup.settings.without_secrets().get("strategy").map(Path::new) != Some(&strategy) {
            command.push(word(&strategy)?);
        }
        command.extend(["--service", "--config", word(config)?, "--dir", word(&self.folder)?]);
        Ok(match self.manager {
            ServiceManager::Systemd => systemd::unit(&self.name, &command),
            ServiceManager::Launchd => launchd::plist(&self.name, &command, word(&self.log_file())?),
        })
    }
}

/// A path as text that both formats can hold.
fn word(path: &Path) -> Result<&str, DeployError> {
    path.to_str().filter(|text| !text.contains(char::is_control)).ok_or_else(|| {
        DeployError::Input(format!(
            "{} has a character that a service's file cannot hold; rename it",
            shell_path(path)
        ))
    })
}
