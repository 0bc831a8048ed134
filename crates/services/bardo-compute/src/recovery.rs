//! After a restore from a backup, the database is behind the world. The chain has every payment since, and each machine
//! has its Golem's recovery record. The leader acts on nothing until the machines have shown theirs.

use bardo_compute_api::{HostedStatus, PaymentState};
use bardo_sql::params;
use golem_evm::UsdcTransfer;
use golem_machine::RecoveryClaim;
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn};
use crate::golem::HostedGolem;
use crate::ledger::LedgerAccount;
use crate::sale::{Payout, Sale, refund_nonce};

/// Webhooks are told apart by their event's id, and the lost events' ids have been used.
const SKIPPED_EVENTS: i64 = 1_000_000_000;
/// In milliseconds: how long the leader waits for machines, and how long after that an unknown one is still spared.
const PATIENCE: i64 = 120_000;
const GRACE: i64 = 3_600_000;
/// In `meta`: null while the leader waits, and then when it stopped waiting.
const RECOVERED: &str = "recovered";

pub(crate) fn recovering() -> Error {
    Error::refused(
        503,
        "recovering",
        "the service has been restored from a backup, and is catching up; send the same request again",
    )
}

impl Txn<'_, '_> {
    /// Puts a database that has just been filled from a backup into recovery.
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
    pub(crate) fn awaits_claim(&mut self, golem: &HostedGolem) -> Result<bool, Error> {
        Ok(self.spares_strangers()?
            && golem.machine.as_ref().map_or(Ok(false), |machine| self.wants_claim(machine))?)
    }

    /// A refund that the chain has, and that the books lack or have for another amount, was made after the backup.
    /// USDC will not honour a second, so the books take this one.
    pub(crate) fn adopt_refund(&mut self, transfer: &UsdcTransfer) -> Result<(), Error> {
        let sales: Vec<Sale> =
            self.docs("SELECT doc FROM sales WHERE id LIKE ?1", params![format!("{:x}-%", transfer.to)])?;
        let is_its = |sale: &Sale| {
            Some(refund_nonce(&sale.id)) == transfer.nonce
                && ![PaymentState::Pending, PaymentState::Failed].contains(&sale.state)
        };
        let Some(sale) = sales.into_iter().find(is_its) else { return Ok(()) };
        let (id, nonce) = (sale.id.clone(), refund_nonce(&sale.id));
        if sale.state == PaymentState::Settled {
            self.with_golem(sale, |txn, _, golem| {
                golem.map_or(Ok(()), |golem| {
                    txn.end(golem, HostedStatus::Failed, "it had ended before its service was restored")
                })
            })?;
        }
        let sale = self.known_sale(&id)?;
        if self.sql.execute("DELETE FROM payouts WHERE id = ?1", params![format!("{nonce:x}")])? > 0 {
            self.post(LedgerAccount::Owed, LedgerAccount::Revenue, sale.refunded, &id)?;
        }
        self.owe(
            LedgerAccount::Revenue,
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

    /// Takes a machine's claim. A claim that was not asked for changes nothing.
    pub(crate) fn claim(&self, machine: &str, claim: &RecoveryClaim) -> Result<(), Error> {
        self.write(|txn| {
            if !txn.wants_claim(machine)? {
                return Ok(());
            }
            txn.sql.execute("DELETE FROM unclaimed WHERE machine = ?1", params![machine])?;
            match &claim.assignment {
                Some(assignment) => self.adopt(txn, machine, (assignment, claim)),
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
        // If no machine has reported, the service itself is probably unreachable, so it waits longer.
        if !silent.is_empty() && !self.has_listened(if silent.len() == all { GRACE } else { PATIENCE }) {
            return Ok(false);
        }
        self.lead(|txn| {
            txn.sql.execute(
                "DELETE FROM machines WHERE golem IS NULL AND id IN (SELECT machine FROM unclaimed)",
                &[],
            )?;
            txn.set_meta(RECOVERED, &txn.now.clone())?;
            txn.emit("service.recovered", None, json!({ "unheard": silent }))
        })?;
        let unheard = if silent.is_empty() {
            String::new()
        } else {
            format!(", and has not heard from the machines {}", silent.join(", "))
        };
        (self.log)(&format!("it has recovered from its backup{unheard}"));
        Ok(true)
    }
}
