//! The record of a hosted Golem.

use std::collections::BTreeMap;

use bardo_compute_api::{CustodyMode, HostedStatus};
use bardo_provision::Session;
use bardo_sql::params;
use golem_context::Roster;
use golem_core::{Span, Timestamp};
use golem_evm::Address;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::core::{Txn, encode};

/// The document that holds an owner's own model and receivers, encrypted.
pub(crate) const OWN_SERVICES: &str = "own_services";

/// What was bought.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GolemManifest {
    pub(crate) tier: String,
    /// `None` if any will do.
    pub(crate) region: Option<String>,
    pub(crate) tick: Span,
    pub(crate) custody: Option<CustodyMode>,
    pub(crate) parent: Option<String>,
    pub(crate) set: BTreeMap<String, String>,
    pub(crate) model: bool,
    /// `None` is the default archetype.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) roster: Option<Roster>,
    /// Whether its buyer accepted windows that history cannot fill.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cold_start: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Termination {
    /// The status that it will have.
    pub(crate) cause: HostedStatus,
    pub(crate) reason: String,
    pub(crate) since: i64,
    /// Whether its machine is no longer waited for.
    pub(crate) is_released: bool,
}

/// The public halves of a live Golem's keys, and how far their funding has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Wallet {
    pub(crate) key: Option<Address>,
    pub(crate) purse: Option<Address>,
    pub(crate) privy_key: Option<String>,
    pub(crate) privy_id: Option<String>,
    pub(crate) has_grant: bool,
    pub(crate) grant_ends: Option<Timestamp>,
    /// When its owner was last shown a grant that has not landed.
    pub(crate) drafted_at: Option<i64>,
    /// The wei that the key has been sent.
    pub(crate) sponsored: u64,
    /// Its balance before it was sent gas, and the number and time of the last attempt to send some.
    pub(crate) fueling: Option<(u64, u32, i64)>,
    pub(crate) purse_may_be_low: bool,
    pub(crate) purse_fueled: Option<i64>,
    pub(crate) agent_id: Option<u64>,
    pub(crate) styx_key: Option<Address>,
}

/// What the service has last heard from the machine, or is waiting to hear.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Contact {
    /// Why its Golem cannot run, and whether that is for good.
    pub(crate) trouble: Option<(String, bool)>,
    pub(crate) has_finished: bool,
    pub(crate) silent_since: Option<i64>,
    /// When its time was found to be over with an extension still on offer.
    pub(crate) overdue_since: Option<i64>,
    pub(crate) last_command: u64,
    pub(crate) commands: Vec<(u64, String)>,
    pub(crate) answers: Vec<(u64, Result<String, String>)>,
    pub(crate) snapshot_at: Option<i64>,
    pub(crate) host_key: Option<String>,
}

/// Times are in Unix milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostedGolem {
    pub(crate) name: String,
    pub(crate) owner: Address,
    pub(crate) manifest: GolemManifest,
    pub(crate) region: String,
    pub(crate) created: i64,
    pub(crate) status: HostedStatus,
    pub(crate) session: Session,
    pub(crate) machine: Option<String>,
    pub(crate) is_deployed: bool,
    /// Whether its owner has opened its endpoint.
    pub(crate) is_open: bool,
    pub(crate) born: Option<i64>,
    /// The seconds that have been delivered.
    pub(crate) seconds: u64,
    /// The sales that have settled, and that the machine has not taken yet, with their seconds.
    pub(crate) offers: Vec<(String, u64)>,
    /// The seconds left at its last warning.
    pub(crate) warned: Option<i64>,
    pub(crate) end: Option<Termination>,
    pub(crate) wallet: Wallet,
    pub(crate) contact: Contact,
    /// When the leader is next to look at it.
    pub(crate) due: Option<i64>,
    /// Counts the times that the due time was brought forward, so that the leader cannot postpone a change that it has
    /// not seen.
    pub(crate) nudges: u64,
}

impl HostedGolem {
    pub(crate) fn new(
        name: String,
        owner: Address,
        manifest: GolemManifest,
        region: String,
        session: Session,
        now: i64,
    ) -> Self {
        Self {
            name,
            owner,
            manifest,
            region,
            created: now,
            status: HostedStatus::Paying,
            session,
            machine: None,
            is_deployed: false,
            is_open: false,
            born: None,
            seconds: 0,
            offers: Vec::new(),
            warned: None,
            end: None,
            wallet: Wallet::default(),
            contact: Contact::default(),
            due: None,
            nudges: 0,
        }
    }

