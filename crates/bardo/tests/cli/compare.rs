//! `bardo compare`

use serde_json::{Value, json};

use crate::process::eventually;
use crate::stack::CONFIG;
use crate::stops::{await_alert, await_senders, flat_market};
use crate::{Desk, amount};

fn causes_of_trades(comparison: &Value) -> Vec<Value> {
    comparison["trades"].as_array().unwrap().iter().map(|pair| json!([pair["rule"], pair["cause"]])).collect()
}

#[test]
fn a_replay_is_its_own_backtest() {
    let desk = Desk::new();
    let close = |hour: i32| 3_000.0 + 300.0 * (f64::from(hour) / 9.0).sin();
    let row = |hour| {
        let (open, close) = (close(hour - 1) + 2.0, close(hour));
        format!(
            "{},{open},{},{},{close}\n",
            1_700_002_800 + 3_600 * hour,
            open.max(close) + 9.0,
            open.min(close) - 9.0
        )
    };
    desk.write("waves.csv", &format!("time,open,high,low,close\n{}", String::from_iter((0..300).map(row))));
    desk.write(
        "STRATEGY.md",
        "```toml\nmarket = 'ETH/USDC'\ncapital = 10000\nexits.trail = '2%'\n\
         rule = [{ name = 'in', when = 'price > sma(6h)', do = 'target 100%' }]\n```",
    );
    let run = desk.json("run STRATEGY.md --dir g --replay waves.csv");
    let comparison = desk.json("compare g");
    assert_eq!((amount(&comparison["gap"]), amount(&comparison["unexplained"])), (0.0, 0.0));
    assert_eq!(comparison["backtest_equity"], run["final_equity"]);
    let trades = causes_of_trades(&comparison);
    assert!(trades.len() > 8 && run["trades"] == trades.len(), "{trades:?}");
    assert!(trades.iter().all(|trade| trade[1].is_null()), "{trades:?}");

    // A replay that is stopped has filled its last order in a bar that it has not seen the close of.
    let first_fill = desk.rows("g/trades.csv")[0]["time"].parse::<golem_core::Timestamp>().unwrap();
    let ticks = (first_fill.unix() - 1_700_002_800) / 3_600;
    assert_eq!(
        desk.json(&format!("run STRATEGY.md --dir h --replay waves.csv --ticks {ticks}"))["trades"],
        1
    );
    let stopped = desk.json("compare h");
    assert!(
        amount(&stopped["gap"]).abs() < 0.01 && stopped["trades"][0]["backtest"].is_object(),
        "{stopped}"
    );

    desk.ok("backtest STRATEGY.md --data waves.csv --out results");
    desk.fails("compare results", 2, "holds a backtest");
}

