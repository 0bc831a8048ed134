//! Trouble on the local chain, one command each.

use bardo_devnet::Devnet;
use serde_json::Value;

use crate::process::eventually;
use crate::stack::{CONFIG, Stack};
use crate::{Desk, amount};

fn assert_prices(market: &Value, pool: f64, oracle: f64) {
    let is_near = |name: &str, wanted: f64| (amount(&market[name]) / wanted - 1.0).abs() < 1e-3;
    assert!(is_near("pool", pool) && is_near("oracle", oracle), "{market}");
}

#[test]
fn each_rehearsal_shows_on_the_chain_and_a_crash_sets_off_a_stop() {
    let desk = Desk::new();
    desk.fails("dev crash --dir dev", 2, "start one with `bardo dev up --dir dev`");
    desk.write("flat.csv", "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n");
    let mut stack = Stack::with(&desk, " --data flat.csv --set pool.size=0");
    desk.fails("dev crash --by 100% --dir dev", 2, "from 0.01% to 99%");
    desk.fails("dev depeg --to nan --dir dev", 2, "from 0.01 to 2");
    let bounds = golem_custody::Grant::read(&desk.path("dev/grant.json")).unwrap().bounds();
    let usual = golem_custody::Bounds::sized(bounds.capital, "3000".parse().unwrap());
    assert_eq!(
        golem_custody::Bounds { positions: false, others: usual.others, debt: usual.debt, ..bounds },
        usual
    );

    desk.strategy(
        "rule = [{ name = 'stop', when = 'price < 2850', do = 'target 0%' }, { name = 'in', do = 'target 100%' }]",
    );
    let running = desk.start(&format!("run {CONFIG} --dir g"));
    let held = || stack.balances(stack.at("owner"))[1];
    eventually("the purchase", || (held() > 0).then_some(()));
    assert_prices(&desk.json("dev crash --dir dev"), 2_100.0, 2_100.0);
    eventually("the stop", || (held() == 0).then_some(()));
    drop(running);

    desk.ok("dev freeze --age 2h --dir dev");
    assert_prices(&desk.json("dev crash --by 50% --dir dev"), 1_050.0, 2_100.0);
    let oracle =
        Devnet::main_venue().snapshot(&stack.rpc, &stack.rpc.head().unwrap()).unwrap().oracle.unwrap();
    assert!((stack.rpc.head().unwrap().time - oracle.time).seconds() >= 7_200);
    assert_prices(&desk.json("dev calm --dir dev"), 3_000.0, 3_000.0);
    assert_prices(&desk.json("dev depeg --to 0.8 --dir dev"), 3_750.0, 3_750.0);
    let dollar =
        Devnet::main_venue().snapshot(&stack.rpc, &stack.rpc.head().unwrap()).unwrap().dollar.unwrap();
    assert_eq!(dollar.price.to_string(), "0.8");
    assert!(desk.ok("dev gas-spike --dir dev").contains("bardo dev calm --dir dev"));
    let spiked = stack.rpc.head().unwrap().number;
    let later =
        eventually("two more blocks", || stack.rpc.head().ok().filter(|head| head.number > spiked + 1));
    assert_eq!(later.base_fee, 5_000_000_000);
    assert!(amount(&desk.json("dev calm --dir dev")["base_fee_wei"]) <= 5e6);

    assert_eq!(stack.process.signal("TERM"), Some(0));
    desk.fails("dev calm --dir dev", 2, "no local chain is running");
}
