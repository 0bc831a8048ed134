//! Pays for a request with x402, exactly once.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use alloy_primitives::keccak256;
use bardo_compute_api::PaymentFate;
use bardo_http::{Answer, Method};
use bardo_user::{Declined, Proposal, ProposalPart, User, printable, state_folder};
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

impl Payer<'_> {
    /// Refuses a price that is over the most. `undone` is what has then not happened.
    fn check_price(&self, millionths: u64, undone: &str) -> Result<Amount, ClientError> {
        let price = usdc(millionths.into());
        if price > self.max_price {
            let complaint =
                format!("the price is {}, which is over --max-price, so nothing was {undone}", money(price));
            return Err(ClientError::Input(complaint));
        }
        Ok(price)
    }
}

/// A signed payment on disk, from before it is sent until it has a final answer.
#[derive(Serialize, Deserialize)]
struct SavedPayment {
    version: u32,
    payment: Payment,
    /// Where it was sent. The file of an earlier Bardo does not say.
    #[serde(default)]
    url: String,
}

/// A `POST` that may be answered with a price.
pub(crate) struct PaidRequest<'a> {
    connection: &'a ServiceConnection,
    path: &'a str,
    body: Value,
    pub(crate) bearer: Option<String>,
    /// Whether a successful answer may still change, so that the payment must be sent again.
    pub(crate) is_pending: fn(&Answer) -> bool,
    /// Where the service says what became of a payment, and lets it be withdrawn, if it does.
    pub(crate) fate_path: Option<&'static str>,
}

impl<'a> PaidRequest<'a> {
    pub(crate) fn new(connection: &'a ServiceConnection, path: &'a str, body: &impl Serialize) -> Self {
        Self { connection, path, body: json!(body), bearer: None, is_pending: |_| false, fate_path: None }
    }

    /// Shows `facts` under `title` with the price, asks, and pays.
    pub(crate) fn pay<T: DeserializeOwned>(
        &self,
        payer: Payer<'_>,
        title: &str,
        facts: Vec<(&str, String)>,
    ) -> Result<T, ClientError> {
        let key = self.connection.key()?;
        let file = self.payment_file(key)?;
        self.warn_of_others(&file, key, payer.user);
        if file.exists()
            && let Some(answer) = self.resume(&file, payer, title, &facts)?
        {
            return parse_paid(answer);
        }
        let answer = self.post(None)?;
        if answer.status != 402 {
            return parse(answer);
        }
        let bill = Bill::read(answer.header(Quote::HEADER), &answer.json)
            .map_err(|error| ClientError::Failed(error.to_string()))?;
        let price = payer.check_price(bill.amount, "signed")?;
        let chain = AddressBook::name(bill.usdc.chain_id);
        let terms = [
            ("Payment", format!("{} on {chain}, from {}", money(price), key.address())),
            ("To", format!("{}, at {}", bill.pay_to, self.connection.site.origin())),
        ];
        payer
            .user
            .confirm(&Proposal::to_sign(vec![ProposalPart::facts(title, facts.into_iter().chain(terms))]))?;
        let payment = bill.pay(key, SystemClock.now());
        let saved = SavedPayment { version: VERSION, payment, url: self.url_for_records() };
        write_private(&file, &json!(saved).to_string(), false)?;
        parse_paid(self.settle(&saved.payment, &file, payer.user)?)
    }

