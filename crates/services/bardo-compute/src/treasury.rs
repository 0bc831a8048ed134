//! Keeps the ledger equal to the chain, and gets open authorizations onto it.
//!
//! Each pass books the transfers since the last, and is committed only if it ends at the treasury's real balance. After a
//! reorg, or a balance that does not add up, it reads further back and books the difference.

use std::collections::BTreeMap;

use bardo_compute_api::PaymentState;
use bardo_serve::{AwaitedTransfer, Completeness, SendOutcome, StatementQuery};
use bardo_sql::params;
use golem_core::{Span, Timestamp};
use golem_evm::{B256, BlockHeader, SignedAuthorization, UsdcTransfer, usdc};

use crate::Error;
use crate::core::{Core, Txn, timestamp};
use crate::ledger::LedgerAccount;
use crate::reconciler::Reconciler;
use crate::sale::{self, Payout, Sale};

/// The seconds that are read again after a reorg. That grows fourfold, up to five times, while the balance does not agree.
const REREAD_SECONDS: i64 = 120;
/// History counts as gone, and not as refused by chance or late, after this many passes without it and at this age.
const PASSES_WITHOUT_HISTORY: u32 = 3;
const HISTORY_AGE: Span = Span::from_seconds(20);
/// In `meta`: the transactions that each open authorization has been sent in, and how many of them are kept.
const SENT: &str = "sent";
const MOST_SENT: usize = 32;
/// The milliseconds for which a payment is tried. It holds a place under the caps until then.
const PATIENCE: i64 = 600_000;
const AT_ONCE: usize = 16;

/// What the leader remembers between passes. It is only a cache, so a new leader starts without it.
#[derive(Default)]
pub(crate) struct Treasurer {
    read_to: Option<B256>,
    /// The passes in a row that did not add up although the endpoint answered, and those for which it lacked history.
    mismatches: u32,
    without_history: u32,
    /// When each authorization may next be offered.
    rests: BTreeMap<String, i64>,
}

fn open(txn: &mut Txn<'_, '_>) -> Result<(Vec<Sale>, Vec<Payout>), Error> {
    // Money that a reorg has taken back is not refunded.
    let payouts = "SELECT doc FROM payouts WHERE open = 1 AND NOT EXISTS \
                   (SELECT 1 FROM transfers WHERE transfers.id = payouts.sale AND lost = 1) ORDER BY id";
    Ok((txn.docs("SELECT doc FROM sales WHERE open = 1 ORDER BY created, id", &[])?, txn.docs(payouts, &[])?))
}

impl Txn<'_, '_> {
    /// The hash and time of the block that the books have reached.
    pub(crate) fn cursor_block(&mut self) -> Result<Option<(B256, Timestamp)>, Error> {
        self.meta("cursor_block")
    }

    fn cursor(&mut self) -> Result<u64, Error> {
        Ok(self.meta("cursor")?.unwrap_or(0))
    }

    fn set_cursor(&mut self, block: &BlockHeader) -> Result<(), Error> {
        self.set_meta("cursor", &block.number)?;
        self.set_meta("cursor_block", &(block.hash, block.time))
    }

    fn sent(&mut self) -> Result<BTreeMap<String, Vec<B256>>, Error> {
        Ok(self.meta(SENT)?.unwrap_or_default())
    }
}

