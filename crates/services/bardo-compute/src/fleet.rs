//! Machines: the warm pool, and agreement between the database and the provider.
//!
//! A machine's row is written before it is made. So one that the provider has, and that has no row, is an orphan.

use std::sync::atomic::Ordering::Relaxed;

use bardo_cloud::Blueprint;
use bardo_sql::{Row, params};
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn};
use crate::golem::HostedGolem;

/// A machine reports every ten seconds. After this many milliseconds without, it is silent.
pub(crate) const SILENCE: i64 = 25_000;
/// A warm machine that is silent for this long is replaced.
const STALE: i64 = 120_000;

pub(crate) struct MachineRow {
    pub(crate) id: String,
    pub(crate) region: String,
    tier: String,
    pub(crate) golem: Option<String>,
    pub(crate) created: i64,
    seen: i64,
    pub(crate) has_booted: bool,
}

fn read(row: &Row) -> MachineRow {
    let ([id, region, tier], seen) = ([0, 1, 2].map(|column| row.text(column).to_owned()), row.maybe_int(5));
    MachineRow {
        id,
        region,
        tier,
        golem: row.maybe_text(3).map(String::from),
        created: row.int(4),
        seen: seen.unwrap_or(row.int(4)),
        has_booted: seen.is_some(),
    }
}

impl Txn<'_, '_> {
    pub(crate) fn machine(&mut self, id: &str) -> Result<Option<MachineRow>, Error> {
        Ok(self.sql.row("SELECT * FROM machines WHERE id = ?1", params![id])?.as_ref().map(read))
    }

    pub(crate) fn forget_machine(&mut self, id: &str) -> Result<(), Error> {
        Ok(self.sql.execute("DELETE FROM machines WHERE id = ?1", params![id]).map(drop)?)
    }

    fn pool(&mut self) -> Result<Vec<MachineRow>, Error> {
        Ok(self
            .sql
            .rows("SELECT * FROM machines WHERE golem IS NULL ORDER BY created, id", &[])?
            .iter()
            .map(read)
            .collect())
    }
}

impl Core {
    pub(crate) fn blueprint(&self, machine: &MachineRow) -> Result<Blueprint, Error> {
        Ok(Blueprint::new(&machine.id, &machine.region, self.settings.tier(&machine.tier)?.0))
    }

    /// Starts a Golem's machine if it has stopped. Returns whether it still has one.
    pub(crate) fn revive(&self, golem: &HostedGolem) -> Result<bool, Error> {
        Ok(golem.machine.as_ref().map_or(Ok(false), |id| self.provider.revive(id))?)
    }

    fn plan_machine(&self, txn: &mut Txn<'_, '_>, region: &str, tier: &str) -> Result<MachineRow, Error> {
        let place = format!("{} {}", txn.last_event()?, txn.now);
        let id = format!("{}-{}", self.deployment, self.derive_name("machine", &place));
        txn.sql.execute(
            "INSERT INTO machines (id, region, tier, created) VALUES (?1, ?2, ?3, ?4)",
            params![&id, region, tier, txn.now],
        )?;
        txn.emit("machine.planned", None, json!({ "machine": id, "region": region, "tier": tier }))?;
        Ok(txn.machine(&id)?.expect("it was just written"))
    }

    /// The Golem's machine. If it has none, it is given a warm one, or else the name of a new one.
    pub(crate) fn machine_for(&self, golem: &HostedGolem, may_be_warm: bool) -> Result<MachineRow, Error> {
        if let Some(machine) =
            golem.machine.as_ref().map(|id| self.read(|txn| txn.machine(id))).transpose()?.flatten()
        {
            return Ok(machine);
        }
        self.lead(|txn| {
            txn.change(&golem.name, |txn, golem| {
                let (now, tier) = (txn.now, &golem.manifest.tier);
                let fits = |machine: &MachineRow| {
                    may_be_warm
                        && machine.has_booted
                        && now - machine.seen < SILENCE
                        && machine.region == golem.region
                        && machine.tier == *tier
                };
                let machine = match txn.pool()?.into_iter().find(fits) {
                    Some(warm) => warm,
                    None => self.plan_machine(txn, &golem.region, tier)?,
                };
                txn.sql.execute(
                    "UPDATE machines SET golem = ?1 WHERE id = ?2",
                    params![&golem.name, &machine.id],
                )?;
                golem.machine = Some(machine.id.clone());
                txn.emit("machine.assigned", Some(golem), json!({ "warm": machine.has_booted }))
                    .map(|()| machine)
            })
        })
    }

