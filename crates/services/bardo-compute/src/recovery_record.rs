//! A recovery record is a Golem's row and the payments for it, with the service's MAC. Its machine keeps it, and so can give a
//! restored service back what the backup lacks.

use alloy_primitives::hex;
use bardo_compute_api::{HostedStatus, PaymentState};
use bardo_provision::Session;
use bardo_sql::params;
use golem_evm::Address;
use golem_machine::{Assignment, RecoveryClaim};
use hmac::Mac;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn, decode, encode, mac};
use crate::golem::{GolemManifest, HostedGolem, OWN_SERVICES, Termination, Wallet};
use crate::ledger::LedgerAccount;
use crate::sale::Sale;

const VERSION: u32 = 1;
const MOST_SALES: i64 = 200;

#[derive(Serialize, Deserialize)]
struct RecoveryRecord {
    version: u32,
    owner: Address,
    manifest: GolemManifest,
    region: String,
    created: i64,
    session: Session,
    wallet: Wallet,
    end: Option<Termination>,
    is_open: bool,
    /// When its owner last changed anything.
    revised: i64,
    seconds: u64,
    /// Those that bought its lease, oldest first.
    sales: Vec<Sale>,
    /// Its owner's own model and receivers, which only the service can decrypt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    own_services: Option<String>,
}

impl Txn<'_, '_> {
    fn revised(&mut self, name: &str) -> Result<i64, Error> {
        Ok(self
            .sql
            .count("SELECT MAX(time) FROM events WHERE golem = ?1 AND kind LIKE 'owner.%'", params![name])?)
    }

    /// Books a sale that settled after the backup. It is booked as reorged until the treasury has read that far.
    fn adopt_sale(&mut self, golem: &mut HostedGolem, sale: Sale) -> Result<(), Error> {
        if self
            .sale(&sale.id)?
            .is_some_and(|known| ![PaymentState::Pending, PaymentState::Failed].contains(&known.state))
        {
            return Ok(());
        }
        self.sql.execute("INSERT INTO transfers VALUES (?1, 0, 1, '')", params![&sale.id])?;
        self.post(LedgerAccount::Reorged, LedgerAccount::Prepaid, sale.amount, &sale.id)?;
        golem.offers.push((sale.id.clone(), sale.seconds));
        self.record(&sale, Some(golem), Some("payment.recovered"))
    }

    /// Takes the owner's documents from the machine, whose copies are newer.
    fn adopt_documents(&mut self, assignment: &Assignment) -> Result<(), Error> {
        let allowance = assignment.allowance.as_ref().map(|allowance| &allowance.grant);
        for (kind, document) in [
            ("grant", assignment.grant.as_ref()),
            ("allowance", allowance),
            ("pass", assignment.pass.as_ref()),
        ] {
            match document {
                Some(document) => self.store_document(&assignment.name, kind, &document.to_string())?,
                None => {
                    _ = self.sql.execute(
                        "DELETE FROM papers WHERE golem = ?1 AND kind = ?2",
                        params![&assignment.name, kind],
                    )?
                }
            }
        }
        assignment
            .strategy
            .iter()
            .try_for_each(|text| self.store_document(&assignment.name, "strategy", text))
    }
}

impl Core {
    fn recovery_mac(&self, (machine, name): (&str, &str), text: &str) -> hmac::Hmac<sha2::Sha256> {
        mac(self.secret.expose().as_bytes(), &format!("deed:{machine} {name} {text}"))
    }

    /// It leaves out what often changes, since a machine stores its assignment each time that changes.
    pub(crate) fn recovery_record(
        &self,
        txn: &mut Txn<'_, '_>,
        golem: &HostedGolem,
    ) -> Result<String, Error> {
        let sales: Vec<Sale> = txn.docs(
            "SELECT doc FROM sales WHERE golem = ?1 ORDER BY created DESC, id LIMIT ?2",
            params![&golem.name, MOST_SALES],
        )?;
        let bare = |sale: Sale| Sale {
            golem: sale.golem,
            role: sale.role,
            seconds: sale.seconds,
            signed: sale.signed,
            transaction: sale.transaction,
            state: PaymentState::Settled,
            is_open: false,
            ..Sale::new(sale.id, sale.purpose, (sale.payer, sale.amount), sale.created)
        };
        let sales = sales
            .into_iter()
            .rev()
            .filter(|sale| [PaymentState::Settled, PaymentState::Delivered].contains(&sale.state))
            .map(bare)
            .collect();
        let HostedGolem { owner, manifest, region, created, session, wallet, end, is_open, .. } =
            golem.clone();
        let text = encode(&RecoveryRecord {
            version: VERSION,
            owner,
            manifest,
            region,
            created,
            session,
            wallet,
            end,
            is_open,
            revised: txn.revised(&golem.name)?,
            seconds: golem.offered(),
            sales,
            own_services: txn.document(&golem.name, OWN_SERVICES)?,
        });
        let seal = self.recovery_mac((golem.machine.as_deref().unwrap_or(""), &golem.name), &text).finalize();
        Ok(format!("{} {text}", hex::encode(seal.into_bytes())))
    }

