//! The gate on markets whose truth is known.

use bardo_backtest::Options;
use golem_defi::Side;
use golem_heartbeat::Event;
use golem_market_data::Simulation;

use crate::{CHASE, FREE, closes, hour, market, rules_only, run, run_with};

fn fills(autocorrelation: f64) -> Vec<u64> {
    (0..20).map(|seed| run(CHASE, &market(seed, 8_000, autocorrelation)).summary.trades).collect()
}

#[test]
fn it_stays_shut_on_random_walks() {
    let fills = fills(0.0);
    assert!(fills.iter().filter(|&&fills| fills > 0).count() <= 1, "{fills:?}");
}

#[test]
fn it_opens_for_a_real_edge() {
    let fills = fills(0.3);
    assert!(fills.iter().filter(|&&fills| fills > 500).count() >= 19, "{fills:?}");
}

#[test]
fn an_edge_that_costs_eat_does_not_open_it() {
    assert_eq!(run(&format!("costs.fee_bps = 30\n{CHASE}"), &market(0, 8_000, 0.3)).summary.trades, 0);
}

#[test]
fn evidence_passes_to_heirs_and_the_gate_closes_when_the_edge_ends() {
    let mut recipe = Simulation::new(1, 9_000);
    (recipe.autocorrelation, recipe.edge) = (0.3, 0..5_000);
    let mut changes = Vec::new();
    // No life is nearly long enough to prove the edge alone.
    let run = run_with(
        &format!("life.max_ticks = 300\n{CHASE}"),
        &recipe.run(""),
        Options::default(),
        |time, event| {
            if let Event::GateChanged { open, .. } = event {
                changes.push((hour(time), *open));
            }
        },
    );
    let [(opened, true), (closed, false)] = changes[..] else { panic!("{changes:?}") };
    assert!((900..5_000).contains(&opened) && (5_000..6_500).contains(&closed), "{changes:?}");
    assert!(
        run.fills.iter().all(|(hour, _, fill)| fill.side == Side::Sell || (opened..closed).contains(hour))
    );
    assert_eq!(run.fills.last().unwrap().2.side, Side::Sell);
}

#[test]
fn the_shadow_record_is_what_the_rule_would_really_have_made() {
    let (body, market) = (format!("costs = {{ gas = 0, slippage_bps = 2 }}\n{CHASE}"), market(2, 1_500, 0.0));
    let ungated = run_with(&body, &market, rules_only(), |_, _| {}).summary;
    let shadow = run(&body, &market).summary.rules[0].shadow_gain.unwrap();
    assert!((shadow - ungated.change(ungated.final_equity)).abs() < 1e-6, "{shadow}");
}

#[test]
fn a_closed_gate_never_blocks_a_reduction_and_nothing_buys_it_back() {
    for (target, sold) in [("0%", "2 sell 100"), ("30%", "2 sell 70")] {
        let body = format!(
            "{FREE}rule = [{{ name = 'stop', when = 'price < 90', do = 'target {target}', gate = true }}, {{ name = 'hold', do = 'target 100%' }}]"
        );
        assert_eq!(run(&body, &closes(&[100.0, 80.0, 80.0, 80.0, 80.0])).trades(), ["1 buy 100", sold]);
    }
}

#[test]
fn the_fast_shadow_follows_the_exact_simulated_fill() {
    // With one rule, the shadow without it stays in cash, and the shadow with it is the account itself.
    let body =
        "life.immortal = true\nmind.dreams = false\ncosts = { fee_bps = 30, slippage_bps = 10, gas = 0.5 }
        rule = [{ name = 'size', when = 'rsi(14h) > 0', do = 'target rsi(14h) / 100' }]";
    for seed in 1..=3 {
        let summary = crate::run(body, &crate::market(seed, 3_000, 0.2)).summary;
        let shadow = summary.rules[0].shadow_gain.unwrap();
        assert!(summary.trades > 500, "{}", summary.trades);
        assert!((shadow - summary.net_return).abs() < 2e-3, "{shadow} against {}", summary.net_return);
    }
}

#[test]
fn merely_holding_proves_no_edge_and_nor_does_merely_staying_out() {
    let hold = "{ name = 'hold', do = 'target 100%' }";
    for (drift, rules) in [
        (0.002, hold.to_owned()),
        (0.002, "{ name = 'hold', do = 'target 100%', gate = true }".into()),
        (0.002, "{ name = 'half', do = 'target 50%', gate = true }".into()),
        (0.002, "{ name = 'late', when = 'sma(30d) > 0', do = 'target 100%', gate = true }".into()),
        (0.002, "{ name = 'drip', do = 'buy 100', every = '1d', gate = true }".into()),
        (-0.002, format!("{{ name = 'out', when = 'price > 0', do = 'target 0%', gate = true }}, {hold}")),
    ] {
        let walk = market(5, 2_000, 0.0);
        let prices =
            walk.bars().iter().zip(0..).map(|(bar, at)| bar.close.to_f64() * (1.0f64 + drift).powi(at));
        let summary = run(&format!("rule = [{rules}]"), &closes(&Vec::from_iter(prices))).summary;
        let rule = &summary.rules[0];
        assert!(rule.shadow_gain.unwrap() > 1.0 && rule.peak_evidence.unwrap() < 3.0, "{rule:?}");
    }
}

#[test]
fn the_fast_shadow_slips_as_an_order_of_the_real_accounts_size_does() {
    let body = "life.immortal = true\nmind.dreams = false\ncosts.depth = 20000\nexits.stop = '1%'
        rule = [{ name = 'size', when = 'rsi(14h) > 0', do = 'target rsi(14h) / 100' }]";
    let summary = crate::run(body, &crate::market(1, 2_000, 0.2)).summary;
    let shadow = summary.rules[0].shadow_gain.unwrap();
    assert!(summary.costs.slippage.to_f64() > 500.0, "{}", summary.costs.slippage);
    assert!((shadow - summary.net_return).abs() < 2e-3, "{shadow} against {}", summary.net_return);
}
