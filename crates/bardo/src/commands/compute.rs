//! `bardo compute`

use std::os::unix::process::CommandExt;

use bardo_compute::{Service, Settings};
use serde_json::json;

use crate::hosting::stop_flag;
use crate::screen::Screen;
use crate::serving::{self, Serve};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sell hosting for x402 payments, until Ctrl-C. Its Golems run on.
    Serve(Serve),
    #[command(flatten)]
    Keep(super::backup::OfService),
}

fn read(serve: &Serve) -> anyhow::Result<Settings> {
    let mut settings = Settings::default();
    serve.configure(|key, value, folder| settings.set(key, value, folder)).map(|()| settings)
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
            Self::Keep(command) => return command.run(
                (
                    screen,
                    "\nGolems that have ended since may be refunded, so put back what you have swept since.",
                ),
                read,
                Service::back_up,
                Service::restore,
            ),
        };
        restart_with_few_heaps();
        let (stop, service) = (stop_flag()?, Service::start(read(&serve)?, crate::screen::complain)?);
        let (url, treasury) = (service.url(), service.treasury().to_string());
        let lines = vec![
            ("URL", url.into()),
            ("Treasury", treasury.clone()),
            ("Routes", format!("{url}/openapi.json")),
        ];
        serving::run(screen, "Bardo Compute", (json!({ "url": url, "treasury": treasury }), lines), &stop)
    }
}
