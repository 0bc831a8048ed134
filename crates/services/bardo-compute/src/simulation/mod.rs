//! The real saga, ledger, pipeline and lease, through kills and a faulty chain and cloud. `SEEDS=5..6` picks seeds.

mod trial;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

use bardo_compute_api::{HostedStatus, PaymentState};
use golem_core::Rng;

use crate::ledger::LedgerAccount;
use crate::sale::{self, Sale};
use trial::{HOUR, PRICE, ROUND, SimulatedRun};
use world::FaultRates;

/// Judges by the chain and by what the machines did, and not by the service's own word.
fn judge(trial: &SimulatedRun) {
    let core = trial.core();
    let sales: Vec<Sale> = core.read(|txn| txn.docs("SELECT doc FROM sales", &[])).unwrap();
    let balances = LedgerAccount::ALL.map(|account| core.read(|txn| txn.balance(account)).unwrap());
    let golems = BTreeMap::from_iter(
        trial.golems.iter().map(|name| (name, core.read(|txn| txn.golem(name)).unwrap())),
    );
    let pool = core.read(|txn| txn.words("SELECT id FROM machines WHERE golem IS NULL", &[])).unwrap();
    let mut state = trial.world.state();
    let landed = Vec::from_iter(state.landed().map(|signed| signed.authorization.clone()));

    for paying in landed.iter().filter(|paying| paying.to == state.treasury) {
        let sale = sales
            .iter()
            .find(|sale| sale.id == sale::id(paying.from, paying.nonce))
            .expect("a payment is not in the books");
        let back = Vec::from_iter(
            landed.iter().filter(|refund| refund.to == paying.from).map(|refund| refund.amount()),
        );
        assert!(
            back.len() <= 1 && back.iter().sum::<u64>() == sale.refunded,
            "{back:?} came back for {sale:?}"
        );
        match sale.state {
            PaymentState::Refunded => assert_eq!(back, [paying.amount()]),
            PaymentState::Delivered => assert_eq!(sale.seconds * PRICE, paying.amount() * HOUR),
            _ => panic!("it was neither delivered nor refunded: {sale:?}"),
        }
    }
    for (name, golem) in golems {
        let served = trial.served.get(name).copied().unwrap_or_default();
        let own = || sales.iter().filter(|sale| sale.golem.as_ref() == Some(name));
        let delivered: u64 =
            own().filter(|sale| sale.state == PaymentState::Delivered).map(|sale| sale.seconds).sum();
        let settled: u64 = own().filter(|sale| sale.transaction.is_some()).map(|sale| sale.seconds).sum();
        assert!(
            delivered <= served.lease && served.lease <= settled && served.seconds_run <= served.lease,
            "{served:?} for {golem:?}"
        );
        let is_whole = golem.status == HostedStatus::Expired
            && !served.was_down
            && own().all(|sale| sale.state != PaymentState::Delivered || sale.refunded == 0);
        assert!(
            !is_whole || served.seconds_run + 2 * ROUND as u64 >= delivered,
            "it was cut short: {served:?} for {golem:?}"
        );
    }
    assert!(
        state.machines.iter().all(|(id, machine)| pool.contains(id) && machine.golem.is_none()),
        "a machine runs unpaid"
    );
    let [treasury, reorged, prepaid, owed, revenue, operator] = balances;
    assert!(
        treasury + reorged == prepaid + owed + revenue + operator
            && prepaid == 0
            && (owed == 0 || reorged > 0),
        "{balances:?}"
    );
    assert_eq!(treasury as u64, state.balance(state.blocks.len() as u64 - 1));
    for sale in &sales {
        let outcome = match sale.state {
            PaymentState::Delivered if sale.refunded > 0 => "payments refunded in part",
            PaymentState::Delivered => "payments delivered",
            PaymentState::Refunded => "payments refunded",
            _ => "payments that never settled",
        };
        *state.tally.entry(outcome).or_default() += 1;
    }
}

