//! Managing a Golem on its owner's own server or account: its status, requests, backups, upgrades and its end.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bardo_user::{Proposal, User, printable, shell_path};
use golem_core::Untrusted;
use golem_custody::Grant;
use golem_evm::{Clock, SystemClock};
use golem_runtime::Request;
use golem_setup::GolemSetup;
use golem_setup::bundled::GRANT_FILE;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::error::DeployError;
use crate::ship::Restart;

/// How long a Golem is given to send its key's ether back.
const GAS_RETURN_SECONDS: u32 = 60;

/// What the provider says of a Golem's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessState {
    /// It runs.
    Running,
    /// It is there, and does not run.
    Stopped,
    /// It is not there.
    Absent,
}

impl fmt::Display for ProcessState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a deployed Golem stands.
pub struct DeployedStatus {
    /// What its provider says.
    pub state: ProcessState,
    /// What `bardo status --json` would print there, if it could be asked.
    pub golem: Option<Value>,
    /// Its latest log, if it is there and is not running.
    pub log: Vec<String>,
    /// What to tell its owner before all else, if it has or may have a position with no working stop.
    pub alarm: Option<String>,
}

/// A deployed Golem's answer to a request.
#[derive(Serialize, Deserialize)]
pub struct DeployedReply {
    /// The answer, in words.
    pub message: Untrusted,
    /// Whether a host was running it.
    pub running: bool,
    /// Whether its program is up and yet runs no Golem, so that nothing acts on the request.
    #[serde(skip)]
    pub is_stalled: bool,
}

