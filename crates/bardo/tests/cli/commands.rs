//! Each command's output and exit code.

use crate::{Desk, amount};

#[test]
fn the_demo_needs_nothing_and_says_that_it_is_simulated() {
    let desk = Desk::new();
    let text = desk.ok("demo");
    for words in [
        "SIMULATED MARKET",
        "has proven its edge",
        "its gate closes",
        "Generation 0 dies",
        "bardo-demo/report.html",
    ] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
    assert!(desk.read("bardo-demo/report.html").contains("Simulated market"));
    assert!(desk.read("bardo-demo/testaments/generation-000.md").contains("simulated market"));
    assert!(desk.ok("why bardo-demo").contains("simulated market"));
    let [first, again, other] = ["demo", "demo", "demo --seed 1"].map(|command| desk.json(command));
    assert!(first == again && first["decision_hash"] != other["decision_hash"]);
    assert_eq!(first["attention"].as_array().unwrap().len(), 3);
}

#[test]
fn every_template_checks_and_trades() {
    let desk = Desk::furnished();
    for template in ["trend", "rebalance", "weekly-buy", "volatility-target"] {
        desk.ok(&format!("init --template {template} --force"));
        assert!(desk.ok("check").contains("No problems found."));
        for mode in ["", " --rules-only"] {
            assert!(
                desk.json(&format!("backtest --data prices.csv{mode}"))["trades"].as_u64().unwrap() > 0,
                "{template}"
            );
        }
    }
}

#[test]
fn init_does_not_replace_a_strategy_unasked() {
    let desk = Desk::new();
    desk.write("STRATEGY.md", "mine");
    desk.fails("init", 2, "--force");
    assert_eq!(desk.read("STRATEGY.md"), "mine");
    desk.ok("init plans/");
    assert!(desk.read("plans/STRATEGY.md").contains("[[rule]]"));
}

#[test]
fn check_speaks_plainly_and_warns() {
    let desk = Desk::furnished();
    assert!(
        desk.ok("check").contains("When the 3d average price is below the 21d average price, sell all ETH")
    );
    let output = desk.run("check --set rule.ride.when=true --json");
    assert!(output.code == 0 && output.stderr.contains("can never be reached"), "{}", output.stderr);
    assert_eq!(desk.json("check --set rule.ride.when=true")["warnings"][0]["line"], 25);
}

#[test]
fn a_backtest_gives_every_documented_field() {
    let result = Desk::furnished()
        .json("backtest STRATEGY.md --data prices.csv --set life.tier=small --set life.credit=60");
    assert_eq!(
        (&result["bars"], &result["tiers"]),
        (&3_000.into(), &serde_json::json!({ "t0": 3_000, "t1": 0, "t2": 0 }))
    );
    let trades = result["trades"].as_f64().unwrap();
    assert!(trades > 0.0 && amount(&result["final_equity"]) > 0.0 && amount(&result["hold_equity"]) > 0.0);
    assert!((0.0..1.0).contains(&result["max_drawdown"].as_f64().unwrap()));
    let costs =
        ["fees", "slippage", "gas", "inference", "compute"].map(|name| amount(&result["costs"][name]));
    assert!(
        costs[0] > costs[1]
            && costs[1] > 0.0
            && (costs[2] - trades * 0.02).abs() < 1e-9
            && costs[3..] == [0.0, 150.0],
        "{costs:?}"
    );
    assert_eq!(result["income"], serde_json::json!({ "lp_fees": "0", "interest": "0" }));
    let lives = result["lives"].as_array().unwrap();
    let first = serde_json::json!({ "generation": 0, "born": "2024-01-01T00:00:00Z", "died": "2024-02-20T00:00:00Z", "cause": "economic" });
    assert!(lives[0] == first && lives[2]["died"].is_null() && lives[2]["cause"].is_null(), "{lives:?}");
    assert_eq!(result["decision_hash"].as_str().unwrap().len(), 64);
}

#[test]
fn bad_input_exits_2_with_its_cause() {
    let desk = Desk::furnished();
    desk.write("bad.csv", "date,close\n2024-01-01,1\n2024-01-02,x\n");
    desk.write("daily.csv", "date,close\n01/02/2024,1\n02/02/2024,2\n");
    desk.write("huge.md", &"#".repeat(2 << 20));
    for (arguments, words) in [
        ("check missing.md", "missing.md: cannot be read"),
        ("check huge.md", "the limit is 1 MiB"),
        ("check prices.csv", "no toml block"),
        ("check --set nonsense", "KEY=VALUE"),
        ("backtest --data bad.csv --json", "bad.csv, line 3: the close `x`"),
        ("backtest --data .", "has no ETH/USDC among its files"),
        ("backtest --data daily.csv", "--date-order"),
        (
            "backtest --data daily.csv --date-order dmy --set params.fast=1h",
            "line 19: `sma(1h)` needs at least 1 bar",
        ),
        ("backtest --data prices.csv --set costs.fee=1", "did you mean `costs.fee_bps`?"),
        ("backtest --data prices.csv --from 2030-01-01", "fewer than 2 bars"),
        ("backtest --data prices.csv --watch daily.csv --date-order dmy", "has 24h bars"),
        ("backtest --data prices.csv --out STRATEGY.md", "is a file"),
        ("sweep --data prices.csv --param fats=1d", "did you mean `fast`?"),
        ("sweep --data prices.csv --param fast=2d..1d", "must rise"),
        (
            "sweep --data prices.csv --param fast=1h..400h:1h --param slow=1h..400h:1h",
            "too many combinations",
        ),
        ("sweep --data prices.csv --param fast=5", "no combination is valid"),
        ("sweep --data prices.csv --folds 0", "--folds"),
        ("why nowhere", "backtest --out"),
        ("data simulate --out x.csv --noise NaN", "--noise must be"),
    ] {
        desk.fails(arguments, 2, words);
    }
    desk.fails("backtest --data prices.csv --out STRATEGY.md/results", 1, "cannot write");
}

#[test]
fn a_sweep_keeps_its_two_kinds_of_result_apart() {
    let desk = Desk::furnished();
    let text = desk.ok("sweep --data prices.csv --rules-only");
    assert!(
        text.contains("125 combinations") && text.find("Out of sample") < text.find("In sample"),
        "{text}"
    );
    let result = desk.json("sweep --data prices.csv --param fast=1d..3d:1d --param margin=0%,2% --folds 2");
    assert_eq!((&result["candidates"], result["folds"].as_array().unwrap().len()), (&6.into(), 2));
    assert!(
        result["out_of_sample"]["return"].is_number()
            && result["best_in_sample"][0]["params"]["fast"].is_string()
    );
}
