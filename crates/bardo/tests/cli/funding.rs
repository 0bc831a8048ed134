//! `bardo fund`, and what `bardo grant` sizes and says before it is signed.

use alloy_primitives::U256;
use alloy_sol_types::SolCall;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::stack::{AS_OWNER, CONFIG, Stack, abi, address, units};
use crate::{Desk, amount, text};

const ALL_IN: &str = "rule = [{ name = 'stop', when = 'price < 2000', do = 'target 0%' }, { name = 'in', do = 'target 100%' }]";
const KEY: &str = "--owner-key dev/owner.key --yes";
const ETHER: i128 = 1_000_000_000_000_000_000;

/// A chain that stays at 3,000, an owner with 100,000 USDC, and settings with no key or grant yet.
fn start(strategy: &str) -> (Desk, Stack) {
    let desk = Desk::new();
    desk.write("flat.csv", "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n");
    let stack = Stack::with(&desk, " --data flat.csv --set pool.size=0");
    let config = desk.read("dev/golem.toml");
    for (file, name) in [("dev/golem.toml", "new"), ("dev/sibling.toml", "sibling")] {
        let own = config
            .replace("golem.key", &format!("{name}.key"))
            .replace("grant.json", &format!("{name}.json"));
        desk.write(file, &own);
    }
    desk.strategy(strategy);
    (desk, stack)
}

fn wrap_ether(stack: &Stack, whole: i128) {
    let (data, value) =
        (alloy_primitives::Bytes::from(abi::depositCall {}.abi_encode()), U256::from(whole * ETHER));
    stack.send(&json!({ "from": stack.at("owner"), "to": stack.at("weth"), "data": data, "value": value }));
}

fn status_when(desk: &Desk, what: &str, is_so: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || {
        let status = serde_json::from_str(&desk.run("status g --json").stdout).ok();
        status.filter(&is_so)
    })
}

fn wait_for_deposits(desk: &Desk, total: f64) {
    status_when(desk, "the change in its books", |status| {
        (amount(&status["summary"]["deposits"]) - total).abs() < 10.0
    });
}

/// What a command shows before it would ask, on one line.
fn shown(desk: &Desk, arguments: &str) -> String {
    let output = desk.run(&format!("{arguments} --owner-key dev/owner.key"));
    assert_eq!(output.code, 2, "{}", output.stderr);
    Vec::from_iter(output.stderr.split_whitespace()).join(" ")
}

#[test]
fn capital_is_raised_and_lowered_and_tokens_are_handed_over_within_what_the_owner_has_free() {
    let (desk, stack) = start(ALL_IN);
    desk.ok(&format!("grant {AS_OWNER}"));
    desk.ok(&format!("grant --config dev/sibling.toml {KEY} --capital 20000"));
    desk.fails(&format!("fund dev 100 {KEY}"), 2, "Before its first run");
    wrap_ether(&stack, 3);
    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    let held = |status: &Value| amount(&status["held"]);
    status_when(&desk, "its first purchase", |status| held(status) > 3.0);

    // The sibling has never traded, and its capital is out of reach all the same.
    desk.fails(&format!("fund g 70001 {KEY}"), 2, "which leaves 70,000.00 USDC");
    desk.fails(&format!("fund g 3.1 ETH {KEY}"), 2, "cannot be handed over");
    desk.fails(&format!("fund g -5000 {KEY}"), 2, "the rest is in 3.3");
    desk.fails(&format!("fund g 1 BTC {KEY}"), 2, "which has USDC, ETH");
    desk.fails(&format!("fund g 0 {KEY}"), 2, "changes nothing");
    desk.fails(&format!("fund g --5 {KEY}"), 2, "the amount");
    let proposal = shown(&desk, "fund g 60000");
    assert!(proposal.contains("Purchases a day from 50,000.00 USDC to 350,000.00 USDC"), "{proposal}");

    // This is more than the grant as it was signed lets it buy in a day.
    desk.ok(&format!("fund g 60000 {KEY}"));
    status_when(&desk, "the new capital at work", |status| held(status) > 23.0);
    wait_for_deposits(&desk, 60_000.0);

    let unsent = desk.json("fund g 2 ETH");
    assert_eq!(unsent["sent"], json!([]));
    unsent["to_send"].as_array().unwrap().iter().for_each(|tx| stack.send(&tx["transaction"]));
    wait_for_deposits(&desk, 66_000.0);
    assert_eq!(desk.json(&format!("fund g -0.5ETH {KEY}"))["change"], "-0.5");
    wait_for_deposits(&desk, 64_500.0);

    // A renewal keeps the larger limits, and does not hand the same capital over again.
    let renewed = desk.json(&format!("grant g {KEY}"));
    assert!(text(&renewed["terms"]["Purchases"]).starts_with("up to 372,"), "{renewed}");
    assert!((amount(&renewed["most_at_risk"]) - 74_500.0).abs() < 300.0, "{renewed}");

    // Its stop sells what it was handed, and leaves the owner the rest.
    desk.ok("dev crash --by 40% --dir dev");
    status_when(&desk, "the stop", |status| held(status) == 0.0);
    assert_eq!(stack.balances(stack.at("owner"))[1], 3 * ETHER / 2);
    desk.ok(&format!("fund g -5000 {KEY}"));
    wait_for_deposits(&desk, 59_500.0);

    let key = address(&renewed["key"]);
    desk.ok(&format!("fund g --gas 0.5 {KEY}"));
    assert!(stack.balances(key)[2] > ETHER * 49 / 100);
    assert!(desk.ok(&format!("fund g --gas {KEY}")).contains("has that much gas already"));
    desk.ok(&format!("revoke {AS_OWNER}"));
    desk.fails(&format!("fund g 100 {KEY}"), 2, "its grant has ended");
}