    pub(crate) fn expires(&self) -> Option<i64> {
        self.born.map(|born| born + 1_000 * self.seconds as i64)
    }

    /// The seconds that have been paid for.
    pub(crate) fn offered(&self) -> u64 {
        self.seconds + self.offers.iter().map(|(_, seconds)| seconds).sum::<u64>()
    }

    /// What is left of those, at this time.
    pub(crate) fn time_left(&self, now: i64) -> Span {
        let used = self.born.map_or(0, |born| (now - born) / 1_000);
        Span::from_seconds((self.offered() as i64 - used).max(0))
    }

    /// The whole hours that can be added before its hosting outlasts its grant.
    pub(crate) fn extendable_hours(&self) -> Option<i64> {
        let spare = self.wallet.grant_ends?.unix() - self.expires()? / 1_000;
        Some(spare.div_euclid(Span::HOUR.seconds()))
    }

    pub(crate) fn nudge(&mut self, now: i64) {
        (self.due, self.nudges) = (Some(self.due.map_or(now, |due| due.min(now))), self.nudges + 1);
    }

    /// Fails unless it can still take time, a grant or a command.
    pub(crate) fn check_not_ending(&self) -> Result<(), Error> {
        match &self.end {
            Some(end) => {
                Err(Error::refused(410, "ended", format!("{} has ended: {}", self.name, end.reason)))
            }
            None => Ok(()),
        }
    }
}

pub(crate) fn unknown() -> Error {
    Error::refused(404, "not_found", "there is no Golem of that name")
}

impl Txn<'_, '_> {
    pub(crate) fn golem(&mut self, name: &str) -> Result<HostedGolem, Error> {
        self.docs("SELECT doc FROM golems WHERE name = ?1", params![name])?.pop().ok_or_else(unknown)
    }

    /// Every route that shows or changes more than the public status goes through this.
    pub(crate) fn owned(&mut self, name: &str, owner: Address) -> Result<HostedGolem, Error> {
        Some(self.golem(name)?)
            .filter(|golem| golem.owner == owner)
            .ok_or_else(|| Error::refused(403, "not_the_owner", format!("{owner} does not own that Golem")))
    }

    /// Each write to a Golem's row takes the next number, so that an instance can ask what is new.
    pub(crate) fn last_change(&mut self) -> Result<i64, Error> {
        Ok(self.sql.count("SELECT MAX(changed) FROM golems", &[])?)
    }

    pub(crate) fn save(&mut self, golem: &HostedGolem) -> Result<(), Error> {
        let change = self.last_change()? + 1;
        self.sql.execute(
            "INSERT INTO golems (name, owner, region, tier, status, live, created, expires, due, ungranted, changed, doc) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT (name) DO UPDATE \
             SET region = ?3, status = ?5, live = ?6, expires = ?8, due = ?9, ungranted = ?10, changed = ?11, doc = ?12",
            params![
                &golem.name,
                golem.owner.to_string(),
                &golem.region,
                &golem.manifest.tier,
                golem.status.to_string(),
                !golem.status.is_final(),
                golem.created,
                golem.expires(),
                golem.due,
                golem.manifest.custody.is_some() && golem.born.is_none() && !golem.status.is_final(),
                change,
                encode(golem),
            ],
        )?;
        if golem.status.is_final() {
            self.sql.execute(
                "DELETE FROM papers WHERE golem = ?1 AND kind = ?2",
                params![&golem.name, OWN_SERVICES],
            )?;
        }
        Ok(())
    }

    /// Changes a Golem as it now stands.
    pub(crate) fn change<T>(
        &mut self,
        name: &str,
        change: impl FnOnce(&mut Self, &mut HostedGolem) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut golem = self.golem(name)?;
        let (before, value) = (golem.clone(), change(self, &mut golem)?);
        if golem != before {
            self.save(&golem)?;
        }
        Ok(value)
    }

    pub(crate) fn document(&mut self, golem: &str, kind: &str) -> Result<Option<String>, Error> {
        Ok(self.words("SELECT text FROM papers WHERE golem = ?1 AND kind = ?2", params![golem, kind])?.pop())
    }

    pub(crate) fn store_document(&mut self, golem: &str, kind: &str, text: &str) -> Result<(), Error> {
        self.sql.execute(
            "INSERT INTO papers VALUES (?1, ?2, ?3) ON CONFLICT (golem, kind) DO UPDATE SET text = ?3",
            params![golem, kind, text],
        )?;
        Ok(())
    }
}
