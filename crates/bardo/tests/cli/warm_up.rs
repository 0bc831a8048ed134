//! A Golem on a chain fills its windows from a file of prices whenever they lack any, and never buys on stale ones.

use golem_evm::{Clock, SystemClock};
use serde_json::json;

use crate::process::eventually;
use crate::stack::{CONFIG, Stack};
use crate::{Desk, amount};

const RIDE: &str = "{ name = 'ride', when = 'price > sma(30m)', do = 'buy 20' }";

impl Desk {
    /// 3,000 bars of a second that rise to a little under `price`, and ended so many seconds ago.
    fn write_history(&self, price: f64, age: i64) {
        let first = SystemClock.now().unix() - age - 3_000;
        let row = |bar: i64| format!("{},{}\n", first + bar, price * (0.6 + bar as f64 / 10_000.0));
        self.write("next.csv", &format!("time,close\n{}", String::from_iter((0..3_000).map(row))));
        std::fs::rename(self.path("next.csv"), self.path("prices.csv")).unwrap();
    }
}

#[test]
fn history_is_taken_until_the_windows_are_full_and_a_stale_one_causes_no_trade() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    desk.strategy(&format!("rule = [{RIDE}]"));
    let run = format!("run {CONFIG} --set mode=paper --set chain.history=prices.csv");

    // The file is not there yet.
    let _golem = desk.start(&format!("{run} --dir g"));
    desk.await_log("warming up, 30 minutes left");
    let price = amount(&desk.json("status g")["price"]);
    desk.write("prices.csv", "not prices");
    desk.await_log("chain.history was not taken");

    desk.write_history(price, 86_400);
    let stale = desk.run(&format!("{run} --dir stale --ticks 3 --json"));
    assert!(
        stale.stderr.contains("the history ended") && stale.stderr.contains("warming up"),
        "{}",
        stale.stderr
    );
    assert!(desk.rows("stale/trades.csv").is_empty() && desk.rows("g/trades.csv").is_empty());
    // Nothing of a warm-up is in a newborn's result, though that history rose by half.
    let result = &desk.json("status stale")["summary"];
    assert!(result["bars"] == 3 && (amount(&result["hold_equity"]) / 10_000.0 - 1.0).abs() < 0.1, "{result}");
    assert_eq!(
        result["rules"][0]["shadow_gain"].as_f64().map(|gain| gain.abs() < 0.01),
        Some(true),
        "{result}"
    );
    assert!(result["start"].as_str() >= desk.json("status g")["summary"]["start"].as_str(), "{result}");

    desk.write_history(price, 0);
    desk.await_log("its windows are full");
    eventually("purchases", || (desk.rows("g/trades.csv").len() >= 2).then_some(()));
    assert_eq!(desk.json("status g")["alerts"].to_string(), "[]");

    // After an hour with no prices, it may sell on a window that spans that hour, and may not buy.
    stack.ask("evm_increaseTime", json!([3_600]));
    desk.await_log("may sell, but not buy");
    let bought = desk.json("status g")["summary"]["trades"].clone();
    desk.await_tick_after(desk.ticks() + 3);
    assert_eq!(desk.json("status g")["summary"]["trades"], bought);
    desk.strategy(&format!("rule = [{{ name = 'out', when = 'sma(30m) > 0', do = 'sell 20' }}, {RIDE}]"));
    desk.await_log("(out)");
    desk.ok("replay g");
}
