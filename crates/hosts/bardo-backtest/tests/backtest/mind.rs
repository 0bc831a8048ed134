//! Memory, affect, inheritance and dreams, each against a Golem without it.

use bardo_backtest::Options;
use golem_daimon::Unease;
use golem_heartbeat::{Event, Hold};
use golem_market_data::{Series, Simulation};

use crate::{CHASE, FREE, TREND, closes, hour, market, rules_only, run, run_with};

/// Slippage is flat, since a planted edge soon grows an account past what any pool could take.
const WINDOW: &str = r#"costs.slippage_bps = 2
params.window = "36h"
tunable.window = "1h..48h"
rule = [{ name = "in", when = "ret(window) > 0", do = "target 100%" }, { name = "out", do = "target 0%" }]"#;

/// Returns carry on for 1,000 bars, reverse for 1,000, and so on.
fn recurring(seed: u64, bars: usize) -> Series {
    let mut recipe = Simulation::new(seed, bars);
    (recipe.autocorrelation, recipe.regime) = (0.3, Some(1_000));
    recipe.run("recurring")
}

fn planted(seed: u64, bars: usize) -> Series {
    let mut recipe = Simulation::new(seed, bars);
    (recipe.autocorrelation, recipe.lookback) = (0.6, 6);
    recipe.run("planted")
}

#[test]
fn no_faculty_touches_a_rule_that_the_owner_has_not_opened_to_it() {
    let (market, body) = (recurring(1, 4_000), CHASE.replace("true", "false"));
    let whole = run(&body, &market);
    let mind = whole.summary.mind.as_ref().unwrap();
    assert!(mind.lessons > 0 && mind.dreams > 10);
    assert!(whole.fills == run_with(&body, &market, rules_only(), |_, _| {}).fills);
}

#[test]
fn memory_lowers_the_loss_on_the_second_visit_to_a_regime() {
    for seed in 0..3 {
        let [on, off] = [true, false].map(|memory| {
            let (body, mut equity) =
                (format!("mind.memory = {memory}\n{}", CHASE.replace("gate", "heed")), Vec::new());
            run_with(&body, &recurring(seed, 4_000), Options::default(), |_, event| {
                if let Event::Cycle(record) = event {
                    equity.push(record.standing.equity);
                }
            });
            [1_000, 3_000].map(|start| 1.0 - equity[start + 999] / equity[start])
        });
        assert!(on[1] < on[0] && on[1] < off[1] / 2.0, "seed {seed}: {on:?} against {off:?}");
    }
}

#[test]
fn an_heir_forecasts_and_trades_from_birth_as_a_blank_golem_does_only_later() {
    let market = market(1, 3_000, 0.6);
    let [heir, blank] = [true, false].map(|inheritance| {
        let body = format!("mind.inheritance = {inheritance}\nlife = {{ max_ticks = 2000, median_lifespan = '9000d' }}\n{CHASE}");
        let mut hits = Vec::new();
        let run = run_with(&body, &market, Options::default(), |_, event| {
            if let Event::Resolved(done) = event
                && done.prediction.category == 1
                && (2_001..2_100).contains(&hour(done.prediction.made_at))
            {
                hits.extend(done.grade.map(|grade| f64::from(grade.hit)));
            }
        });
        let first_fill = run.fills.iter().find(|fill| fill.0 > 2_005).unwrap().0 - 2_000;
        ((hits.iter().sum::<f64>() / hits.len() as f64 - 0.9).abs(), first_fill)
    });
    assert!(heir.0 < blank.0 && 2 * heir.1 < blank.1, "{heir:?} against {blank:?}");
}

#[test]
fn a_shock_puts_off_a_purchase_and_neither_a_sale_nor_a_limit() {
    let mut prices = Vec::from_iter(market(1, 400, 0.0).bars().iter().map(|bar| bar.close.to_f64() / 20.0));
    prices[300..].fill(50.0);
    let rules = "rule = [{ name = 'dip', when = 'price < 60', do = 'target 100%', heed = true }]";
    let [uneasy, numb] = [true, false].map(|affect| {
        let (body, mut holds) =
            (format!("{FREE}mind.affect = {affect}\nlimits.max_position = '40%'\n{rules}"), Vec::new());
        let run = run_with(&body, &closes(&prices), Options::default(), |_, event| {
            if let Event::Cycle(record) = event {
                holds.extend(record.held_back.map(|held_back| held_back.hold));
            }
        });
        (run.trades(), holds)
    });
    assert_eq!(numb, (vec!["301 buy 80".into()], Vec::new()));
    assert_eq!(uneasy.0, [format!("{} buy 80", 301 + uneasy.1.len())]);
    assert!(uneasy.1.len() > 2 && uneasy.1.iter().all(|hold| *hold == Hold::Feeling(Unease::Shaken)));

    let stop = "rule = [{ name = 'size', do = 'target (price - 50) / 100', heed = true }]";
    assert!(run(stop, &closes(&prices)).trades().last().unwrap().starts_with("301 sell"));
}

