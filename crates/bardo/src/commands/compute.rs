//! `bardo compute`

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
