//! Liquidity and loans in the real pool and the real lender.

use std::panic::{AssertUnwindSafe, catch_unwind};

use golem_custody::{AnnexState, GrantKind};
use golem_evm::{ether, usdc};
use golem_runtime::Request;

use crate::stage::{Stage, USD, abi};

/// It buys, pledges what it bought, and puts the loan into the pool.
const LEVERED: &str = "life.on_death = 'hold'\nrule = [
    { name = 'hold', do = 'target 100%', every = '90d' },
    { name = 'loan', do = 'borrow 40%', every = '90d' },
    { name = 'open', do = 'provide 30% between price * 90% and price * 110%', every = '90d' },
    { name = 'move', when = 'not in_range', do = 'rerange between price * 90% and price * 110%' },
]";

pub(crate) fn with_positions(rules: &str) -> Stage {
    let stage = Stage::bounded(GrantKind::Cage, rules, |bounds| {
        (bounds.positions, bounds.debt) = (true, usdc(5_000 * USD as u128))
    });
    stage.anvil.open_lender().unwrap();
    stage
}

pub(crate) fn annex(stage: &Stage) -> AnnexState {
    let rpc = stage.rpc();
    stage.account.holdings(&rpc, &rpc.head().unwrap()).unwrap().annex.unwrap()
}

fn moves(stage: &Stage) -> Vec<String> {
    let rows = crate::rows(&std::fs::read(stage.path().join("positions.csv")).unwrap());
    rows.iter().map(|row| row["action"].clone()).collect()
}

