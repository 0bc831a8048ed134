//! Exits that act inside the bar: in a backtest, in a replay that is killed, and on the local chain through each kind of
//! trouble.

use alloy_primitives::U256;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::stack::{AS_OWNER, CONFIG, Stack};
use crate::{Desk, amount, text};

const BUY_ONCE: &str = "rule = [{ name = 'in', do = 'target 100%', every = '365d' }]";

fn write_strategy(desk: &Desk, body: &str) {
    desk.write("STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{body}\n```"));
}

pub(crate) fn flat_market(desk: &Desk) -> Stack {
    desk.write("flat.csv", "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n");
    Stack::with(desk, " --data flat.csv --set pool.size=0")
}

fn senders(desk: &Desk, golem: &str) -> Vec<String> {
    let file = format!("{golem}/trades.csv");
    let rows = if desk.path(&file).exists() { desk.rows(&file) } else { Vec::new() };
    rows.iter().map(|row| row["rule"].clone()).collect()
}

#[track_caller]
pub(crate) fn await_senders(desk: &Desk, golem: &str, wanted: &[&str]) {
    eventually(&format!("fills from {wanted:?}"), || (senders(desk, golem) == wanted).then_some(()));
}

#[track_caller]
pub(crate) fn await_alert(desk: &Desk, golem: &str, words: &str) -> String {
    eventually(words, || {
        let status = desk.json(&format!("status {golem}"));
        status["alerts"].as_array().unwrap().iter().map(text).find(|alert| alert.contains(words))
    })
}

#[test]
fn a_backtest_fills_a_stop_at_its_level_and_says_why() {
    let desk = Desk::new();
    write_strategy(
        &desk,
        &format!("costs = {{ fee_bps = 0, slippage_bps = 0, gas = 0 }}\nexits.stop = '5%'\n{BUY_ONCE}"),
    );
    let bars = ["100,100,100,100", "100,101,99,100", "100,100,73,99", "99,99,99,99"];
    let rows = bars.iter().enumerate().map(|(hour, bar)| format!("2024-01-01T0{hour}:00:00Z,{bar}\n"));
    desk.write("prices.csv", &format!("time,open,high,low,close\n{}", String::from_iter(rows)));

    let promise = desk.ok("check").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(promise.contains("Sell when the price is 5% under the entry price"), "{promise}");
    assert!(promise.contains("its grant ends. Before then, it sells its ETH for USDC"), "{promise}");
    assert_eq!(desk.json("backtest --data prices.csv --out out")["final_equity"], "9500");
    let sale = &desk.rows("out/trades.csv")[1];
    assert_eq!([&sale["time"], &sale["price"], &sale["rule"]], ["2024-01-01T02:00:00Z", "95", "exits.stop"]);
    assert!(desk.ok("why out").contains("the price fell to its stop (exits.stop), at 95.00 inside the bar"));
    let limited = desk.json("backtest --data prices.csv --set exits.stop=50% --set limits.max_daily_loss=3%");
    assert!((amount(&limited["final_equity"]) - 9_700.0).abs() < 0.01, "{limited}");

    desk.fails("check --set exits.stop=5", 2, "exits.stop = `5` must be under 100%");
    desk.fails("check --set exits.trail=-2%", 2, "exits.trail = `-2%` must be above zero");
    desk.fails("check --set exits.after=5", 2, "expected a duration");
    desk.fails("check --set exits.stop_loss=5%", 2, "unknown key `exits.stop_loss`");
}

#[test]
fn a_replay_with_exits_gives_the_backtests_result_however_often_it_is_killed() {
    let desk = Desk::new();
    let exits = "exits = { stop = '2%', trail = 'volatility(1d) / 30', take_profit = '3%', after = '20h' }";
    let limits = "limits = { max_daily_loss = '3%', max_drawdown = '8%', resume_after = '2d' }";
    write_strategy(&desk, &format!("{exits}\n{limits}\nrule = [{{ name = 'in', do = 'target 100%' }}]"));
    desk.ok("data simulate --out prices.csv --bars 4000 --lifelike");
    let expected = desk.json("backtest --data prices.csv --out out");
    let kinds = std::collections::BTreeSet::from_iter(senders(&desk, "out"));
    assert_eq!(kinds.len(), 7, "{kinds:?}");
    for _ in 0..6 {
        let (before, running) = (desk.ticks(), desk.start("run --replay prices.csv --dir g --pace 200us"));
        desk.await_tick_after(before.min(3_999));
        drop(running);
    }
    assert_eq!(desk.json("run --replay prices.csv --dir g"), expected);
    assert!(desk.read("g/trades.csv") == desk.read("out/trades.csv"));
    assert_eq!(desk.json("replay g")["decision_hash"], expected["decision_hash"]);
}

