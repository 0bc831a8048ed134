//! The eight steps, for a hosted Golem.

use bardo_cloud::CloudError;
use bardo_compute_api::{CustodyMode, HostedStatus, ProvisionStep};
use bardo_provision::{
    Halt, Pipeline, ProvisionEvent, Provisioner, Session, StepAttempt, StepError, StepOutcome,
};
use serde_json::json;

use crate::Error;
use crate::core::Core;
use crate::golem::HostedGolem;

/// How long one try waits, in milliseconds: for a machine to boot, for its answer, and for the chain to register it.
const BOOT: i64 = 60_000;
pub(crate) const ANSWER: i64 = 30_000;
const REGISTRATION: i64 = 120_000;
/// How often a step that waits is looked at with no news.
const LOOK_EVERY: i64 = 1_000;

pub(crate) type Progress = Result<StepOutcome, StepError<Error>>;

/// Waits, until the try has taken too long.
pub(crate) fn wait(attempt: StepAttempt, patience: i64, complaint: &str) -> Progress {
    Err(if attempt.waited_ms > patience { StepError::Passing(complaint.into()) } else { StepError::Waiting })
}

struct Hosted<'a> {
    core: &'a Core,
    name: &'a str,
}

/// Takes a Golem's pipeline as far as it goes. Returns when to look again.
pub(crate) fn advance(core: &Core, golem: &HostedGolem) -> Result<Option<i64>, Error> {
    match Pipeline::resume(&mut Hosted { core, name: &golem.name }, golem.session.clone()).run() {
        Ok(_) | Err(Halt::Failed(_)) => Ok(None),
        Err(Halt::Waiting) => Ok(Some(core.now() + LOOK_EVERY)),
        Err(Halt::Until(time)) => Ok(Some(time)),
        Err(Halt::Provisioner(error)) => Err(error),
    }
}

impl Provisioner for Hosted<'_> {
    type Error = Error;

    fn now(&self) -> i64 {
        self.core.now()
    }

    fn perform(&mut self, attempt: StepAttempt) -> Progress {
        let (core, golem) = (self.core, self.core.read(|txn| txn.golem(self.name))?);
        let skip = |reason: &str| Ok(StepOutcome::Skipped(reason.into()));
        match (attempt.step, golem.manifest.custody) {
            _ if golem.end.is_some() => Err(StepError::Waiting),
            (ProvisionStep::ValidateManifest, _) => {
                let text = core.read(|txn| txn.document(self.name, "strategy"))?.unwrap_or_default();
                let strategy = core
                    .check_strategy(&text, &golem.manifest)
                    .map_err(|error| StepError::Fatal(error.to_string()))?;
                Ok(StepOutcome::Done(
                    json!({ "title": strategy.title(), "market": strategy.market().to_string() }),
                ))
            }
            (ProvisionStep::ProvisionVm, _) => self.house(&golem, attempt),
            (ProvisionStep::DeployGolem, _) => {
                core.lead(|txn| {
                    txn.change(self.name, |_, golem| Ok(std::mem::replace(&mut golem.is_deployed, true)))
                })?;
                Ok(StepOutcome::Done(json!({ "tick": golem.manifest.tick.to_string() })))
            }
            (ProvisionStep::StartHeartbeat, _) => self.hear(&golem, attempt),
            (_, None) => skip("it trades on paper"),
            (ProvisionStep::CreateWallet, _) => core.create_wallet(&golem, attempt),
            (ProvisionStep::ApprovePermit2, Some(CustodyMode::Embedded)) => {
                core.await_grant(&golem, attempt).map(|_| StepOutcome::Done(json!({})))
            }
            (ProvisionStep::ApprovePermit2, _) => skip("the tokens stay in the owner's account"),
            (ProvisionStep::FundWallet, _) => core.fund(&golem, attempt),
            _ => match golem.wallet.agent_id {
                Some(id) => Ok(StepOutcome::Done(json!({ "agent_id": id }))),
                None if attempt.waited_ms > REGISTRATION || core.venue.book.identity_registry.is_zero() => {
                    skip("it registers itself once it can")
                }
                None => Err(StepError::Waiting),
            },
        }
    }

    fn record(&mut self, session: &Session, event: ProvisionEvent) -> Result<(), Error> {
        self.trace(session, &event);
        self.core.lead(|txn| {
            txn.change(self.name, |txn, golem| {
                golem.session = session.clone();
                let mut data = json!(event);
                let kind = format!(
                    "provisioning:{}",
                    data.as_object_mut()
                        .and_then(|data| data.remove("event"))
                        .unwrap_or_default()
                        .as_str()
                        .unwrap_or("")
                );
                (data["session"], data["custody"]) = (json!(session.id), json!(golem.manifest.custody));
                txn.emit(&kind, Some(golem), data.clone())?;
                match event {
                    ProvisionEvent::StepCompleted { step, outcome: StepOutcome::Done(_), .. } => {
                        let milestones = [
                            (ProvisionStep::CreateWallet, "wallet_created"),
                            (ProvisionStep::FundWallet, "funded"),
                            (ProvisionStep::StartHeartbeat, "first_heartbeat"),
                            (ProvisionStep::RegisterIdentity, "identity_registered"),
                        ];
                        let milestone = milestones.into_iter().find(|(known, _)| *known == step);
                        milestone.map_or(Ok(()), |(_, name)| {
                            txn.emit(&format!("provisioning:{name}"), Some(golem), data)
                        })
                    }
                    // The heartbeat may have been heard since the step gave up on it.
                    ProvisionEvent::StepFailed { error, retryable: false, .. } if golem.born.is_none() => {
                        txn.end(golem, HostedStatus::Failed, &error)
                    }
                    ProvisionEvent::Started
                    | ProvisionEvent::StepCompleted { .. }
                    | ProvisionEvent::StepFailed { .. } => Ok(()),
                }
            })
        })
    }
}

