//! The owner's limits, as a strategy meets them.

use golem_heartbeat::Source;
use golem_safety::Limit;

use crate::{FREE, closes, rules_only, run, run_with};

fn all_in(settings: &str) -> String {
    format!("{FREE}{settings}\nrule = [{{ name = 'a', do = 'target 100%' }}]")
}

#[test]
fn a_position_is_sized_to_its_limit_and_trimmed_back_to_it() {
    let run = run(&all_in("limits.max_position = '40%'"), &closes(&[100.0, 100.0, 101.0, 200.0, 200.0]));
    assert_eq!(run.trades(), ["1 buy 40", "4 sell 12"]);
    assert_eq!(run.fills[1].1, Source::Limit(Limit::MaxPosition));
}

#[test]
fn a_drawdown_sells_before_any_rule_is_read_and_binds_every_heir() {
    let (body, market) = (
        all_in("limits.max_drawdown = '20%'\nlife.max_ticks = 2"),
        closes(&[100.0, 120.0, 96.0, 90.0, 150.0, 150.0, 150.0, 150.0]),
    );
    for run in [run(&body, &market), run_with(&body, &market, rules_only(), |_, _| {})] {
        assert_eq!(
            (run.trades(), run.summary.refusals),
            (vec!["1 buy 100".to_owned(), "3 sell 100".into()], 1)
        );
    }
}

#[test]
fn a_large_order_is_cut_into_permitted_ones_and_the_exit_is_not() {
    let body = all_in("limits = { max_order = 4000, max_orders_per_day = 2, max_daily_loss = '30%' }");
    assert_eq!(
        run(&body, &closes(&[100.0, 100.0, 100.0, 100.0, 60.0, 60.0])).trades(),
        ["1 buy 40", "2 buy 40", "4 sell 80"]
    );
}

#[test]
fn no_limit_applies_unless_it_is_set() {
    let run = run(&all_in(""), &closes(&[100.0, 100.0, 1.0, 1.0]));
    assert_eq!(
        (run.trades(), run.summary.final_equity.to_string()),
        (vec!["1 buy 100".to_owned()], "100".into())
    );
}

#[test]
fn a_refused_order_does_not_use_up_its_rules_turn() {
    let body = format!(
        "{FREE}limits.max_orders_per_day = 1\n\
         rule = [{{ name = 'a', when = 'position == 0', do = 'buy 500' }}, {{ name = 'b', do = 'buy 40', every = '3d' }}]"
    );
    assert_eq!(run(&body, &closes(&[100.0; 48])).trades(), ["1 buy 5", "25 buy 0.4"]);
}

#[test]
fn a_steady_buyer_does_not_fill_slivers_under_its_limit() {
    let body = format!("{FREE}limits.max_position = '50%'\nrule = [{{ name = 'a', do = 'buy 3000' }}]");
    assert_eq!(run(&body, &closes(&[100.0, 100.0, 99.9, 99.8, 99.7])).trades(), ["1 buy 30", "2 buy 20"]);
}
