//! What an owner does to the wallet that a Golem trades in, and how the Golem books it.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use bardo_devnet::Devnet;
use golem_venues::uniswap::ExactInput;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::recovery::{alerts, calm_stack};
use crate::stack::{AS_OWNER, CONFIG, Stack, abi, address, units};
use crate::{Desk, text};

const ETHER: i128 = 10i128.pow(18);
const BY_OWNER: &str = "--owner-key dev/owner.key --yes";

fn call(stack: &Stack, from: Address, to: Address, data: impl Into<Bytes>) {
    stack.send(&json!({ "from": from, "to": to, "data": data.into() }));
}

/// As an owner does in Uniswap's own app.
fn sell_by_hand(stack: &Stack, units: i128) {
    let (owner, venue, amount) = (stack.at("owner"), Devnet::main_venue(), U256::from(units));
    let (book, route) = (&venue.book, venue.direct());
    call(stack, owner, book.weth, abi::approveCall { spender: book.router, amount }.abi_encode());
    let sale = ExactInput {
        token_in: book.weth,
        token_out: book.usdc,
        route,
        amount_in: amount,
        min_out: U256::ONE,
        deadline: U256::MAX,
    };
    call(stack, owner, book.router, sale.v3_calldata(owner));
}

/// The command of the alert that has these words, without `bardo`.
fn command_in_alert(desk: &Desk, words: &str) -> String {
    eventually(words, || {
        let alerts: Vec<String> = serde_json::from_str(&alerts(desk, "g")).ok()?;
        let alert = alerts.into_iter().find(|alert| alert.contains(words))?;
        Some(alert.split('`').nth(1)?.strip_prefix("bardo ")?.to_owned())
    })
}

fn status_when(desk: &Desk, what: &str, is_so: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || Some(desk.json("status g")).filter(&is_so))
}

#[test]
fn a_dip_in_cash_costs_nothing_and_a_stop_sells_only_what_a_hand_sale_left_or_the_owner_handed_back() {
    let desk = Desk::new();
    let stack = calm_stack(&desk);
    let (owner, friend) = (stack.at("owner"), address(&stack.about["accounts"][2]["address"]));
    let wrap = Bytes::from(abi::depositCall {}.abi_encode());
    stack.send(
        &json!({ "from": owner, "to": stack.at("weth"), "value": U256::from(20 * ETHER), "data": wrap }),
    );
    desk.strategy("exits.stop = '5%'\nrule = [{ name = 'half', do = 'target 50%' }]");
    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    desk.await_log("(half)");

    let all = U256::from(stack.usdc(owner));
    for (from, to) in [(owner, friend), (friend, owner)] {
        call(&stack, from, stack.at("usdc"), abi::transferCall { to, amount: all }.abi_encode());
        desk.await_tick_after(desk.ticks() + 2);
    }
    let status = desk.json("status g");
    assert!(status["cash"] == "5000" && status["summary"]["trades"] == 1, "{status}");

    // The owner means to sell one of their own, and hands the Golem as much back.
    sell_by_hand(&stack, ETHER);
    desk.ok(&format!("{} {BY_OWNER}", command_in_alert(&desk, "if it was your own")));
    status_when(&desk, "the deposit", |now| now["held"] == status["held"]);
    // Then they sell most of the Golem's.
    sell_by_hand(&stack, 3 * ETHER / 2);
    assert!(command_in_alert(&desk, "1.50 ETH left").ends_with(" 1.5 ETH"));
    desk.ok("dev crash --dir dev");
    status_when(&desk, "the stop", |now| now["held"] == "0");
    assert_eq!(stack.balances(owner)[1], 19 * ETHER);
    let senders = Vec::from_iter(desk.rows("g/trades.csv").into_iter().map(|row| row["rule"].clone()));
    assert_eq!(senders, ["half", "owner", "owner", "exits.stop"]);

    desk.ok("dev calm --dir dev");
    desk.ok(&command_in_alert(&desk, "buys nothing back"));
    status_when(&desk, "a purchase", |now| now["held"] != "0");
}

#[test]
fn an_exit_is_booked_as_its_closings_and_sales_and_the_ledger_still_adds_up() {
    let desk = Desk::new();
    let stack = calm_stack(&desk);
    desk.strategy(
        "rule = [{ name = 'in', do = 'buy 6000', every = '90d' }, { name = 'loan', do = 'borrow 10%', every = '90d' },\
         { name = 'range', do = 'provide 30% between 2700 and 3300' }]",
    );
    desk.ok(&format!("grant {AS_OWNER}"));
    let before = stack.balances(stack.at("owner"));
    let mut running = desk.start(&format!("run {CONFIG} --dir g --set chain.confirmations=1"));
    desk.await_log("provide ");
    assert_eq!(running.signal("TERM"), Some(0));
    desk.ok("dev crash --by 5% --dir dev");
    desk.ok(&format!("exit g {BY_OWNER}"));
    desk.ok("dev calm --dir dev");
    desk.ok("run --dir g --ticks 2");

    let (totals, rows, after) =
        (desk.json("export g"), desk.rows("ledger.csv"), stack.balances(stack.at("owner")));
    let has = |side: &str, rule: &str| rows.iter().any(|row| row["side"] == side && row["rule"] == rule);
    assert!(has("close_range", "owner") && has("sell", "owner") && !has("withdrawal", ""), "{rows:#?}");
    let sale = desk.rows("g/trades.csv").pop().unwrap();
    assert!((sale["price"].parse::<f64>().unwrap() - 2_850.0).abs() < 5.0, "{sale:?}");
    let booked: i128 = ["gains", "income", "order_gas"].iter().map(|sum| units(&text(&totals[sum]), 6)).sum();
    assert!((after[0] - before[0] - booked).abs() < 10 && after[1] == before[1], "{rows:#?}");
    assert!(command_in_alert(&desk, "buys nothing back").starts_with("resume "));
}