/// The authorizations that are open or were recovered after a restore, and that the books have no transfer for, by their ids.
fn awaited(core: &Core, txn: &mut Txn<'_, '_>) -> Result<BTreeMap<String, AwaitedTransfer>, Error> {
    let ((mut sales, payouts), mut sent, treasury) = (open(txn)?, txn.sent()?, core.address());
    let recovered =
        "SELECT sales.doc FROM transfers JOIN sales ON sales.id = transfers.id WHERE block = 0 AND lost = 1";
    sales.extend(txn.docs::<Sale>(recovered, &[])?);
    let payments = sales.into_iter().filter_map(|sale| {
        let nonce = sale.signed?.authorization.nonce;
        Some(AwaitedTransfer {
            from: sale.payer,
            to: treasury,
            amount: sale.amount,
            nonce,
            sent: Vec::from_iter(sale.transaction),
        })
    });
    let payouts = payouts.into_iter().map(|Payout { nonce, to, amount, .. }| AwaitedTransfer {
        from: treasury,
        to,
        amount,
        nonce,
        sent: Vec::new(),
    });
    let mut awaited = BTreeMap::new();
    for mut transfer in payments.chain(payouts) {
        let id = sale::id(transfer.from, transfer.nonce);
        if txn.sql.count("SELECT COUNT(*) FROM transfers WHERE id = ?1 AND lost = 0", params![&id])? == 0 {
            transfer.sent = sent.remove(&id).unwrap_or(transfer.sent);
            awaited.insert(id, transfer);
        }
    }
    Ok(awaited)
}

/// Stores the transactions that have just been sent, so that any leader can read their receipts.
fn note_sent(core: &Core, fresh: &[(String, B256)]) -> Result<(), Error> {
    core.lead(|txn| {
        let mut sent =
            BTreeMap::from_iter(awaited(core, txn)?.into_iter().map(|(id, transfer)| (id, transfer.sent)));
        for (id, hash) in fresh {
            let hashes = sent.entry(id.clone()).or_default();
            hashes.retain(|known| known != hash);
            hashes.push(*hash);
            hashes.drain(..hashes.len().saturating_sub(MOST_SENT));
        }
        txn.set_meta(SENT, &sent)
    })
}

