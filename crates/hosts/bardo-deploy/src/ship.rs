//! Sends a deployment's folder to its place, and waits until the Golem runs there.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bardo_cloud::{DeployTarget, TargetSpec};
use bardo_owner::{GrantContext, GrantTerms, IssuedGrant};
use bardo_user::{User, shell_path};
use golem_core::{Span, Untrusted};
use golem_defi::{Override, Trading};
use golem_evm::{Address, OwnerSigner};
use golem_runtime::StrategyFile;
use golem_settings::{GolemSettings, set_in_file};
use golem_setup::GolemSetup;
use golem_setup::bundled::StartStage;

use crate::deployment::Deployment;
use crate::error::DeployError;
use crate::packing::pack;
use crate::program::embedded_golem;

/// How long a start may take, with its image to fetch.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_POLL: Duration = Duration::from_secs(20);

/// When a Golem that is running is started again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Restart {
    IfChanged,
    Always,
    /// Always, and a server is sent the program too.
    WithProgram,
}

/// Sends a grant or a pass that has just been written to the Golem that it is for, if that is a deployed one.
pub fn deliver_credentials(setup: &GolemSetup) -> Result<(), DeployError> {
    let custody = &setup.settings.custody;
    let folder = custody.grant.parent().unwrap_or(Path::new(""));
    if custody.address.is_some()
        && let Some(deployment) = Deployment::open(folder)?
    {
        deployment.ship(Restart::IfChanged, &setup.user).map_err(|error| {
            DeployError::context(
                error,
                format!("it has not reached the Golem; `bardo upgrade {}` sends it", shell_path(folder)),
            )
        })?;
    }
    Ok(())
}

/// Signs a grant for a Golem wherever it runs, and ends the earlier one only once the Golem has the new one.
pub fn grant_and_deliver(
    context: &GrantContext,
    terms: &GrantTerms,
    owner: &OwnerSigner,
    overrides: &[Override],
) -> Result<IssuedGrant, DeployError> {
    let pending = context.sign(terms, owner, overrides)?;
    deliver_credentials(&context.setup)?;
    Ok(pending.finish()?)
}

impl Deployment {
    /// Has the place run what the folder holds, and waits until it does. Returns whether it had to start it.
    pub(crate) fn ship(&self, restart: Restart, user: &Arc<dyn User>) -> Result<bool, DeployError> {
        let target = self.target()?;
        let settings = self.setup(user)?.settings;
        // A mistake that can be found here must not cost the Golem a restart.
        let overrides = self.overrides.iter().map(|(key, value)| Override::new(key, value)).collect();
        let strategy = StrategyFile::new(settings.strategy_path(), overrides).load()?;
        Trading::new(&strategy, settings.chain.tick.unwrap_or(Span::HOUR), true, &[])?;

        let found = self.inspect(&*target)?;
        let mut release = pack(self, &settings, &**user)?;
        let has_run_before = settings.custody.address.is_some();
        let is_current = found.as_ref().is_some_and(|found| found.is_running && found.label == release.label);
        if is_current && has_run_before && restart == Restart::IfChanged {
            return Ok(false);
        }
        if found.is_none() && has_run_before {
            user.warn(&format!("{} had gone, and is made again", self.place));
        }
        if matches!(self.place, TargetSpec::Ssh { .. })
            && (restart == Restart::WithProgram || found.is_none())
        {
            release.program = Some(self.read_program()?);
        }
        user.note(&format!("starting it in {}", self.place));
        target.deploy(&release)?;
        self.wait_for_start(&*target, &release.id, &settings)?;
        Ok(true)
    }

    fn read_program(&self) -> Result<Vec<u8>, DeployError> {
        match &self.program {
            Some(path) => std::fs::read(path)
                .map_err(|error| DeployError::context(error, format!("cannot read {}", shell_path(path)))),
            None => {
                embedded_golem().map_err(|error| DeployError::context(error, "give --program FILE, since"))
            }
        }
    }

    /// Records the key that the Golem has made. Another key than before means that its disk was lost, so the grant
    /// and the pass of the old one are set aside.
    fn record_key(&self, key: Address, settings: &GolemSettings) -> Result<(), DeployError> {
        let was_lost = settings.custody.address.is_some();
        for file in [&settings.custody.grant, &settings.styx.pass] {
            if was_lost && file.exists() {
                std::fs::rename(file, file.with_added_extension("old"))?;
            }
        }
        set_in_file(&self.settings_path(), "custody", "address", &key.to_string())?;
        if was_lost {
            return Err(DeployError::Failed("its disk was lost, with its key and its books, and what it held is still in your account. Give your `bardo deploy` command again for a new Golem".into()));
        }
        Ok(())
    }

    fn wait_for_start(
        &self,
        target: &dyn DeployTarget,
        release: &str,
        settings: &GolemSettings,
    ) -> Result<(), DeployError> {
        let mut known_key = settings.custody.address;
        let start = Instant::now();
        let mut wait = Duration::from_millis(200);
        loop {
            std::thread::sleep(wait);
            let log = target.logs()?;
            let stage = |line: &str| StartStage::from_log_line(line, release);
            for line in log.iter().skip_while(|line| stage(line).is_none()) {
                match stage(line) {
                    Some(StartStage::AwaitsGrant | StartStage::Running) => return Ok(()),
                    Some(StartStage::HasKey(key)) if known_key == Some(key) => {}
                    Some(StartStage::HasKey(key)) => {
                        self.record_key(key, settings)?;
                        known_key = Some(key);
                    }
                    Some(StartStage::FellBack(cause)) => {
                        return Err(DeployError::Input(format!(
                            "it has gone back to its last strategy and settings, since {}",
                            Untrusted::from(cause)
                        )));
                    }
                    None if let Some(cause) = line.strip_prefix("error: ") => {
                        return Err(DeployError::Failed(format!(
                            "it cannot run there, so nothing watches any position that it has; it is tried again and again: {}",
                            Untrusted::new(cause)
                        )));
                    }
                    None => {}
                }
            }
            if start.elapsed() >= START_TIMEOUT {
                let last = Untrusted::new(log.last().map_or("nothing", String::as_str));
                return Err(DeployError::Failed(format!(
                    "it has not started in five minutes; its log ends with: {last}"
                )));
            }
            wait = wait.mul_f64(1.5).min(LONGEST_POLL);
        }
    }
}
