//! Provisions a folder for a Golem that its owner runs. The session is kept there, so a second call carries on.

use std::path::Path;
use std::time::Duration;

use bardo_compute_api::ProvisionStep;
use bardo_owner::{GrantContext, OwnerError};
use bardo_provision::{
    Halt, Pipeline, ProvisionEvent, Provisioner, Session, StepAttempt, StepError, StepOutcome,
};
use bardo_user::shell_path;
use golem_evm::{Address, ChainError, Clock, OwnerSigner, SystemClock, write_private};
use golem_setup::{GolemSetup, SetupError};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::DeployError;
use crate::spec::{DeploySpec, check_is_empty};

const SESSION_FILE: &str = "session.json";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct StoredSession {
    version: u64,
    session: Session,
}

/// A folder that is ready to run.
pub struct PreparedFolder {
    /// What came of each step.
    pub session: Session,
    /// The address of the Golem's key, unless it trades on paper.
    pub key: Option<String>,
    /// The command that runs it.
    pub command: String,
}

struct FolderProvisioner<'a> {
    spec: &'a DeploySpec,
    folder: &'a Path,
    /// Who gives the grant, unless the Golem trades on paper.
    owner: Option<(&'a OwnerSigner, Address)>,
    last_stored: Session,
    /// The pipeline keeps only an error's words, and the caller needs its type.
    last_error: Option<DeployError>,
}

impl DeploySpec {
    /// Sets up a folder with the Golem's settings, and for a live one its key and grant.
    pub fn prepare_folder(
        &self,
        folder: &Path,
        signer: Option<&OwnerSigner>,
    ) -> Result<PreparedFolder, DeployError> {
        let signer = self.grantor(signer)?;
        let owner = signer.zip(signer.map(|signer| self.account_of(signer)).transpose()?);
        let address = owner.map(|(_, address)| address.to_string()).unwrap_or_default();
        let manifest = json!([self.text, Vec::from_iter(self.override_pairs()), self.custody()]);
        let last_stored = resume(folder, Session::new(&manifest, &address, None))?;
        let mut provisioner = FolderProvisioner { spec: self, folder, owner, last_stored, last_error: None };
        let session = loop {
            let stored = provisioner.last_stored.clone();
            match Pipeline::resume(&mut provisioner, stored).run() {
                Ok(session) => break session,
                Err(Halt::Until(time)) => std::thread::sleep(Duration::from_millis(
                    (time - provisioner.now()).max(0).unsigned_abs(),
                )),
                Err(Halt::Provisioner(error)) => return Err(error),
                Err(Halt::Failed(_) | Halt::Waiting) => {
                    return Err(provisioner
                        .last_error
                        .expect("no step here waits, and each failure is kept"));
                }
            }
        };
        let result = |step, field: &str| match &session.results[&step] {
            StepOutcome::Done(result) => result[field].as_str().map(String::from),
            StepOutcome::Skipped(_) => None,
        };
        let key = result(ProvisionStep::CreateWallet, "key");
        let command = result(ProvisionStep::DeployGolem, "command").unwrap_or_default();
        Ok(PreparedFolder { session, key, command })
    }

    /// A key needs no chain here, so that an outage is met in a step, which is tried again.
    fn account_of(&self, signer: &OwnerSigner) -> Result<Address, DeployError> {
        match signer {
            OwnerSigner::Key(key) => Ok(key.address()),
            OwnerSigner::Wallet(wallet) => {
                Ok(wallet.account(self.setup.connect(false)?.1.book.chain_id, None)?)
            }
        }
    }
}

