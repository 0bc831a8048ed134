//! Liquidity and loans, as a strategy meets them.

use golem_defi::{MoveKind, Receipt};
use golem_heartbeat::Event;
use golem_market_data::{ReadOptions, Series};

use crate::{FREE, START, closes, hour, market, rules_only, run, run_with};

const LEVERED: &str = "rule = [
    { name = 'loan', when = 'position > 50% and debt == 0', do = 'borrow 40%', every = '90d' },
    { name = 'hold', do = 'target 100%', every = '90d' },
]";

/// Minutes of a pool whose price stays at 2,000, with this much liquidity of others and 1,000,000 USDC paid in each.
fn still_pool(liquidity: f64) -> Series {
    let row = |minute: i64| {
        format!("{},200311,200311,200311,200311,1000000000000,0,{liquidity}\n", START + 60 * minute)
    };
    let header = "timestamp,closeTick,openTick,lowestTick,highestTick,inAmount0,inAmount1,currentLiquidity\n";
    let text = header.to_owned() + &String::from_iter((0..11).map(row));
    Series::parse("pool", text.as_bytes(), ReadOptions::default()).unwrap()
}

fn moves(body: &str, series: &Series) -> Vec<(i64, MoveKind)> {
    let mut moves = Vec::new();
    run_with(body, series, Default::default(), |time, event| {
        if let Event::Settled { receipt: Receipt::Move(moved), .. } = event {
            moves.push((hour(time), moved.kind));
        }
    });
    moves
}

#[test]
fn a_large_position_shares_the_fees_with_the_liquidity_that_was_there() {
    let fees = |ends: &str, others: f64| {
        let body = format!(
            "{FREE}pool.protocol_fee = 0\nrule = [{{ name = 'a', do = 'provide 100% between {ends}' }}]"
        );
        run_with(&body, &still_pool(others), rules_only(), |_, _| {}).summary.income.lp_fees.to_f64()
    };
    // 10,000 USDC in this range is a liquidity of about 2.28e15, and ten minutes pay 5,000 USDC.
    assert!((fees("1800 and 2200", 2.28e15) / 2_500.0 - 1.0).abs() < 0.02);
    assert!((fees("1800 and 2200", 2.28e12) / 4_995.0 - 1.0).abs() < 0.001);
    assert_eq!(fees("2100 and 2200", 2.28e15), 0.0);
}

#[test]
fn fees_less_impermanent_loss_and_costs_are_the_whole_difference_from_holding_what_went_in() {
    let body = "rule = [{ name = 'a', do = 'provide 100% between 90 and 110' }]";
    let summary = run(body, &closes(&[100.0, 100.0, 104.0, 95.0, 120.0, 100.0])).summary;
    let liquidity = summary.liquidity.unwrap();
    assert!(liquidity.estimated && liquidity.fees.is_positive() && liquidity.in_range == 0.8);
    assert!(((summary.final_equity - summary.capital).to_f64() - liquidity.net.to_f64()).abs() < 0.01);

    let fallen = run(&format!("pool.fee_cover = 0\n{FREE}{body}"), &closes(&[100.0, 100.0, 80.0])).summary;
    // Below its range it is all base tokens, bought at the geometric mean of 100 and 90.
    assert!((fallen.final_equity.to_f64() / 8_227.0 - 1.0).abs() < 0.002, "{}", fallen.final_equity);
}

#[test]
fn a_range_that_is_left_is_moved_at_the_next_open() {
    let body = "rule = [
        { name = 'open', do = 'provide 100% between price * 95% and price * 105%' },
        { name = 'move', when = 'not in_range', do = 'rerange between price * 95% and price * 105%' },
    ]";
    assert_eq!(
        moves(body, &closes(&[100.0, 100.0, 104.0, 110.0, 110.0, 110.0])),
        [(1, MoveKind::Provide), (4, MoveKind::Withdraw), (4, MoveKind::Provide)]
    );
}