impl Hosted<'_> {
    /// The steps of one Golem share a trace, whose id is the first half of its session's, whichever instance took them.
    fn trace(&self, session: &Session, event: &ProvisionEvent) {
        let (told, id) = (json!(event), format!("{:x}", session.id));
        let Some(step) = told["step"].as_str() else { return };
        self.core.tracer.record(&bardo_monitor::TraceSpan {
            name: &format!("provision {step}"),
            took: std::time::Duration::from_millis(told["duration_ms"].as_u64().unwrap_or(0)),
            parent: Some(&format!("00-{}-{}-01", &id[..32], &id[32..48])),
            is_request: false,
            failure: told["error"].as_str(),
            attributes: &[("bardo.golem", self.name)],
        });
    }

    fn house(&self, golem: &HostedGolem, attempt: StepAttempt) -> Progress {
        let core = self.core;
        let machine = core.machine_for(golem, attempt.failures == 0)?;
        let started = match machine.has_booted {
            true => core.provider.revive(&machine.id),
            false => core.provider.launch(&core.blueprint(&machine)?).map(|()| true),
        };
        let complaint = match started {
            Ok(true) if machine.has_booted => {
                return Ok(StepOutcome::Done(
                    json!({ "region": machine.region, "warm": machine.created < golem.created }),
                ));
            }
            Ok(true) if attempt.waited_ms <= BOOT => return Err(StepError::Waiting),
            Ok(_) => "the machine did not start".into(),
            // A second failure may be an outage of the region.
            Err(error) if attempt.failures > 0 || matches!(error, CloudError::Capacity(_)) => {
                error.to_string()
            }
            // It may have been made, and the next try finds it by its name.
            Err(error) => return Err(StepError::Passing(error.to_string())),
        };
        core.discard(golem, &machine.id)?;
        Err(StepError::Passing(complaint))
    }

    fn hear(&self, golem: &HostedGolem, attempt: StepAttempt) -> Progress {
        match (golem.born, &golem.contact.trouble) {
            (Some(_), _) => Ok(StepOutcome::Done(json!({}))),
            (_, Some((trouble, true))) => Err(StepError::Fatal(trouble.clone())),
            (_, trouble) => {
                if attempt.waited_ms > ANSWER && !self.core.revive(golem).unwrap_or(true) {
                    return Err(StepError::Fatal("its machine was lost".into()));
                }
                wait(
                    attempt,
                    ANSWER,
                    trouble.as_ref().map_or("there was no heartbeat", |(trouble, _)| trouble),
                )
            }
        }
    }
}
