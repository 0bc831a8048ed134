//! Pays for a request with x402, exactly once.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use alloy_primitives::keccak256;
use bardo_http::{Answer, Method};
use bardo_user::{Proposal, ProposalPart, User, printable, state_folder};
use bardo_x402::{Bill, Payment, Quote};
use golem_core::Amount;
use golem_core::format::money;
use golem_evm::{AddressBook, Clock, LocalKey, SystemClock, usdc, write_private};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::connection::{ServiceConnection, parse};
use crate::error::ClientError;

/// The seconds between attempts to send a payment that has no final answer.
const RETRY_SECONDS: [u64; 5] = [1, 2, 4, 8, 15];
const VERSION: u32 = 1;

/// Who agrees to a price, and the most that they will be asked to pay.
#[derive(Clone, Copy)]
pub struct Payer<'a> {
    /// A higher price is refused without asking.
    pub max_price: Amount,
    /// Is shown the price before anything is signed.
    pub user: &'a dyn User,
}

/// A signed payment on disk, from before it is sent until it has a final answer.
#[derive(Serialize, Deserialize)]
struct SavedPayment {
    version: u32,
    payment: Payment,
}

/// A `POST` that may be answered with a price.
pub(crate) struct PaidRequest<'a> {
    connection: &'a ServiceConnection,
    path: &'a str,
    body: Value,
    pub(crate) bearer: Option<String>,
    /// Whether a successful answer may still change, so that the payment must be sent again.
    pub(crate) is_pending: fn(&Answer) -> bool,
}

impl<'a> PaidRequest<'a> {
    pub(crate) fn new(connection: &'a ServiceConnection, path: &'a str, body: &impl Serialize) -> Self {
        Self { connection, path, body: json!(body), bearer: None, is_pending: |_| false }
    }

    /// Shows `facts` under `title` with the price, asks, and pays.
    pub(crate) fn pay<T: DeserializeOwned>(
        &self,
        payer: Payer<'_>,
        title: &str,
        mut facts: Vec<(&str, String)>,
    ) -> Result<T, ClientError> {
        let key = self.connection.key()?;
        let file = self.payment_file(key)?;
        if file.exists() {
            let payment = read_saved(&file)?;
            payer.user.note("an earlier payment for this had no answer, so it is sent again");
            let answer = self.settle(&payment, &file, payer.user)?;
            if answer.status != 402 {
                return parse_paid(answer);
            }
            payer.user.note("it was never taken");
        }
        let answer = self.post(None)?;
        if answer.status != 402 {
            return parse(answer);
        }
        let bill = Bill::read(answer.header(Quote::HEADER), &answer.json)
            .map_err(|error| ClientError::Failed(error.to_string()))?;
        let price = usdc(bill.amount.into());
        if price > payer.max_price {
            return Err(ClientError::Input(format!(
                "the price is {}, which is over --max-price, so nothing was signed",
                money(price)
            )));
        }
        let chain = AddressBook::name(bill.usdc.chain_id);
        facts.push(("Payment", format!("{} on {chain}, from {}", money(price), key.address())));
        facts.push(("To", format!("{}, at {}", bill.pay_to, self.connection.site.origin())));
        payer.user.confirm(&Proposal::to_sign(vec![ProposalPart::facts(title, facts)]))?;
        let saved = SavedPayment { version: VERSION, payment: bill.pay(key, SystemClock.now()) };
        write_private(&file, &json!(saved).to_string(), false)?;
        parse_paid(self.settle(&saved.payment, &file, payer.user)?)
    }

    /// The file's name depends only on the request and the payer, so the same call finds it again.
    fn payment_file(&self, key: &LocalKey) -> Result<PathBuf, ClientError> {
        let request = json!([self.connection.site.url(self.path), self.body]);
        // The trailing null keeps the names that earlier releases gave to payments that may still be pending.
        let identity = json!([request, key.address().to_string().to_lowercase(), null]);
        let id = keccak256(serde_json_canonicalizer::to_vec(&identity).expect("it is JSON"));
        let folder = state_folder().map_err(|error| ClientError::Input(error.to_string()))?;
        Ok(folder.join(format!("payments/{id:x}.json")))
    }

    fn post(&self, payment: Option<&Payment>) -> Result<Answer, ClientError> {
        let mut request = self.connection.site.json(Method::POST, self.path, &self.body);
        if let Some(token) = &self.bearer {
            request = request.bearer_auth(token);
        }
        if let Some((name, value)) = payment.map(Payment::header) {
            request = request.header(name, value);
        }
        self.connection.exchange(request)
    }

    fn is_final(&self, answer: &Answer) -> bool {
        let may_pass = matches!(answer.status, 408 | 429 | 500..) && answer.json["error"] != "no_capacity";
        !may_pass && !(self.is_pending)(answer)
    }

    /// Sends a saved payment until it has a final answer, and only then deletes its file.
    fn settle(&self, payment: &Payment, file: &Path, user: &dyn User) -> Result<Answer, ClientError> {
        let mut waits = RETRY_SECONDS.into_iter();
        loop {
            let cause = match self.post(Some(payment)) {
                Ok(answer) if self.is_final(&answer) => {
                    std::fs::remove_file(file)?;
                    return Ok(answer);
                }
                Ok(answer) if answer.is_ok() => "the service has not finished with it".into(),
                Ok(answer) => printable(&answer.complaint()),
                Err(error) => error.to_string(),
            };
            let Some(wait) = waits.next() else {
                let advice = "the payment has no answer yet. Run the same command again: it sends the same payment, which cannot be taken twice";
                return Err(ClientError::Failed(advice.into()));
            };
            user.note(&format!("the payment has no answer yet, and is sent again: {cause}"));
            sleep(Duration::from_secs(wait));
        }
    }
}

/// A success that cannot be read was still paid for, and the user must not take it for a failure and pay again.
fn parse_paid<T: DeserializeOwned>(answer: Answer) -> Result<T, ClientError> {
    let was_taken = answer.is_ok();
    parse(answer).map_err(|error| match was_taken {
        true => ClientError::Failed(format!("the payment was taken, so do not pay again; but {error}")),
        false => error,
    })
}

fn read_saved(file: &Path) -> Result<Payment, ClientError> {
    match serde_json::from_str(LocalKey::read_secret(file)?.expose()) {
        Ok(SavedPayment { version: VERSION, payment }) => Ok(payment),
        _ => Err(ClientError::Input(format!("{} is not a payment that this Bardo can read", file.display()))),
    }
}
