//! `bardo compute`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use bardo_compute::{Service, Settings};
use golem_chain::{Clock, SystemClock};
use golem_core::Untrusted;
use golem_defi::Override;
use serde_json::json;

use crate::hosting::stop_flag;
use crate::inputs::BadInput;
use crate::screen::{self, Screen, facts, heading};
use crate::settings_file;

const LISTS: [&str; 5] = ["regions", "machines.urls", "chain.rpc", "golems.rpc", "admin.allow"];

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sell hosting for x402 payments, until Ctrl-C. Its Golems run on.
    Serve(Serve),
}

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// A compute.toml; the flags here override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// An endpoint of Base or Base Sepolia, or $NAME for one in the environment
    #[arg(long, value_name = "URL")]
    rpc: Option<String>,
    /// Where to listen [default: 127.0.0.1:8402]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The folder for its keys, database, machines and snapshots [default: bardo-compute]
    #[arg(long, value_name = "DIR")]
    dir: Option<String>,
    /// Override any setting, such as pool.size=2
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
}

pub(crate) fn start(mut settings: Settings, overrides: &[Override]) -> anyhow::Result<Service> {
    for flag in overrides {
        settings
            .set(flag.key(), flag.value(), Path::new(""))
            .map_err(|error| BadInput(format!("--set: {error}")))?;
    }
    Ok(Service::start(settings, |line| screen::tell(SystemClock.now(), Untrusted::new(line)))?)
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (Self::Serve(serve), stop, mut settings) = (self, stop_flag()?, Settings::default());
        if let Some(path) = &serve.config {
            let folder = path.parent().unwrap_or(Path::new(""));
            for line in settings_file::read(path, &LISTS)? {
                line.apply(|key, value| settings.set(key, value, folder).map_err(|error| error.to_string()))?;
            }
        }
        for (key, value) in [("chain.rpc", serve.rpc), ("listen", serve.listen), ("dir", serve.dir)] {
            value.map(|value| settings.set(key, &value, Path::new(""))).transpose()?;
        }
        let service = start(settings, &serve.overrides)?;
        let (url, treasury) = (service.url(), service.treasury().to_string());
        let text = match screen.is_json() {
            true => json!({ "url": url, "treasury": treasury }).to_string(),
            false => {
                heading("Bardo Compute is running")
                    + facts([
                        ("URL", url.into()),
                        ("Treasury", treasury),
                        ("Routes", format!("{url}/openapi.json")),
                    ])
                    .trim_end()
            }
        };
        writeln!(std::io::stdout(), "{text}")?;
        while !stop.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}