#[test]
fn a_pause_downtime_and_a_held_order_each_get_what_they_cost_and_together_explain_the_gap() {
    let desk = Desk::new();
    let _stack = flat_market(&desk);
    desk.strategy(
        "exits.stop = '5%'\nrule = [
        { name = 'deep', when = 'price < 2300 and position < 1%', do = 'target 100%', every = '365d' },
        { name = 'dip', when = 'price < 2990 and position < 1%', do = 'target 100%', every = '365d' }]",
    );
    let run = || desk.start(&format!("run --dir g {CONFIG}"));
    let crash = |by: &str| desk.ok(&format!("dev crash --dir dev --by {by}"));
    let let_it_see = || desk.await_tick_after(desk.ticks() + 2);
    let golem = run();
    desk.await_log("registered as agent");

    // The backtest buys at 2,970, and the Golem at 2,910.60.
    desk.ok("pause g");
    crash("1%");
    let_it_see();
    crash("2%");
    let_it_see();
    desk.ok("resume g");
    await_senders(&desk, "g", &["dip"]);

    // The backtest's stop fills at 2,821.50, and the Golem's at 2,328.48.
    let_it_see();
    drop(golem);
    crash("20%");
    std::thread::sleep(std::time::Duration::from_secs(6));
    let _golem = run();
    await_senders(&desk, "g", &["dip", "exits.stop"]);

    // The backtest buys at 2,281.91, and the Golem at 2,213.45.
    desk.ok("dev gas-spike --dir dev");
    crash("2%");
    await_alert(&desk, "g", "a purchase is held");
    crash("3%");
    let_it_see();
    desk.ok("dev gas-spike --dir dev --gwei 0.001");
    await_senders(&desk, "g", &["dip", "exits.stop", "deep"]);
    let comparison = eventually("the last fill", || {
        Some(desk.json("compare g")).filter(|comparison| comparison["trades"][2]["live"].is_object())
    });

    let expected =
        [json!(["dip", "paused"]), json!(["exits.stop", "downtime"]), json!(["deep", "held_orders"])];
    assert_eq!(causes_of_trades(&comparison), expected, "{comparison}");
    let part = |cause: &str| amount(&comparison["causes"][cause]);
    let quantity = |trade: usize| amount(&comparison["trades"][trade]["backtest"]["quantity"]);
    // The cheaper purchase also brought more tokens, which then fell with the rest.
    let extra = amount(&comparison["trades"][0]["live"]["quantity"]) - quantity(0);
    assert!((part("paused") - (quantity(0) * 59.4 - extra * 582.1)).abs() < 10.0, "{comparison}");
    assert!((part("downtime") + quantity(1) * 493.0).abs() < 15.0, "{comparison}");
    assert!(part("held_orders") > 200.0 && part("gas") != 0.0 && part("slippage") != 0.0, "{comparison}");
    let (gap, live) = (amount(&comparison["gap"]), amount(&comparison["live_equity"]));
    assert!(amount(&comparison["unexplained"]).abs() < gap.abs() / 100.0, "{comparison}");
    assert!((live - amount(&comparison["backtest_equity"]) - gap).abs() < 0.01, "{comparison}");
    assert!((live - amount(&desk.json("status g")["summary"]["final_equity"])).abs() < 20.0, "{comparison}");
    let printed = desk.ok("compare g");
    assert!(printed.contains("behind") && printed.contains("Downtime"), "{printed}");
}

#[test]
fn a_liquidation_that_a_critical_steer_spared_the_golem_is_counted_once() {
    let desk = Desk::new();
    desk.write(
        "STRATEGY.md",
        "```toml\nmarket = 'ETH/USDC'\ncapital = 10000\nrule = [
        { name = 'buy', when = 'price > 1990', do = 'target 100%', every = '99d' },
        { name = 'loan', when = 'position > 50%', do = 'borrow 45%', every = '99d' }]\n```",
    );
    // The price comes back from the wick, so the seized tokens are worth more at the close than they were taken at.
    let bars = [
        [1_980; 2],
        [1_980; 2],
        [1_980; 2],
        [2_000; 2],
        [2_000; 2],
        [2_000; 2],
        [2_000; 2],
        [2_000, 1_000],
        [2_100; 2],
    ];
    let row = |([price, low], hour): ([i32; 2], i64)| {
        format!("{},{price},{price},{low},{price}\n", 1_700_002_800 + 3_600 * hour)
    };
    let rows = String::from_iter(bars.into_iter().zip(0..).map(row));
    desk.write("wick.csv", &format!("time,open,high,low,close\n{rows}"));
    desk.ok("run STRATEGY.md --dir g --replay wick.csv --ticks 2");
    desk.ok("steer g Stop --severity critical");
    assert_eq!(desk.json("run STRATEGY.md --dir g --replay wick.csv")["trades"], 0);

    let comparison = desk.json("compare g");
    assert_eq!(causes_of_trades(&comparison), [json!(["buy", "paused"])]);
    assert!(amount(&comparison["gap"]) > 4_000.0, "{comparison}");
    assert!(amount(&comparison["unexplained"]).abs() < 0.01, "{comparison}");
}