#[test]
fn what_is_lent_earns_its_rate_and_comes_back_for_a_purchase() {
    let body = format!(
        "{FREE}lending.supply_rate = '10%'\n\
         rule = [{{ name = 'buy', when = 'price < 90', do = 'target 100%' }}, {{ name = 'earn', do = 'lend 100%' }}]"
    );
    let prices = [vec![100.0; 876], vec![80.0; 2]].concat();
    let summary = run(&body, &closes(&prices)).summary;
    assert!((summary.income.interest.to_f64() - 100.5).abs() < 0.2, "{}", summary.income.interest);
    assert_eq!((summary.trades, summary.lending.unwrap().lent.units()), (1, 0));
}

#[test]
fn the_guard_repays_through_a_long_fall_and_a_leap_past_it_is_a_liquidation() {
    let fall = Vec::from_iter((0..60).map(|bar: i32| 100.0 * 0.98f64.powi((bar - 4).max(0))));
    let guarded = run(LEVERED, &closes(&fall)).summary.lending.unwrap();
    assert!(guarded.liquidated.units() == 0 && guarded.lowest_health.unwrap() > 1.35, "{guarded:?}");
    assert!(guarded.charged.is_positive() && guarded.debt.to_f64() < 2_000.0);

    let struck = run(LEVERED, &closes(&[100.0, 100.0, 100.0, 100.0, 50.0, 50.0])).summary.lending.unwrap();
    assert!((struck.liquidated.to_f64() - 200.0).abs() < 5.0, "{struck:?}");
}

#[test]
fn a_limit_unwinds_the_pool_and_the_loan_to_get_out() {
    let body = "limits.max_drawdown = '8%'\nrule = [
        { name = 'loan', when = 'position > 50% and debt == 0', do = 'borrow 30%' },
        { name = 'pool', when = 'debt > 0', do = 'provide 25% between 50 and 200' },
        { name = 'hold', do = 'target 100%', every = '90d' },
    ]";
    let summary = run(body, &closes(&[100.0, 100.0, 100.0, 100.0, 100.0, 90.0, 90.0, 90.0])).summary;
    let (pool, loan) = (summary.liquidity.unwrap(), summary.lending.unwrap());
    assert_eq!((pool.positions, pool.range, loan.debt.units(), loan.pledged.units()), (1, None, 0, 0));
}

#[test]
fn an_heir_takes_the_positions_over_and_a_death_with_no_heir_unwinds_them() {
    let open = "rule = [{ name = 'a', do = 'provide 100% between 50 and 200' }]";
    let prices = closes(&[100.0; 5]);
    assert_eq!(moves(&format!("life.max_ticks = 3\n{open}"), &prices), [(1, MoveKind::Provide)]);
    let held = moves(&format!("life = {{ max_ticks = 3, on_death = 'hold' }}\n{open}"), &prices);
    assert_eq!(held[..2], [(1, MoveKind::Provide), (4, MoveKind::Withdraw)]);
}

#[test]
fn no_mix_of_positions_overdraws_the_books_or_makes_money_from_nothing() {
    let body = "pool.fee_cover = 0\nlending = { supply_rate = 0 }\nlimits = { max_drawdown = '15%', resume_after = '1d' }
    rule = [
        { name = 'out', when = 'ret(1h) < -2%', do = 'target 10%' },
        { name = 'loan', when = 'ret(2h) > 2%', do = 'borrow 50%' },
        { name = 'pool', when = 'ret(3h) > 1%', do = 'provide 70% between price * 97% and price * 102%' },
        { name = 'move', when = 'not in_range', do = 'rerange between price * 99% and price * 104%', every = '5h' },
        { name = 'repay', when = 'ret(4h) < -1%', do = 'repay', every = '7h' },
        { name = 'lend', do = 'lend 90%', every = '3h' },
        { name = 'in', do = 'target 80%' },
    ]";
    for seed in 0..8 {
        let mut recipe = golem_market_data::Simulation::new(seed, 600);
        recipe.noise = 0.02;
        let summary = run(body, &recipe.run("wild")).summary;
        assert!(summary.trades > 20 && summary.liquidity.unwrap().impermanent_loss.units() >= 0);
    }
    assert!(run(body, &market(1, 600, 0.0)).summary.final_equity.to_f64() < 12_000.0);
}

