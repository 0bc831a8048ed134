//! Results on real market history. Each test is skipped where that history is not beside the checkout.

use crate::{Desk, amount};

const ETH: &str = "data/candles/ETHUSDT_1h_2022-2026.csv";

fn desk(strategy: &str, data: &str) -> Option<Desk> {
    let desk = Desk::new();
    (desk.borrow(&format!("strategies/{strategy}.md"), "STRATEGY.md") && desk.borrow(data, "prices"))
        .then_some(desk)
}

#[test]
fn the_trend_rule_matches_other_backtesters() {
    let Some(desk) = desk("trend", ETH) else { return };
    let result = desk.json("backtest --data prices --rules-only --set costs.fee_bps=5 --set costs.slippage_bps=0 --set costs.gas=0");
    assert_eq!(result["trades"], 358);
    assert!((amount(&result["final_equity"]) / 10_269.55 - 1.0).abs() < 0.001, "{}", result["final_equity"]);
}

#[test]
fn forecasts_are_calibrated_and_beat_the_baseline() {
    for data in [ETH, "data/candles/BTCUSDT_1h_2022-2026.csv"] {
        let Some(desk) = desk("trend", data) else { return };
        let result = desk.json("backtest --data prices");
        for (at, category, most) in [(0, "price_1h", 0.91), (1, "price_24h", 0.95)] {
            let score = &result["forecasts"][at];
            assert_eq!(score["category"], category);
            assert!(
                (0.88..=0.92).contains(&score["coverage"].as_f64().unwrap())
                    && score["score_ratio"].as_f64().unwrap() <= most,
                "{score}"
            );
        }
    }
}

#[test]
fn the_gate_keeps_the_capital_that_chasing_loses() {
    let Some(desk) = desk("chase", ETH) else { return };
    let [gated, ungated] = ["", " --rules-only"]
        .map(|mode| amount(&desk.json(&format!("backtest --data prices{mode}"))["final_equity"]));
    assert!(gated >= 9_500.0 && ungated < 100.0, "{gated} and {ungated}");
}

#[test]
fn mortality_does_not_wreck_a_sound_strategy() {
    let Some(desk) = desk("trend", ETH) else { return };
    for (tier, most) in [("none", 0.0), ("small", 0.05)] {
        let [mortal, immortal] = [false, true].map(|immortal| {
            desk.json(&format!(
                "backtest --data prices --set life.tier={tier} --set life.immortal={immortal}"
            ))
        });
        assert!((amount(&mortal["final_equity"]) / amount(&immortal["final_equity"]) - 1.0).abs() <= most);
        assert!((9..=40).contains(&mortal["lives"].as_array().unwrap().len()));
    }
}

#[test]
fn a_weekly_buy_buys_weekly() {
    let Some(desk) = desk("weekly-buy", ETH) else { return };
    assert_eq!(desk.json("backtest --data prices")["trades"], 226);
}

#[test]
fn every_vendors_sample_reads() {
    for (file, expected) in [
        ("BINANCE_ETHUSDT, 1D.csv", "1991 2017-08-17T00:00:00Z 2023-01-28T00:00:00Z 86400 0 302 1596.36"),
        ("Binance_ETHUSDT_d.csv", "3142 2017-08-17T00:00:00Z 2026-03-30T00:00:00Z 86400 4 302 2026.48"),
        (
            "Ethereum Historical Data.csv",
            "202 2024-01-01T00:00:00Z 2024-07-20T00:00:00Z 86400 0 2352.03 3517.04",
        ),
        ("ETH_USDT-1h.json", "4090 2021-01-01T00:00:00Z 2021-06-20T16:00:00Z 3600 4 734.07 2123.38"),
        ("ETHUSDT-1m-2022-08-15.zip", "1440 2022-08-15T00:00:00Z 2022-08-15T23:59:00Z 60 0 1934.26 1899.06"),
    ] {
        let Some(desk) = desk("trend", &format!("data/formats/{file}")) else { return };
        let result = desk.json("data check prices");
        let fields = ["rows", "start", "end", "interval_seconds", "gaps", "first_close", "last_close"];
        assert_eq!(fields.map(|field| result[field].to_string().replace('"', "")).join(" "), expected);
        assert_eq!(desk.json("backtest --data prices --out out")["bars"], result["rows"]);
    }
}
