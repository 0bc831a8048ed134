//! A live Golem behind an endpoint that behaves as public ones do.

use serde_json::Value;

use crate::process::{Running, eventually};
use crate::public_node::PublicNode;
use crate::stack::{CONFIG, Stack};
use crate::stops::{await_alert, await_senders, flat_market};
use crate::{Desk, amount, free_port, text};

const GUARDED: &str = "exits.stop = '5%'\nrule = [{ name = 'in', do = 'target 100%', every = '365d' }]";

fn behind_a_node(desk: &Desk, rules: &str) -> (Stack, PublicNode, String) {
    let stack = flat_market(desk);
    let node = PublicNode::before(&text(&stack.about["rpc_url"]));
    desk.strategy(rules);
    let flags = format!("{CONFIG} --set chain.rpc={}", node.url);
    (stack, node, flags)
}

fn run(desk: &Desk, flags: &str) -> Running {
    desk.start(&format!("run --dir g {flags}"))
}

fn is_look(request: &[Value]) -> bool {
    request[0]["method"] == "eth_getBlockByNumber" && request[0]["params"][0] == "latest"
}

#[test]
fn a_stop_gets_through_an_endpoint_that_is_pruned_limited_and_spoils_a_fifth_of_its_answers() {
    let desk = Desk::new();
    let (stack, node, flags) = behind_a_node(&desk, GUARDED);
    {
        let mut rules = node.rules();
        (rules.is_pruned, rules.log_blocks, rules.largest_batch) = (true, Some(10), Some(3));
    }
    let _golem = run(&desk, &flags);
    await_senders(&desk, "g", &["in"]);
    {
        let mut rules = node.rules();
        (rules.calls_a_second, rules.spoilt) = (Some(5), 0.2);
    }
    desk.ok("dev crash --dir dev --by 10%");
    await_senders(&desk, "g", &["in", "exits.stop"]);
    assert_eq!(stack.balances(stack.at("owner"))[1], 0);
    let refused_batches = node.rules().refused_batches;
    assert!(refused_batches <= 1, "{refused_batches}");
}

#[test]
fn an_order_takes_six_round_trips_with_its_look_and_a_held_one_asks_little() {
    let desk = Desk::new();
    let rules = "rule = [{ name = 'dip', when = 'price < 2900', do = 'target 100%' }]";
    let (_stack, node, flags) = behind_a_node(&desk, rules);
    let _golem = run(&desk, &flags);
    desk.await_log("registered as agent");
    let ticks = desk.ticks();
    desk.await_tick_after(ticks + 2);
    node.rules().requests.clear();
    desk.ok("dev crash --dir dev --by 10%");
    await_senders(&desk, "g", &["dip"]);
    let requests = std::mem::take(&mut node.rules().requests);
    let is_swap = |calls: &Vec<Value>| {
        calls[0]["method"] == "eth_sendRawTransaction" && text(&calls[0]["params"][0]).len() > 5_000
    };
    let sent = requests.iter().position(is_swap).unwrap();
    let order = &requests[requests[..sent].iter().rposition(|calls| is_look(calls)).unwrap()..=sent];
    let methods = Vec::from_iter(
        order.iter().map(|calls| Vec::from_iter(calls.iter().map(|call| text(&call["method"])))),
    );
    assert!(order.len() <= 6 && order.concat().len() <= 10, "{methods:?}");

    desk.ok("dev gas-spike --dir dev");
    desk.strategy("rule = [{ name = 'more', when = 'position > 50%', do = 'sell 1000', every = '365d' }, { name = 'again', do = 'buy 100' }]");
    await_alert(&desk, "g", "a purchase is held: gas costs more");
    let ticks = desk.ticks();
    node.rules().requests.clear();
    desk.await_tick_after(ticks + 3);
    let (calls, ticks) = (node.rules().requests.concat().len() as u64, desk.ticks() - ticks);
    assert!(calls <= 12 * (ticks + 1), "{calls} calls in {ticks} ticks");
}

#[test]
fn what_an_endpoint_refuses_is_found_before_a_purchase_and_one_after_it_is_still_booked() {
    let desk = Desk::new();
    let rules = "exits.stop = '5%'\nrule = [
        { name = 'trim', when = 'price < 2950 and position > 0', do = 'sell 2000', every = '365d' },
        { name = 'in', when = 'price < 2990', do = 'target 100%', every = '365d' }]";
    let (stack, node, flags) = behind_a_node(&desk, rules);
    let doctor = |flags: &str| {
        let output = desk.run(&format!("doctor {flags}"));
        (output.code, output.stdout.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    node.rules().refused_methods = vec!["eth_getTransactionReceipt", "eth_sendRawTransaction", "eth_getLogs"];
    let (code, findings) = doctor(&flags);
    for lack in ["give receipts: this method needs a token", "take transactions", "give logs"] {
        assert!(code == 1 && findings.contains(&format!("{} does not {lack}", node.url)), "{findings}");
    }
    let with_another = format!("{CONFIG} --set chain.rpc={},{}", node.url, text(&stack.about["rpc_url"]));
    assert_eq!(doctor(&with_another).0, 0);
    desk.fails(&format!("run --dir g {flags}"), 2, "needs an endpoint that will give receipts");

    node.rules().refused_methods = vec!["eth_estimateGas"];
    // The second endpoint is down, and its silence must not hide what the first refuses.
    let golem = run(&desk, &format!("{flags},http://127.0.0.1:{}", free_port()));
    desk.await_log("registered as agent");
    let before = stack.balances(stack.at("owner"));
    // The purchase is simulated in revm, its receipt is the first that is refused, and it seems to have no logs.
    node.rules().loses_logs = true;
    eventually("the key to be idle", || {
        let mut rules = node.rules();
        let recent = Vec::from_iter(rules.requests.iter().rev().take(8).flatten());
        let is_idle = recent.iter().all(|call| {
            !text(&call["method"]).contains("Transaction") || call["method"] == "eth_getTransactionCount"
        });
        (is_idle && rules.requests.iter().rev().take(8).filter(|calls| is_look(calls)).count() > 2)
            .then(|| rules.refused_methods.push("eth_getTransactionReceipt"))
    });
    desk.ok("dev crash --dir dev --by 1%");
    await_senders(&desk, "g", &["in"]);

    drop(golem);
    let _golem = run(&desk, &flags);
    node.rules().loses_logs = false;
    node.rules().refused_methods.push("eth_getLogs");
    desk.ok("dev crash --dir dev --by 1%");
    await_senders(&desk, "g", &["in", "trim"]);
    await_alert(&desk, "g", "no endpoint gives receipts, so it sends only exits");

    node.rules().refused_methods.pop();
    desk.ok(&format!(
        "fund g 500 --owner-key dev/owner.key --yes --set chain.rpc={}",
        text(&stack.about["rpc_url"])
    ));
    eventually("the deposit", || {
        (amount(&desk.json("status g")["summary"]["deposits"]) == 500.0).then_some(())
    });
    desk.ok("dev crash --dir dev --by 10%");
    await_senders(&desk, "g", &["in", "trim", "exits.stop"]);
    let after = stack.balances(stack.at("owner"));
    assert_eq!(desk.booked("g")[..2], [after[0] - before[0], 0]);
    assert_eq!(stack.payments(stack.at("owner"), "weth").len(), 2);
    assert!(!desk.read("log").contains("from elsewhere"), "{}", desk.read("log"));
}
