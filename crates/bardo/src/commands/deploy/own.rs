//! The eight steps for a Golem that its owner runs. The session is kept in its folder, so running the same command
//! again carries on.

use std::path::Path;
use std::time::Duration;

use bardo_provision::{Attempt, Event, Halt, Outcome, Pipeline, Session, Site, Snag, Step};
use golem_custody::Account;
use golem_evm::{ChainError, Clock, LocalKey, Signer, SystemClock, write_private};
use serde_json::{Value, json};

use super::{Args, Manifest, check_is_empty, write_folder};
use crate::commands::grant::Table;
use crate::commands::owner;
use crate::config::{Config, CustodyMode};
use crate::inputs::BadInput;
use crate::screen::{self, Screen, facts, heading, typed};

const SESSION: &str = "session.json";
const VERSION: u64 = 1;

struct Home<'a> {
    args: &'a Args,
    manifest: Manifest,
    folder: &'a Path,
    owner: Option<LocalKey>,
    /// The last that was stored, and the last error.
    session: Session,
    error: Option<anyhow::Error>,
}

impl Home<'_> {
    fn take(&self, step: Step) -> anyhow::Result<Outcome> {
        let (manifest, terms, settings) = (&self.manifest, &self.args.terms, self.folder.join("golem.toml"));
        let skip = |reason: &str| Ok(Outcome::Skipped(reason.into()));
        let table = || Table::lay(Config::load(Some(&settings), &[])?.0, None);
        let asker = self.args.pay.remote.owner(self.args.pay.yes);
        Ok(Outcome::Done(match (step, &self.owner) {
            (Step::ValidateManifest, _) => {
                let (rpc, venue) = manifest.config.connect(false)?;
                venue.for_market(manifest.strategy.market())?.check(
                    &rpc,
                    &rpc.head()?,
                    manifest.strategy.others(),
                )?;
                // Written first, so that no key or grant is ever without the settings that revoke it.
                json!({ "config": write_folder(self.folder, &manifest.config, &manifest.text)? })
            }
            (Step::ProvisionVm | Step::StartHeartbeat, _) => return skip("you run it"),
            (Step::DeployGolem, _) => {
                let quoted = |flag: &golem_defi::Override| {
                    format!(" --set {}", typed(format!("{}={}", flag.key(), flag.value()).as_ref()))
                };
                let flags: String = manifest.overrides.iter().map(quoted).collect();
                json!({ "command": format!("golem --config {} --data-dir {}{flags}", typed(&settings), typed(&self.folder.join("golem"))) })
            }
            (_, None) => return skip("it trades on paper"),
            (Step::CreateWallet, Some(owner)) => json!({ "key": table()?.key(owner.address())? }),
            (Step::ApprovePermit2, Some(owner)) if manifest.config.custody == Some(CustodyMode::Embedded) => {
                let table = table()?;
                let account = Account::new(
                    table.venue.clone(),
                    terms.offer(&table, owner.address(), &manifest.overrides)?.draft().clone(),
                )?;
                let txs = account.setup_txs(&table.rpc, 0)?;
                (!txs.is_empty())
                    .then(|| asker.consent(&(heading("You will") + &owner::list(&txs))))
                    .transpose()?;
                owner::send(&table.rpc, &account.venue().book, &Signer::Local(owner.clone()), &txs)?.into()
            }
            (Step::ApprovePermit2, _) => return skip("only embedded custody needs it"),
            (Step::FundWallet, Some(owner)) => {
                let table = table()?;
                terms.sign(
                    &table,
                    terms.offer(&table, owner.address(), &manifest.overrides)?,
                    owner,
                    &asker,
                )?
            }
            _ => return skip("it registers itself when it first runs"),
        }))
    }
}

impl Site for Home<'_> {
    type Error = anyhow::Error;

    fn now(&self) -> i64 {
        SystemClock.elapsed().as_millis() as i64
    }

    fn perform(&mut self, attempt: Attempt) -> Result<Outcome, Snag<anyhow::Error>> {
        self.take(attempt.step).map_err(|error| {
            let (may_pass, words) =
                (matches!(error.downcast_ref(), Some(ChainError::Unanswered(_))), format!("{error:#}"));
            self.error = Some(error);
            if may_pass { Snag::Passing(words) } else { Snag::Fatal(words) }
        })
    }

    fn record(&mut self, session: &Session, event: Event) -> anyhow::Result<()> {
        match event {
            // Nothing has moved that must be undone: a float is drawn only by a running Golem.
            Event::StepFailed { retryable: false, .. } => return Ok(()),
            Event::StepFailed { error, .. } => screen::warn(format_args!("{error}; trying again")),
            Event::Started | Event::StepCompleted { .. } => {}
        }
        self.session = session.clone();
        Ok(write_private(
            &self.folder.join(SESSION),
            &format!("{:#}", json!({ "version": VERSION, "session": session })),
            true,
        )?)
    }
}

/// The folder's session, which must be this one, or else this one in an empty folder.
fn resume(folder: &Path, fresh: Session) -> anyhow::Result<Session> {
    let Ok(bytes) = std::fs::read(folder.join(SESSION)) else {
        return check_is_empty(folder).map(|()| fresh);
    };
    let stored = serde_json::from_slice::<Value>(&bytes).ok().filter(|stored| stored["version"] == VERSION);
    let stored: Option<Session> =
        stored.and_then(|mut stored| serde_json::from_value(stored["session"].take()).ok());
    match stored {
        Some(stored) if stored.results.is_empty() => Ok(fresh),
        Some(stored) if stored.id == fresh.id => Ok(stored),
        _ => Err(BadInput(format!(
            "{} was set up for another strategy, owner or custody; choose another --dir",
            folder.display()
        ))
        .into()),
    }
}

pub(super) fn deploy(args: &Args, manifest: Manifest, folder: &Path, screen: Screen) -> anyhow::Result<()> {
    let missing = || BadInput("a grant needs your key: give --owner-key FILE or set BARDO_OWNER_KEY".into());
    let owner = args
        .custody
        .map(|_| args.pay.remote.owner(false).key()?.ok_or_else(|| anyhow::Error::from(missing())))
        .transpose()?;
    let set = Vec::from_iter(manifest.overrides.iter().map(|flag| (flag.key(), flag.value())));
    let address = owner.as_ref().map(|owner| owner.address().to_string()).unwrap_or_default();
    let session = resume(folder, Session::new(&json!([manifest.text, set, args.custody]), &address, None))?;
    let mut home = Home { args, manifest, folder, owner, session, error: None };
    let session = loop {
        let stored = home.session.clone();
        match Pipeline::resume(&mut home, stored).run() {
            Ok(session) => break session,
            Err(Halt::Until(time)) => {
                std::thread::sleep(Duration::from_millis((time - home.now()).max(0).unsigned_abs()))
            }
            Err(Halt::Site(error)) => return Err(error),
            Err(Halt::Failed(_) | Halt::Waiting) => {
                return Err(home.error.expect("no step here waits, and each failure is kept"));
            }
        }
    };
    let result = |step, field: &str| match &session.results[&step] {
        Outcome::Done(result) => result[field].as_str().map(String::from),
        Outcome::Skipped(_) => None,
    };
    screen.show(&session, || {
        let wallet = result(Step::CreateWallet, "key").unwrap_or_else(|| "none: it trades on paper".into());
        format!(
            "{}{}\n  {}",
            heading(format_args!("{} is ready to run.", typed(folder))),
            facts([("Wallet", wallet)]),
            result(Step::DeployGolem, "command").unwrap_or_default()
        )
    })
}