/// Runs each case on two threads, and adds up what happened in them.
fn each(cases: Range<u64>, run: impl Fn(u64) -> SimulatedRun + Sync) -> BTreeMap<&'static str, u64> {
    let half = |part: u64| {
        let one = |case| {
            let judged = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                Some(run(case)).inspect(judge).unwrap()
            }));
            judged.unwrap_or_else(|_| panic!("case {case} failed")).world.state().tally.clone()
        };
        cases.clone().filter(|case| case % 2 == part).flat_map(one).collect::<Vec<_>>()
    };
    let mut tally = BTreeMap::new();
    let (odd, even) = std::thread::scope(|scope| {
        let (odd, even) = (scope.spawn(|| half(1)), half(0));
        (odd.join().unwrap(), even)
    });
    odd.into_iter().chain(even).for_each(|(what, count)| *tally.entry(what).or_default() += count);
    println!("{tally:?}");
    tally
}

/// A purchase, an extension in good time, and one that comes too late.
fn plain(kill_at: Option<u64>) -> SimulatedRun {
    let mut trial = SimulatedRun::new(0);
    trial.world.state().kill_at = kill_at;
    trial.pay(None, 1);
    for round in 0..22 {
        trial.round();
        if let Some(name) = trial.golems.first().cloned().filter(|_| [5, 21].contains(&round)) {
            trial.pay(Some(name), 1);
        }
    }
    trial.calm_down();
    trial
}

#[test]
fn each_payment_is_delivered_or_refunded_once_wherever_the_service_is_killed() {
    let calm = each(0..1, |_| plain(None));
    assert_eq!((calm["payments delivered"], calm["payments refunded"]), (2, 1));
    let points = plain(None).world.state().points;
    assert_eq!(each(1..points + 1, |point| plain(Some(point)))["kills"], points);
}

fn storm(seed: u64) -> SimulatedRun {
    let (mut trial, mut rng) = (SimulatedRun::new(seed), Rng::new(seed, 1));
    // Each seed has its own mix, since one fault in excess can hide another.
    let mut some = |most: f64| if rng.uniform() < 0.35 { 0.0 } else { most * rng.uniform() };
    trial.world.state().faults = FaultRates {
        crash: some(0.01),
        freeze: some(0.1),
        unanswered: some(0.3),
        missing_logs: some(0.3),
        slow_transaction: some(0.95),
        dropped_transaction: some(0.5),
        reorg: some(0.2),
        no_capacity: some(1.0),
        dud_machine: some(0.5),
        stopped_machine: some(0.05),
        lost_machine: some(0.03),
        refused_logs: some(2.0),
    };
    for round in 0..40 {
        let (choice, hours) = (rng.uniform(), 1 + (rng.uniform() * 2.0) as u64);
        let golem = trial.golems.get((rng.uniform() * trial.golems.len() as f64) as usize).cloned();
        let payment = match golem {
            _ if round == 0 || choice < 0.05 => Some(trial.pay(None, hours)),
            Some(name) if choice < 0.2 => Some(trial.pay(Some(name), 1)),
            Some(name) if choice < 0.215 => {
                trial.destroy(&name);
                None
            }
            _ => None,
        };
        let mut state = trial.world.state();
        match payment.map(|payment| payment.signed().clone()) {
            Some(signed) if state.chance("payments that their payer sent", 0.1) => state.mempool.push(signed),
            Some(signed) if state.chance("payers with no money", 0.1) => {
                state.broke.push(signed.authorization.from)
            }
            _ => {}
        }
        drop(state);
        trial.round();
    }
    trial.calm_down();
    trial
}

#[test]
fn fault_19_each_payment_is_delivered_or_refunded_once_in_a_thousand_storms() {
    let range = |(from, to): (&str, &str)| from.parse().unwrap()..to.parse().unwrap();
    let chosen = std::env::var("SEEDS").ok().map(|seeds| range(seeds.split_once("..").unwrap()));
    let tally = each(chosen.clone().unwrap_or(0..1_000), storm);
    assert!(
        chosen.is_some() || (tally.len() == 19 && tally.values().all(|&count| count >= 100)),
        "{tally:?}"
    );
}