#[track_caller]
pub(crate) fn assert_nothing_is_left(stage: &Stage) {
    let (book, owner) = (&stage.anvil.venue().book, stage.anvil.owner().address());
    let annex_address = stage.account.annex().unwrap();
    assert!(annex(stage).is_empty() && stage.balances(annex_address) == [0, 0]);
    for token in [book.usdc, book.weth] {
        for (owner, spender) in [(owner, annex_address), (owner, book.router), (annex_address, book.lender)] {
            assert!(stage.view(token, abi::allowanceCall { owner, spender }).is_zero());
        }
    }
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_position_and_a_loan_outlive_a_fall_of_30_percent_and_a_kill_in_a_rerange_and_are_unwound_at_death() {
    let stage = with_positions(&format!("life.max_ticks = 22\n{LEVERED}"));
    stage.run(4);
    assert_eq!(moves(&stage), ["supply", "borrow", "provide"]);

    // The host dies as it offers the second transaction of the re-range, after the first has taken the liquidity out.
    stage.move_to("1780");
    let mut offered = Vec::new();
    stage.tamper(move |request, _| {
        let raw = &request["params"][0];
        if request["method"] == "eth_sendRawTransaction" && !offered.contains(raw) {
            offered.push(raw.clone());
            assert!(offered.len() != 2, "killed");
        }
        None
    });
    assert!(catch_unwind(AssertUnwindSafe(|| stage.run(1))).is_err());
    let price = "1780".parse().unwrap();
    assert!(annex(&stage).liquidity_at(price).is_none() && moves(&stage).last().unwrap() == "withdraw");
    stage.run(0);
    assert!(annex(&stage).liquidity_at(price).unwrap().is_in_range(1_780.0), "{:?}", moves(&stage));

    for price in (1_400..1_780).rev().step_by(42).chain([1_400]) {
        stage.move_to(&price.to_string());
        assert!(annex(&stage).health > 1.3);
        stage.run(1);
    }
    let lending = stage.status().summary.lending.unwrap();
    assert!(moves(&stage).contains(&"repay".into()) && lending.debt.is_positive());
    assert!(lending.liquidated.units() == 0 && lending.charged.is_positive());

    let summary = stage.run(20).summary;
    assert!(summary.lives[0].died.is_some() && summary.income.lp_fees.is_positive());
    assert_nothing_is_left(&stage);
}

#[test]
fn a_loan_in_danger_is_repaid_between_ticks_even_while_paused() {
    let mut stage = with_positions(LEVERED);
    stage.chain.tick = golem_core::Span::from_seconds(600);
    stage.run(2);
    stage.tell(Request::Pause);
    stage.move_to("1450");
    assert!(annex(&stage).health < 1.4);
    let mut repaid_at = None;
    stage.run(1);
    for row in crate::rows(&std::fs::read(stage.path().join("positions.csv")).unwrap()) {
        repaid_at = repaid_at.or((row["action"] == "repay").then(|| row["time"].parse().unwrap()));
    }
    let tick: golem_core::Timestamp = stage.status().summary.end;
    assert!(repaid_at.is_some_and(|time: golem_core::Timestamp| time < tick) && annex(&stage).health > 1.75);
}

#[test]
fn what_is_lent_earns_real_interest_and_the_owner_can_take_everything_back() {
    let stage = with_positions("rule = [{ name = 'earn', do = 'lend 100%' }]");
    stage.run(2);
    stage.wait("10d");
    stage.move_to("2000");
    let earned = stage.run(1).summary.income.interest.to_f64();
    // The lender's rate is about 3.75% a year.
    assert!((9.0..12.0).contains(&earned), "{earned}");
    stage.tell(Request::Kill);
    stage.run(1);
    std::fs::remove_dir_all(stage.path()).unwrap();
    // A new folder on the same key takes up what is lent.
    assert!(stage.run(1).summary.lending.unwrap().lent.to_f64() > 10_000.0);
    stage.as_owner(&stage.account.revocation(&stage.rpc()).unwrap());
    assert!(annex(&stage).is_empty() && stage.balances(stage.anvil.owner().address())[0] > 100_009 * USD);
}

#[test]
fn a_grant_for_swaps_alone_is_refused_at_birth_and_a_loan_keeps_to_its_limit() {
    let error = Stage::new(GrantKind::Cage, LEVERED).try_run(1).err().unwrap().to_string();
    assert!(error.contains("bardo grant --positions"), "{error}");
    let stage = Stage::bounded(GrantKind::Cage, LEVERED, |bounds| {
        (bounds.positions, bounds.debt) = (true, usdc(1_000 * USD as u128))
    });
    stage.anvil.open_lender().unwrap();
    stage.run(3);
    assert!((990.0..1_000.01).contains(&annex(&stage).loan.debt.to_f64()), "{:?}", annex(&stage));
}

#[test]
fn an_exit_that_was_cut_off_between_its_steps_is_finished_however_late_it_resumes() {
    let stage = with_positions(
        "rule = [{ name = 'out', when = 'provided > 0', do = 'target 0%' }, { name = 'open', do = 'provide 90% between 1000 and 4000', every = '90d' }]",
    );
    stage.run(1);
    // The sale is held for want of a price, and given up at the next tick.
    stage.wait("2h");
    stage.run(2);
    assert!(annex(&stage).is_empty() && stage.status().held.is_positive());
    stage.wait("1h");
    stage.move_to("2000");
    stage.run(2);
    assert_eq!((stage.status().held.units(), stage.trades().pop().unwrap()), (0, "sell out".into()));
}

#[test]
fn a_loan_too_weak_to_unwind_in_steps_is_repaid_by_a_flash_swap_in_either_version_of_uniswap() {
    let rules = "rule = [
        { name = 'hold', do = 'target 100%', every = '90d' },
        { name = 'loan', do = 'borrow 100%', every = '90d' },
    ]";
    for is_v4 in [false, true] {
        let stage = Stage::with_markets(rules, |venue| venue.is_v4 = is_v4);
        stage.run(3);
        // The owner takes what it has borrowed, so that it has nothing but its collateral.
        let taken = stage.status().cash;
        stage.as_owner(&[stage.account.reclaim([taken, ether(0)]).unwrap()]);
        stage.run(1);
        stage.move_to("1140");
        assert!(annex(&stage).health < 1.05, "{:?}", annex(&stage));
        if is_v4 {
            stage.tell(Request::Dissolve);
        }
        stage.run(2);
        assert!(moves(&stage).contains(&"deleverage".into()), "{:?}", moves(&stage));
        match is_v4 {
            true => assert!(annex(&stage).is_empty() && stage.status().held.units() == 0),
            false => assert!(annex(&stage).health > 1.75, "{:?}", annex(&stage)),
        }
        let summary = stage.status().summary;
        assert!(summary.deposits == -taken && summary.lending.unwrap().liquidated.units() == 0);
    }
}
