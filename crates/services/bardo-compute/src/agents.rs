//! What machines are told, and what is made of their reports.

use alloy_primitives::hex;
use bardo_compute_api::{CustodyMode, HostedStatus};
use bardo_serve::BearerClaims;
use bardo_sql::params;
use golem_core::Span;
use golem_custody::Grant;
use golem_machine::{Assignment, MachineReport, MachineStage, PrivyAccess, RecoveryClaim, SpendingAllowance};
use serde_json::{Value, json};

use crate::Error;
use crate::core::{Core, Txn, decode, timestamp};
use crate::fleet::MachineRow;
use crate::golem::HostedGolem;

const LINES_KEPT: i64 = 5_000;
const LINES_A_REPORT: usize = 200;
const LONGEST_TEXT: usize = 2_000;

fn short(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).collect()
}

impl Txn<'_, '_> {
    fn known_machine(&mut self, id: &str) -> Result<MachineRow, Error> {
        if self.wants_claim(id)? {
            return Err(Error::refused(
                409,
                RecoveryClaim::WANTED,
                "the service has been restored, and must first hear what this machine knows",
            ));
        }
        self.machine(id)?
            .ok_or_else(|| Error::refused(403, "unknown_machine", "this machine is not one of the service's"))
    }

    /// The Golem that a machine runs. A machine can reach no other.
    pub(crate) fn golem_on(&mut self, machine: &str) -> Result<Option<HostedGolem>, Error> {
        self.known_machine(machine)?.golem.map(|name| self.golem(&name)).transpose()
    }

    fn grant(&mut self, golem: &HostedGolem, kind: &str) -> Result<Option<Value>, Error> {
        self.document(&golem.name, kind)?.map(|text| decode(&text)).transpose()
    }
}

impl Core {
    pub(crate) fn assignment(&self, machine: &str) -> Result<Option<Assignment>, Error> {
        self.read(|txn| txn.golem_on(machine)?.map(|golem| self.assignment_of(txn, golem)).transpose())
    }

    fn assignment_of(&self, txn: &mut Txn<'_, '_>, golem: HostedGolem) -> Result<Assignment, Error> {
        let (settings, manifest, mut assignment) = (&self.settings, &golem.manifest, Assignment::default());
        (assignment.name, assignment.seconds, assignment.ending) =
            (golem.name.clone(), golem.offered(), golem.end.is_some());
        assignment.is_destroyed = golem.end.as_ref().is_some_and(|end| end.cause == HostedStatus::Destroyed);
        (assignment.hourly_price, assignment.hour, assignment.tick) =
            (settings.tier(&manifest.tier)?.1, settings.hour, manifest.tick);
        (assignment.has_history, assignment.has_parent) = (self.has_history(), manifest.parent.is_some());
        (assignment.snapshot_every, assignment.custody, assignment.sponsor) =
            (settings.snapshot_every, manifest.custody, self.sponsor(&golem));
        let (chain, mut book) = (&mut assignment.chain, self.venue.book.clone());
        (chain.id, chain.rpc, chain.confirmations) =
            (book.chain_id, settings.golems_rpc.clone(), settings.confirmations);
        chain.addresses = book.entries().into_iter().map(|(name, address)| (name.into(), *address)).collect();
        match manifest.custody {
            Some(CustodyMode::LocalKey) => {
                assignment.passphrase = Some(hex::encode(self.derive("keystore", &golem.name)))
            }
            Some(CustodyMode::Embedded) => {
                let mut privy = PrivyAccess::default();
                (privy.url, privy.app_id) =
                    (settings.privy_url.clone(), settings.privy_app.clone().unwrap_or_default());
                privy.wallet = golem.wallet.privy_id.clone().zip(golem.wallet.key);
                assignment.privy = Some(privy);
            }
            _ => {}
        }
        (assignment.set, assignment.styx, assignment.pass) =
            (manifest.set.clone(), settings.styx.clone(), txn.grant(&golem, "pass")?);
        // It may wait up to a day for a grant before its time starts.
        let until = timestamp(golem.created) + Span::days(2) + Span::from_seconds(golem.offered() as i64);
        let gateway =
            settings.gateway_url.clone().zip(settings.gateway_secret.as_ref()).filter(|_| manifest.model);
        assignment.gateway = gateway
            .map(|(url, secret)| {
                BearerClaims::sign(secret, &golem.name, &manifest.tier, until).map(|token| (url, token))
            })
            .transpose()?;
        assignment.roster = manifest.roster.clone();
        assignment.own_services =
            Some(self.own_services(txn, &golem.name)?).filter(|own| *own != Default::default());
        assignment.has_own_services = assignment.own_services.is_some();
        assignment.grant = txn.grant(&golem, "grant")?;
        if let Some(grant) = txn.grant(&golem, "allowance")? {
            let daily = Grant::from_json(grant.clone())?.capital().units().try_into().unwrap_or(u64::MAX);
            assignment.allowance = Some(SpendingAllowance { grant, daily });
        }
        assignment.strategy = txn.document(&golem.name, "strategy")?.filter(|_| golem.is_deployed);
        (assignment.recovery_record, assignment.ssh_authority) =
            (self.recovery_record(txn, &golem)?, self.ssh_authority.clone());
        assignment.calls = txn.words(
            "SELECT hash FROM tickets WHERE golem = ?1 AND is_used = 1 AND expires > ?2 ORDER BY hash",
            params![&golem.name, txn.now],
        )?;
        assignment.commands = golem.contact.commands;
        Ok(assignment)
    }

