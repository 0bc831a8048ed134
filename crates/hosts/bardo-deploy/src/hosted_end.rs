//! Moves the end of a hosted Golem: extends it, or destroys it. Its grant is kept in step, since a Golem ends with its
//! grant, and a grant must not outlive the machine that has its key.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_client::{ComputeClient, Payer};
use bardo_compute_api::{ExtensionReply, GolemDetail, SETTLEMENT_TIME};
use bardo_owner::{GrantContext, GrantTerms, HostedKeys, RevokeOptions, revoke};
use bardo_user::{Declined, Proposal, ProposalPart, User, shell_path};
use golem_core::format::duration;
use golem_core::{Amount, Secret, Span};
use golem_setup::{GolemSetup, registry};

use crate::error::DeployError;

/// A hosted Golem, and the person who pays for it or ends it.
pub struct HostedGolem<'a> {
    /// Its service.
    pub compute: Arc<ComputeClient>,
    /// Its name there.
    pub name: &'a str,
    /// The `golem.toml` that `bardo deploy` left, if that has been moved.
    pub config: Option<&'a Path>,
    /// Is asked before anything is paid, signed or sent.
    pub user: Arc<dyn User>,
}

/// A Golem whose machine has gone.
pub struct DestroyedGolem {
    /// Its last record.
    pub detail: GolemDetail,
    /// What became of its grant, in words, if it had one.
    pub grant: Option<String>,
}

/// A user who has already agreed to what is about to be sent.
struct Agreed(Arc<dyn User>);

impl User for Agreed {
    fn note(&self, message: &str) {
        self.0.note(message);
    }

    fn warn(&self, message: &str) {
        self.0.warn(message);
    }

    fn transaction_mined(&self, description: &str, hash: &str) {
        self.0.transaction_mined(description, hash);
    }

    fn passphrase(&self, keystore: &Path) -> Option<Secret> {
        self.0.passphrase(keystore)
    }

    fn confirm(&self, _: &Proposal) -> Result<(), Declined> {
        Ok(())
    }
}

