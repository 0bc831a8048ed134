//! After a restore from a backup, the database is behind the world. The chain has every payment since. Each machine has a
//! *deed*, which the service sealed: its Golem's record and what paid for it. The leader acts on nothing until the
//! machines have shown theirs.

use alloy_primitives::hex;
use bardo_provision::Session;
use bardo_sql::params;
use golem_chain::{Address, Transfer};
use golem_machine::{Assignment, Claim};
use hmac::Mac;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn, decode, encode, mac};
use crate::golem::{End, Golem, Manifest, Status, Wallet};
use crate::ledger::Account;
use crate::sale::{Payout, Sale, State, refund_nonce};

const VERSION: u32 = 1;
const MOST_SALES: i64 = 200;
/// Webhooks are told apart by their event's id, and the lost events' ids have been used.
const SKIPPED_EVENTS: i64 = 1_000_000_000;
/// In milliseconds: how long the leader waits for machines, and how long after that an unknown one is still spared.
const PATIENCE: i64 = 120_000;
const GRACE: i64 = 3_600_000;
/// In `meta`: null while the leader waits, and then when it stopped waiting.
const RECOVERED: &str = "recovered";

#[derive(Serialize, Deserialize)]
struct Deed {
    version: u32,
    owner: Address,
    manifest: Manifest,
    region: String,
    created: i64,
    session: Session,
    wallet: Wallet,
    end: Option<End>,
    is_open: bool,
    /// When its owner last changed anything.
    revised: i64,
    seconds: u64,
    /// Those that bought its lease, oldest first.
    sales: Vec<Sale>,
}

pub(crate) fn recovering() -> Error {
    Error::refused(
        503,
        "recovering",
        "the service has been restored from a backup, and is catching up; send the same request again",
    )
}

impl Txn<'_, '_> {
    /// Readies a database that has just been filled from a backup.
    pub(crate) fn begin_recovery(&mut self) -> Result<(), Error> {
        let steps = [
            "DELETE FROM unclaimed",
            "INSERT INTO unclaimed SELECT id FROM machines",
            "DELETE FROM tickets",
            "DELETE FROM meta WHERE key = 'leader'",
        ];
        steps.into_iter().try_for_each(|step| self.sql.execute(step, &[]).map(drop))?;
        self.sql.execute("UPDATE machines SET seen = 0 WHERE golem IS NULL AND seen IS NOT NULL", &[])?;
        let id = self.last_event()? + SKIPPED_EVENTS;
        self.sql.execute(
            "INSERT INTO events VALUES (?1, ?2, 'service.restored', NULL, NULL, NULL, '{}')",
            params![id, self.now],
        )?;
        self.set_meta(RECOVERED, &None::<i64>)
    }

    /// Whether a machine that has no row may be one that was made after the backup.
    pub(crate) fn spares_strangers(&mut self) -> Result<bool, Error> {
        Ok(self
            .meta::<Option<i64>>(RECOVERED)?
            .is_some_and(|since| since.is_none_or(|since| self.now < since + GRACE)))
    }

    pub(crate) fn is_recovering(&mut self) -> Result<bool, Error> {
        Ok(self.meta::<Option<i64>>(RECOVERED)? == Some(None))
    }

    pub(crate) fn wants_claim(&mut self, machine: &str) -> Result<bool, Error> {
        match self.machine(machine)? {
            Some(_) => {
                Ok(self.sql.count("SELECT COUNT(*) FROM unclaimed WHERE machine = ?1", params![machine])? > 0)
            }
            None => self.spares_strangers(),
        }
    }

    /// Whether its machine may yet show that it has been extended.
    pub(crate) fn awaits_claim(&mut self, golem: &Golem) -> Result<bool, Error> {
        Ok(self.spares_strangers()?
            && golem.machine.as_ref().map_or(Ok(false), |machine| self.wants_claim(machine))?)
    }

    fn revised(&mut self, name: &str) -> Result<i64, Error> {
        Ok(self
            .sql
            .count("SELECT MAX(time) FROM events WHERE golem = ?1 AND kind LIKE 'owner.%'", params![name])?)
    }

    /// Books a sale that settled after the backup. Until the treasury has read that far, it stands as a reorg leaves one.
    fn adopt_sale(&mut self, golem: &mut Golem, sale: Sale) -> Result<(), Error> {
        if self.sale(&sale.id)?.is_some_and(|known| ![State::Pending, State::Failed].contains(&known.state)) {
            return Ok(());
        }
        self.sql.execute("INSERT INTO transfers VALUES (?1, 0, 1, '')", params![&sale.id])?;
        self.post(Account::Reorged, Account::Prepaid, sale.amount, &sale.id)?;
        golem.offers.push((sale.id.clone(), sale.seconds));
        self.record(&sale, Some(golem), Some("payment.recovered"))
    }