#[test]
fn with_a_tick_of_an_hour_a_stop_waits_out_a_depeg_and_a_frozen_oracle_and_gets_out_of_a_gas_spike() {
    let desk = Desk::new();
    let stack = flat_market(&desk);
    desk.strategy(&format!("exits = {{ stop = '5%', take_profit = '5%' }}\n{BUY_ONCE}"));
    let hourly = format!("run {CONFIG} --set chain.tick=1h");
    let _live = desk.start(&format!("{hourly} --dir g"));
    let _paper = desk.start(&format!("{hourly} --set mode=paper --dir paper"));
    ["g", "paper"].into_iter().for_each(|golem| await_senders(&desk, golem, &["in"]));

    // ETH stays at $3,000, and its price in USDC passes the target.
    desk.ok("dev depeg --to 0.88 --dir dev");
    await_alert(&desk, "g", "USDC has lost its peg, at $0.880");
    desk.ok("dev calm --dir dev");
    desk.ok("dev freeze --dir dev");
    desk.ok("dev crash --dir dev");
    let alert = await_alert(&desk, "g", "the pool has ETH at 2,100.00 USDC and the oracle at 3,000.00");
    assert!(alert.ends_with(&format!("run `bardo exit {}`", desk.path("g").display())), "{alert}");
    assert!(!await_alert(&desk, "paper", "the pool has ETH at 2,100.00").contains("bardo exit"));
    assert_eq!([senders(&desk, "g"), senders(&desk, "paper")], [["in"], ["in"]]);
    desk.ok("dev calm --dir dev");

    // The key has what it takes to draw more ether at this fee, and not what it takes to sell.
    desk.ok("dev gas-spike --gwei 5 --dir dev");
    let key = desk.json("status g")["live"]["key"].clone();
    stack.ask("anvil_setBalance", json!([key, U256::from(2_000_000_000_000_000u64)]));
    desk.ok("dev crash --by 10% --dir dev");
    ["g", "paper"].into_iter().for_each(|golem| await_senders(&desk, golem, &["in", "exits.stop"]));
    assert_eq!(stack.balances(stack.at("owner"))[1], 0);
    desk.ok("replay g");
}

#[test]
fn doctor_quotes_an_exit_and_its_gas_and_a_costly_one_alerts() {
    let desk = Desk::new();
    let _stack = flat_market(&desk);
    desk.strategy(BUY_ONCE);
    let finding = |flags: &str, check: &str| {
        let report: Value =
            serde_json::from_str(&desk.run(&format!("doctor --json {CONFIG}{flags}")).stdout).unwrap();
        let found =
            report["checks"].as_array().unwrap().iter().find(|finding| finding["check"] == check).unwrap();
        (text(&found["health"]), text(&found["words"]))
    };
    let (health, words) = finding("", "exit");
    assert!(
        health == "sound" && words.contains("selling a full position of 3.33 ETH now would bring 9,99"),
        "{words}"
    );
    let (health, words) = finding("", "exit gas");
    assert!(health == "sound" && words.contains("it can still leave at a base fee of 34"), "{words}");

    let whale = " --set mode=paper --set capital=30000000";
    let _running = desk.start(&format!("run {CONFIG} --dir g{whale}"));
    await_senders(&desk, "g", &["in"]);
    await_alert(&desk, "g", "of their worth in the pools");
    assert_eq!(finding(whale, "exit").0, "doubtful");
}

#[test]
fn a_grant_that_runs_out_leaves_no_position_behind_a_stop() {
    let desk = Desk::new();
    let stack = flat_market(&desk);
    desk.strategy(&format!("exits.stop = '5%'\n{BUY_ONCE}"));
    desk.ok(&format!("grant --for 50s {AS_OWNER}"));
    let mut running = desk.start(&format!("run {CONFIG} --dir g"));
    await_senders(&desk, "g", &["in"]);
    assert_eq!(running.exit_code(), Some(0));
    assert_eq!(
        (senders(&desk, "g"), stack.balances(stack.at("owner"))[1]),
        (vec!["in".into(), "life.on_death".into()], 0)
    );
    let verdict = text(&desk.json("status g")["verdict"]);
    assert!(verdict.contains("`bardo grant ") && !verdict.contains("`bardo succeed "), "{verdict}");
    desk.fails("succeed g", 2, "a successor would die at once");
}

#[test]
fn a_crash_past_a_rule_that_waits_for_its_tick_is_told() {
    let desk = Desk::new();
    let _stack = flat_market(&desk);
    desk.strategy("rule = [{ name = 'stop', when = 'price < 2850', do = 'target 0%' }, { name = 'in', do = 'target 100%' }]");
    let _running = desk.start(&format!("run {CONFIG} --set chain.tick=24h --dir g"));
    await_senders(&desk, "g", &["in"]);
    desk.ok("dev crash --by 27% --dir dev");
    let alert = await_alert(&desk, "g", "the price has fallen past its rule “stop”, which is not read until");
    assert!(alert.contains("run `bardo exit "), "{alert}");
    assert!(text(&desk.json("status g")["verdict"]).contains("fallen past its rule"));

    // Its next look is seconds away, and a reader must not wait for that.
    desk.ok(&format!("revoke {AS_OWNER}"));
    assert_eq!(desk.json("status g")["unguarded"], true);
}

#[test]
fn a_restored_golem_runs_and_exits_by_the_commands_that_it_gives() {
    let desk = Desk::new();
    let stack = flat_market(&desk);
    desk.strategy(&format!("exits.stop = '5%'\n{BUY_ONCE}"));
    desk.ok(&format!("run {CONFIG} --set chain.tick=1h --dir g --ticks 1"));
    desk.ok("backup g --out g.tar.gz");
    std::fs::remove_dir_all(desk.path("g")).unwrap();
    assert!(desk.ok("restore g.tar.gz --dir r").contains("bardo run --dir r"));
    desk.ok("run --dir r --ticks 0");
    desk.ok("exit r --owner-key dev/owner.key --yes");
    assert_eq!(stack.balances(stack.at("owner"))[1], 0);
}