    /// Gives up a machine that did not start. If any region would do, the Golem moves to the next.
    pub(crate) fn discard(&self, golem: &HostedGolem, id: &str) -> Result<(), Error> {
        self.lead(|txn| {
            txn.change(&golem.name, |txn, golem| {
                let mut others = self.regions_with_room(txn, &golem.manifest)?;
                others.sort_by_key(|region| (*region <= golem.region, region.clone()));
                if let Some(region) = others.into_iter().next() {
                    golem.region = region;
                }
                (golem.machine, golem.wallet) = (None, Default::default());
                txn.forget_machine(id)
            })
        })?;
        // If this fails, the sweep for orphaned machines destroys it later.
        let _ = self.provider.destroy(id);
        Ok(())
    }

    /// Whether this instance has led for this long, so that a missing report is the machine's fault and not the
    /// service's.
    pub(crate) fn has_listened(&self, milliseconds: i64) -> bool {
        self.now() - self.led_since.load(Relaxed) > milliseconds
    }

    /// Fills each region's pool, and clears it of what is stale or no longer wanted.
    pub(crate) fn keep_pool(&self) -> Result<(), Error> {
        let (settings, mut pool, mut outcome) = (&self.settings, self.read(|txn| txn.pool())?, Ok(()));
        for region in settings.regions() {
            let is_wanted = |machine: &mut MachineRow| {
                machine.region == region
                    && machine.tier == settings.pool_tier
                    && !(self.now() - machine.seen > STALE && self.has_listened(STALE))
            };
            let kept = pool.extract_if(.., is_wanted).take(settings.pool_size as usize).count();
            for _ in kept..settings.pool_size as usize {
                let machine = self.lead(|txn| self.plan_machine(txn, &region, &settings.pool_tier))?;
                if let Err(error) = self.provider.launch(&self.blueprint(&machine)?) {
                    pool.push(machine);
                    outcome =
                        Err(Error::Failed(format!("the warm pool in {region} cannot be filled: {error}")));
                    break;
                }
            }
        }
        for machine in pool {
            if self.lead(|txn| {
                Ok(txn
                    .sql
                    .execute("DELETE FROM machines WHERE id = ?1 AND golem IS NULL", params![&machine.id])?)
            })? > 0
            {
                self.provider.destroy(&machine.id)?;
            }
        }
        outcome
    }

    /// Has the leader look at each Golem whose machine has gone quiet.
    pub(crate) fn notice_silence(&self) -> Result<(), Error> {
        if !self.has_listened(SILENCE) {
            return Ok(());
        }
        let quiet: Vec<HostedGolem> = self.read(|txn| {
            txn.docs(
                "SELECT doc FROM golems WHERE live = 1 AND seen < ?1 ORDER BY seen DESC LIMIT 500",
                params![self.now() - SILENCE],
            )
        })?;
        for golem in quiet.iter().filter(|golem| golem.contact.silent_since.is_none() && golem.end.is_none())
        {
            self.lead(|txn| {
                txn.change(&golem.name, |txn, golem| {
                    golem.contact.silent_since = Some(txn.now);
                    golem.nudge(txn.now);
                    txn.emit("golem.silent", Some(golem), json!({}))
                })
            })?;
        }
        Ok(())
    }

    /// Those that the provider has, and that this database made.
    pub(crate) fn own_machines(&self) -> Result<Vec<String>, Error> {
        let own = format!("{}-", self.deployment);
        Ok(self.provider.list()?.into_iter().filter(|id| id.starts_with(&own)).collect())
    }

    /// Destroys the machines that nothing pays for: orphans, and zombies whose Golem has ended or has another.
    pub(crate) fn reconcile(&self) -> Result<(), Error> {
        for id in self.own_machines()? {
            let kind = self.read(|txn| match txn.machine(&id)?.map(|machine| machine.golem) {
                None => Ok((!txn.spares_strangers()?).then_some("machine.orphan")),
                Some(None) => Ok(None),
                Some(Some(name)) => txn.golem(&name).map(|golem| {
                    (golem.status.is_final() || golem.machine.as_ref() != Some(&id))
                        .then_some("machine.zombie")
                }),
            })?;
            if let Some(kind) = kind {
                self.lead(|txn| {
                    txn.forget_machine(&id).and_then(|()| txn.emit(kind, None, json!({ "machine": id })))
                })?;
                self.provider.destroy(&id)?;
            }
        }
        Ok(())
    }
}
