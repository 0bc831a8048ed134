//! The folder that `--out` writes, and `bardo why`, which reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::{Desk, amount};

fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => [(path.to_owned(), std::fs::read(path).unwrap())].into(),
    }
}

#[test]
fn the_files_agree_with_the_summary() {
    let desk = Desk::furnished();
    let result = desk.json("backtest --data prices.csv --out out --set life.max_ticks=700");
    assert!(desk.read("out/trades.csv").starts_with("time,side,quantity,price,fee,rule\n"));
    let (trades, equity) = (desk.rows("out/trades.csv"), desk.rows("out/equity.csv"));
    let number = |row: &BTreeMap<String, String>, name: &str| row[name].parse::<f64>().unwrap();
    let (mut cash, mut held) = (10_000.0 - amount(&result["costs"]["gas"]), 0.0);
    for trade in &trades {
        let quantity = number(trade, "quantity") * if trade["side"] == "buy" { 1.0 } else { -1.0 };
        cash -= quantity * number(trade, "price") + number(trade, "fee");
        held += quantity;
    }
    assert_eq!((result["trades"].as_u64(), equity.len()), (Some(trades.len() as u64), 3_000));
    for rebuilt in [cash + held * number(&equity[2_999], "price"), number(&equity[2_999], "equity")] {
        assert!((rebuilt - amount(&result["final_equity"])).abs() < 1e-4, "{rebuilt}");
    }

    assert!(desk.read("out/predictions.csv").starts_with(
        "made_at,resolves_at,category,lower,upper,actual\n2024-01-01T01:00:00Z,2024-01-01T02:00:00Z,price_1h,"
    ));
    let closes: BTreeMap<_, _> = equity.iter().map(|row| (&row["time"], row["price"].as_str())).collect();
    let predictions = desk.rows("out/predictions.csv");
    assert_eq!(predictions.len(), 6_000);
    assert!(predictions.iter().all(|row| row["actual"] == *closes.get(&row["resolves_at"]).unwrap_or(&"")
        && number(row, "lower") < number(row, "upper")));

    assert_eq!(contents(&desk.path("out/testaments")).len(), 4);
    let testament = desk.read("out/testaments/generation-002.md");
    assert!(
        ["## What worked", "## What failed", "## What to change", "700 ticks", "Equity went from"]
            .iter()
            .all(|words| testament.contains(words))
    );
    assert_eq!(serde_json::from_str::<serde_json::Value>(&desk.read("out/summary.json")).unwrap(), result);
}

#[test]
fn the_report_has_every_section_and_loads_nothing() {
    let desk = Desk::furnished();
    desk.ok("backtest --data prices.csv --out out");
    let report = desk.read("out/report.html");
    for words in [
        "Holding ETH",
        "Drawdown",
        "Trades",
        "Round trips",
        "By month",
        "Worst drawdowns",
        "Sortino ratio",
        "Every cost",
        "break even",
    ] {
        assert!(report.contains(words), "no {words:?}");
    }
    for words in ["://", "src=", "href=", "url(", "NaN"] {
        assert!(!report.contains(words), "found {words:?}");
    }
}

#[test]
fn a_failed_run_leaves_earlier_results_whole_and_a_good_one_replaces_only_its_own() {
    let desk = Desk::furnished();
    desk.ok("backtest --data prices.csv --out out --set life.max_ticks=500");
    desk.write("out/testaments/notes.md", "mine");
    let before = contents(&desk.path("out"));
    desk.write("cut.csv", &desk.read("prices.csv")[..5_000]);
    // These prices are read without fault, and overflow the books only at the last close.
    desk.write("wild.csv", "date,close\n2024-01-01,1e-11\n2024-01-02,1e-11\n2024-01-03,1e16\n");
    for arguments in [
        "--data cut.csv",
        "--data prices.csv --set params.fast=x",
        "--data out/equity.csv",
        "--data wild.csv",
    ] {
        desk.fails(&format!("backtest --out out {arguments}"), 2, "error");
        assert!(contents(&desk.path("out")) == before, "{arguments}");
    }
    desk.ok("backtest --data prices.csv --out out --set life.immortal=true");
    assert_eq!(contents(&desk.path("out/testaments")).into_values().collect::<Vec<_>>(), [b"mine"]);
    assert_eq!(std::fs::read_dir(desk.path("out")).unwrap().count(), 11);
}

#[test]
fn names_from_a_users_files_stay_text() {
    let desk = Desk::furnished();
    let strategy = desk.read("STRATEGY.md").replace("Follow the trend", "`</title><img src=x>`");
    desk.write(
        "STRATEGY.md",
        &strategy.replace("\"ride\"", r#""=cmd|<script>alert(1)</script>,\"\u001b[2J\n""#),
    );
    desk.write("@<img>.csv", &desk.read("prices.csv"));
    let screen = desk.ok("backtest --data @<img>.csv --watch @<img>.csv --out out --set life.max_ticks=1500")
        + &desk.ok("why out")
        + &desk.ok("check");
    assert!(!screen.contains('\x1b'));
    for file in ["out/report.html", "out/testaments/generation-000.md"] {
        let text = desk.read(file);
        assert!(
            text.contains("&lt;script&gt;alert") && !text.contains("<script>alert") && !text.contains("<img"),
            "{file}"
        );
    }
    assert_eq!(desk.rows("out/trades.csv")[0]["rule"], "'=cmd|<script>alert(1)</script>,\"\u{fffd}[2J");
    assert!(desk.rows("out/predictions.csv").iter().any(|row| row["category"] == "'@<img>.csv:price_1h"));
}

#[test]
fn why_explains_a_trade_a_refusal_and_a_quiet_tick() {
    let desk = Desk::furnished();
    desk.ok("backtest --data prices.csv --out out");
    let time = &desk.rows("out/trades.csv")[0]["time"];
    let text = desk.ok(&format!("why out {time}"));
    assert!(
        ["It decided to buy ETH", "rule “ride”", "sma(21d)", "filled at the next open", "Next order"]
            .iter()
            .all(|words| text.contains(words)),
        "{text}"
    );
    assert_eq!(
        desk.json(&format!("why out {time}"))["settled"]["outcome"]["filled"]["price"],
        desk.rows("out/trades.csv")[0]["price"]
    );
    assert!(desk.ok("why out 2024-01-03").contains("a window was not full yet"));
    desk.fails("why out 2020-01-01", 2, "the decisions run from");
    for (setting, words) in [
        ("rule.ride.gate=true", "20 opens the gate"),
        ("limits.max_orders_per_day=0", "(limits.max_orders_per_day)"),
    ] {
        desk.ok(&format!("backtest --data prices.csv --out out --set {setting}"));
        assert!(
            desk.ok(&format!("why out {time}")).contains(words) && desk.ok("why out").contains(words),
            "{setting}"
        );
    }
}

#[test]
fn decisions_of_format_1_open_and_others_are_refused_clearly() {
    let (desk, stored) = (Desk::new(), include_str!("../fixtures/decisions-v1.jsonl"));
    desk.write("decisions.jsonl", stored);
    assert!(desk.ok("why . 2024-01-02").contains("It decided to buy ETH with 600.00 USDC"));
    assert!(desk.ok("why . 2024-01-03").contains("its gate was closed"));
    assert!(desk.ok("why . 2024-01-04").contains("A Golem died"));
    desk.write("decisions.jsonl", &stored.replacen("\"version\":1", "\"version\":2", 1));
    desk.fails("why .", 2, "needs a newer Bardo");
    desk.write("decisions.jsonl", &stored[..stored.len() - 20]);
    desk.fails("why .", 2, "not a decision record");
}