#[test]
fn a_stop_leaves_a_range_that_holds_only_cash_and_a_leap_pays_little_in_fees() {
    let open = "{ name = 'a', do = 'provide 100% between 70 and 90', every = '90d' }";
    let prices = closes(&[100.0, 100.0, 95.0, 95.0, 60.0]);
    let stopped = moves(
        &format!("rule = [{{ name = 'stop', when = 'price < 96', do = 'target 0%' }}, {open}]"),
        &prices,
    );
    assert_eq!(stopped, [(1, MoveKind::Provide), (3, MoveKind::Withdraw)]);
    assert!(run(&format!("rule = [{open}]"), &prices).summary.income.lp_fees.to_f64() < 20.0);
}

#[test]
fn hundreds_of_reranges_neither_leak_out_of_the_pool_nor_round_above_the_cash() {
    let rules = "costs.gas = 0\nrule = [
        { name = 'open', do = 'provide 100% between price * 99% and price * 101%' },
        { name = 'move', when = 'not in_range', do = 'rerange between price * 99% and price * 101%' },
    ]";
    let summary = run(&format!("market = 'ETH/DAI'\n{rules}"), &market(3, 2_000, 0.0)).summary;
    let pool = summary.liquidity.unwrap();
    assert!(
        pool.positions > 300 && pool.provided.to_f64() > 0.97 * summary.final_equity.to_f64(),
        "{pool:?}"
    );
}

#[test]
fn a_stop_follows_the_guards_repayment_at_the_same_open() {
    let body = "rule = [
        { name = 'stop', when = 'ret(1h) < -10%', do = 'target 0%' },
        { name = 'hold', do = 'target 100%', every = '90d' },
        { name = 'loan', do = 'borrow 45%', every = '90d' },
    ]";
    let run = run(body, &closes(&[100.0, 100.0, 100.0, 100.0, 75.0, 57.0, 44.0]));
    let sales = Vec::from_iter(run.fills.iter().skip(1).map(|(hour, ..)| *hour));
    assert!(!sales.is_empty() && sales.iter().all(|&hour| hour == 5), "{sales:?}");
    assert_eq!(
        (run.summary.positions[0].quantity.units(), run.summary.lending.unwrap().debt.units()),
        (0, 0)
    );
}

#[test]
fn a_loan_too_weak_to_unwind_in_steps_is_repaid_from_its_collateral_by_the_guard_and_at_death() {
    let rules = "rule = [
        { name = 'buy', when = 'price > 99 and position + 1% < 100% + debt', do = 'buy 1000000' },
        { name = 'loan', when = 'price > 99', do = 'borrow 100%' },
    ]";
    // It borrows again after each rise, until nearly everything is pledged. Health then falls from 1.8 to 1.015.
    let rise = (0..21).map(|bar| 100.0 * 1.06f64.powi(bar / 3));
    let prices = closes(&Vec::from_iter(rise.chain([80.0; 2])));
    assert!(moves(rules, &prices).contains(&(22, MoveKind::Deleverage)), "{:?}", moves(rules, &prices));
    let guarded = run(rules, &prices).summary.lending.unwrap();
    assert!(guarded.lowest_health.unwrap() < 1.02 && guarded.health.unwrap() > 1.75, "{guarded:?}");

    let ended = run(&format!("life = {{ max_ticks = 21, on_death = 'close' }}\n{rules}"), &prices).summary;
    let loan = ended.lending.unwrap();
    assert_eq!((loan.debt.units(), loan.pledged.units(), loan.liquidated.units()), (0, 0, 0));
    // Its 225.4 ETH are worth 3,931 more than it owes, and selling them costs what any sale does.
    assert!((3_910.0..3_925.0).contains(&ended.final_equity.to_f64()), "{}", ended.final_equity);
}
