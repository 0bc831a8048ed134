//! The saga of one payment: it settles, and is then delivered or refunded. Each step is one transaction with its
//! entry in the ledger.

use alloy_primitives::keccak256;
use bardo_compute_api::{HostedStatus, PayerRole, PaymentPurpose, PaymentState};
use bardo_sql::params;
use golem_evm::{Address, B256, SignedAuthorization, usdc};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Error;
use crate::core::{Txn, encode, timestamp};
use crate::golem::HostedGolem;
use crate::ledger::LedgerAccount;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sale {
    /// The payer and the nonce, which USDC honours once.
    pub(crate) id: String,
    pub(crate) purpose: PaymentPurpose,
    pub(crate) golem: Option<String>,
    pub(crate) payer: Address,
    pub(crate) role: PayerRole,
    pub(crate) amount: u64,
    pub(crate) seconds: u64,
    #[serde(rename = "cheque")]
    pub(crate) signed: Option<SignedAuthorization>,
    pub(crate) created: i64,
    pub(crate) state: PaymentState,
    /// Whether its authorization still has to be settled on chain.
    pub(crate) is_open: bool,
    /// A block at which its authorization was found to be no good, and why. That is final once the ledger has reached the
    /// block, since the reason may be that it had just landed.
    pub(crate) doubt: Option<(u64, String)>,
    /// Why it failed or was refunded.
    pub(crate) reason: Option<String>,
    pub(crate) transaction: Option<B256>,
    /// When the Golem was to end, once this was delivered.
    pub(crate) expires: Option<i64>,
    pub(crate) refunded: u64,
    pub(crate) refund_transaction: Option<B256>,
}

/// USDC that is to leave the treasury. Its nonce is fixed, so it can be signed and sent any number of times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Payout {
    pub(crate) nonce: B256,
    pub(crate) to: Address,
    pub(crate) amount: u64,
    /// The sale that it refunds, or `None` for a sweep.
    pub(crate) sale: Option<String>,
}

pub(crate) fn id(payer: Address, nonce: B256) -> String {
    format!("{payer:x}-{nonce:x}")
}

pub(crate) fn refund_nonce(sale: &str) -> B256 {
    keccak256(format!("refund {sale}"))
}

impl Sale {
    /// What could be refunded for its time after `from`, rounded up.
    fn worth_after(&self, from: i64) -> u64 {
        let left = self
            .expires
            .filter(|_| self.refunded == 0)
            .map_or(0, |expires| (expires - from).max(0).unsigned_abs() / 1_000);
        (u128::from(self.amount) * u128::from(left.min(self.seconds))).div_ceil(self.seconds.max(1).into())
            as u64
    }

    pub(crate) fn new(
        id: String,
        purpose: PaymentPurpose,
        (payer, amount): (Address, u64),
        now: i64,
    ) -> Self {
        Self {
            id,
            purpose,
            golem: None,
            payer,
            role: PayerRole::External,
            amount,
            seconds: 0,
            signed: None,
            created: now,
            state: PaymentState::Pending,
            is_open: true,
            doubt: None,
            reason: None,
            transaction: None,
            expires: None,
            refunded: 0,
            refund_transaction: None,
        }
    }
}

impl Txn<'_, '_> {
    pub(crate) fn sale(&mut self, id: &str) -> Result<Option<Sale>, Error> {
        Ok(self.docs("SELECT doc FROM sales WHERE id = ?1", params![id])?.pop())
    }

    pub(crate) fn known_sale(&mut self, id: &str) -> Result<Sale, Error> {
        self.sale(id)?.ok_or_else(|| Error::refused(404, "not_found", "there is no payment with that id"))
    }

    /// Stores a sale, and records an event for it.
    pub(crate) fn record(
        &mut self,
        sale: &Sale,
        golem: Option<&HostedGolem>,
        news: Option<&str>,
    ) -> Result<(), Error> {
        self.sql.execute(
            "INSERT INTO sales VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET open = ?4, expires = ?5, doc = ?6",
            params![&sale.id, sale.golem.as_ref(), sale.created, sale.is_open, sale.expires, encode(sale)],
        )?;
        let data = json!({
            "payment": sale.id,
            "purpose": sale.purpose,
            "payer_type": sale.role,
            "amount": usdc(sale.amount.into()),
            "refunded": usdc(sale.refunded.into()),
            "reason": sale.reason,
        });
        news.map_or(Ok(()), |kind| self.emit(kind, golem, data))
    }