/// Starts the books at a block, with what the treasury holds there. It does nothing if they have been started.
pub(crate) fn open_books(core: &Core) -> Result<(), Error> {
    if core.read(|txn| txn.meta::<u64>("floor"))?.is_some() {
        return Ok(());
    }
    let (block, balance) = core.chain.opening()?;
    core.write(|txn| {
        if txn.meta::<u64>("floor")?.is_none() {
            txn.post(LedgerAccount::Treasury, LedgerAccount::Operator, balance, "opening balance")?;
            txn.set_meta("floor", &block.number)?;
            txn.set_cursor(&block)?;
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
        if self.read_to != Some(block.hash) && !self.follow(core, &block)? {
            return Ok(None);
        }
        self.offer(core).map(Some)
    }

    /// The first block to read: the one after the books', unless there is a reason to doubt those before it.
    fn first_block(&self, core: &Core, cursor: u64, last: &BlockHeader) -> Result<u64, Error> {
        let (floor, known) =
            core.read(|txn| Ok((txn.meta::<u64>("floor")?.unwrap_or(0), txn.cursor_block()?)))?;
        // A pruned node may lack the block. A reorg that goes unseen for that reason still shows in the balance.
        let is_reorged =
            known.is_some_and(|(hash, _)| core.chain.block(cursor).is_ok_and(|now| now.hash != hash));
        // A node's receipts can lag its balances for a moment, so one mismatch is no reason.
        if !is_reorged && self.mismatches < 2 {
            return Ok(cursor + 1);
        }
        let reread = Span::from_seconds(REREAD_SECONDS * 4_i64.pow(self.mismatches.saturating_sub(2).min(5)));
        let since = known.map_or(last.time, |(_, time)| time) - reread;
        Ok(core.chain.block_at(since, last)?.min(cursor).max(floor + 1))
    }

    fn query(&self, core: &Core, cursor: u64, last: &BlockHeader) -> Result<StatementQuery, Error> {
        let (first, account) = (self.first_block(core, cursor, last)?, core.address());
        core.read(|txn| {
            let booked: Vec<UsdcTransfer> =
                txn.docs("SELECT doc FROM transfers WHERE block >= ?1 AND lost = 0", params![first])?;
            let change = |transfer: &UsdcTransfer| {
                i128::from(transfer.amount) * if transfer.to == account { 1 } else { -1 }
            };
            // Books from a backup know nothing of the authorizations since.
            let is_restored = self.read_to.is_none() && txn.spares_strangers()?;
            let searches_logs = is_restored || first <= cursor;
            let is_old = txn.cursor_block()?.is_none_or(|(_, time)| last.time - time > HISTORY_AGE);
            Ok(StatementQuery {
                account,
                blocks: first..=last.number,
                opening: i128::from(txn.balance(LedgerAccount::Treasury)?)
                    - booked.iter().map(change).sum::<i128>(),
                booked,
                awaited: awaited(core, txn)?.into_values().collect(),
                searches_logs,
                may_infer: !searches_logs && is_old && self.without_history >= PASSES_WITHOUT_HISTORY,
            })
        })
    }

    /// Brings the books up to a block. Returns false if they are not there, for a reason that may be gone by the next pass.
    fn follow(&mut self, core: &Core, block: &BlockHeader) -> Result<bool, Error> {
        let cursor = core.read(|txn| txn.cursor())?;
        if block.number < cursor {
            return Ok(true);
        }
        let query = self.query(core, cursor, block)?;
        let statement = core.chain.statement(&query, block)?;
        let stuck = |remedy: &str| {
            Error::Failed(format!(
                "the chain's transfers do not add up to the treasury's {} USDC; no money moves until they do{remedy}",
                usdc(statement.balance.into())
            ))
        };
        match statement.completeness {
            Completeness::Mismatch => {
                (self.mismatches, self.without_history) = (self.mismatches.saturating_add(1), 0);
                return if self.mismatches == 1 { Ok(false) } else { Err(stuck("")) };
            }
            Completeness::NoHistory => {
                (self.mismatches, self.without_history) = (0, self.without_history.saturating_add(1));
                let remedy = ". The endpoints lack those blocks' history: add one with logs to chain.rpc";
                return if self.without_history <= PASSES_WITHOUT_HISTORY {
                    Ok(false)
                } else {
                    Err(stuck(remedy))
                };
            }
            Completeness::Inferred => (core.log)(&format!(
                "no endpoint has the history of blocks {} to {}, so their transfers are booked from nonces and the balance",
                query.blocks.start(),
                block.number
            )),
            Completeness::Whole => {}
        }
        let has_followed = core.lead(|txn| {
            // Another instance may have led meanwhile.
            if txn.cursor()? != cursor {
                return Ok(false);
            }
            Reconciler { txn, core }.reconcile(*query.blocks.start(), statement.transfers.clone())?;
            if u64::try_from(txn.balance(LedgerAccount::Treasury)?) != Ok(statement.balance) {
                self.mismatches = self.mismatches.saturating_add(1);
                return Err(stuck(""));
            }
            if statement.completeness == Completeness::Inferred {
                // Their real blocks are unknown, so these transfers would not be found by reading back.
                txn.set_meta("floor", &block.number)?;
            }
            txn.set_cursor(block)?;
            close_hopeless(txn, block).map(|()| true)
        })?;
        if has_followed {
            (self.mismatches, self.without_history, self.read_to) = (0, 0, Some(block.hash));
        }
        Ok(has_followed)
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
        let outcomes = Vec::from_iter(ids.into_iter().zip(core.chain.settle_on_chain(&authorizations)?));
        let fresh = Vec::from_iter(outcomes.iter().filter_map(|(id, outcome)| match outcome {
            SendOutcome::Sent(hash) => Some((id.clone(), (*hash)?)),
            SendOutcome::Bounced(..) | SendOutcome::Queued | SendOutcome::Unsent(_) => None,
        }));
        if !fresh.is_empty() {
            note_sent(core, &fresh)?;
        }
        for (id, offered) in outcomes {
            let milliseconds = match offered {
                SendOutcome::Queued => 100,
                SendOutcome::Unsent(_) => 2_000,
                SendOutcome::Sent(_) | SendOutcome::Bounced(..) => 20_000,
            };
            self.rests.insert(id.clone(), core.now() + milliseconds);
            match offered {
                SendOutcome::Sent(_) => has_sent = true,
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
