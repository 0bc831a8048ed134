//! A backtest's figures, as it prints them and as it writes them.

use serde_json::Value;

use crate::{Desk, amount};

const BACKTEST: &str = "backtest s.md --data prices.csv";
const TREND: &str = "rule = [{ name = 'in', when = 'sma(12h) > sma(3d)', do = 'target 100%' },
    { name = 'out', when = 'sma(12h) < sma(3d)', do = 'target 0%' }]";

fn desk_with(body: &str) -> Desk {
    let desk = Desk::new();
    desk.ok("data simulate --out prices.csv --bars 2000 --seed 7");
    let market = if body.starts_with("market") { "" } else { "market = 'ETH/USDC'" };
    desk.write("s.md", &format!("```toml\n{market}\ncapital = 10000\n{body}\n```"));
    desk
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[test]
fn the_summary_leads_with_what_traders_read() {
    let desk = desk_with(&format!("exits.stop = '1%'\nlimits.max_daily_loss = '50%'\n{TREND}"));
    let screen = desk.ok(BACKTEST);
    let places = [
        "Yearly return",
        "Sharpe, over 3% risk-free",
        "Sortino",
        "Calmar",
        "95% interval",
        "win rate",
        "profit factor",
        "worst excursion",
        "holding time",
        "exits.stop",
        "limits.max_daily_loss",
        "Recovered",
        "Jan",
        "Costs",
    ]
    .map(|words| screen.find(words).unwrap_or_else(|| panic!("no {words:?} in {screen}")));
    assert!(places.is_sorted(), "{screen}");
    for unasked in ["Forecasts", "Memory", "Dreams", "Lives", "Gate"] {
        assert!(!screen.contains(unasked), "{screen}");
    }
    let screen = desk.ok(&format!("{BACKTEST} --set life.max_ticks=100 --set life.on_death=close"));
    assert!(screen.contains("Lives") && screen.contains("life.on_death"), "{screen}");
}

#[test]
fn the_file_of_round_trips_adds_up_to_the_result_and_a_replay_has_the_same_figures() {
    let desk = desk_with(&format!("exits.trail = '3%'\n{TREND}"));
    let result = desk.json(&format!("{BACKTEST} --out out"));
    let (trips, trades) = (desk.rows("out/round_trips.csv"), desk.rows("out/trades.csv"));
    let profit: f64 = trips.iter().map(|trip| trip["profit"].parse::<f64>().unwrap()).sum();
    assert!((10_000.0 + profit - amount(&result["final_equity"])).abs() < 1e-4, "{profit}");
    let closed = trips.iter().filter(|trip| !trip["closed"].is_empty()).count();
    assert!(closed > 10 && result["round_trips"]["count"] == closed);
    let is_fill =
        |time: &str, rule: &str| trades.iter().any(|fill| fill["time"] == time && fill["rule"] == rule);
    assert!(
        trips[..closed].iter().all(|trip| is_fill(&trip["opened"], &trip["opened_by"])
            && is_fill(&trip["closed"], &trip["closed_by"]))
    );
    let months = result["months"].as_array().unwrap();
    let growth: f64 = months.iter().map(|month| 1.0 + number(&month["net_return"])).product();
    assert!(months[2]["month"] == "2024-03" && (growth - 1.0 - number(&result["net_return"])).abs() < 1e-9);

    desk.ok("run s.md --dir golem --replay prices.csv --ticks 700");
    let replayed = desk.json("run s.md --dir golem --replay prices.csv");
    for field in ["round_trips", "months", "markets", "drawdowns", "lead_over_hold", "sharpe", "exits"] {
        assert_eq!(replayed[field], result[field], "{field}");
    }
}

#[test]
fn lending_has_no_sharpe_ratio() {
    let desk = desk_with("rule = [{ name = 'lend', do = 'lend 100%' }]");
    let result = desk.json(BACKTEST);
    assert!(result["sharpe"].is_null() && result["sortino"].is_null() && result["hold_sharpe"].is_f64());
    assert!(desk.ok(BACKTEST).lines().any(|line| line.contains("Sharpe") && line.contains("n/a")));
    desk.fails(&format!("{BACKTEST} --set results.risk_free_rate=3"), 2, "is not a share");
}

#[test]
fn figures_go_by_elapsed_time() {
    let desk = desk_with("rule = [{ name = 'size', do = 'target 20% / volatility(50h)' }]");
    let prices = desk.read("prices.csv");
    let kept = prices.lines().enumerate().filter(|(line, _)| line % 8 < 2).map(|(_, row)| format!("{row}\n"));
    desk.write("sparse.csv", &String::from_iter(kept));
    let [full, sparse] =
        ["prices", "sparse"].map(|name| desk.json(&format!("backtest s.md --data {name}.csv --rules-only")));
    for field in ["hold_volatility", "exposure"] {
        assert!(
            (number(&sparse[field]) / number(&full[field]) - 1.0).abs() < 0.15,
            "{field}: {sparse} {full}"
        );
    }
}

#[test]
fn a_rule_that_holds_has_only_its_own_periods_record_and_no_edge() {
    let desk = desk_with("rule = [{ name = 'hold', do = 'target 100%' }]");
    let price = |day: i32| 100.0 * 1.03f64.powi(day.min(120)) * 0.99f64.powi((day - 120).max(0));
    let rows = (0..160).map(|day| format!("{},{}\n", 1_704_067_200 + 86_400 * day, price(day)));
    desk.write("prices.csv", &format!("time,close\n{}", String::from_iter(rows)));
    assert!(number(&desk.json(BACKTEST)["rules"][0]["peak_evidence"]) < 1.1);
    let result = desk.json(&format!("{BACKTEST} --from 2024-05-01"));
    let (shadow, real) = (number(&result["rules"][0]["shadow_gain"]), number(&result["net_return"]));
    assert!(real < -0.3 && (shadow - real).abs() < 1e-3, "{shadow} against {real}");
}

#[test]
fn several_markets_have_a_row_each_and_are_set_beside_holding_them_all() {
    let desk = desk_with(&format!("market = ['ETH/USDC', 'BTC/USDC']\n{TREND}"));
    desk.ok("data simulate --out btc.csv --bars 2000 --seed 8");
    let both = format!("{BACKTEST} --also BTC=btc.csv --rules-only");
    let screen = desk.ok(&both);
    assert!(screen.contains("Holding both markets") && screen.contains("  BTC/USDC  "), "{screen}");
    let each = ["prices", "btc"].map(|name| {
        let alone =
            format!("backtest s.md --data {name}.csv --rules-only --set market=ETH/USDC --set capital=5000");
        amount(&desk.json(&alone)["hold_equity"])
    });
    assert!((amount(&desk.json(&both)["hold_equity"]) - each[0] - each[1]).abs() < 0.01);
}
