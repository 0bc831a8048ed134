//! A profitable Golem buys itself more time, and any pays for its model. This is the only path by which it spends.
//!
//! A payment is stored, and counted against the day's cap, before it is sent. After a restart the same one is sent
//! again. The owner's allowance holds it to the same cap on chain.

use bardo_compute_api::ExtensionRequest;
use bardo_gateway_api::PARTLY_PAID;
use bardo_http::{Answer, ApiClient, Method};
use bardo_x402::{Bill, Payment, Quote};
use golem_core::format::{count, money};
use golem_custody::{Account, Grant};
use golem_evm::{PlannedTx, Signer, TxSender, Usdc, usdc};
use golem_runtime::Error;

use crate::machine::Machine;
use crate::support::{failed, now};
use crate::{Assignment, SpendingAllowance, keys};

const MOST_HOURS: u64 = 24;
/// In millionths of a dollar.
const LEAST_TAB: u64 = 10_000;

fn post(
    machine: &Machine,
    golem: &Assignment,
    hours: u64,
    payment: Option<&Payment>,
) -> Result<Answer, Error> {
    let response = machine.control_plane.open(|site| {
        let request = site.json(
            Method::POST,
            &format!("/v1/machines/{}/extend", golem.name),
            &ExtensionRequest { hours },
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
            (answer.status != 200).then(|| saved.top_ups.uncount(&payment));
        })?;
    }
    if answer.status != 200 {
        return Err(failed(answer.complaint()));
    }
    let paid = money(usdc(payment.signed().authorization.amount().into()));
    machine.log("note", &format!("it paid {paid} of its profit for {} more", count(hours, "hour")));
    Ok(())
}

fn sign(machine: &Machine, golem: &Assignment, allowance: &SpendingAllowance) -> Result<(), Error> {
    let room = {
        let state = machine.state();
        state.saved.top_ups.room(allowance).min(u64::try_from(state.profit).unwrap_or(0))
    };
    // It ends with its grant, so time beyond that would be paid for in vain.
    let spare =
        golem.grant_ends().zip(machine.state().saved.lease.ends()).map(|(grant, lease)| grant - lease);
    let granted = spare.map_or(MOST_HOURS, |spare| spare.over(golem.hour) as u64);
    let hours = (room / golem.hourly_price.max(1)).min(MOST_HOURS).min(granted);
    if hours == 0 {
        return Ok(());
    }
    let payment =
        draw(machine, golem, allowance, &post(machine, golem, hours, None)?, hours * golem.hourly_price)?;
    machine.keep(|saved| {
        saved.top_ups.count(&payment);
        saved.top_ups.pending = Some((hours, payment));
    })
}

/// Signs a 402's bill, if that is for no more than `most`, having drawn what the purse lacks.
fn draw(
    machine: &Machine,
    golem: &Assignment,
    allowance: &SpendingAllowance,
    answer: &Answer,
    most: u64,
) -> Result<Payment, Error> {
    let ((rpc, venue), key) = (golem.connect()?, keys::purse(machine)?);
    let bill =
        Bill::read(answer.header(Quote::HEADER), &answer.json).map_err(|_| failed(answer.complaint()))?;
    if bill.amount > most || bill.usdc != Usdc::new(&venue.book) {
        return Err(failed("the bill is for more than it was told, or than its allowance has left"));
    }
    let short = bill.amount.saturating_sub(bill.usdc.balance(&rpc, key.address(), &rpc.head()?)?);
    let account = Account::new(venue, Grant::from_json(allowance.grant.clone())?)?;
    if account.has_account() && short > 0 {
        let [balance, claimed] = account.owners_balance(&rpc, account.venue().quote, &rpc.head()?)?;
        if balance - claimed < usdc(short.into()) {
            let to = account.grant().delegator();
            return Err(failed(format!(
                "your trading account has too little USDC outside your Golems' shares; send some to {to}"
            )));
        }
    }
    if let Some(call) = account.fund(usdc(short.into())).filter(|_| short > 0) {
        let tx = PlannedTx { what: "draw on its allowance".into(), call: Some(call) };
        TxSender::new(&rpc, &account.venue().book, &Signer::Local(key.clone())).run(&tx)?;
    }
    Ok(bill.pay(&key, now()))
}

/// Pays the gateway, once the tab is worth a payment.
pub(crate) fn pay_tab(machine: &Machine, golem: &Assignment) -> Result<(), Error> {
    let Some(((url, _), allowance)) = golem.gateway.as_ref().zip(golem.allowance.as_ref()) else {
        return Ok(());
    };
    let (site, top_ups) = (ApiClient::new(url).map_err(failed)?, machine.state().saved.top_ups.clone());
    let request = || site.request(Method::POST, &format!("/v1/tabs/{}", golem.name));
    let payment = match top_ups.tab.clone() {
        Some(payment) => payment,
        None => {
            let answer = site.send(request()).map_err(failed)?;
            if !Bill::read(answer.header(Quote::HEADER), &answer.json)
                .is_ok_and(|bill| bill.amount >= LEAST_TAB)
            {
                return Ok(());
            }
            let payment = draw(machine, golem, allowance, &answer, top_ups.room(allowance))?;
            machine.keep(|saved| {
                saved.top_ups.count(&payment);
                saved.top_ups.tab = Some(payment.clone());
            })?;
            payment
        }
    };
    let (name, value) = payment.header();
    let answer = site.send(request().header(name, value)).map_err(failed)?;
    if !matches!(answer.status, 429 | 500..) {
        machine.keep(|saved| {
            saved.top_ups.tab = None;
            (!answer.is_ok() && answer.json["error"] != PARTLY_PAID).then(|| saved.top_ups.uncount(&payment));
        })?;
    }
    let paid = money(usdc(payment.signed().authorization.amount().into()));
    answer
        .is_ok()
        .then(|| machine.log("note", &format!("it paid {paid} for its model")))
        .ok_or_else(|| failed(answer.complaint()))
}
