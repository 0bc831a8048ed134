//! `bardo export`: lots, years, and gains that add up to what the wallet made.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::process::eventually;
use crate::stack::{AS_OWNER, CONFIG, Stack, address, units};
use crate::{Desk, text};

type Row = BTreeMap<String, String>;

fn sum(rows: &[Row], column: &str, decimals: u8) -> i128 {
    rows.iter().filter(|row| !row[column].is_empty()).map(|row| units(&row[column], decimals)).sum()
}

fn usdc(value: &Value) -> i128 {
    units(&text(value), 6)
}

fn sides(rows: &[Row]) -> BTreeSet<&str> {
    rows.iter().map(|row| row["side"].as_str()).collect()
}

/// Replays a strategy in the folder `g`, over daily closes from 28 December 2023.
fn replay(desk: &Desk, body: &str, closes: &[u32]) {
    let row = |(day, close)| format!("{},{close}\n", 1_703_721_600 + 86_400 * day);
    desk.write(
        "prices.csv",
        &format!("time,close\n{}", String::from_iter(closes.iter().enumerate().map(row))),
    );
    desk.write("STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{body}\n```"));
    desk.ok("run --replay prices.csv --dir g");
}

#[test]
fn a_sale_draws_on_the_lots_of_the_chosen_method_also_from_an_earlier_year() {
    let desk = Desk::new();
    let body = "costs = { fee_bps = 0, slippage_bps = 0, gas = 0 }\nrule = [\
        { name = 'out', when = 'price > 450', do = 'sell 1000', every = '90d' },\
        { name = 'in', when = 'price < 450', do = 'buy 1000' }]";
    // It buys 10 at 100, 2.5 at 400 and 5 at 200, and in the new year sells 2 at 500.
    replay(&desk, body, &[100, 400, 200, 500, 500, 500]);
    for (method, basis) in [("fifo", "200"), ("lifo", "400"), ("hifo", "800"), ("average", "342.857142")] {
        let totals = desk.json(&format!("export g --force --year 2024 --lots {method}"));
        let [sale] = &desk.rows("ledger.csv")[..] else { panic!("{}", desk.read("ledger.csv")) };
        assert_eq!((&*sale["cost_basis"], &*sale["proceeds"]), (basis, "1000"), "{method}");
        assert_eq!(totals["gains"], sale["gain"]);
    }
    assert_eq!(desk.json("export g --force --year 2023")["rows"], 3);
    desk.fails("export g --force --lots best", 2, "fifo, lifo, hifo or average");
    desk.fails("export g --force --year 24", 2, "--year");
}

#[test]
fn on_paper_the_gains_of_a_range_and_of_a_liquidated_loan_add_up_to_the_change_in_cash() {
    let range = "{ name = 'in', do = 'provide 90% between 80 and 125', every = '90d' }";
    let loan = "{ name = 'in', do = 'target 100%', every = '90d' }, { name = 'loan', do = 'borrow 40%', every = '90d' }";
    for (rules, expected) in [(range, ["close_range", "pool_fees"]), (loan, ["interest_paid", "liquidation"])]
    {
        let desk = Desk::new();
        let body = format!("rule = [{{ name = 'out', when = 'price > 150', do = 'target 0%' }}, {rules}]");
        replay(&desk, &body, &[100, 104, 99, 103, 100, 100, 50, 110, 160, 160, 160]);
        let status = desk.json("status g");
        for method in ["fifo", "average"] {
            desk.ok(&format!("export g --force --lots {method}"));
            let rows = desk.rows("ledger.csv");
            assert!(expected.iter().all(|side| sides(&rows).contains(side)), "{rows:#?}");
            assert_eq!(sum(&rows, "gain", 6), usdc(&status["cash"]) - 10_000_000_000, "{rows:#?}");
        }
    }
}

#[test]
fn from_cash_to_cash_through_swaps_a_range_and_a_loan_the_gains_and_income_are_the_wallets_change() {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    desk.strategy(
        "rule = [{ name = 'in', do = 'buy 6000', every = '90d' }, { name = 'loan', do = 'borrow 10%', every = '90d' },\
         { name = 'range', do = 'provide 30% between price * 90% and price * 110%', every = '90d' }]",
    );
    let key = address(&desk.json(&format!("grant {AS_OWNER}"))["key"]);
    let (before, gas) = (stack.balances(stack.at("owner")), stack.balances(key)[2]);
    let mut running = desk.start(&format!("run {CONFIG} --dir g --set chain.confirmations=1"));
    desk.await_log("borrow ");
    eventually("the range", || desk.read("g/positions.csv").contains("provide").then_some(()));
    // The market trades through the range, and the debt grows.
    desk.await_tick_after(desk.ticks() + 2);
    desk.ok("dissolve g");
    assert_eq!(running.exit_code(), Some(0), "{}", desk.read("log"));

    let (totals, rows, after) =
        (desk.json("export g"), desk.rows("ledger.csv"), stack.balances(stack.at("owner")));
    let expected = ["buy", "sell", "open_range", "close_range", "pool_fees", "borrow", "repay"];
    assert!(expected.iter().all(|side| sides(&rows).contains(side)), "{rows:#?}");
    assert_eq!(sum(&rows, "gain", 6), usdc(&totals["gains"]) + usdc(&totals["income"]));
    // The key paid for gas in ether, so the wallet's USDC is higher than the gains by the gas of the orders.
    let unexplained = after[0] - before[0] - sum(&rows, "gain", 6) - usdc(&totals["order_gas"]);
    assert!(unexplained.abs() < 10 && after[1] == before[1], "{unexplained} millionths: {rows:#?}");
    assert_eq!(sum(&rows, "gas_eth", 18), gas - stack.balances(key)[2]);
}