#[test]
fn a_dream_finds_a_planted_window_and_it_is_used_only_after_later_prices_bear_it_out() {
    let market = planted(0, 9_000);
    let mut tuned = Vec::new();
    let dreaming = run_with(WINDOW, &market, Options::default(), |time, event| {
        if let Event::Tuned(values) = event {
            tuned.push((hour(time), values[0].1.trim_end_matches('h').parse::<u32>().unwrap()));
        }
    });
    let play = dreaming.summary.mind.as_ref().unwrap().playbook.tuning.clone().unwrap();
    let (first, (last, window)) = (tuned[0].0, tuned[tuned.len() - 1]);
    assert!(
        (3..=9).contains(&window) && hour(play.proven) == last && hour(play.dreamed) + 100 < last,
        "{tuned:?}"
    );

    let dreamless = run(&format!("mind.dreams = false\n{WINDOW}"), &market);
    let before = |run: &crate::Run| Vec::from_iter(run.fills.iter().filter(|fill| fill.0 <= first).cloned());
    assert!(before(&dreaming) == before(&dreamless));
    assert!(dreaming.summary.final_equity.to_f64() > 2.0 * dreamless.summary.final_equity.to_f64());
}

#[test]
fn a_tuning_keeps_to_the_owners_range_and_noise_promotes_nothing() {
    let mut values = Vec::new();
    run_with(&WINDOW.replace("1h..48h", "12h..48h"), &planted(0, 9_000), Options::default(), |_, event| {
        if let Event::Tuned(tuned) = event {
            values.push(tuned[0].1.parse::<golem_core::Span>().unwrap().seconds() / 3_600);
        }
    });
    assert!(!values.is_empty() && values.iter().all(|hours| (12..=48).contains(hours)), "{values:?}");
    let playbook = run(WINDOW, &market(0, 6_000, 0.0)).summary.mind.unwrap().playbook;
    assert!(playbook.tested > 5 && playbook.tuning.is_none() && playbook.findings.is_empty(), "{playbook:?}");
}

#[test]
fn a_dreamed_crash_meets_the_real_rules_and_limits() {
    let [bare, stopped] = ["", "limits.max_daily_loss = '4%'"].map(|limit| {
        let body = format!("{FREE}{limit}\nrule = [{{ name = 'hold', do = 'target 100%' }}]");
        let threats = run(&body, &closes(&[100.0; 300])).summary.mind.unwrap().threats;
        [0, 1].map(|threat| (threats[threat].loss * 100.0).round())
    });
    // A limit gets out of a slide, and cannot get out of a gap.
    assert_eq!((bare, stopped), ([30.0, 20.0], [4.0, 20.0]));
    assert_eq!(
        run(&format!("mind.dreams = false\n{TREND}"), &market(0, 600, 0.0)).summary.mind.unwrap().dreams,
        0
    );
}

#[test]
fn a_purchase_that_is_put_off_hides_no_stop_and_does_not_become_a_sale() {
    let mut prices = Vec::from_iter(market(1, 320, 0.0).bars().iter().map(|bar| bar.close.to_f64() / 20.0));
    prices[300..].fill(50.0);
    let sale_after_the_crash = |below: &str| {
        let top_up = "{ name = 'top up', when = 'position < 45%', do = 'target 50%', heed = true }";
        let fills = run(&format!("rule = [{top_up}, {below}]"), &closes(&prices)).fills;
        fills.iter().any(|(hour, _, fill)| *hour == 301 && fill.side == golem_defi::Side::Sell)
    };
    assert!(sale_after_the_crash("{ name = 'stop', when = 'price < 60', do = 'target 0%' }"));
    assert!(!sale_after_the_crash("{ name = 'otherwise', do = 'sell 1' }"));
}

#[test]
fn no_lesson_changes_a_forecast_that_a_rule_reads() {
    let rule =
        "life.immortal = true\nrule = [{ name = 'size', do = 'target 20% / forecast_volatility(24h)' }]";
    let [on, off] =
        [true, false].map(|memory| run(&format!("mind.memory = {memory}\n{rule}"), &recurring(1, 6_000)));
    assert!(on.summary.mind.unwrap().surest.iter().any(|lesson| lesson.to_string().contains("price_24h")));
    assert!(on.fills == off.fills && on.fills.len() > 100);
}

#[test]
fn a_trial_gains_nothing_from_having_had_longer_to_buy() {
    let mut rng = golem_core::Rng::new(1, 0);
    let prices =
        Vec::from_iter((0..12_000).map(|bar| 100.0 * (f64::from(bar) * 4e-4 + 0.001 * rng.normal()).exp()));
    let body =
        "params.size = 20\ntunable.size = '10..21'\nrule = [{ name = 'a', do = 'buy size', every = '1d' }]";
    let playbook = run(body, &closes(&prices)).summary.mind.unwrap().playbook;
    assert!(playbook.tested > 0 && playbook.tuning.is_none(), "{playbook:?}");
}
