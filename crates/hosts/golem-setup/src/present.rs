//! How a Golem in a folder stands now. One that is not running cannot say, so its chain is asked.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bardo_user::{Declined, Proposal, User};
use golem_core::Secret;
use golem_custody::Account;
use golem_evm::{Clock, SystemClock};
use golem_runtime::{ChainReading, Error, GrantOnFile, ReaderContext, Reply, Request, Status};

use crate::GolemSetup;
use crate::error::SetupError;
use crate::record::LaunchRecord;

/// A status must come promptly, also when the chain does not answer.
const PATIENCE: Duration = Duration::from_secs(4);

/// A reader signs nothing, and has nobody to tell.
struct Unattended;

impl User for Unattended {
    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    fn transaction_mined(&self, _: &str, _: &str) {}

    fn passphrase(&self, _: &Path) -> Option<Secret> {
        None
    }

    fn confirm(&self, proposal: &Proposal) -> Result<(), Declined> {
        Err(Declined::NobodyToAsk(proposal.if_declined))
    }
}

/// What a reader of this folder knows besides its journal. For a Golem on a chain that is not running, that takes a
/// question to the chain, and up to a few seconds.
pub fn reader_context(folder: &Path, status: &Status) -> ReaderContext {
    let mut context = ReaderContext::of(folder);
    if status.running || status.chain_id.is_none() {
        context.grant = status.live.as_ref().and_then(|_| revoked_grant(folder));
        return context;
    }
    let reading = settings_of(folder).and_then(|setup| {
        let grant = status.live.as_ref().map(|_| setup.read_grant()).transpose()?;
        if let Some((grant, live)) = grant.as_ref().zip(status.live.as_ref()) {
            if (grant.owner(), grant.key()) != (live.owner, live.key) {
                return Err(SetupError::Input("the grant in its settings is another Golem's".into()));
            }
            context.grant = Some(grant.into());
        }
        ask_chain(setup, status)
    });
    context.chain = Some(reading.map_err(|error| error.to_string()));
    context
}

/// The grant in a folder's settings, if `bardo revoke` has marked it. That is known before the Golem's next look.
pub fn revoked_grant(folder: &Path) -> Option<GrantOnFile> {
    let grant = settings_of(folder).ok()?.read_grant().ok()?;
    grant.is_marked_revoked().then(|| (&grant).into())
}

fn settings_of(folder: &Path) -> Result<GolemSetup, SetupError> {
    let record = LaunchRecord::read(folder)?.ok_or_else(|| {
        SetupError::Input("it has not been run from this folder, so its settings are not known".into())
    })?;
    Ok(GolemSetup::of_folder(folder, None, &record.overrides, Arc::new(Unattended))?.0)
}

fn ask_chain(mut setup: GolemSetup, status: &Status) -> Result<ChainReading, SetupError> {
    // Endpoints of another chain are then refused.
    setup.settings.chain.id = status.chain_id;
    let (rpc, venue) = setup.connect(status.live.is_some())?;
    let account =
        status.live.as_ref().map(|_| Ok::<_, SetupError>(Account::new(venue.clone(), setup.read_grant()?)?));
    let (account, instruments) = (account.transpose()?, status.instruments.clone());
    let (stop, (sender, answer)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let rpc = rpc.stopped_by(stop.clone());
    // An answer that comes too late has nobody left to take it.
    std::thread::spawn(move || {
        drop(sender.send(ChainReading::take(&rpc, venue, account.as_ref(), &instruments)))
    });
    let answer = answer.recv_timeout(PATIENCE);
    stop.store(true, Relaxed);
    let late = |_| SetupError::Failed(format!("the chain did not answer in {} seconds", PATIENCE.as_secs()));
    Ok(answer.map_err(late)??)
}

/// How the Golem in a folder stands now.
pub fn read_status(folder: &Path) -> Result<Status, Error> {
    let status = Status::read(folder)?;
    let context = reader_context(folder, &status);
    let knows_more = context.chain.is_some() || context.grant.is_some();
    if knows_more { Status::read_with(folder, &context) } else { Ok(status) }
}

/// Has an owner's request carried out, unless it is for a sale or a successor that the grant no longer allows. The
/// answer says so if the Golem has to be run for anything to come of it.
pub fn send_request(folder: &Path, request: Request) -> Result<Reply, Error> {
    if matches!(request, Request::Dissolve | Request::Succeed) {
        let context = reader_context(folder, &Status::read(folder)?);
        let (scene, now) = (Status::read_with(folder, &context)?.scene, SystemClock.now());
        let obstacle = match (request, scene.vitals.is_some()) {
            (Request::Dissolve, true) => scene.obstacle_to_selling(now),
            (Request::Succeed, false) => scene.obstacle_to_succession(now),
            _ => None,
        };
        // Without its file, a grant that has been renewed would be taken for the one that ended.
        if let Some(obstacle) = obstacle.filter(|_| context.grant.is_some()) {
            return Err(Error::Input(format!("nothing was done. {obstacle}")));
        }
    }
    with_reminder(folder, request.send(folder)?)
}

/// Adds to an answer that the Golem has to be run, if it is alive and nothing runs it.
pub fn with_reminder(folder: &Path, mut reply: Reply) -> Result<Reply, Error> {
    if !reply.running {
        reply.message.extend(Status::read(folder)?.scene.reminder_to_run().map(|words| format!("\n{words}")));
    }
    Ok(reply)
}