impl HostedGolem<'_> {
    fn config_path(&self) -> PathBuf {
        let here = Path::new(self.name).join("golem.toml");
        let remembered = || registry::hosted_settings(self.name).filter(|_| !here.exists());
        self.config.map(Path::to_owned).or_else(remembered).unwrap_or(here)
    }

    fn command(&self, verb: &str) -> String {
        match self.config {
            Some(config) => format!("`bardo {verb} --config {}`", shell_path(config)),
            None => format!("`bardo {verb} {}`", self.name),
        }
    }

    /// Its settings, if they are on this machine. A file that the owner has named must be this Golem's.
    fn settings(&self) -> Result<Option<GolemSetup>, DeployError> {
        let path = self.config_path();
        let setup = GolemSetup::from_file(&path, self.user.clone());
        let is_own = |setup: &GolemSetup| setup.settings.compute.golem.as_deref() == Some(self.name);
        match self.config {
            None => Ok(setup.ok().filter(is_own)),
            Some(_) => match setup? {
                setup if is_own(&setup) => Ok(Some(setup)),
                _ => Err(DeployError::Input(format!("{} is not {}'s", shell_path(&path), self.name))),
            },
        }
    }

    /// Buys more time. If that outlasts the grant and the payer is the owner, they are then asked to renew it.
    pub fn extend(&self, hours: u64, max_price: Amount) -> Result<ExtensionReply, DeployError> {
        // These only add to what the payer is told. A fault that matters shows when the payment is asked for.
        let (public, own) = (self.compute.summary(self.name).ok(), self.compute.detail(self.name).ok());
        let spare_hours = public.as_ref().and_then(|public| public.extendable_hours);
        let outlasts_grant = spare_hours.is_some_and(|spare| spare < hours as i64);
        let setup = self.settings()?.filter(|_| outlasts_grant && own.is_some());
        let ends = public
            .and_then(|public| public.expires_at)
            .map(|ends| ends + Span::from_seconds(3_600 * hours as i64));
        let grant = match &setup {
            Some(_) => "it ends before that, and the Golem with it, so you are asked next to renew it".into(),
            None => format!(
                "it ends before that, and the Golem with it, unless its owner renews it with {}. Its screens and its log tell them so. Time that is not used is not refunded.",
                self.command("grant")
            ),
        };
        let facts = [
            ("Ends", ends.map(|ends| format!("{} UTC", ends.minute()))),
            ("Then", own.and_then(|detail| detail.ending).map(|ending| ending.to_string())),
            ("Grant", outlasts_grant.then_some(grant)),
        ];
        let facts = facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect();
        let reply = self.compute.extend(self.name, hours, Payer { max_price, user: &*self.user }, facts)?;
        let not_renewed = format!(
            "the hosting is extended, but the grant ends first; renew it with {}",
            self.command("grant")
        );
        match setup {
            Some(setup) => self.renew(setup).map_err(|error| DeployError::context(error, not_renewed))?,
            None if outlasts_grant => self.user.warn(&not_renewed),
            None => {}
        }
        Ok(reply)
    }

    fn renew(&self, setup: GolemSetup) -> Result<(), DeployError> {
        let context = GrantContext::new(setup, Some(HostedKeys::wait_for(self.compute.clone(), self.name)?))?;
        context.sign(&GrantTerms::default(), self.compute.signer()?, &[])?.finish()?;
        Ok(())
    }

    /// Says what will become of its position, asks, waits until it has settled and its machine has gone, and revokes
    /// its grant.
    pub fn destroy(&self) -> Result<DestroyedGolem, DeployError> {
        let (before, name) = (self.compute.detail(self.name)?, self.name);
        let was_running = !before.public.status.is_final();
        let setup = self.settings()?.filter(|_| before.has_grant && was_running);
        let left_standing = || {
            let until = before.grant_ends.map_or("it ends".into(), |ends| format!("{} UTC", ends.minute()));
            format!("it stands until {until}, unless you run {}", self.command("revoke"))
        };
        if was_running {
            let time = match before.seconds_left.filter(|_| before.public.expires_at.is_some()) {
                Some(left) => {
                    format!("it has {} left, which are not refunded", duration(Span::from_seconds(left)))
                }
                None => "it has not started, so its payment is refunded".into(),
            };
            let wait = format!("It has {} for that, and then its machine goes.", duration(SETTLEMENT_TIME));
            let grant = match setup {
                Some(_) => "your key then sends the transactions that revoke it, and that close any range or loan that is left".into(),
                None => left_standing(),
            };
            let facts = [
                ("Time", Some(time)),
                ("Position", before.ending.as_ref().map(|ending| format!("{ending} {wait}"))),
                ("Grant", before.has_grant.then_some(grant)),
            ];
            let facts = facts.into_iter().filter_map(|(label, text)| Some((label, text?)));
            self.user.confirm(&Proposal::to_sign(vec![ProposalPart::facts(
                format_args!("Destroying {name}"),
                facts,
            )]))?;
            self.compute.destroy(name)?;
        }
        let detail = self.compute.wait_for(name, |golem| golem.public.status.is_final())?;
        let revoked = setup.map(|setup| {
            let setup = GolemSetup { user: Arc::new(Agreed(self.user.clone())), ..setup };
            // With its machine gone, the grant guards nothing.
            let options = RevokeOptions { is_forced: true, exit_command: format!("bardo exit {name}") };
            Ok::<_, DeployError>(revoke(&setup, Some(self.compute.signer()?.clone()), &options)?)
        });
        let grant = match revoked {
            Some(Ok(_)) => Some("revoked".into()),
            Some(Err(error)) => Some(format!("it could not be revoked, so {}: {error}", left_standing())),
            None => detail.has_grant.then(left_standing),
        };
        Ok(DestroyedGolem { detail, grant })
    }
}