    /// Takes the owner's papers from the machine, whose copies are newer.
    fn adopt_papers(&mut self, orders: &Assignment) -> Result<(), Error> {
        let allowance = orders.allowance.as_ref().map(|allowance| &allowance.grant);
        for (kind, paper) in
            [("grant", orders.grant.as_ref()), ("allowance", allowance), ("pass", orders.pass.as_ref())]
        {
            match paper {
                Some(paper) => self.file(&orders.name, kind, &paper.to_string())?,
                None => {
                    _ = self.sql.execute(
                        "DELETE FROM papers WHERE golem = ?1 AND kind = ?2",
                        params![&orders.name, kind],
                    )?
                }
            }
        }
        orders.strategy.iter().try_for_each(|text| self.file(&orders.name, "strategy", text))
    }

    /// A refund that the chain has, and that the books lack or have for another amount, was made after the backup.
    /// USDC will not honour a second, so the books take this one.
    pub(crate) fn adopt_refund(&mut self, transfer: &Transfer) -> Result<(), Error> {
        let sales: Vec<Sale> =
            self.docs("SELECT doc FROM sales WHERE id LIKE ?1", params![format!("{:x}-%", transfer.to)])?;
        let is_its = |sale: &Sale| {
            Some(refund_nonce(&sale.id)) == transfer.nonce
                && ![State::Pending, State::Failed].contains(&sale.state)
        };
        let Some(sale) = sales.into_iter().find(is_its) else { return Ok(()) };
        let (id, nonce) = (sale.id.clone(), refund_nonce(&sale.id));
        if sale.state == State::Settled {
            self.with_golem(sale, |txn, _, golem| {
                golem.map_or(Ok(()), |golem| {
                    txn.end(golem, Status::Failed, "it had ended before its service was restored")
                })
            })?;
        }
        let sale = self.known_sale(&id)?;
        if self.sql.execute("DELETE FROM payouts WHERE id = ?1", params![format!("{nonce:x}")])? > 0 {
            self.post(Account::Owed, Account::Revenue, sale.refunded, &id)?;
        }
        self.owe(
            Account::Revenue,
            &Payout { nonce, to: transfer.to, amount: transfer.amount, sale: Some(id) },
        )?;
        self.record(&Sale { refunded: transfer.amount, ..sale }, None, None)
    }
}

impl Core {
    /// Until its machines have been heard, it cannot tell a payment that it has had from a new one.
    pub(crate) fn check_has_recovered(&self) -> Result<(), Error> {
        if self.read(|txn| txn.is_recovering())? { Err(recovering()) } else { Ok(()) }
    }

    fn deed_seal(&self, (machine, name): (&str, &str), text: &str) -> hmac::Hmac<sha2::Sha256> {
        mac(self.secret.expose().as_bytes(), &format!("deed:{machine} {name} {text}"))
    }

    /// It leaves out what often changes, since a machine stores its orders each time that they do.
    pub(crate) fn deed(&self, txn: &mut Txn<'_, '_>, golem: &Golem) -> Result<String, Error> {
        let sales: Vec<Sale> = txn.docs(
            "SELECT doc FROM sales WHERE golem = ?1 ORDER BY created DESC, id LIMIT ?2",
            params![&golem.name, MOST_SALES],
        )?;
        let bare = |sale: Sale| Sale {
            golem: sale.golem,
            role: sale.role,
            seconds: sale.seconds,
            cheque: sale.cheque,
            transaction: sale.transaction,
            state: State::Settled,
            is_open: false,
            ..Sale::new(sale.id, sale.purpose, (sale.payer, sale.amount), sale.created)
        };
        let sales = sales
            .into_iter()
            .rev()
            .filter(|sale| [State::Settled, State::Delivered].contains(&sale.state))
            .map(bare)
            .collect();
        let Golem { owner, manifest, region, created, session, wallet, end, is_open, .. } = golem.clone();
        let text = encode(&Deed {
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
        });
        let seal = self.deed_seal((golem.machine.as_deref().unwrap_or(""), &golem.name), &text).finalize();
        Ok(format!("{} {text}", hex::encode(seal.into_bytes())))
    }

