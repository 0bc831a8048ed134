//! Pays a route with x402. A payment is saved before it is sent, so a command that was cut off sends the same one
//! when it is run again, and never pays twice.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Context;
use bardo_http::{Answer, Method, Request};
use bardo_provision::Session;
use bardo_x402::{Bill, Payment, Quote};
use golem_core::Amount;
use golem_core::format::money;
use golem_evm::{AddressBook, Clock, LocalKey, SystemClock, usdc, write_private};
use serde_json::{Value, json};

use crate::commands::revoke::dollars;
use crate::inputs::{BadInput, state_folder};
use crate::remote::{Remote, RemoteArgs, checked, said_at_length};
use crate::screen::{self, facts, heading};

const MAX_PRICE: &str = "150";
/// The seconds between tries at a payment that has no answer.
const WAITS: [u64; 5] = [1, 2, 4, 8, 15];

#[derive(clap::Args)]
pub(crate) struct PayArgs {
    /// Refuse a higher price than this
    #[arg(long, value_name = "USDC", default_value = MAX_PRICE, value_parser = dollars)]
    max_price: Amount,
    /// Do not ask before paying, signing or sending
    #[arg(long, short)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) remote: RemoteArgs,
}

/// A paid request.
pub(crate) struct Order<'a> {
    pub(crate) remote: &'a Remote,
    pub(crate) path: &'a str,
    pub(crate) body: Value,
    pub(crate) bearer: Option<String>,
    /// Whether an answer is still to change, so that the payment must be sent again.
    pub(crate) is_pending: fn(&Answer) -> bool,
}

impl Order<'_> {
    fn file(&self) -> anyhow::Result<PathBuf> {
        let id = Session::new(
            &json!([self.remote.site.url(self.path), self.body]),
            &self.remote.key()?.address().to_string(),
            None,
        )
        .id;
        Ok(state_folder()?.join(format!("payments/{id:x}.json")))
    }

    fn post(&self, payment: Option<&Payment>) -> anyhow::Result<Answer> {
        let request = self
            .bearer
            .iter()
            .fold(self.remote.site.json(Method::POST, self.path, &self.body), Request::bearer_auth);
        let request = payment
            .map(Payment::header)
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value));
        self.remote.site.send(request).context("cannot reach the service")
    }

    /// Sends a saved payment until it has a final answer, and only then forgets it.
    fn settle(&self, payment: &Payment) -> anyhow::Result<Answer> {
        let mut waits = WAITS.into_iter();
        loop {
            let is_final = |answer: &Answer| {
                !(self.is_pending)(answer)
                    && (!matches!(answer.status, 408 | 429 | 500..) || answer.json["error"] == "no_capacity")
            };
            match (self.post(Some(payment)), waits.next()) {
                (Ok(answer), _) if is_final(&answer) => {
                    return std::fs::remove_file(self.file()?).map(|()| answer).map_err(Into::into);
                }
                (answer, Some(wait)) => {
                    let cause = answer.map_or_else(
                        |error| format!("{error:#}"),
                        |answer| {
                            if answer.is_ok() {
                                "the service has not finished with it".into()
                            } else {
                                said_at_length(&answer.complaint())
                            }
                        },
                    );
                    screen::note(format_args!("the payment has no answer yet, and is sent again: {cause}"));
                    sleep(Duration::from_secs(wait));
                }
                _ => anyhow::bail!(
                    "the payment has no answer yet. Run the same command again: it sends the same payment, which cannot be taken twice"
                ),
            }
        }
    }
}

impl PayArgs {
    /// As if no flag were given.
    pub(crate) fn asking(remote: RemoteArgs) -> Self {
        Self { max_price: dollars(MAX_PRICE).expect("it is an amount"), yes: false, remote }
    }

    /// Shows `lines` under `title` with the price, asks, and pays.
    pub(crate) fn pay(
        &self,
        order: &Order<'_>,
        title: &str,
        mut lines: Vec<(&str, String)>,
    ) -> anyhow::Result<Value> {
        let (file, key) = (order.file()?, order.remote.key()?);
        if file.exists() {
            let saved: Option<Value> = serde_json::from_str(LocalKey::read_secret(&file)?.expose()).ok();
            let payment = saved
                .filter(|saved| saved["version"] == 1)
                .and_then(|mut saved| serde_json::from_value(saved["payment"].take()).ok());
            let payment = payment.ok_or_else(|| {
                BadInput(format!("{} is not a payment that this Bardo can read", file.display()))
            })?;
            screen::note("an earlier payment for this had no answer, so it is sent again");
            match order.settle(&payment)? {
                answer if answer.status == 402 => screen::note("it was never taken"),
                answer => return checked(answer),
            }
        }
        let answer = order.post(None)?;
        if answer.status != 402 {
            return checked(answer);
        }
        let bill = Bill::read(answer.header(Quote::HEADER), &answer.json)?;
        let price = usdc(bill.amount.into());
        if price > self.max_price {
            return Err(BadInput(format!(
                "the price is {}, which is over --max-price, so nothing was signed",
                money(price)
            ))
            .into());
        }
        lines.push((
            "Payment",
            format!("{} on {}, from {}", money(price), AddressBook::name(bill.usdc.chain_id), key.address()),
        ));
        lines.push(("To", format!("{}, at {}", bill.pay_to, order.remote.site.origin())));
        self.remote.owner(self.yes).consent(&(heading(title) + &facts(lines)))?;
        let payment = bill.pay(key, SystemClock.now());
        write_private(&file, &json!({ "version": 1, "payment": payment }).to_string(), false)?;
        checked(order.settle(&payment)?)
    }
}
