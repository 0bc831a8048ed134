//! Keeps the ledger equal to the chain, and gets open authorizations onto it.
//!
//! Each pass reads the last blocks again and books the difference, so a reorg, a node that missed a log and a crash are
//! all the same case. A pass that does not end at the treasury's real balance is not committed.

use std::collections::{BTreeMap, BTreeSet};

use bardo_compute_api::{PaymentPurpose, PaymentState};
use bardo_serve::SendOutcome;
use bardo_sql::params;
use golem_core::Span;
use golem_evm::{B256, BlockHeader, SignedAuthorization, UsdcTransfer, usdc};
use serde_json::json;

use crate::Error;
use crate::core::{Core, Txn, encode, timestamp};
use crate::ledger::LedgerAccount;
use crate::sale::{self, Payout, Sale};

/// How many blocks are read again, and how many at most while the balance does not agree.
const OVERLAP: [u64; 2] = [64, 65_536];
/// The milliseconds for which a payment is tried. It holds a place under the caps until then.
const PATIENCE: i64 = 600_000;
const AT_ONCE: usize = 16;

/// What the leader remembers between passes. It is only a cache, so a new leader starts without it.
#[derive(Default)]
pub(crate) struct Treasurer {
    read_to: Option<B256>,
    overlap: u64,
    /// When each authorization may next be offered.
    rests: BTreeMap<String, i64>,
}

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

fn open(txn: &mut Txn<'_, '_>) -> Result<(Vec<Sale>, Vec<Payout>), Error> {
    // Money that a reorg has taken back is not refunded.
    let payouts = "SELECT doc FROM payouts WHERE open = 1 AND NOT EXISTS \
                   (SELECT 1 FROM transfers WHERE transfers.id = payouts.sale AND lost = 1) ORDER BY id";
    Ok((txn.docs("SELECT doc FROM sales WHERE open = 1 ORDER BY created, id", &[])?, txn.docs(payouts, &[])?))
}

/// Starts the books at a block, with what the treasury holds there. It does nothing if they have been started.
pub(crate) fn open_books(core: &Core) -> Result<(), Error> {
    if core.read(|txn| txn.meta::<u64>("floor"))?.is_some() {
        return Ok(());
    }
    let block = core.chain.confirmed()?;
    let (_, balance) = core.chain.statement(block.number + 1, &block)?;
    core.write(|txn| {
        if txn.meta::<u64>("floor")?.is_none() {
            txn.post(LedgerAccount::Treasury, LedgerAccount::Operator, balance, "opening balance")?;
            ["floor", "cursor"].into_iter().try_for_each(|key| txn.set_meta(key, &block.number))?;
        }
        Ok(())
    })
}

impl Treasurer {
    pub(crate) fn has_work(core: &Core) -> Result<bool, Error> {
        core.read(open).map(|(sales, payouts)| !sales.is_empty() || !payouts.is_empty())
    }

    /// Returns whether it sent anything, or `None` if the books are not yet in step with the chain.
    pub(crate) fn pass(&mut self, core: &Core) -> Result<Option<bool>, Error> {
        let block = core.chain.confirmed()?;
        if self.read_to != Some(block.hash) {
            // A node's logs can lag its balances for a moment, so one mismatch is not reported.
            let may_be_lag = self.overlap <= OVERLAP[0];
            match self.follow(core, &block) {
                Err(_) if may_be_lag && self.overlap > OVERLAP[0] => return Ok(None),
                followed => followed?,
            }
        }
        self.offer(core).map(Some)
    }

