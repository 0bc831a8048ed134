//! Books the treasury's transfers: each as the payment, refund, sweep or deposit that it is, and back out after a reorg.

use std::collections::{BTreeMap, BTreeSet};

use bardo_compute_api::PaymentPurpose;
use bardo_sql::params;
use golem_evm::{B256, UsdcTransfer, usdc};
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn, encode};
use crate::ledger::LedgerAccount;
use crate::sale::{self, Payout, Sale};

/// A transfer is known by its authorization if it has one, since a reorg may move that to another transaction.
fn identify(transfers: Vec<UsdcTransfer>) -> Vec<(String, UsdcTransfer)> {
    let mut counts = BTreeMap::<B256, u32>::new();
    let named = |transfer: UsdcTransfer| {
        let count = counts.entry(transfer.transaction).or_default();
        *count += 1;
        (
            transfer.nonce.map_or_else(
                || format!("{:x}/{count}", transfer.transaction),
                |nonce| sale::id(transfer.from, nonce),
            ),
            transfer,
        )
    };
    transfers.into_iter().map(named).collect()
}

pub(crate) struct Reconciler<'a, 'b, 'c> {
    pub(crate) txn: &'a mut Txn<'b, 'c>,
    pub(crate) core: &'a Core,
}

impl Reconciler<'_, '_, '_> {
    /// Makes what is booked from a block on the same as what the chain shows.
    pub(crate) fn reconcile(&mut self, from: u64, seen: Vec<UsdcTransfer>) -> Result<(), Error> {
        let seen = identify(seen);
        let ids = BTreeSet::from_iter(seen.iter().map(|(id, _)| id));
        let mut standing = BTreeMap::new();
        for row in self
            .txn
            .sql
            .rows("SELECT id, doc FROM transfers WHERE block >= ?1 AND lost = 0 ORDER BY id", params![from])?
        {
            let (id, transfer): (String, UsdcTransfer) =
                (row.text(0).into(), crate::core::decode(row.text(1))?);
            if !ids.contains(&id) {
                self.lose(&id, &transfer)?;
            }
            standing.insert(id, transfer);
        }
        for (id, transfer) in seen.iter().filter(|(id, transfer)| standing.get(id) != Some(transfer)) {
            match self
                .txn
                .sql
                .row("SELECT lost FROM transfers WHERE id = ?1", params![id])?
                .map(|row| row.int(0))
            {
                None => self.land(id, transfer)?,
                Some(0) => {}
                Some(_) => {
                    self.against(LedgerAccount::Reorged, id, transfer, false)?;
                    self.mark(id, transfer, false)?;
                }
            }
            let upsert = "INSERT INTO transfers VALUES (?1, ?2, 0, ?3) ON CONFLICT (id) DO UPDATE SET block = ?2, lost = 0, doc = ?3";
            self.txn.sql.execute(upsert, params![id, transfer.block, encode(transfer)])?;
        }
        Ok(())
    }

    /// Posts a transfer between the treasury and another account, or `backward` undoes that.
    fn against(
        &mut self,
        other: LedgerAccount,
        id: &str,
        transfer: &UsdcTransfer,
        backward: bool,
    ) -> Result<(), Error> {
        let (debit, credit) = if (transfer.to == self.core.address()) != backward {
            (LedgerAccount::Treasury, other)
        } else {
            (other, LedgerAccount::Treasury)
        };
        self.txn.post(debit, credit, transfer.amount, id)
    }

    /// The sale that a transfer pays. A payer can use a nonce for another amount than it showed the service.
    fn sale(&mut self, id: &str, transfer: &UsdcTransfer) -> Result<Option<Sale>, Error> {
        Ok(self.txn.sale(id)?.filter(|sale| sale.amount == transfer.amount))
    }

    fn payout(&mut self, transfer: &UsdcTransfer) -> Result<Option<Payout>, Error> {
        let Some(nonce) = transfer.nonce.filter(|_| transfer.from == self.core.address()) else {
            return Ok(None);
        };
        let payout: Option<Payout> =
            self.txn.docs("SELECT doc FROM payouts WHERE id = ?1", params![format!("{nonce:x}")])?.pop();
        Ok(payout.filter(|payout| (payout.to, payout.amount) == (transfer.to, transfer.amount)))
    }

    fn land(&mut self, id: &str, transfer: &UsdcTransfer) -> Result<(), Error> {
        if transfer.from == self.core.address()
            && transfer.nonce.is_some()
            && self.payout(transfer)?.is_none()
        {
            self.txn.adopt_refund(transfer)?;
        }
        if self.payout(transfer)?.is_some() {
            self.against(LedgerAccount::Owed, id, transfer, false)?;
            return self.mark(id, transfer, false);
        }
        if let Some(sale) = self.sale(id, transfer)? {
            return self.txn.settle(sale, transfer.transaction);
        }
        // Refunding less than an hour's price would let anyone spend the treasury's gas.
        let is_payment = transfer.to == self.core.address()
            && self.core.settings.prices.iter().any(|price| transfer.amount >= *price);
        if transfer.nonce.is_some() && is_payment {
            let stray =
                Sale::new(id.into(), PaymentPurpose::Stray, (transfer.from, transfer.amount), self.txn.now);
            if let Some(other) = self.txn.sale(id)?.filter(|other| other.is_open) {
                self.txn.give_up(other, "its nonce was used for another amount")?;
            }
            return self.txn.settle(stray, transfer.transaction);
        }
        self.against(LedgerAccount::Operator, id, transfer, false)?;
        self.txn.emit(
            "treasury.transfer",
            None,
            json!({ "from": transfer.from, "to": transfer.to, "amount": usdc(transfer.amount.into()) }),
        )
    }

    fn lose(&mut self, id: &str, transfer: &UsdcTransfer) -> Result<(), Error> {
        let is_ours = self.payout(transfer)?.is_some() || self.sale(id, transfer)?.is_some();
        self.against(
            if is_ours { LedgerAccount::Reorged } else { LedgerAccount::Operator },
            id,
            transfer,
            true,
        )?;
        self.txn.sql.execute(
            if is_ours {
                "UPDATE transfers SET lost = 1 WHERE id = ?1"
            } else {
                "DELETE FROM transfers WHERE id = ?1"
            },
            params![id],
        )?;
        self.txn.emit("treasury.reorg", None, json!({ "transfer": id }))?;
        self.mark(id, transfer, true)
    }

    /// Opens or closes the authorization behind a transfer.
    fn mark(&mut self, id: &str, transfer: &UsdcTransfer, is_open: bool) -> Result<(), Error> {
        if let Some(sale) = self.sale(id, transfer)? {
            return self.txn.record(
                &Sale { is_open, doubt: None, transaction: Some(transfer.transaction), ..sale },
                None,
                None,
            );
        }
        let Some(payout) = self.payout(transfer)? else { return Ok(()) };
        self.txn.sql.execute(
            "UPDATE payouts SET open = ?1 WHERE id = ?2",
            params![is_open, format!("{:x}", payout.nonce)],
        )?;
        let Some(refunded) = payout.sale else { return Ok(()) };
        let sale = Sale {
            refund_transaction: (!is_open).then_some(transfer.transaction),
            ..self.txn.known_sale(&refunded)?
        };
        self.txn.with_golem(sale, |txn, sale, golem| {
            txn.record(&sale, golem.as_deref(), (!is_open).then_some("payment.refunded"))
        })
    }
}