    /// Takes in what a machine's recovery record and assignment have that the database lacks.
    pub(crate) fn adopt(
        &self,
        txn: &mut Txn<'_, '_>,
        machine: &str,
        (assignment, claim): (&Assignment, &RecoveryClaim),
    ) -> Result<(), Error> {
        let is_sealed = |(seal, text): &(&str, &str)| {
            hex::decode(seal).is_ok_and(|seal| {
                self.recovery_mac((machine, &assignment.name), text).verify_slice(&seal).is_ok()
            })
        };
        let (_, text) = assignment
            .recovery_record
            .split_once(' ')
            .filter(is_sealed)
            .ok_or_else(|| Error::refused(403, "forged", "that deed is not this machine's"))?;
        let (recovery_record, name): (RecoveryRecord, _) = (decode(text)?, &assignment.name);
        let known: Option<HostedGolem> =
            txn.docs("SELECT doc FROM golems WHERE name = ?1", params![name])?.pop();
        if known.as_ref().is_some_and(|known| known.status.is_final()) {
            return Err(Error::refused(410, "ended", "its Golem has ended"));
        }
        let is_newer = known.is_none() || recovery_record.revised > txn.revised(name)?;
        let mut golem = known.unwrap_or_else(|| {
            HostedGolem::new(
                name.clone(),
                recovery_record.owner,
                recovery_record.manifest,
                recovery_record.region.clone(),
                recovery_record.session.clone(),
                recovery_record.created,
            )
        });
        if is_newer {
            txn.adopt_documents(assignment)?;
            recovery_record
                .own_services
                .iter()
                .try_for_each(|sealed| txn.store_document(name, OWN_SERVICES, sealed))?;
            // So that its next recovery record is as new as this one.
            let event = params![txn.last_event()? + 1, recovery_record.revised, name];
            txn.sql.execute(
                "INSERT INTO events VALUES (?1, ?2, 'owner.recovered', ?3, NULL, NULL, '{}')",
                event,
            )?;
            golem.wallet.grant_ends = recovery_record.wallet.grant_ends;
            (golem.is_open, golem.contact.commands) = (recovery_record.is_open, assignment.commands.clone());
        }
        if golem.machine.as_deref() != Some(machine)
            || recovery_record.session.results.len() > golem.session.results.len()
        {
            (golem.session, golem.wallet, golem.region) =
                (recovery_record.session, recovery_record.wallet, recovery_record.region);
            golem.machine.replace(machine.into()).iter().try_for_each(|old| txn.forget_machine(old))?;
        }
        let house =
            "INSERT INTO machines VALUES (?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT (id) DO UPDATE SET golem = ?4";
        txn.sql.execute(house, params![machine, &golem.region, &golem.manifest.tier, name, txn.now])?;
        (golem.is_deployed, golem.status) = (
            golem.is_deployed || assignment.strategy.is_some(),
            golem.status.max(HostedStatus::Provisioning),
        );
        txn.emit("golem.recovered", Some(&golem), json!({}))?;
        // A machine passes over a command whose number it has answered.
        let numbers = claim
            .report
            .answers
            .iter()
            .map(|(id, _)| *id)
            .chain(assignment.commands.iter().map(|(id, _)| *id));
        golem.contact.last_command = numbers.fold(golem.contact.last_command, u64::max);

        if golem.end.is_none() {
            recovery_record.sales.into_iter().try_for_each(|sale| txn.adopt_sale(&mut golem, sale))?;
        }
        // A sale that the recovery record had no room for, or that was refunded because the machine was late, still bought its time.
        golem.seconds += recovery_record.seconds.saturating_sub(golem.offered());
        golem.nudge(txn.now);
        txn.save(&golem)?;
        self.take_report(txn, machine, &claim.report)?;
        // A machine is given its strategy only once it is to start, so one that was bought since may have none.
        let lost = txn.document(name, "strategy")?.is_none().then(|| {
            (HostedStatus::Failed, "its service was restored from a backup before it began".to_owned())
        });
        let end = recovery_record.end.map(|end| (end.cause, end.reason)).or(lost);
        end.map_or(Ok(()), |(cause, reason)| txn.change(name, |txn, golem| txn.end(golem, cause, &reason)))
    }
}
