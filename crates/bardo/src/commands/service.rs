//! `bardo service`

use std::path::PathBuf;

use bardo_console::ConsoleUser;
use bardo_console::screen::{Screen, facts};
use bardo_deploy::{Service, ServiceManager, ServiceState};
use bardo_user::shell_path;
use clap::ValueEnum;
use golem_runtime::Status;
use golem_setup::describe_state;
use serde_json::json;

use crate::args::FolderArg;

#[derive(Clone, Copy, ValueEnum)]
enum ManagerArg {
    Systemd,
    Launchd,
}

#[derive(clap::Args)]
pub(crate) struct ServiceArg {
    #[command(flatten)]
    folder: FolderArg,
    /// What keeps it running [default: launchd on macOS, and otherwise systemd]
    #[arg(long, value_name = "NAME")]
    manager: Option<ManagerArg>,
}

impl ServiceArg {
    fn open(&self) -> anyhow::Result<Service> {
        self.folder.check_is_here()?;
        let manager = self.manager.map_or(ServiceManager::NATIVE, |manager| match manager {
            ManagerArg::Systemd => ServiceManager::Systemd,
            ManagerArg::Launchd => ServiceManager::Launchd,
        });
        Ok(Service::of(&self.folder.path, manager)?)
    }
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a Golem now, after a crash and after a reboot. Run it again to restart it with new settings or variables.
    Install {
        #[command(flatten)]
        service: ServiceArg,
        /// Its golem.toml [default: the one that it was last run with]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// Print the unit or property list, and install nothing
        #[arg(long)]
        dry_run: bool,
        /// Agree to keep its key's passphrase in a private file, if it has one
        #[arg(long)]
        yes: bool,
    },
    /// Show whether a Golem's service is installed and running
    Status(ServiceArg),
    /// Stop a Golem in good order, and remove its service
    Uninstall(ServiceArg),
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Install { service, config, dry_run, yes } => {
                let (service, program, user) =
                    (service.open()?, std::env::current_exe()?, ConsoleUser::shared(yes));
                if dry_run {
                    let text = service.preview(&program, config.as_deref(), user)?;
                    return screen
                        .show(&json!({ "file": service.state().file, "text": text }), || text.clone());
                }
                let installed = service.install(&program, config.as_deref(), user)?;
                let mut lines = describe(&installed.state);
                if !installed.variables.is_empty() {
                    lines.push((
                        "Variables",
                        format!("{}, as they are set now", installed.variables.join(", ")),
                    ));
                }
                screen.show(&installed, || facts(lines))
            }
            Self::Status(service) => {
                let (state, golem) = (service.open()?.state(), Status::read(&service.folder.path).ok());
                let folder = shell_path(&service.folder.path);
                let mut lines = match state.installed {
                    true => describe(&state),
                    false => vec![("Service", format!("none; `bardo service install {folder}` makes one"))],
                };
                lines.extend(golem.as_ref().map(|status| ("Golem", describe_state(status))));
                screen.show(&state, || facts(lines))
            }
            Self::Uninstall(service) => {
                service.open()?.uninstall()?;
                let folder = shell_path(&service.folder.path);
                screen.show(&json!({ "installed": false }), || {
                    format!("Its service is gone. No stop works until it runs again:\n\n  bardo run --dir {folder}")
                })
            }
        }
    }
}

fn describe(state: &ServiceState) -> Vec<(&'static str, String)> {
    let reboot = match (state.starts_at_boot, state.manager) {
        (true, _) => "it starts by itself",
        (false, ServiceManager::Launchd) => {
            "it starts when you log in, and does not run while the Mac sleeps"
        }
        (false, ServiceManager::Systemd) => {
            "it does NOT start until you log in; to mend that: sudo loginctl enable-linger $USER"
        }
    };
    vec![
        ("Service", format!("{}, {}", state.name, if state.active { "running" } else { "not running" })),
        ("Reboot", reboot.into()),
        ("File", shell_path(&state.file)),
        ("Log", state.log.clone()),
    ]
}
