//! Liquidity, loans, other markets and a refuge, on real history and in every template.

use crate::{Desk, amount};

const AUGUST: &str = "data/uniswap/polygon_usdc_weth_500_minute_2023-08-13_08-17.csv";

#[test]
fn a_fixed_range_earns_the_fees_that_demeter_gives_it_and_a_replay_agrees() {
    let desk = Desk::new();
    if desk.borrow(AUGUST, "pool.csv") && desk.borrow("strategies/fixed-range.md", "STRATEGY.md") {
        let flags = "pool.csv --set pool.fee_bps=5 --set pool.token0=USDC --set pool.protocol_fee=0";
        let result = desk.json(&format!("backtest --data {flags}"));
        assert!(
            (amount(&result["income"]["lp_fees"]) / 27.9 - 1.0).abs() < 0.05
                && result["liquidity"]["estimated"] == false,
            "{result}"
        );
        let warns = |points: u8| {
            desk.run(&format!("backtest --rules-only --data pool.csv --set pool.fee_bps={points}"))
                .stderr
                .contains("paid 5 basis points")
        };
        assert_eq!([5, 30].map(warns), [false, true]);
        assert_eq!(desk.json(&format!("run --dir g --replay {flags}")), result);
    }
}

#[test]
fn interest_follows_the_lenders_own_index() {
    let desk = Desk::new();
    if desk.borrow(AUGUST, "pool.csv")
        && desk.borrow("data/aave/polygon_v3_usdc_minute_2023-08-14_17.csv", "rates.csv")
    {
        desk.write(
            "STRATEGY.md",
            "```toml\nmarket = 'ETH/USDC'\ncapital = 1000000\nrule = [{ name = 'a', do = 'lend 100%' }]\n```",
        );
        let result = desk.json("backtest --data pool.csv --rates rates.csv --from 2023-08-14");
        let index = Vec::from_iter(
            desk.rows("rates.csv").iter().map(|row| row["liquidity_index"].parse::<f64>().unwrap()),
        );
        let due = 1e6 * (index[index.len() - 1] / index[1] - 1.0);
        assert!(
            (amount(&result["income"]["interest"]) / due - 1.0).abs() < 0.002
                && result["lending"]["estimated"] == false,
            "{result} {due}"
        );
    }
}

#[test]
fn a_refuge_is_backtested_on_a_feeds_rounds() {
    let desk = Desk::new();
    if desk.borrow("data/candles/ETHUSDT_1h_2022-2026.csv", "eth.csv")
        && desk.borrow("data/depeg/usdc_usd_chainlink_2023-03.csv", "peg.csv")
    {
        desk.ok("init --template risk-sentinel");
        desk.ok(
            "backtest --data eth.csv --peg peg.csv --from 2023-03-01 --to 2023-03-14T12:00:00Z --out out",
        );
        let moves =
            Vec::from_iter(desk.rows("out/trades.csv").into_iter().filter(|trade| trade["asset"] == "USDT"));
        assert!(
            moves[0]["time"].starts_with("2023-03-11")
                && moves[0]["price"].parse::<f64>().unwrap() < 1.0 / 0.95,
            "{moves:?}"
        );
    }
}

#[test]
fn the_ledger_shows_what_a_liquidator_took() {
    let desk = Desk::new();
    desk.write(
        "gap.csv",
        "time,close\n2024-01-01,100\n2024-01-02,100\n2024-01-03,100\n2024-01-04,50\n2024-01-05,50\n",
    );
    let rules = "rule = [{ name = 'a', do = 'target 100%', every = '90d' }, { name = 'b', do = 'borrow 40%', every = '90d' }]";
    desk.write("STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{rules}\n```"));
    desk.ok("run --replay gap.csv --dir g");
    desk.ok("export g");
    let row = desk.rows("ledger.csv").into_iter().find(|row| row["side"] == "liquidation").unwrap();
    let [quantity, proceeds] = ["quantity", "proceeds"].map(|column| row[column].parse::<f64>().unwrap());
    assert!((quantity * 50.0 / proceeds - 1.05).abs() < 0.001 && row["gain"].starts_with("-4"), "{row:?}");
}

#[test]
fn each_archetypes_example_does_what_it_says_and_replays_the_same() {
    let desk = Desk::furnished();
    desk.ok("data simulate --out btc.csv --bars 3000 --lifelike --seed 2");
    for (name, besides, sign) in [
        ("lp-manager", "", "/liquidity/fees"),
        ("yield-optimizer", "", "/lending/earned"),
        ("risk-sentinel", "", "/costs/fees"),
        ("vault-manager", "", "/costs/fees"),
        ("loan-keeper", "", "/lending/charged"),
        ("portfolio-manager", " --also BTC=btc.csv", "/others/0/worth"),
        ("sleepwalker", "", "/final_equity"),
    ] {
        desk.ok(&format!("init --template {name} --force"));
        assert!(desk.ok(&format!("check --set archetype={name}")).contains("No problems"), "{name}");
        let flags = format!("prices.csv --set archetype={name}{besides}");
        let result = desk.json(&format!("backtest --data {flags}"));
        assert!(
            amount(result.pointer(sign).unwrap()) > 0.0 && (result["trades"] == 0) == (name == "sleepwalker"),
            "{name}: {result}"
        );
        assert!(
            result["rules"].as_array().unwrap().iter().any(|rule| rule["shadow_gain"] != 0.0),
            "{name}: {result}"
        );
        assert_eq!(
            desk.json(&format!("run --dir {name} --replay {flags}"))["decision_hash"],
            result["decision_hash"],
            "{name}"
        );
    }
    // The last of them trades nothing with any archetype.
    assert_eq!(desk.json("backtest --data prices.csv")["trades"], 0);
    desk.ok("init --template trend --force");
    assert_eq!(desk.json("backtest --data prices.csv --set archetype=sleepwalker")["trades"], 0);
}
