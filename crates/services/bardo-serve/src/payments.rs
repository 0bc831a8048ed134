//! Takes x402 payments for a service that has nothing to refund.
//!
//! A payment is recorded before it is sent to the chain, and counts only once a receipt shows its transfer. So one that
//! is sent twice, or is cut off by a crash, is counted once.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use bardo_sql::{Db, Row, Sql, params};
use bardo_x402::{Facilitator, Payment, Quote};
use golem_core::Span;
use golem_evm::{
    Address, AddressBook, Authorization, BlockHeader, ChainError, Rpc, SignedAuthorization, Signer, Usdc,
};

use crate::statement::Spending;
use crate::{
    AwaitedTransfer, CommonSettings, EndpointUse, Error, Log, RpcHistory, SendOutcome, Sender, UsdcHistory,
};

const PATIENCE: Duration = Duration::from_secs(25);
/// The shortest and the longest wait between two looks at the chain. Each look takes several calls of a limited endpoint.
const LOOK_EVERY: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
/// A search that misses a payment may only be lagging, until the payment has been expired for this long.
const LONGEST_LAG: Span = Span::from_seconds(600);
/// An authorization that has been sent is not sent again for this many milliseconds.
const RESEND: i64 = 20_000;
/// An authorization is pending until it expires, so none is taken that is good for longer. A quote asks for far less.
const LONGEST: Span = Span::from_seconds(7_200);