    fn follow(&mut self, core: &Core, block: &BlockHeader) -> Result<(), Error> {
        let marks = |txn: &mut Txn<'_, '_>| {
            Ok([txn.meta::<u64>("floor")?, txn.meta("cursor")?].map(Option::unwrap_or_default))
        };
        let [floor, cursor] = core.read(marks)?;
        if block.number < cursor {
            return Ok(());
        }
        self.overlap = self.overlap.max(OVERLAP[0]);
        let from = cursor.saturating_sub(self.overlap).max(floor) + 1;
        let (transfers, balance) = core.chain.statement(from, block)?;
        core.lead(|txn| {
            if marks(txn)?[1] > block.number {
                return Ok(());
            }
            Reconciler { txn, core }.reconcile(from, identify(transfers))?;
            let booked = txn.balance(LedgerAccount::Treasury)?;
            if u64::try_from(booked) != Ok(balance) {
                self.overlap = (self.overlap * 4).min(OVERLAP[1]);
                return Err(Error::Failed(format!("the chain's transfers do not add up to the treasury's {} USDC; no money moves until they do", usdc(balance.into()))));
            }
            (self.overlap, self.read_to) = (OVERLAP[0], None);
            txn.set_meta("cursor", &block.number)?;
            close_hopeless(txn, block)
        })?;
        self.read_to = Some(block.hash);
        Ok(())
    }

    fn offer(&mut self, core: &Core) -> Result<bool, Error> {
        let ((sales, payouts), now) = (core.read(open)?, core.now());
        self.rests.retain(|_, until| *until > now);
        let rested = |id: &String| !self.rests.contains_key(id);
        let sales = sales
            .into_iter()
            .filter(|sale| sale.doubt.is_none() && rested(&sale.id))
            .filter_map(|sale| Some((sale.id, sale.signed?)));
        let sign = |(id, payout): (String, Payout)| {
            (
                id,
                core.usdc().sign(
                    &core.treasury,
                    (payout.to, payout.amount),
                    payout.nonce,
                    (timestamp(now), timestamp(now) + Span::HOUR),
                ),
            )
        };
        let payouts = payouts
            .into_iter()
            .map(|payout| (sale::id(core.address(), payout.nonce), payout))
            .filter(|(id, _)| rested(id))
            .map(sign);
        let (ids, authorizations): (Vec<String>, Vec<SignedAuthorization>) =
            sales.chain(payouts).take(AT_ONCE).unzip();
        if ids.is_empty() {
            return Ok(false);
        }
        let (mut trouble, mut has_sent) = (None, false);
        for (id, offered) in ids.into_iter().zip(core.chain.settle_on_chain(&authorizations)?) {
            let milliseconds = match offered {
                SendOutcome::Queued => 100,
                SendOutcome::Unsent(_) => 2_000,
                SendOutcome::Sent | SendOutcome::Bounced(..) => 20_000,
            };
            self.rests.insert(id.clone(), core.now() + milliseconds);
            match offered {
                SendOutcome::Sent => has_sent = true,
                SendOutcome::Queued => {}
                SendOutcome::Unsent(reason) => trouble = Some(reason),
                SendOutcome::Bounced(block, reason) => {
                    core.lead(|txn| match txn.sale(&id)?.filter(|sale| sale.is_open) {
                        Some(sale) => txn.record(&Sale { doubt: Some((block, reason)), ..sale }, None, None),
                        None => {
                            trouble = Some(reason);
                            Ok(())
                        }
                    })?
                }
            }
        }
        trouble.map_or(Ok(has_sent), |reason| {
            Err(Error::Failed(format!("a transfer could not be sent, and will be tried again: {reason}")))
        })
    }
}

/// Gives up the payments that the books, now at this block, show will not land.
fn close_hopeless(txn: &mut Txn<'_, '_>, block: &BlockHeader) -> Result<(), Error> {
    for sale in open(txn)?.0 {
        let has_lapsed =
            sale.signed.as_ref().is_none_or(|signed| block.time >= signed.authorization.window().1);
        let is_late = sale.state == PaymentState::Pending && block.time > timestamp(sale.created + PATIENCE);
        let bounced = sale.doubt.clone().filter(|(at, _)| block.number >= *at).map(|(_, reason)| reason);
        if let Some(reason) =
            bounced.or((has_lapsed || is_late).then(|| "it did not reach the chain in time".into()))
        {
            txn.give_up(sale, &reason)?;
        }
    }
    Ok(())
}

struct Reconciler<'a, 'b, 'c> {
    txn: &'a mut Txn<'b, 'c>,
    core: &'a Core,
}

impl Reconciler<'_, '_, '_> {
    /// Makes what is booked from a block on the same as what the chain shows.
    fn reconcile(&mut self, from: u64, seen: Vec<(String, UsdcTransfer)>) -> Result<(), Error> {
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