    /// Finishes the payment that is saved for this very request. One that the service does not have yet is shown, and
    /// is sent only if the payer agrees. Returns `None` if it has bought nothing and never will.
    fn resume(
        &self,
        file: &Path,
        payer: Payer<'_>,
        title: &str,
        facts: &[(&str, String)],
    ) -> Result<Option<Answer>, ClientError> {
        let payment = read_saved(file)?.payment;
        let paying = &payment.signed().authorization;
        let earlier = format!("an earlier payment of {} for this", money(usdc(paying.amount().into())));
        match self.fate(Method::GET, &payment) {
            Some(fate) if fate.is_taken() => {
                payer.user.note(&format!("{earlier} has arrived, so nothing more is paid"))
            }
            Some(fate) if fate.state.is_some() || paying.window().1 <= SystemClock.now() => {
                payer.user.note(&format!("{earlier} was never taken"));
                std::fs::remove_file(file)?;
                return Ok(None);
            }
            _ => {
                let price = payer.check_price(paying.amount(), "sent")?;
                let terms = [
                    (
                        "Payment",
                        format!(
                            "{} from {}, which you signed earlier and which had no answer",
                            money(price),
                            paying.from
                        ),
                    ),
                    ("To", format!("{}, at {}", paying.to, self.connection.site.origin())),
                    ("If you agree", "the same payment is sent again, and cannot be taken twice".into()),
                ];
                let sections = vec![ProposalPart::facts(title, facts.iter().cloned().chain(terms))];
                match payer
                    .user
                    .confirm(&Proposal { sections, if_declined: "the saved payment was not sent" })
                {
                    Ok(()) => payer.user.note(&format!("{earlier} had no answer, so it is sent again")),
                    Err(refusal @ Declined::Refused(_)) => {
                        self.withdraw(&payment, file, payer.user)?;
                        return Err(refusal.into());
                    }
                    Err(unasked @ Declined::NobodyToAsk(_)) => return Err(unasked.into()),
                }
            }
        }
        let answer = self.settle(&payment, file, payer.user)?;
        if answer.status == 402 {
            payer.user.note("it was never taken");
        }
        Ok(Some(answer).filter(|answer| answer.status != 402))
    }

    /// Its file stays while it may have been taken, so that the same command finds what it bought.
    fn withdraw(&self, payment: &Payment, file: &Path, user: &dyn User) -> Result<(), ClientError> {
        match self.fate(Method::DELETE, payment) {
            Some(fate) if fate.is_taken() => {
                user.warn("it has just arrived after all; run the same command again to see what it bought")
            }
            None if self.fate_path.is_some() => {
                user.warn("the service did not say whether it has the payment; run the same command again to find out");
            }
            _ => {
                std::fs::remove_file(file)?;
                user.note("the saved payment is discarded");
            }
        }
        Ok(())
    }

    /// Tells of the payments to the same route that were for other orders. They are never sent from here.
    fn warn_of_others(&self, own: &Path, key: &LocalKey, user: &dyn User) {
        let files = own.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        for file in files.map(|entry| entry.path()).filter(|file| file != own) {
            let Ok(SavedPayment { payment, url, .. }) = read_saved(&file) else { continue };
            let paying = &payment.signed().authorization;
            if url != self.url_for_records() || paying.from != key.address() {
                continue;
            }
            let earlier =
                format!("an earlier payment of {} for another order", money(usdc(paying.amount().into())));
            match self.fate(Method::GET, &payment) {
                Some(fate) if fate.is_taken() => user.warn(&format!(
                    "{earlier} arrived, although its command was cut off; `bardo status {}` shows what it bought",
                    fate.golem.unwrap_or_default()
                )),
                // If this fails, the next payment tries again.
                Some(_) if paying.window().1 <= SystemClock.now() => _ = std::fs::remove_file(&file),
                _ => user.warn(&format!("{earlier} has had no answer, and is not sent again for this one")),
            }
        }
    }

    /// Asks about a payment, or with `DELETE` withdraws it. `None` if the service does not say.
    fn fate(&self, method: Method, payment: &Payment) -> Option<PaymentFate> {
        let (name, value) = payment.header();
        self.connection.send(self.connection.site.request(method, self.fate_path?).header(name, value)).ok()
    }

    /// It leaves out the rest of the service's URL, which may hold a key.
    fn url_for_records(&self) -> String {
        format!("{}{}", self.connection.site.origin(), self.path)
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

fn read_saved(file: &Path) -> Result<SavedPayment, ClientError> {
    match serde_json::from_str(LocalKey::read_secret(file)?.expose()) {
        Ok(saved @ SavedPayment { version: VERSION, .. }) => Ok(saved),
        _ => Err(ClientError::Input(format!("{} is not a payment that this Bardo can read", file.display()))),
    }
}
