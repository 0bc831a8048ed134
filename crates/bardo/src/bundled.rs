//! `golem --bundled`: a Golem that `bardo deploy` has put somewhere. Its deployer learns how it stands from its log.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use bardo_cloud::Bundle;
use golem_defi::Override;
use golem_evm::write_private;
use golem_runtime::Status;

use crate::config::Config;
use crate::hosting::{Hosting, stop_flag};
use crate::inputs::ReadArgs;
use crate::screen::{self, Screen};

/// All that a bundle may hold.
pub(crate) const FILES: [&str; 5] = ["golem.toml", "STRATEGY.md", "grant.json", "pass.json", "history.csv"];
/// The bundle whose files are on the disk, and the last one that a Golem started with.
const LAID: &str = "unpacked";
const PROVEN: &str = "proven";
/// What follows a release's name in the log, at each stage of a start.
pub(crate) const HAS_KEY: &str = "has the key ";
pub(crate) const WAITS: &str = "waits for its grant";
pub(crate) const FALLS_BACK: &str = "cannot run, so its last strategy and settings do: ";
pub(crate) const RUNS: &str = "is running";

/// The words of a log's line that tell how a release stands.
pub(crate) fn stage<'a>(line: &'a str, release: &str) -> Option<&'a str> {
    line.strip_prefix("note: release ")?.strip_prefix(release)?.strip_prefix(' ')
}

fn stored(folder: &Path, name: &str) -> Option<Bundle> {
    Bundle::unpack(&std::fs::read_to_string(folder.join(name)).ok()?).ok()
}

/// A file is written only when the bundle's copy of it has changed, so that an edit through Styx outlasts a restart.
fn lay(folder: &Path, bundle: &Bundle) -> anyhow::Result<()> {
    let last = stored(folder, LAID).unwrap_or_default();
    for name in FILES {
        if let Some(text) = bundle.files.get(name).filter(|text| last.files.get(name) != Some(text)) {
            write_private(&folder.join(name), text.trim_end(), true)?;
        } else if last.files.contains_key(name) && !bundle.files.contains_key(name) {
            let _ = std::fs::remove_file(folder.join(name));
        }
    }
    Ok(write_private(&folder.join(LAID), &bundle.pack(), true)?)
}

/// The key's disk is soon to be deleted, so its ether goes back once its grant is over.
fn give_back(config: &Config) -> anyhow::Result<()> {
    let (rpc, account) = config.account()?;
    let head = rpc.head()?;
    if account.holdings(&rpc, &head)?.revoked || account.grant().expiry() <= head.time {
        account.return_funds(&rpc, &config.signer()?, None, |tx, hash| {
            screen::note(format_args!("done: {}, in {hash}", tx.what))
        })?;
    }
    Ok(())
}

fn load(folder: &Path) -> anyhow::Result<Config> {
    Config::load(Some(&folder.join(FILES[0])), &[]).map(|(config, _)| config)
}

/// Runs the Golem until it is dead or is stopped. Returns at once, with true, if it waits for its grant.
fn live(folder: &Path, bundle: &Bundle, read: &ReadArgs, say: &dyn Fn(&str)) -> anyhow::Result<bool> {
    let (config, golem) = (lay(folder, bundle).and_then(|()| load(folder))?, folder.join("golem"));
    say(&format!("{HAS_KEY}{}", config.styx.own_key()?.address()));
    if config.live && !config.grant.exists() {
        say(WAITS);
        return Ok(true);
    }
    let started = || {
        write_private(&folder.join(PROVEN), &bundle.pack(), true).unwrap_or_else(screen::warn);
        say(RUNS);
    };
    let (overrides, besides) =
        (bundle.set.iter().map(|(key, value)| Override::new(key, value)).collect(), Default::default());
    Hosting {
        folder: &golem,
        config,
        overrides,
        read,
        besides,
        rules_only: None,
        ticks: None,
        parent: None,
        started: Some(&started),
    }
    .run(Screen::new(false))?;
    let config = load(folder)?;
    if config.live && Status::read(&golem)?.golem.is_none() {
        give_back(&config)
            .unwrap_or_else(|error| screen::warn(format_args!("the key's ether did not go back: {error:#}")));
    }
    Ok(false)
}

/// The last strategy and settings that ran, with the newest grant and pass.
fn fallback(folder: &Path, new: &Bundle) -> Option<Bundle> {
    let (mut proven, mut mixed) = (stored(folder, PROVEN)?, new.clone());
    mixed.files.extend(FILES[..2].iter().filter_map(|name| proven.files.remove_entry(*name)));
    mixed.set = proven.set;
    (mixed != *new).then_some(mixed)
}

pub(crate) fn run(folder: &Path, release: &str, read: &ReadArgs) -> anyhow::Result<()> {
    let text = std::env::var(Bundle::VARIABLE)
        .with_context(|| format!("--bundled is for `bardo deploy`, which sets {}", Bundle::VARIABLE))?;
    let bundle = Bundle::unpack(&text.strip_prefix('@').map_or(Ok(text.clone()), std::fs::read_to_string)?)?;
    let stop = stop_flag()?;
    let waits = match live(folder, &bundle, read, &|stage| {
        screen::note(format_args!("release {release} {stage}"))
    }) {
        // A slip in an edit must not leave a position unwatched.
        Err(error) if let Some(older) = fallback(folder, &bundle).filter(|_| crate::is_bad_input(&error)) => {
            screen::note(format_args!(
                "release {release} {FALLS_BACK}{}",
                format!("{error:#}").lines().next().unwrap_or("")
            ));
            live(folder, &older, read, &|_| ())?
        }
        outcome => outcome?,
    };
    // If it left, Docker would start a dead Golem again and again, and Fly could not pass it a request.
    while (waits || std::env::var_os("BARDO_LINGER").is_some()) && !stop.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