    fn adopt(
        &self,
        txn: &mut Txn<'_, '_>,
        machine: &str,
        (orders, claim): (&Assignment, &Claim),
    ) -> Result<(), Error> {
        let is_sealed = |(seal, text): &(&str, &str)| {
            hex::decode(seal)
                .is_ok_and(|seal| self.deed_seal((machine, &orders.name), text).verify_slice(&seal).is_ok())
        };
        let (_, text) = orders
            .deed
            .split_once(' ')
            .filter(is_sealed)
            .ok_or_else(|| Error::refused(403, "forged", "that deed is not this machine's"))?;
        let (deed, name): (Deed, _) = (decode(text)?, &orders.name);
        let known: Option<Golem> = txn.docs("SELECT doc FROM golems WHERE name = ?1", params![name])?.pop();
        if known.as_ref().is_some_and(|known| known.status.is_final()) {
            return Err(Error::refused(410, "ended", "its Golem has ended"));
        }
        let is_newer = known.is_none() || deed.revised > txn.revised(name)?;
        let mut golem = known.unwrap_or_else(|| {
            Golem::new(
                name.clone(),
                deed.owner,
                deed.manifest,
                deed.region.clone(),
                deed.session.clone(),
                deed.created,
            )
        });
        if is_newer {
            txn.adopt_papers(orders)?;
            // So that its next deed is as new as this one.
            let event = params![txn.last_event()? + 1, deed.revised, name];
            txn.sql.execute(
                "INSERT INTO events VALUES (?1, ?2, 'owner.recovered', ?3, NULL, NULL, '{}')",
                event,
            )?;
            (golem.is_open, golem.contact.commands) = (deed.is_open, orders.commands.clone());
        }
        if golem.machine.as_deref() != Some(machine)
            || deed.session.results.len() > golem.session.results.len()
        {
            (golem.session, golem.wallet, golem.region) = (deed.session, deed.wallet, deed.region);
            golem.machine.replace(machine.into()).iter().try_for_each(|old| txn.forget_machine(old))?;
        }
        let house =
            "INSERT INTO machines VALUES (?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT (id) DO UPDATE SET golem = ?4";
        txn.sql.execute(house, params![machine, &golem.region, &golem.manifest.tier, name, txn.now])?;
        (golem.is_deployed, golem.status) =
            (golem.is_deployed || orders.strategy.is_some(), golem.status.max(Status::Provisioning));
        txn.tell("golem.recovered", Some(&golem), json!({}))?;
        // A machine passes over a command whose number it has answered.
        let numbers =
            claim.report.answers.iter().map(|(id, _)| *id).chain(orders.commands.iter().map(|(id, _)| *id));
        golem.contact.last_command = numbers.fold(golem.contact.last_command, u64::max);

        if golem.end.is_none() {
            deed.sales.into_iter().try_for_each(|sale| txn.adopt_sale(&mut golem, sale))?;
        }
        // A sale that the deed had no room for, or that was refunded because the machine was late, still bought its time.
        golem.seconds += deed.seconds.saturating_sub(golem.offered());
        golem.nudge(txn.now);
        txn.save(&golem)?;
        self.take_report(txn, machine, &claim.report)?;
        // A machine is given its strategy only once it is to start, so one that was bought since may have none.
        let lost = txn
            .paper(name, "strategy")?
            .is_none()
            .then(|| (Status::Failed, "its service was restored from a backup before it began".to_owned()));
        let end = deed.end.map(|end| (end.cause, end.reason)).or(lost);
        end.map_or(Ok(()), |(cause, reason)| txn.change(name, |txn, golem| txn.end(golem, cause, &reason)))
    }

    /// Hears what a machine knows. One that is not asked changes nothing.
    pub(crate) fn claim(&self, machine: &str, claim: &Claim) -> Result<(), Error> {
        self.write(|txn| {
            if !txn.wants_claim(machine)? {
                return Ok(());
            }
            txn.sql.execute("DELETE FROM unclaimed WHERE machine = ?1", params![machine])?;
            match &claim.orders {
                Some(orders) => self.adopt(txn, machine, (orders, claim)),
                // The pool has no place for it, so it is then destroyed.
                None => Ok(txn
                    .sql
                    .execute(
                        "INSERT INTO machines VALUES (?1, '', '', NULL, ?2, NULL) ON CONFLICT DO NOTHING",
                        params![machine, txn.now],
                    )
                    .map(drop)?),
            }
        })
    }

    /// Starts each machine that has not been heard from. Returns whether the leader may act.
    pub(crate) fn recover(&self) -> Result<bool, Error> {
        if !self.read(|txn| txn.is_recovering())? {
            return Ok(true);
        }
        let (mut silent, machines) = (Vec::new(), self.own_machines()?);
        let all = machines.len();
        for id in machines {
            if self.read(|txn| txn.wants_claim(&id))? && self.provider.revive(&id).unwrap_or(true) {
                silent.push(id);
            }
        }
        // If none has been heard, it is the service that cannot be reached.
        if !silent.is_empty() && !self.has_listened(if silent.len() == all { GRACE } else { PATIENCE }) {
            return Ok(false);
        }
        self.lead(|txn| {
            txn.sql.execute(
                "DELETE FROM machines WHERE golem IS NULL AND id IN (SELECT machine FROM unclaimed)",
                &[],
            )?;
            txn.set_meta(RECOVERED, &txn.now.clone())?;
            txn.tell("service.recovered", None, json!({ "unheard": silent }))
        })?;
        (self.log)(&format!(
            "it has recovered from its backup, and has not heard from {} of its machines",
            silent.len()
        ));
        Ok(true)
    }
}
