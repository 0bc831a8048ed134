//! Runs a Golem from the bundle of files that `bardo deploy` has sent to its machine. The deployer learns how the
//! start went by reading a [`StartStage`] from the log.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bardo_cloud::Bundle;
use bardo_user::User;
use golem_defi::Override;
use golem_evm::{Address, write_private};
use golem_market_data::ReadOptions;
use golem_runtime::Status;

use crate::GolemSetup;
use crate::error::SetupError;
use crate::launch::{FinishedRun, Launch, RunHooks};

/// A bundle's settings.
pub const SETTINGS_FILE: &str = "golem.toml";
/// A bundle's strategy.
pub const STRATEGY_FILE: &str = "STRATEGY.md";
/// A bundle's grant.
pub const GRANT_FILE: &str = "grant.json";
/// A bundle's pass for Styx.
pub const PASS_FILE: &str = "pass.json";
/// A bundle's prices, to warm up on.
pub const HISTORY_FILE: &str = "history.csv";

/// The bundle whose files are on the disk.
const UNPACKED_FILE: &str = "unpacked";
/// The last bundle that a Golem started with.
const LAST_GOOD_FILE: &str = "proven";

const HAS_KEY: &str = "has the key ";
const AWAITS_GRANT: &str = "waits for its grant";
const FELL_BACK: &str = "cannot run, so its last strategy and settings do: ";
const RUNNING: &str = "is running";

/// How far a release has come in starting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartStage {
    /// It has made or found this key.
    HasKey(Address),
    /// It is to trade live, and has no grant yet.
    AwaitsGrant,
    /// The new files are wrong for this reason, so the last good ones run.
    FellBack(String),
    /// The Golem runs.
    Running,
}

impl StartStage {
    /// The stage that a line of the log reports for this release, if it does.
    pub fn from_log_line(line: &str, release: &str) -> Option<Self> {
        let words = line.strip_prefix("note: release ")?.strip_prefix(release)?.strip_prefix(' ')?;
        match words {
            AWAITS_GRANT => Some(Self::AwaitsGrant),
            RUNNING => Some(Self::Running),
            _ if let Some(key) = words.strip_prefix(HAS_KEY) => key.trim().parse().ok().map(Self::HasKey),
            _ => words.strip_prefix(FELL_BACK).map(|cause| Self::FellBack(cause.into())),
        }
    }
}

impl fmt::Display for StartStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HasKey(key) => write!(f, "{HAS_KEY}{key}"),
            Self::AwaitsGrant => f.write_str(AWAITS_GRANT),
            Self::FellBack(cause) => write!(f, "{FELL_BACK}{cause}"),
            Self::Running => f.write_str(RUNNING),
        }
    }
}

/// A deployed Golem to run.
pub struct BundledLaunch<'a> {
    /// The disk that outlasts the program. The Golem's own folder is `golem` inside it.
    pub folder: &'a Path,
    /// What the deployer calls this start.
    pub release: &'a str,
    /// How to read its prices.
    pub read_options: ReadOptions,
    /// Its notes must reach the log as lines that start with `note: `.
    pub user: Arc<dyn User>,
    /// What the program supplies.
    pub hooks: RunHooks,
    /// Is called when the Golem has died or been stopped, which may be long before [`Self::run`] returns.
    pub on_finish: &'a dyn Fn(&FinishedRun),
}

