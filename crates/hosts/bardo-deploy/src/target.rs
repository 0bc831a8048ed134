//! Puts a Golem on a server, Docker, Fly or Railway of its owner's own.

use std::path::Path;

use bardo_cloud::TargetSpec;
use bardo_compute_api::CustodyMode;
use bardo_owner::GrantContext;
use bardo_user::shell_path;
use golem_evm::{B256, OwnerSigner};
use sha2::{Digest, Sha256};

use crate::deployment::Deployment;
use crate::error::DeployError;
use crate::ship::{Restart, grant_and_deliver};
use crate::spec::{DeploySpec, check_is_empty};

/// A deployment that has been checked, and not yet carried out.
pub struct TargetDeployment {
    /// The folder's record of it.
    pub deployment: Deployment,
    spec: DeploySpec,
}

/// All of Fly's customers share one set of app names, in which the default has long been taken.
fn make_name_unique(place: &mut TargetSpec, deployment_id: &str) {
    if let TargetSpec::Fly { app, .. } = place
        && app == "golem"
    {
        *app = format!("golem-{deployment_id}");
    }
}

impl DeploySpec {
    /// Checks a deployment to `place`, whose record is kept in `folder`. It changes nothing.
    pub fn for_place(mut self, folder: &Path, place: TargetSpec) -> Result<TargetDeployment, DeployError> {
        if self
            .custody()
            .is_some_and(|custody| ![CustodyMode::Account, CustodyMode::Delegation].contains(&custody))
            || self.terms.float
        {
            return Err(DeployError::Input("a deployed Golem makes its key on its own disk, so it takes --custody account or delegation, with no --float".into()));
        }
        let deployment = match Deployment::open(folder)? {
            Some(earlier) => self.carry_on_from(earlier, place)?,
            None => {
                check_is_empty(folder)?;
                let mut deployment = Deployment::new(folder, place);
                make_name_unique(&mut deployment.place, &deployment.id);
                deployment
            }
        };
        self.check_markets()?;
        Ok(TargetDeployment { deployment, spec: self })
    }

    /// A folder's deployment can be repeated only for the same place and custody.
    fn carry_on_from(
        &mut self,
        mut deployment: Deployment,
        mut place: TargetSpec,
    ) -> Result<Deployment, DeployError> {
        let earlier = deployment.setup(&self.setup.user)?.settings;
        let folder = shell_path(&deployment.folder);
        if deployment.place.to_string() != place.to_string() {
            make_name_unique(&mut place, &deployment.id);
        }
        if deployment.place.to_string() != place.to_string() {
            return Err(DeployError::Input(format!(
                "{folder} is for {}; choose another --dir",
                deployment.place
            )));
        }
        if earlier.custody.mode != self.custody() {
            let how = if earlier.is_live() {
                "live, so give --custody again"
            } else {
                "on paper, and a live one needs a --name of its own"
            };
            return Err(DeployError::Input(format!("the Golem of {folder} trades {how}")));
        }
        let settings = &mut self.setup.settings;
        settings.custody.address = earlier.custody.address;
        settings.styx.url = settings.styx.url.take().or(earlier.styx.url);
        deployment.place = place;
        Ok(deployment)
    }
}

impl TargetDeployment {
    /// What [`Self::run`] would do, in words.
    pub fn steps(&self) -> Vec<String> {
        let mut steps = vec![format!("keep its settings in {}", shell_path(&self.deployment.folder))];
        steps.extend(self.deployment.place.plan());
        if self.spec.custody().is_some() {
            steps.push("show you a grant for the key that it makes there, and ask you to sign".into());
        }
        steps
    }

    /// Starts the Golem, and grants to it if it is live. `program` is the `golem` to send to a server. Returns false
    /// if it was running already, with the same files.
    pub fn run(&mut self, program: Option<&Path>, signer: Option<&OwnerSigner>) -> Result<bool, DeployError> {
        let Self { deployment, spec } = self;
        let user = &spec.setup.user;
        let signer = spec.grantor(signer)?;
        deployment.overrides = spec.override_pairs().collect();
        if let Some(program) = program {
            deployment.program = Some(std::path::absolute(program)?);
        }
        deployment.inspect(&*deployment.target()?)?;
        deployment.strategy_hash = Some(check_strategy_is_unedited(deployment, &spec.text)?);
        deployment.has_claim = true;
        let settings = deployment.settings_path();
        if settings.exists() {
            std::fs::copy(&settings, settings.with_added_extension("old"))?;
        }
        spec.write_folder(&deployment.folder)?;
        deployment.save()?;
        let has_started = deployment.ship(Restart::IfChanged, user)?;
        let setup = deployment.setup(user)?;
        match signer {
            Some(signer) if !setup.settings.custody.grant.exists() => {
                grant_and_deliver(&GrantContext::new(setup, None)?, &spec.terms, signer, &spec.overrides)?;
                Ok(true)
            }
            _ => Ok(has_started),
        }
    }
}

/// Refuses to replace a strategy that the owner has edited in the folder. Returns the hash of the new one.
fn check_strategy_is_unedited(deployment: &Deployment, new_text: &str) -> Result<B256, DeployError> {
    let hash = |text: &str| B256::from_slice(&Sha256::digest(text.trim_end()));
    let path = deployment.folder.join("STRATEGY.md");
    let new = hash(new_text);
    match std::fs::read_to_string(&path).map(|text| hash(&text)) {
        Ok(present) if present != new && Some(present) != deployment.strategy_hash => {
            Err(DeployError::Input(format!(
                "{0} has been edited, and would be replaced; give --strategy {0}, or use `bardo upgrade`",
                shell_path(&path)
            )))
        }
        _ => Ok(new),
    }
}
