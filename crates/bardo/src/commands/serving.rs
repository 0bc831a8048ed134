//! What `compute serve`, `styx serve` and `gateway serve` share.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bardo_console::screen::{Screen, facts, heading};
use golem_defi::Override;
use golem_settings::{SettingEntry, read_entries};
use serde_json::Value;

const LISTS: [&str; 7] =
    ["regions", "machines.urls", "chain.rpc", "golems.rpc", "admin.allow", "aliases", "lethe.reviewers"];

#[derive(clap::Args)]
pub(crate) struct ServeArgs {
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

impl ServeArgs {
    /// The file's settings, and then the flags'.
    pub(crate) fn entries(&self) -> anyhow::Result<Vec<SettingEntry>> {
        let mut entries = self.config.as_ref().map_or(Ok(Vec::new()), |path| read_entries(path, &LISTS))?;
        for (flag, key, value) in [
            ("--rpc", "chain.rpc", &self.rpc),
            ("--listen", "listen", &self.listen),
            ("--dir", "dir", &self.dir),
        ] {
            entries.extend(value.iter().map(|value| SettingEntry::flag(flag, key, value)));
        }
        entries.extend(self.overrides.iter().map(SettingEntry::from_override));
        Ok(entries)
    }
}

/// A service's settings, from its defaults and these entries. `set` takes a key, a value, and the folder that a path
/// in it starts from.
pub(crate) fn configure<S: Default>(
    entries: &[SettingEntry],
    set: fn(&mut S, &str, &str, &Path) -> Result<(), bardo_serve::Error>,
) -> anyhow::Result<S> {
    let mut settings = S::default();
    for entry in entries {
        set(&mut settings, &entry.key, entry.value()?, &entry.folder).map_err(|error| entry.error(error))?;
    }
    Ok(settings)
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