#[test]
fn tokens_that_are_handed_back_between_two_looks_are_booked_and_raise_no_limit() {
    let (desk, stack) = start(ALL_IN);
    desk.ok(&format!("grant {AS_OWNER}"));
    wrap_ether(&stack, 3);
    let run = format!("run {CONFIG} --dir g --ticks 3");
    desk.ok(&run);
    let (held, friend) =
        (desk.json("status g")["held"].clone(), address(&stack.about["accounts"][2]["address"]));
    let gift = alloy_primitives::Bytes::from(
        abi::transferCall { to: friend, amount: U256::from(ETHER) }.abi_encode(),
    );
    stack.send(&json!({ "from": stack.at("owner"), "to": stack.at("weth"), "data": gift }));
    desk.ok(&run);
    assert_ne!(desk.json("status g")["held"], held);

    let proposal = shown(&desk, "fund g 1 ETH");
    assert!(
        proposal.contains("that you have sold or moved") && !proposal.contains("Purchases a day"),
        "{proposal}"
    );
    desk.ok(&format!("fund g 1 ETH {KEY}"));
    desk.ok(&run);
    assert_eq!(desk.json("status g")["held"], held);
}

#[test]
fn what_an_ended_golem_held_is_not_its_to_sell_or_renew_once_a_sibling_has_been_handed_it() {
    let (desk, stack) = start(ALL_IN);
    let sibling = "--config dev/sibling.toml";
    desk.ok(&format!("grant {AS_OWNER}"));
    desk.ok(&format!("run {CONFIG} --dir g --ticks 1"));
    desk.ok(&format!("revoke {AS_OWNER}"));
    let left = stack.balances(stack.at("owner"))[1];
    desk.strategy("rule = [{ name = 'never', when = 'price < 1', do = 'buy 100' }]");
    desk.ok(&format!("grant {sibling} {KEY}"));
    desk.ok(&format!("run {sibling} --dir sibling --ticks 1"));
    desk.ok(&format!("fund sibling 3 ETH {KEY}"));

    let sale = units(&text(&desk.json("exit g")["sales"][0]["sold"]), 18);
    assert_eq!(sale, left - 3 * ETHER);
    let renewed = desk.json(&format!("grant {AS_OWNER}"));
    assert!(renewed["sent"].to_string().contains("take the 3.00 ETH"), "{renewed}");
    desk.ok(&format!("exit {AS_OWNER}"));
    assert_eq!(stack.balances(stack.at("owner"))[1], 3 * ETHER);
}

#[test]
fn a_float_is_funded_both_ways_and_is_still_a_float_when_it_is_renewed_after_its_end() {
    let (desk, stack) = start("rule = [{ name = 'never', when = 'price < 1', do = 'buy 100' }]");
    desk.ok(&format!("grant {AS_OWNER} --float --for 1s"));
    let ends = golem_custody::Grant::read(&desk.path("dev/new.json")).unwrap().expiry();
    eventually("the grant's end", || (stack.rpc.clock().now() > ends).then_some(()));
    let renewed = desk.json(&format!("grant {AS_OWNER}"));
    assert_eq!(renewed["purse"], "float");
    let ending = text(&renewed["terms"]["At its end"]);
    assert!(ending.contains("keeps its ETH") && ending.contains("sends everything back"), "{ending}");

    let (key, owner) = (address(&renewed["key"]), stack.at("owner"));
    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    status_when(&desk, "its first tick", |status| {
        status["summary"]["bars"].as_u64() > Some(0) && stack.usdc(key) > 0
    });
    desk.fails(&format!("fund g 90001 {KEY}"), 2, "your account has 90,000.00 USDC");
    desk.fails(&format!("fund g -10001 {KEY}"), 2, "cannot be taken back");
    desk.ok(&format!("fund g 5000 {KEY}"));
    wait_for_deposits(&desk, 5_000.0);
    // Its own key sends a float's tokens back, so the owner's is not needed.
    desk.ok("fund g -12000 --yes");
    wait_for_deposits(&desk, -7_000.0);
    assert_eq!([stack.usdc(key), stack.usdc(owner)], [3_000_000_000, 97_000_000_000]);
    let status = desk.json("status g");
    assert!(status["running"] == true && status["alerts"] == json!([]), "{status}");
}

#[test]
fn a_grant_sizes_its_gas_says_how_it_ends_and_lets_a_stop_out_with_usdc_over_its_peg() {
    let (desk, stack) = start(ALL_IN);
    let small = shown(&desk, &format!("grant {CONFIG} --capital 200"));
    assert!(small.contains("send the key 0.002") && small.contains("Gas up to 0.001"), "{small}");
    let large = shown(&desk, &format!("grant {CONFIG} --capital 50000"));
    assert!(large.contains("send the key 0.034") && large.contains("Gas up to 0.017"), "{large}");
    assert!(large.contains("before the grant ends: it sells its ETH for USDC"), "{large}");

    let set_ether = |wei: i128| stack.ask("anvil_setBalance", json!([stack.at("owner"), U256::from(wei)]));
    set_ether(ETHER / 100);
    desk.fails(&format!("grant {AS_OWNER} --capital 50000"), 2, "send it ether first");
    assert!(!desk.path("dev/new.json").exists());
    set_ether(ETHER);
    desk.ok(&format!("grant {AS_OWNER}"));

    // ETH is then at 1,875 USDC and still at 3,000 dollars, which is far outside a band about the dollar price.
    let _running = desk.start(&format!("run {CONFIG} --dir g"));
    status_when(&desk, "its purchase", |status| amount(&status["held"]) > 3.0);
    desk.ok("dev depeg --to 1.6 --dir dev");
    status_when(&desk, "the stop", |status| amount(&status["held"]) == 0.0);
}