impl BundledLaunch<'_> {
    /// Runs the bundle that the environment holds or names.
    pub fn run(&self) -> Result<(), SetupError> {
        let bundle = bundle_from_environment()?;
        let report = |stage: StartStage| self.user.note(&format!("release {} {stage}", self.release));
        let older = self.fallback(&bundle);
        let has_run = match self.run_bundle(&bundle, older.is_none(), &report) {
            // A mistake in an edit must not leave a position unwatched.
            Err(error)
                if error.is_bad_input()
                    && let Some(older) = older =>
            {
                report(StartStage::FellBack(error.to_string().lines().next().unwrap_or("").into()));
                self.run_bundle(&older, true, &|_| ())?
            }
            outcome => outcome?,
        };
        // If the program exited, Docker would restart a dead Golem endlessly, and Fly could not pass it a request.
        let lingers = !has_run || std::env::var_os("BARDO_LINGER").is_some();
        while lingers && !self.hooks.stop.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    /// Runs the Golem until it is dead or is stopped. Returns false at once if it has to wait for its grant.
    fn run_bundle(
        &self,
        bundle: &Bundle,
        is_last_resort: bool,
        report: &dyn Fn(StartStage),
    ) -> Result<bool, SetupError> {
        self.unpack(bundle)?;
        let setup = self.load()?;
        report(StartStage::HasKey(setup.styx_key()?.address()));
        if setup.settings.is_live() && !setup.settings.custody.grant.exists() {
            report(StartStage::AwaitsGrant);
            return Ok(false);
        }
        let on_start = || {
            if let Err(error) = write_private(&self.folder.join(LAST_GOOD_FILE), &bundle.pack(), true) {
                self.user.warn(&error.to_string());
            }
            report(StartStage::Running);
        };
        let golem = self.folder.join("golem");
        let mut launch = Launch {
            overrides: bundle.set.iter().map(|(key, value)| Override::new(key, value)).collect(),
            read_options: self.read_options.clone(),
            on_start: Some(&on_start),
            keeps_last_good: is_last_resort,
            ..Launch::new(&golem, setup, self.hooks.clone())
        };
        let run = launch.run()?;
        (self.on_finish)(&run);
        run.unguarded.iter().for_each(|words| self.user.warn(words));
        if launch.setup.settings.is_live()
            && Status::read(&golem)?.golem.is_none()
            && let Err(error) = return_gas(&launch.setup)
        {
            self.user.warn(&format!("the key's ether did not go back: {error}"));
        }
        Ok(true)
    }

    fn load(&self) -> Result<GolemSetup, SetupError> {
        GolemSetup::from_file(&self.folder.join(SETTINGS_FILE), self.user.clone())
    }

    fn stored(&self, name: &str) -> Option<Bundle> {
        Bundle::unpack(&std::fs::read_to_string(self.folder.join(name)).ok()?).ok()
    }

    /// A file is written only when the bundle's copy of it has changed, so that an edit through Styx outlasts a restart.
    fn unpack(&self, bundle: &Bundle) -> Result<(), SetupError> {
        let last = self.stored(UNPACKED_FILE).unwrap_or_default();
        for name in [SETTINGS_FILE, STRATEGY_FILE, GRANT_FILE, PASS_FILE, HISTORY_FILE] {
            let path = self.folder.join(name);
            match bundle.files.get(name) {
                text if text == last.files.get(name) => {}
                Some(text) => write_private(&path, text.trim_end(), true)?,
                None => _ = std::fs::remove_file(path),
            }
        }
        Ok(write_private(&self.folder.join(UNPACKED_FILE), &bundle.pack(), true)?)
    }

    /// The last strategy and settings that ran, with the newest grant and pass.
    fn fallback(&self, new: &Bundle) -> Option<Bundle> {
        let mut last_good = self.stored(LAST_GOOD_FILE)?;
        let mut mixed = new.clone();
        mixed.files.extend(
            [SETTINGS_FILE, STRATEGY_FILE].into_iter().filter_map(|name| last_good.files.remove_entry(name)),
        );
        mixed.set = last_good.set;
        (mixed != *new).then_some(mixed)
    }
}

fn bundle_from_environment() -> Result<Bundle, SetupError> {
    let unset =
        |_| SetupError::Failed(format!("--bundled is for `bardo deploy`, which sets {}", Bundle::VARIABLE));
    let value = std::env::var(Bundle::VARIABLE).map_err(unset)?;
    let text = match value.strip_prefix('@') {
        Some(path) => std::fs::read_to_string(path)?,
        None => value,
    };
    Ok(Bundle::unpack(&text)?)
}

/// Sends the key's ether back to the owner once the grant is over, since the key's disk will soon be deleted.
fn return_gas(setup: &GolemSetup) -> Result<(), SetupError> {
    let (rpc, account) = setup.account()?;
    let head = rpc.head()?;
    if account.holdings(&rpc, &head)?.revoked || account.grant().expiry() <= head.time {
        account.return_funds(&rpc, &setup.signer()?, None, |transaction, hash| {
            setup.user.note(&format!("done: {}, in {hash}", transaction.what))
        })?;
    }
    Ok(())
}