    /// Works on a sale together with its Golem, if it has one.
    pub(crate) fn with_golem(
        &mut self,
        sale: Sale,
        work: impl FnOnce(&mut Self, Sale, Option<&mut HostedGolem>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match sale.golem.clone() {
            Some(name) => self.change(&name, |txn, golem| work(txn, sale, Some(golem))),
            None => work(self, sale, None),
        }
    }

    /// Its money has reached the treasury.
    pub(crate) fn settle(&mut self, sale: Sale, transaction: B256) -> Result<(), Error> {
        self.with_golem(sale, |txn, mut sale, golem| {
            let was_awaited = sale.state == PaymentState::Pending;
            (sale.state, sale.is_open, sale.transaction, sale.reason) =
                (PaymentState::Settled, false, Some(transaction), None);
            txn.post(LedgerAccount::Treasury, LedgerAccount::Prepaid, sale.amount, &sale.id)?;
            txn.record(&sale, golem.as_deref(), Some("payment.settled"))?;
            match golem {
                Some(golem) if was_awaited && golem.end.is_none() => {
                    golem.offers.push((sale.id, sale.seconds));
                    golem.status = golem.status.max(HostedStatus::Provisioning);
                    golem.nudge(txn.now);
                    Ok(())
                }
                Some(golem) if was_awaited => {
                    txn.refund(sale.amount, sale, Some(golem), "the Golem ended before the payment settled")
                }
                golem => txn.refund(
                    sale.amount,
                    sale,
                    golem.as_deref(),
                    "the payment arrived when nothing was waiting for it",
                ),
            }
        })
    }

    /// Its authorization cannot be settled on chain, either at all or again after a reorg.
    pub(crate) fn give_up(&mut self, sale: Sale, reason: &str) -> Result<(), Error> {
        self.with_golem(sale, |txn, mut sale, golem| {
            let was_pending = sale.state == PaymentState::Pending;
            (sale.is_open, sale.reason) = (false, Some(reason.into()));
            if was_pending {
                sale.state = PaymentState::Failed;
            }
            txn.record(
                &sale,
                golem.as_deref(),
                Some(if was_pending { "payment.failed" } else { "payment.reorged" }),
            )?;
            match golem.filter(|_| sale.purpose == PaymentPurpose::Purchase) {
                Some(golem) => {
                    txn.end(golem, HostedStatus::Failed, &format!("its payment did not settle: {reason}"))
                }
                None => Ok(()),
            }
        })
    }

    /// Delivers, in order, the offers that the machine has taken into a lease of this many seconds.
    pub(crate) fn deliver(&mut self, golem: &mut HostedGolem, taken: u64) -> Result<(), Error> {
        while golem.offers.first().is_some_and(|(_, seconds)| golem.seconds + seconds <= taken) {
            let mut sale = self.known_sale(&golem.offers.remove(0).0)?;
            (golem.seconds, golem.warned, golem.contact.overdue_since) =
                (golem.seconds + sale.seconds, None, None);
            (sale.state, sale.expires) = (PaymentState::Delivered, golem.expires());
            golem.wallet.purse_may_be_low |= sale.role == PayerRole::Itself;
            golem.nudge(self.now);
            self.post(LedgerAccount::Prepaid, LedgerAccount::Revenue, sale.amount, &sale.id)?;
            self.record(&sale, Some(golem), None)?;
            let data = json!({ "payment": sale.id, "payer_type": sale.role, "expires_at": sale.expires.map(timestamp) });
            self.emit(
                if sale.purpose == PaymentPurpose::Purchase { "golem.created" } else { "golem.extended" },
                Some(golem),
                data,
            )?;
        }
        Ok(())
    }

    /// Owes back all of a settled sale, or some of a delivered one. No sale is refunded twice: its payout's nonce
    /// comes from its id.
    pub(crate) fn refund(
        &mut self,
        amount: u64,
        mut sale: Sale,
        golem: Option<&HostedGolem>,
        reason: &str,
    ) -> Result<(), Error> {
        let source = match sale.state {
            PaymentState::Settled if amount == sale.amount => LedgerAccount::Prepaid,
            PaymentState::Delivered if sale.refunded == 0 && (1..=sale.amount).contains(&amount) => {
                LedgerAccount::Revenue
            }
            _ => {
                return Err(Error::refused(
                    409,
                    "not_refundable",
                    "that payment has not been delivered, or has had its refund",
                ));
            }
        };
        if sale.state == PaymentState::Settled {
            sale.state = PaymentState::Refunded;
        }
        (sale.refunded, sale.reason) = (amount, Some(reason.into()));
        self.owe(
            source,
            &Payout { nonce: refund_nonce(&sale.id), to: sale.payer, amount, sale: Some(sale.id.clone()) },
        )?;
        self.record(&sale, golem, Some("payment.refunding"))
    }

    /// Refunds the paid time after `from`, to whoever bought it.
    pub(crate) fn refund_rest(&mut self, golem: &HostedGolem, from: i64, reason: &str) -> Result<(), Error> {
        for sale in self
            .docs::<Sale>("SELECT doc FROM sales WHERE golem = ?1 ORDER BY created", params![&golem.name])?
        {
            if let amount @ 1.. = sale.worth_after(from) {
                self.refund(amount, sale, Some(golem), reason)?;
            }
        }
        Ok(())
    }

    /// What the treasury holds that nobody else has, or could come to have, a claim on.
    pub(crate) fn free(&mut self) -> Result<u64, Error> {
        let running =
            "SELECT sales.doc FROM sales JOIN golems ON name = golem WHERE sales.expires > ?1 AND live = 1";
        let now = self.now;
        let unexpired: u64 =
            self.docs::<Sale>(running, params![now])?.iter().map(|sale| sale.worth_after(now)).sum();
        let claimed = self.balance(LedgerAccount::Prepaid)? + self.balance(LedgerAccount::Owed)?;
        Ok((self.balance(LedgerAccount::Treasury)? - claimed).max(0).unsigned_abs().saturating_sub(unexpired))
    }

    pub(crate) fn owe(&mut self, source: LedgerAccount, payout: &Payout) -> Result<(), Error> {
        let id = format!("{:x}", payout.nonce);
        self.sql.execute(
            "INSERT INTO payouts VALUES (?1, ?2, 1, ?3)",
            params![&id, payout.sale.as_ref(), encode(payout)],
        )?;
        self.post(source, LedgerAccount::Owed, payout.amount, &id)
    }
}
