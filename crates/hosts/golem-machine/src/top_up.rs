//! A profitable Golem buys itself more time. This is the only path by which it does.
//!
//! A payment is stored, and counted against the day's cap, before it is sent. After a restart the same one is sent
//! again. The owner's allowance holds it to the same cap on chain.

use bardo_http::{Answer, Method};
use bardo_x402::{Bill, Payment, Quote};
use golem_chain::{Account, Errand, Grant, Owner, Signer, Usdc, usdc};
use golem_core::format::{count, money};
use golem_core::{Span, Timestamp};
use golem_runtime::Error;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::machine::{Machine, failed, now};
use crate::{Allowance, Assignment, keys};

const MOST_HOURS: u64 = 24;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TopUps {
    /// When each payment of the last day was signed, and its amount.
    signed: Vec<(Timestamp, u64)>,
    /// The hours and the payment that have no answer yet.
    pending: Option<(u64, Payment)>,
}

impl TopUps {
    pub(crate) fn is_pending(&self) -> bool {
        self.pending.is_some()
    }
}

fn post(
    machine: &Machine,
    golem: &Assignment,
    hours: u64,
    payment: Option<&Payment>,
) -> Result<Answer, Error> {
    let response = machine.link.open(|site| {
        let request = site.json(
            Method::POST,
            &format!("/v1/machines/{}/extend", golem.name),
            &json!({ "hours": hours }),
        );
        payment
            .map(Payment::header)
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value))
    });
    Answer::read(response?).map_err(failed)
}

pub(crate) fn run(machine: &Machine, golem: &Assignment) -> Result<(), Error> {
    if let Some(allowance) = golem.allowance.as_ref().filter(|_| !machine.state().saved.top_ups.is_pending())
    {
        sign(machine, golem, allowance)?;
    }
    let Some((hours, payment)) = machine.state().saved.top_ups.pending.clone() else { return Ok(()) };
    let answer = post(machine, golem, hours, Some(&payment))?;
    if !matches!(answer.status, 202 | 429 | 500..) {
        machine.keep(|saved| {
            saved.top_ups.pending = None;
            // One that was refused is not charged, or is refunded.
            (answer.status != 200).then(|| saved.top_ups.signed.pop());
        })?;
    }
    if answer.status != 200 {
        return Err(failed(answer.complaint()));
    }
    let paid = money(usdc(payment.cheque().authorization.amount().into()));
    machine.log("note", &format!("it paid {paid} of its profit for {} more", count(hours, "hour")));
    Ok(())
}

fn sign(machine: &Machine, golem: &Assignment, allowance: &Allowance) -> Result<(), Error> {
    let (mut signed, profit) = {
        let state = machine.state();
        (state.saved.top_ups.signed.clone(), u64::try_from(state.profit).unwrap_or(0))
    };
    signed.retain(|(time, _)| now() - *time < Span::DAY);
    let room = allowance.daily.saturating_sub(signed.iter().map(|(_, amount)| amount).sum());
    let hours = (room.min(profit) / golem.hourly_price.max(1)).min(MOST_HOURS);
    if hours == 0 {
        return Ok(());
    }
    let (answer, (rpc, venue), key) =
        (post(machine, golem, hours, None)?, golem.connect()?, keys::purse(machine)?);
    let bill =
        Bill::read(answer.header(Quote::HEADER), &answer.json).map_err(|_| failed(answer.complaint()))?;
    if bill.amount > hours * golem.hourly_price || bill.usdc != Usdc::new(&venue.book) {
        return Err(failed("the bill is not for the price that it was told"));
    }
    let short = bill.amount.saturating_sub(bill.usdc.balance(&rpc, key.address(), &rpc.head()?)?);
    let account = Account::new(venue, Grant::from_json(allowance.grant.clone())?)?;
    if let Some(call) = account.fund(usdc(short.into())).filter(|_| short > 0) {
        let errand = Errand { what: "draw on its allowance".into(), call: Some(call) };
        Owner::new(&rpc, &account.venue().book, &Signer::Local(key.clone())).run(&errand)?;
    }
    signed.push((now(), bill.amount));
    machine.keep(|saved| saved.top_ups = TopUps { signed, pending: Some((hours, bill.pay(&key, now()))) })
}
