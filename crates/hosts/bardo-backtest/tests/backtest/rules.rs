//! What the rule language means, bar by bar.

use crate::{FREE, closes, run};

/// The hours at whose start a rule that buys a little has filled.
fn holds_at(when: &str, prices: &[f64]) -> Vec<i64> {
    let body = format!(r#"{FREE}rule = [{{ name = "a", when = "{when}", do = "buy 1" }}]"#);
    run(&body, &closes(prices)).fills.iter().map(|fill| fill.0).collect()
}

#[test]
fn each_name_and_operator_means_what_is_documented() {
    // The close of hour 0 is known at hour 1, and nothing decided at the last close can fill.
    let prices = [100.0, 110.0, 99.0, 99.0, 120.0, 1.0];
    for (when, hours) in [
        ("price > 100", &[2, 5][..]),
        ("ret(1h) > 9.9%", &[2, 5]),
        ("ret(2h) == -1%", &[3]),
        ("sma(3h) == 103", &[3]),
        ("ema(2h) == 101", &[3]),
        ("price >= highest(3h)", &[5]),
        ("price == lowest(2h)", &[3, 4]),
        ("rsi(1h) == 100", &[2, 5]),
        ("abs(volatility(2h) - 6.9729) < 0.001", &[4]),
        (
            "forecast_low(1h) < price and price < forecast_high(24h) and forecast_volatility(1d) > 0",
            &[1, 2, 3, 4, 5],
        ),
        ("position < 0.015%", &[1, 2]),
        ("price == 100 or drawdown > 0.001%", &[1, 3, 4]),
        ("1 + 2 * 3 == 7 and 10 - 4 - 3 == 3 and -2 * -price / 2 == 120", &[5]),
        ("price == 100 or price == 110 and false", &[1]),
        ("not price < 100 and price != 110", &[1, 5]),
        ("max(price, 105, 3) == min(105, 200)", &[1, 3, 4]),
        ("1 / ret(1h) > 99 or price == 99", &[3, 4]),
        ("1 / ret(1h) > 0 or 1 / ret(1h) <= 0", &[2, 3, 5]),
    ] {
        assert_eq!(holds_at(when, &prices), hours, "{when}");
    }
}

#[test]
fn a_rule_with_an_unfilled_window_does_not_hold_even_under_not_or_or() {
    for when in ["not sma(3h) < 0", "true or sma(3h) < 0"] {
        assert_eq!(holds_at(when, &[5.0; 5]), [3, 4]);
    }
}

#[test]
fn rounding_in_an_average_is_not_a_crossover() {
    assert_eq!(holds_at("sma(3h) != sma(49h) or ema(7h) != price", &[0.1 + 0.2; 300]), [0; 0]);
}

#[test]
fn the_first_rule_that_holds_decides_even_at_its_target() {
    let body = format!(
        r#"{FREE}rule = [{{ name = "a", when = "price < 200", do = "target 50%" }}, {{ name = "b", do = "target 0%" }}]"#
    );
    // At 104 the position is 50.98%, and at 105 it is 51.2%.
    let run = run(&body, &closes(&[100.0, 100.0, 104.0, 105.0, 105.0, 200.0, 200.0]));
    assert_eq!(run.trades(), ["1 buy 50", "4 sell 1.1905", "6 sell 48.8095"]);
}

#[test]
fn a_waiting_rule_is_passed_over() {
    let body = format!(
        r#"{FREE}rule = [{{ name = "a", do = "buy 300", every = "3h" }}, {{ name = "b", do = "sell 200" }}]"#
    );
    assert_eq!(
        run(&body, &closes(&[100.0; 6])).trades(),
        ["1 buy 3", "2 sell 2", "3 sell 1", "4 buy 3", "5 sell 2"]
    );
}

#[test]
fn a_rule_that_has_run_out_of_cash_does_not_hide_the_stop_below_it() {
    let body = format!(
        r#"{FREE}rule = [{{ name = "a", do = "buy 6000", every = "3h" }}, {{ name = "stop", when = "price < 90", do = "target 0%" }}]"#
    );
    let run = run(&body, &closes(&[100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 80.0, 80.0]));
    assert_eq!(
        (run.trades(), run.summary.refusals),
        (vec!["1 buy 60".to_owned(), "4 buy 40".into(), "8 sell 100".into()], 1)
    );
}

#[test]
fn a_computed_target_stays_between_nothing_and_everything() {
    let body = format!(r#"{FREE}rule = [{{ name = "a", do = "target (price - 100) / 10" }}]"#);
    assert_eq!(run(&body, &closes(&[200.0, 50.0, 50.0])).trades(), ["1 buy 50", "2 sell 50"]);
}

#[test]
fn always_being_all_in_is_the_same_as_holding() {
    let run = run(
        r#"costs.gas = 0
rule = [{ name = "a", do = "target 100%" }]"#,
        &closes(&[100.0, 130.0, 65.0, 90.0]),
    );
    assert_eq!(run.summary.final_equity, run.summary.hold_equity);
    assert!(
        [run.summary.max_drawdown, run.summary.hold_max_drawdown]
            .iter()
            .all(|drawdown| (drawdown - 0.5).abs() < 1e-9)
    );
}

#[test]
fn break_even_capital_pays_exactly_for_hosting() {
    let body = format!(r#"{FREE}rule = [{{ name = "a", do = "target 100%" }}]"#);
    // Ten hours of the small tier cost 0.50, which is a 25% return on 2.
    let [gain, loss] = [125.0, 99.0]
        .map(|end| run(&body, &closes(&[[100.0; 9].as_slice(), &[end]].concat())).summary.break_even[1]);
    assert_eq!((gain.tier, gain.capital.unwrap().to_string(), loss.capital), ("small", "2".into(), None));
}

#[test]
fn a_parameter_hides_a_built_in_name() {
    let body = "params = { position = 150, sma = 250 }
        rule = [{ name = 'in', when = 'price > position and price < sma', do = 'buy 100' }]";
    let run = crate::run(body, &crate::closes(&[100.0, 200.0, 300.0, 300.0]));
    assert_eq!(Vec::from_iter(run.fills.iter().map(|(hour, ..)| *hour)), [2]);
}