/// A Golem names itself in commands by its folder `there`. Its owner types them with the folder that stands for it `here`.
fn rename_in_commands(value: &mut Value, there: &str, here: &str) {
    match value {
        Value::String(text) => {
            let restarted =
                text.replace(&format!("`bardo run --dir {there}`"), &format!("`bardo upgrade {here}`"));
            *text = restarted.replace(&format!(" {there}`"), &format!(" {here}`"));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rename_in_commands(item, there, here)),
        Value::Object(fields) => fields.values_mut().for_each(|field| rename_in_commands(field, there, here)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

impl Deployment {
    /// Asks the provider, and the Golem itself if it can be reached.
    pub fn status(&self) -> Result<DeployedStatus, DeployError> {
        let target = self.target()?;
        let Some(found) = self.inspect(&*target)? else {
            let alarm = self.alarm_for_silence();
            return Ok(DeployedStatus { state: ProcessState::Absent, golem: None, log: Vec::new(), alarm });
        };
        let state = if found.is_running { ProcessState::Running } else { ProcessState::Stopped };
        let mut golem: Option<Value> =
            target.ask(&["status"]).ok().and_then(|answer| serde_json::from_str(&answer).ok());
        if let Some(status) = &mut golem
            && let Some(there) = status["name"].as_str().map(String::from)
        {
            rename_in_commands(status, &there, &shell_path(&self.folder));
        }
        let alarm = match &golem {
            Some(status) => status["verdict"].as_str().filter(|_| status["unguarded"] == true).map(printable),
            None => self.alarm_for_silence().filter(|_| !found.is_running),
        };
        let is_trading = golem.as_ref().is_some_and(|status| status["running"] == true);
        let log = if is_trading { Vec::new() } else { target.logs()? };
        Ok(DeployedStatus { state, golem, log, alarm })
    }

    /// For a Golem that cannot be asked what it holds, if it has a grant.
    fn alarm_for_silence(&self) -> Option<String> {
        let (name, grant) = (shell_path(&self.folder), Grant::read(&self.folder.join(GRANT_FILE)).ok()?);
        (!grant.is_marked_revoked()).then(|| {
            format!(
                "Not running, so whatever it holds has no working stop. `bardo exit {name}` sells everything now; \
                 `bardo upgrade {name}` starts it."
            )
        })
    }

    /// Passes on an owner's request.
    pub fn request(&self, request: Request, user: &Arc<dyn User>) -> Result<DeployedReply, DeployError> {
        let target = self.target()?;
        let found = self
            .inspect(&*target)?
            .ok_or_else(|| DeployError::Failed(format!("{} is not there", self.place)))?;
        let answer = target.ask(&[request.name()])?;
        let mut reply: DeployedReply = serde_json::from_str(&answer)
            .map_err(|error| DeployError::Failed(format!("its answer cannot be read: {error}")))?;
        // The program ended when the last Golem died, and a stopped one cannot sell.
        if request == Request::Succeed || (request == Request::Dissolve && !found.is_running) {
            self.ship(Restart::Always, user)?;
        }
        reply.is_stalled =
            !reply.running && found.is_running && !matches!(request, Request::Succeed | Request::Kill);
        Ok(reply)
    }

    /// What `bardo backup` would write there.
    pub fn backup(&self) -> Result<Vec<u8>, DeployError> {
        Ok(bardo_cloud::fetch_backup(&*self.target()?)?)
    }

    /// The latest lines of its log, oldest first.
    pub fn logs(&self) -> Result<Vec<String>, DeployError> {
        Ok(self.target()?.logs()?)
    }

    /// Chooses what the next [`Self::upgrade`] runs: a program on a server, and an image anywhere else.
    pub fn set_version(&mut self, image: Option<String>, program: Option<&Path>) -> Result<(), DeployError> {
        match (self.place.image(), image, program) {
            (_, None, None) => {}
            (Some(old), Some(new), None) => *old = new,
            (None, None, Some(program)) => self.program = Some(std::path::absolute(program)?),
            _ => {
                return Err(DeployError::Input(
                    "a server takes --program, and any other place --image".into(),
                ));
            }
        }
        Ok(())
    }

    /// Restarts it on its program and the folder's files. It keeps its books and its position.
    pub fn upgrade(&self, user: &Arc<dyn User>) -> Result<(), DeployError> {
        self.ship(Restart::WithProgram, user)?;
        self.save()
    }

    /// Fetches its records and its key's ether, asks, and deletes it with its disk. Its grant must be over.
    pub fn destroy(&self, user: &Arc<dyn User>) -> Result<(), DeployError> {
        let setup = self.setup(user)?;
        let target = self.target()?;
        if setup
            .read_grant()
            .is_ok_and(|grant| !grant.is_marked_revoked() && grant.expiry() > SystemClock.now())
        {
            let help = format!(
                "`bardo dissolve` sells its position, and `bardo revoke --config {}` ends the grant",
                shell_path(&self.settings_path())
            );
            return Err(DeployError::Input(format!(
                "its grant is still in force, and nothing would watch its position: {help}"
            )));
        }
        let mut warning = format!("This deletes {}, with the Golem's key.", self.place);
        if self.inspect(&*target)?.is_some() {
            if let Err(error) = self.collect_gas(&setup) {
                user.warn(&format!("its key may still hold ether: {error}"));
                warning += " Any ether that the key holds is lost.";
            }
            let path = self.folder.join(format!("last-{}.tar.gz", SystemClock.now().unix()));
            warning += &match self.backup().and_then(|archive| Ok(std::fs::write(&path, archive)?)) {
                Ok(()) => {
                    format!(" Its journal and trades are in {}, for `bardo restore`.", shell_path(&path))
                }
                Err(error) => format!(" Its journal and trades could not be fetched: {error}."),
            };
        }
        if !target.is_vacant()? {
            user.confirm(&Proposal::text(warning, "nothing was deleted"))?;
        }
        Ok(target.destroy()?)
    }

    /// A Golem whose grant is over returns its key's ether when it starts, so this restarts it and waits.
    fn collect_gas(&self, setup: &GolemSetup) -> Result<(), DeployError> {
        if !setup.settings.custody.grant.exists() {
            return Ok(());
        }
        let (rpc, account) = setup.account()?;
        if account.next_return(&rpc, None)?.is_some() {
            self.ship(Restart::Always, &setup.user)?;
        }
        for _ in 0..GAS_RETURN_SECONDS {
            if account.next_return(&rpc, None)?.is_none() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_secs(1));
        }
        Err(DeployError::Failed(format!("it has not sent it back in {GAS_RETURN_SECONDS} seconds")))
    }
}