    /// A report says how things stand, and not what has changed, so one that is lost or repeated does no harm.
    pub(crate) fn hear(&self, machine: &str, report: &MachineReport) -> Result<(), Error> {
        self.write_volatile(|txn| self.take_report(txn, machine, report))
    }

    pub(crate) fn take_report(
        &self,
        txn: &mut Txn<'_, '_>,
        machine: &str,
        report: &MachineReport,
    ) -> Result<(), Error> {
        let known = txn.known_machine(machine)?;
        txn.sql.execute("UPDATE machines SET seen = ?1 WHERE id = ?2", params![txn.now, machine])?;
        let Some(name) = known.golem else { return Ok(()) };
        txn.change(&name, |txn, golem| {
            let before = (golem.wallet.clone(), golem.contact.clone());
            note_wallet(golem, report);
            note_life(txn, golem, report)?;
            if !known.has_booted || before != (golem.wallet.clone(), golem.contact.clone()) {
                golem.nudge(txn.now);
                txn.emit("machine.reported", Some(golem), json!({ "stage": report.stage }))?;
            }
            keep(txn, golem, report)
        })
    }
}

/// A key is taken once, so that nothing can swap it under a grant.
fn note_wallet(golem: &mut HostedGolem, report: &MachineReport) {
    let wallet = &mut golem.wallet;
    wallet.styx_key = wallet.styx_key.or(report.styx_key);
    match golem.manifest.custody {
        None => return,
        Some(CustodyMode::Embedded) => {
            wallet.privy_key = wallet.privy_key.take().or(report.privy_key.as_deref().map(short))
        }
        Some(_) => wallet.key = wallet.key.or(report.key),
    }
    (wallet.purse, wallet.agent_id) =
        (wallet.purse.or(report.purse), report.status["live"]["agent_id"].as_u64().or(wallet.agent_id));
}

fn note_life(txn: &mut Txn<'_, '_>, golem: &mut HostedGolem, report: &MachineReport) -> Result<(), Error> {
    let contact = &mut golem.contact;
    contact.trouble = report.trouble.as_deref().map(|trouble| (short(trouble), report.is_hopeless));
    contact.host_key = report.host_key.as_deref().and_then(bardo_ssh::Key::tidy);
    contact.has_finished |= report.stage == MachineStage::Finished;
    contact.commands.retain(|(id, _)| report.answers.last().is_none_or(|(last, _)| id > last));
    contact.answers = report
        .answers
        .iter()
        .rev()
        .take(16)
        .map(|(id, answer)| (*id, answer.as_deref().map(short).map_err(|reason| short(reason))))
        .collect();
    if report.stage != MachineStage::Waiting {
        contact.silent_since = None;
    }
    let Some(age) = report.age.filter(|_| golem.is_deployed && golem.end.is_none()) else { return Ok(()) };
    golem.born.get_or_insert((txn.now - 1_000 * age.min(1 << 36) as i64).max(golem.created));
    txn.deliver(golem, report.seconds)?;
    let status = match report.stage {
        _ if report.closed => return txn.end(golem, HostedStatus::Expired, "its paid time ran out"),
        MachineStage::Dead => HostedStatus::Dead,
        MachineStage::Running => HostedStatus::Ready,
        MachineStage::Waiting | MachineStage::Finished => golem.status.max(HostedStatus::Ready),
    };
    match (std::mem::replace(&mut golem.status, status), status) {
        (HostedStatus::Dead, HostedStatus::Ready) => txn.emit("golem.succeeded", Some(golem), json!({})),
        (was, HostedStatus::Dead) if was != status => txn.emit("golem.died", Some(golem), json!({})),
        _ => Ok(()),
    }
}

/// Stores what is only shown.
fn keep(txn: &mut Txn<'_, '_>, golem: &HostedGolem, report: &MachineReport) -> Result<(), Error> {
    let (name, change) = (&golem.name, txn.last_change()? + 1);
    if report.stage != MachineStage::Waiting && report.ticks > 0 {
        txn.sql.execute(
            "UPDATE golems SET ticks = ?1, seen = ?2, changed = ?4 WHERE name = ?3",
            params![report.ticks, txn.now, name, change],
        )?;
        txn.store_document(name, "status", &report.status.to_string())?;
    } else if let Some(born) = golem.born {
        txn.sql.execute(
            "UPDATE golems SET seen = ?1, changed = ?3 WHERE name = ?2 AND seen IS NULL",
            params![born, name, change],
        )?;
    }
    report.scene.iter().try_for_each(|scene| txn.store_document(name, "scene", &scene.to_string()))?;
    report.testament.iter().try_for_each(|testament| txn.store_document(name, "testament", testament))?;
    for (id, line) in report.log.iter().take(LINES_A_REPORT) {
        txn.sql.execute(
            "INSERT INTO logs VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
            params![name, *id, short(line)],
        )?;
    }
    if !report.log.is_empty() {
        let prune = "DELETE FROM logs WHERE golem = ?1 AND id <= (SELECT id FROM logs WHERE golem = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        txn.sql.execute(prune, params![name, LINES_KEPT])?;
    }
    Ok(())
}