/// A price that has not been paid, and why not. It answers as a 402.
pub struct PaymentDue(Box<Quote>, &'static str, String);

impl PaymentDue {
    /// The challenge for a quote, with a name and a reason.
    pub fn new(quote: Quote, code: &'static str, message: impl Into<String>) -> Self {
        Self(Box::new(quote), code, message.into())
    }
}

impl IntoResponse for PaymentDue {
    fn into_response(self) -> Response {
        let (header, mut body) = self.0.challenge(self.1);
        body["message"] = self.2.into();
        (StatusCode::PAYMENT_REQUIRED, [(Quote::HEADER, header)], Json(body)).into_response()
    }
}

/// A payment that has settled.
pub struct SettledPayment {
    /// The header that says so.
    pub receipt: (&'static str, String),
    /// How long ago it was first offered.
    pub age: Span,
}

/// Where a service is paid.
pub struct PaymentAcceptor {
    db: Arc<Db>,
    rpc: Rpc,
    usdc: Usdc,
    /// It pays the gas, unless there is a facilitator.
    signer: Signer,
    pay_to: Address,
    url: String,
    confirmations: u64,
    facilitator: Option<Facilitator>,
    sender: Mutex<Sender>,
    log: Log,
}

impl PaymentAcceptor {
    /// The table that its database needs. `state` is `pending`, `settled` or `failed`, and `outcome` is then the
    /// transactions that it has been sent in, the one that settled it, or the reason.
    pub const TABLE: &str = "
        CREATE TABLE payments (
            id TEXT PRIMARY KEY, purpose TEXT NOT NULL, amount BIGINT NOT NULL, cheque TEXT NOT NULL, state TEXT NOT NULL,
            outcome TEXT NOT NULL, block BIGINT NOT NULL, created BIGINT NOT NULL, sent BIGINT NOT NULL
        );
        CREATE INDEX payments_by_purpose ON payments (purpose, state);
        CREATE INDEX payments_by_state ON payments (state);";

    /// With no `pay_to`, it is paid to its own key, which is `till.key` in the service's folder.
    pub fn open(
        common: &CommonSettings,
        db: Arc<Db>,
        (rpc, book): (&Rpc, &AddressBook),
        pay_to: Option<Address>,
        log: &Log,
    ) -> Result<Self, Error> {
        common.check_endpoints(("chain.rpc", &common.rpc), book, EndpointUse::Payments, log)?;
        let key = CommonSettings::key(&common.dir.join("till.key"))?;
        Ok(Self {
            db,
            rpc: rpc.clone(),
            usdc: Usdc::new(book),
            pay_to: pay_to.unwrap_or(key.address()),
            signer: Signer::Local(key),
            url: common.url.clone(),
            confirmations: common.confirmations,
            facilitator: common.open_facilitator(Usdc::new(book), log)?,
            sender: Mutex::default(),
            log: log.clone(),
        })
    }

    /// The account that needs ether for gas, unless there is a facilitator.
    pub fn gas_payer(&self) -> Address {
        self.signer.address()
    }

    /// That account, if it does pay gas.
    pub fn own_gas_payer(&self) -> Option<Address> {
        self.facilitator.is_none().then(|| self.gas_payer())
    }

    /// The price of a route, in millionths of a dollar.
    pub fn quote(&self, amount: u64, path: &str, what: &str) -> Quote {
        Quote::new(self.usdc, self.pay_to, amount, &format!("{}{path}", self.url), what)
    }

    /// The payment that a request carries.
    pub fn offered(headers: &HeaderMap) -> Result<Option<Payment>, Error> {
        let header = Payment::HEADERS.into_iter().find_map(|name| headers.get(name));
        let payment = header.map(|header| Payment::parse(header.to_str().unwrap_or(""))).transpose();
        payment.map_err(|rejection| Error::refused(400, rejection.reason, rejection.message))
    }

    /// All that has settled for a purpose.
    pub fn total(sql: &mut Sql<'_>, purpose: &str) -> Result<u64, Error> {
        let query = "SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM payments WHERE purpose = ?1 AND state = 'settled'";
        Ok(sql.count(query, params![purpose])?.unsigned_abs())
    }

    fn now(&self) -> i64 {
        self.rpc.clock().elapsed().as_millis() as i64
    }

    fn row(&self, id: &str) -> Result<Option<Row>, Error> {
        let query = "SELECT id, cheque, block, created, state, outcome, purpose FROM payments WHERE id = ?1";
        Ok(self.db.read(|sql| sql.row(query, params![id]))?)
    }

    /// Settles a payment for a quote, and waits for the chain. A known one gets its first result.
    pub fn take(
        &self,
        payment: &Payment,
        quote: Quote,
        purpose: &str,
    ) -> Result<Result<SettledPayment, PaymentDue>, Error> {
        let (paying, signed) =
            (&payment.signed().authorization, serde_json::to_string(payment.signed()).expect("it is JSON"));
        let (id, start) = (format!("{}:{}", paying.from, paying.nonce), Instant::now());
        if paying.window().1 > self.rpc.clock().now() + LONGEST {
            let reason = "invalid_exact_evm_payload_authorization_valid_before";
            return Ok(Err(PaymentDue::new(quote, reason, "a payment may be good for two hours at most")));
        } else if self.row(&id)?.is_none() {
            // Read first, so that no transfer can be before it and yet have passed the check.
            let block = self.rpc.head()?.number;
            let rejection = match payment.check(&quote, self.rpc.clock().now()) {
                Ok(()) => payment.verify(&self.rpc, &self.usdc)?,
                Err(rejection) => Some(rejection),
            };
            match rejection {
                None => {
                    let add = "INSERT INTO payments VALUES (?1, ?2, ?3, ?4, 'pending', '', ?5, ?6, 0) ON CONFLICT DO NOTHING";
                    self.db.write(|sql| {
                        sql.execute(add, params![&id, purpose, paying.amount(), &signed, block, self.now()])
                    })?;
                }
                // A concurrent request with the same payment may have been recorded, and have used the nonce, during
                // the chain call.
                Some(rejection) if self.row(&id)?.is_none() => {
                    return Ok(Err(PaymentDue::new(quote, rejection.reason, rejection.message)));
                }
                Some(_) => {}
            }
        }
        loop {
            let row = self.row(&id)?.ok_or_else(|| Error::Failed("a payment's record has gone".into()))?;
            if (row.text(1), row.text(6)) != (&signed, purpose) {
                return Ok(Err(PaymentDue::new(
                    quote,
                    "invalid_exact_evm_nonce_already_used",
                    "that payment was for something else",
                )));
            }
            match row.text(4) {
                "settled" => {
                    let receipt =
                        payment.receipt(self.usdc.chain_id, row.text(5).parse().unwrap_or_default());
                    return Ok(Ok(SettledPayment {
                        receipt,
                        age: Span::from_seconds((self.now() - row.int(3)) / 1_000),
                    }));
                }
                "failed" => {
                    return Ok(Err(PaymentDue::new(
                        quote,
                        "invalid_transaction_state",
                        format!("the payment did not settle: {}", row.text(5)),
                    )));
                }
                _ if start.elapsed() > PATIENCE => {
                    return Err(Error::refused(
                        503,
                        "settling",
                        "the payment has not settled yet; send the same request again",
                    ));
                }
                _ if !self.press(&row)? => {
                    std::thread::sleep((start.elapsed() / 4).clamp(LOOK_EVERY[0], LOOK_EVERY[1]))
                }
                _ => {}
            }
        }
    }

    /// Carries on with the payments that nobody is waiting for.
    pub fn sweep(&self) -> Result<(), Error> {
        let query = "SELECT id, cheque, block, created, state, outcome FROM payments WHERE state = 'pending' AND created < ?1 ORDER BY sent LIMIT 50";
        let rows = self.db.read(|sql| sql.rows(query, params![self.now() - PATIENCE.as_millis() as i64]))?;
        rows.iter().map(|row| self.press(row).map(drop)).fold(Ok(()), Result::and)
    }

    /// Takes a pending payment one step further. Returns whether that ended it.
    fn press(&self, row: &Row) -> Result<bool, Error> {
        let signed: SignedAuthorization =
            serde_json::from_str(row.text(1)).map_err(|error| Error::Failed(error.to_string()))?;
        let (paying, head) = (&signed.authorization, self.rpc.head()?);
        if self.usdc.is_spent(&self.rpc, paying, &head)? || head.time >= paying.window().1 {
            let sure = self.rpc.confirmed(&head, self.confirmations)?;
            let Some((state, outcome)) = self.ending(paying, row, &sure)? else { return Ok(false) };
            let change = "UPDATE payments SET state = ?2, outcome = ?3 WHERE id = ?1 AND state = 'pending'";
            self.db.write(|sql| sql.execute(change, params![row.text(0), state, &outcome]))?;
            return Ok(true);
        }
        let claim = "UPDATE payments SET sent = ?2 WHERE id = ?1 AND sent < ?3";
        if self.db.jot(|sql| sql.execute(claim, params![row.text(0), self.now(), self.now() - RESEND]))? == 0
        {
            return Ok(false);
        }
        // One that bounces is left pending: an earlier try may still land, and its payer may yet have the funds.
        match self.send(&signed)? {
            SendOutcome::Unsent(cause) => Err(Error::Failed(format!("a payment cannot be sent: {cause}"))),
            SendOutcome::Sent(Some(hash)) => {
                let note = "UPDATE payments SET outcome = outcome || ?2 WHERE id = ?1 AND state = 'pending'";
                self.db.write(|sql| sql.execute(note, params![row.text(0), format!("{hash} ")]))?;
                Ok(false)
            }
            SendOutcome::Sent(None) | SendOutcome::Bounced(..) | SendOutcome::Queued => Ok(false),
        }
    }

    /// The state and the outcome with which a pending payment ends at this block, unless that is not known yet.
    fn ending(
        &self,
        paying: &Authorization,
        row: &Row,
        last: &BlockHeader,
    ) -> Result<Option<(&'static str, String)>, Error> {
        let expiry = paying.window().1;
        let blocks = row.int(2).unsigned_abs()..=last.number;
        if blocks.is_empty() {
            return Ok(None);
        }
        if !self.usdc.is_spent(&self.rpc, paying, last)? {
            return Ok((last.time >= expiry).then(|| ("failed", "it expired".into())));
        }
        let (from, to, amount, nonce) = (paying.from, paying.to, paying.amount(), paying.nonce);
        let sent = row.text(5).split(' ').filter_map(|hash| hash.parse().ok()).collect();
        let history = RpcHistory { rpc: &self.rpc, usdc: self.usdc, account: to, last };
        let awaited = AwaitedTransfer { from, to, amount, nonce, sent };
        let (transfers, is_certain) = match awaited.locate(&history, &blocks) {
            Spending::Among(transfers) => (transfers, true),
            Spending::Earlier => (Vec::new(), true),
            Spending::Unknown => {
                let searched = history.in_logs(blocks.clone()).or_else(|_| history.in_each_block(blocks));
                let transfers = searched.map_err(|error| {
                    Error::Failed(format!(
                        "a payment's transaction cannot be found; add an endpoint with logs to chain.rpc: {error}"
                    ))
                })?;
                (transfers, last.time >= expiry + LONGEST_LAG)
            }
        };
        let made = transfers
            .iter()
            .find(|made| (made.from, made.to, made.amount, made.nonce) == (from, to, amount, Some(nonce)));
        Ok(match made {
            Some(made) => Some(("settled", made.transaction.to_string())),
            None => is_certain.then(|| ("failed", "its nonce went to something else".into())),
        })
    }

    fn send(&self, signed: &SignedAuthorization) -> Result<SendOutcome, ChainError> {
        match self.facilitator.as_ref().map(|facilitator| facilitator.settle(self.usdc, signed, &self.url)) {
            Some(Ok(transaction)) => Ok(SendOutcome::Sent(transaction)),
            Some(Err(ChainError::Reverts(_))) => Ok(SendOutcome::Sent(None)),
            // It may have settled the payment and lost only its answer, so the chain is watched all the same.
            Some(Err(ChainError::Unanswered(cause))) => {
                (self.log)(&format!("a payment may not have been sent: {cause}"));
                Ok(SendOutcome::Sent(None))
            }
            Some(Err(error)) => Err(error),
            None => {
                let (call, mut sender) = (
                    (self.usdc.settlement_call(signed), Some((self.usdc, &signed.authorization))),
                    self.sender.lock().unwrap_or_else(PoisonError::into_inner),
                );
                Ok(sender.send(&self.rpc, &self.signer, [call])?.pop().unwrap_or(SendOutcome::Queued))
            }
        }
    }
}
