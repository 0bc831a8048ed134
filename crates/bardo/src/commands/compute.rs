//! `bardo compute`

use std::os::unix::process::CommandExt;

use bardo_compute::{ComputeService, ComputeSettings};
use bardo_console::screen::{self, Screen};
use bardo_console::stop_flag;
use serde_json::json;

use super::serving::{self, ServeArgs};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sell hosting for x402 payments, until Ctrl-C. Its Golems run on.
    Serve(ServeArgs),
    #[command(flatten)]
    Database(super::backup::DatabaseCommand),
}

fn read(serve: &ServeArgs) -> anyhow::Result<ComputeSettings> {
    serving::configure(&serve.entries()?, ComputeSettings::set)
}

/// glibc gives threads up to eight heaps a core, and each stays as large as it ever was. Compute's threads come and go,
/// so it would creep up through them all. Without unsafe code, only a new start can set fewer.
fn restart_with_few_heaps() {
    const HEAPS: &str = "MALLOC_ARENA_MAX";
    if cfg!(target_env = "gnu")
        && std::env::var_os(HEAPS).is_none()
        && let Ok(own) = std::env::current_exe()
    {
        // It returns only if it fails, and the service then runs as it is.
        let _ = std::process::Command::new(own).args(std::env::args_os().skip(1)).env(HEAPS, "2").exec();
    }
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let serve = match self {
            Self::Serve(serve) => serve,
            Self::Database(command) => return command.run(
                (
                    screen,
                    "\nFirst send back to the treasury any USDC that you have swept from it since the backup. Golems that have ended since then may be refunded, and the treasury must cover that.",
                ),
                read,
                ComputeService::back_up,
                ComputeService::restore,
            ),
        };
        restart_with_few_heaps();
        let (stop, service) = (stop_flag()?, ComputeService::start(read(&serve)?, screen::service_warning)?);
        let (url, treasury) = (service.url(), service.treasury().to_string());
        let lines = vec![
            ("URL", url.into()),
            ("Treasury", treasury.clone()),
            ("Routes", format!("{url}/openapi.json")),
        ];
        serving::run(screen, "Bardo Compute", (json!({ "url": url, "treasury": treasury }), lines), &stop)
    }
}
