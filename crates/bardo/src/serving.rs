//! What `compute serve`, `styx serve` and `gateway serve` share.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use golem_defi::Override;
use serde_json::Value;

use crate::inputs::BadInput;
use crate::screen::{Screen, facts, heading};
use crate::settings_file;

const LISTS: [&str; 7] =
    ["regions", "machines.urls", "chain.rpc", "golems.rpc", "admin.allow", "aliases", "lethe.reviewers"];

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// Its settings, in TOML; the flags here override them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// An endpoint of Base or Base Sepolia, or $NAME for one in the environment
    #[arg(long, value_name = "URL")]
    rpc: Option<String>,
    /// Where to listen [default: 127.0.0.1, on 8402 for Compute, 8403 for Styx and 8404 for the gateway]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The folder for its keys and its data [default: bardo-compute, bardo-styx or bardo-gateway]
    #[arg(long, value_name = "DIR")]
    dir: Option<String>,
    /// Override any setting
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
}

impl Serve {
    /// Gives `set` each key and value, with the folder that a path in it starts from.
    pub(crate) fn configure<E: ToString>(
        &self,
        mut set: impl FnMut(&str, &str, &Path) -> Result<(), E>,
    ) -> anyhow::Result<()> {
        if let Some(path) = &self.config {
            let folder = path.parent().unwrap_or(Path::new(""));
            for line in settings_file::read(path, &LISTS)? {
                line.apply(|key, value| set(key, value, folder).map_err(|error| error.to_string()))?;
            }
        }
        for (key, value) in [("chain.rpc", &self.rpc), ("listen", &self.listen), ("dir", &self.dir)] {
            value
                .iter()
                .try_for_each(|value| set(key, value, Path::new("")))
                .map_err(|error| BadInput(error.to_string()))?;
        }
        for flag in &self.overrides {
            set(flag.key(), flag.value(), Path::new(""))
                .map_err(|error| BadInput(format!("--set: {}", error.to_string())))?;
        }
        Ok(())
    }
}

/// Says that a service is ready, on one line if that is in JSON, and waits until it is to stop.
pub(crate) fn run(
    screen: Screen,
    name: &str,
    (json, lines): (Value, Vec<(&str, String)>),
    stop: &AtomicBool,
) -> anyhow::Result<()> {
    let text = if screen.is_json() {
        json.to_string()
    } else {
        heading(format_args!("{name} is running")) + facts(lines).trim_end()
    };
    writeln!(std::io::stdout(), "{text}")?;
    while !stop.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