impl FolderProvisioner<'_> {
    fn run_step(&self, step: ProvisionStep) -> Result<StepOutcome, DeployError> {
        use ProvisionStep::*;
        let spec = self.spec;
        let skip = |reason: &str| Ok(StepOutcome::Skipped(reason.into()));
        let result = match (step, self.owner) {
            (ValidateManifest, _) => {
                spec.check_markets()?;
                // Written first, so that no key or grant is ever without the settings that revoke it.
                json!({ "config": spec.write_folder(self.folder)? })
            }
            (ProvisionVm | StartHeartbeat, _) => return skip("you run it"),
            (DeployGolem, _) => json!({ "command": self.run_command() }),
            (CreateWallet | ApprovePermit2 | FundWallet | RegisterIdentity, None) => {
                return skip("it trades on paper");
            }
            (CreateWallet, Some((_, owner))) => {
                json!({ "key": self.grant_context()?.golem_key(owner)? })
            }
            (ApprovePermit2, Some(_)) => return skip("no custody needs it"),
            (FundWallet, Some((signer, _))) => {
                json!(self.grant_context()?.sign(&spec.terms, signer, &spec.overrides)?.finish()?)
            }
            (RegisterIdentity, Some(_)) => return skip("it registers itself when it first runs"),
        };
        Ok(StepOutcome::Done(result))
    }

    fn grant_context(&self) -> Result<GrantContext, DeployError> {
        let setup = GolemSetup::from_file(&self.folder.join("golem.toml"), self.spec.setup.user.clone())?;
        Ok(GrantContext::new(setup, None)?)
    }

    fn run_command(&self) -> String {
        let flag = |(key, value)| format!(" --set {}", shell_path(format!("{key}={value}").as_ref()));
        let flags: String = self.spec.override_pairs().map(flag).collect();
        let [settings, data] = ["golem.toml", "golem"].map(|name| shell_path(&self.folder.join(name)));
        format!("golem --config {settings} --data-dir {data}{flags}")
    }
}

/// Whether the chain gave no answer, so that another try may work.
fn is_outage(error: &DeployError) -> bool {
    fn in_setup(error: &SetupError) -> bool {
        matches!(error, SetupError::Chain(ChainError::Unanswered(_)))
    }
    fn in_grant(error: &OwnerError) -> bool {
        match error {
            OwnerError::Context { cause, .. } => in_grant(cause),
            OwnerError::Setup(error) => in_setup(error),
            error => matches!(error, OwnerError::Chain(ChainError::Unanswered(_))),
        }
    }
    match error {
        DeployError::Setup(error) => in_setup(error),
        DeployError::Owner(error) => in_grant(error),
        error => matches!(error, DeployError::Chain(ChainError::Unanswered(_))),
    }
}

impl Provisioner for FolderProvisioner<'_> {
    type Error = DeployError;

    fn now(&self) -> i64 {
        SystemClock.elapsed().as_millis() as i64
    }

    fn perform(&mut self, attempt: StepAttempt) -> Result<StepOutcome, StepError<DeployError>> {
        self.run_step(attempt.step).map_err(|error| {
            let failure = if is_outage(&error) {
                StepError::Passing(error.to_string())
            } else {
                StepError::Fatal(error.to_string())
            };
            self.last_error = Some(error);
            failure
        })
    }

    fn record(&mut self, session: &Session, event: ProvisionEvent) -> Result<(), DeployError> {
        if let ProvisionEvent::StepFailed { retryable, error, .. } = event {
            // A final failure is not stored, so that a second call tries the step again. Nothing needs undoing, since
            // a grant that was broken off is taken up from its draft.
            if !retryable {
                return Ok(());
            }
            self.spec.setup.user.warn(&format!("{error}; trying again"));
        }
        self.last_stored = session.clone();
        let stored = json!(StoredSession { version: VERSION, session: session.clone() });
        Ok(write_private(&self.folder.join(SESSION_FILE), &format!("{stored:#}"), true)?)
    }
}

/// The folder's session, which must be this one, or else this one in an empty folder.
fn resume(folder: &Path, fresh: Session) -> Result<Session, DeployError> {
    let Ok(bytes) = std::fs::read(folder.join(SESSION_FILE)) else {
        check_is_empty(folder)?;
        return Ok(fresh);
    };
    match serde_json::from_slice(&bytes) {
        Ok(StoredSession { version: VERSION, session }) if session.results.is_empty() => Ok(fresh),
        Ok(StoredSession { version: VERSION, session }) if session.id == fresh.id => Ok(session),
        _ => Err(DeployError::Input(format!(
            "{} was set up for another strategy, owner or custody; choose another --dir",
            folder.display()
        ))),
    }
}
