//! `golem --bundled`: a Golem that `bardo deploy` has put somewhere. Its deployer learns how it stands from its log.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use bardo_cloud::Bundle;
use golem_chain::write_private;
use golem_defi::Override;
use golem_runtime::Status;

use crate::config::Config;
use crate::hosting::{Hosting, stop_flag};
use crate::inputs::ReadArgs;
use crate::screen::{self, Screen};

/// All that a bundle may hold.
pub(crate) const FILES: [&str; 5] = ["golem.toml", "STRATEGY.md", "grant.json", "pass.json", "history.csv"];
/// What follows a release's name in the log, at each stage of a start.
pub(crate) const HAS_KEY: &str = "has the key ";
pub(crate) const WAITS: &str = "waits for its grant";
pub(crate) const RUNS: &str = "is running";

/// The words of a log's line that tell how a release stands.
pub(crate) fn stage<'a>(line: &'a str, release: &str) -> Option<&'a str> {
    line.strip_prefix("note: release ")?.strip_prefix(release)?.strip_prefix(' ')
}

/// A file is written only when the bundle's copy of it has changed, so that an edit through Styx outlasts a restart.
fn unpack(folder: &Path) -> anyhow::Result<Bundle> {
    let text = std::env::var(Bundle::VARIABLE)
        .with_context(|| format!("--bundled is for `bardo deploy`, which sets {}", Bundle::VARIABLE))?;
    let text = text.strip_prefix('@').map_or(Ok(text.clone()), std::fs::read_to_string)?;
    let (bundle, kept) = (Bundle::unpack(&text)?, folder.join("unpacked"));
    let last =
        std::fs::read_to_string(&kept).ok().and_then(|text| Bundle::unpack(&text).ok()).unwrap_or_default();
    for name in FILES {
        if let Some(text) = bundle.files.get(name).filter(|text| last.files.get(name) != Some(text)) {
            write_private(&folder.join(name), text.trim_end(), true)?;
        } else if last.files.contains_key(name) && !bundle.files.contains_key(name) {
            let _ = std::fs::remove_file(folder.join(name));
        }
    }
    write_private(&kept, &text, true)?;
    Ok(bundle)
}

/// The key's disk is soon to be deleted, so its ether goes back once its grant is over.
fn give_back(config: &Config) -> anyhow::Result<()> {
    let (rpc, account) = config.account()?;
    let head = rpc.head()?;
    if account.holdings(&rpc, &head)?.revoked || account.grant().expiry() <= head.time {
        account.give_back(&rpc, &config.signer()?, None, |errand, hash| {
            screen::note(format_args!("done: {}, in {hash}", errand.what))
        })?;
    }
    Ok(())
}

pub(crate) fn run(folder: &Path, release: &str, read: &ReadArgs) -> anyhow::Result<()> {
    let (bundle, say) =
        (unpack(folder)?, |stage: &str| screen::note(format_args!("release {release} {stage}")));
    let (stop, load) =
        (stop_flag()?, || Config::load(Some(&folder.join(FILES[0])), &[]).map(|(config, _)| config));
    let (config, golem) = (load()?, folder.join("golem"));
    say(&format!("{HAS_KEY}{}", config.styx.own_key()?.address()));
    let waits = config.live && !config.grant.exists();
    if waits {
        say(WAITS);
    } else {
        let overrides = bundle.set.iter().map(|(key, value)| Override::new(key, value)).collect();
        let (besides, started) = (Default::default(), Some(format!("release {release} {RUNS}")));
        Hosting {
            folder: &golem,
            config,
            overrides,
            read,
            besides,
            rules_only: None,
            ticks: None,
            parent: None,
            started,
        }
        .run(Screen::new(false))?;
        let config = load()?;
        if config.live && Status::read(&golem)?.golem.is_none() {
            give_back(&config).unwrap_or_else(|error| {
                screen::warn(format_args!("the key's ether did not go back: {error:#}"))
            });
        }
    }
    // If it left, Docker would start a dead Golem again and again, and Fly could not pass it a request.
    while (waits || std::env::var_os("BARDO_LINGER").is_some()) && !stop.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
