//! Death and succession, as they touch the owner's money.

use bardo_backtest::Options;
use golem_heartbeat::{Event, Refusal, Source, Verdict};
use golem_mortality::{Cause, Phase};

use crate::{FREE, TREND, closes, hour, market, rules_only, run, run_with};

#[test]
fn a_hand_over_changes_no_trade() {
    let market = market(1, 6_000, 0.0);
    let alone = run_with(TREND, &market, rules_only(), |_, _| {});
    for life in ["", "life.max_ticks = 1", "life = { max_ticks = 77, on_death = 'hold' }"] {
        let mortal = run(&format!("{life}\n{TREND}"), &market);
        assert!(mortal.summary.lives.len() > 1 && mortal.fills == alone.fills, "{life}");
        assert!(
            mortal.summary.lives.windows(2).all(
                |pair| pair[0].died == Some(pair[1].born) && pair[0].generation + 1 == pair[1].generation
            )
        );
    }
}

#[test]
fn closing_at_death_sells_and_the_heir_starts_again() {
    let body = format!(
        "{FREE}life = {{ max_ticks = 3, on_death = 'close' }}\nrule = [{{ name = 'a', do = 'target 100%' }}]"
    );
    let run = run(&body, &closes(&[100.0; 7]));
    assert_eq!(run.trades(), ["1 buy 100", "4 sell 100", "5 buy 100"]);
    assert_eq!(
        (run.fills[1].1, run.summary.lives[0].cause, run.summary.tiers.t0),
        (Source::Death, Some(Cause::Hayflick), 7)
    );
}

#[test]
fn a_dying_golem_adds_no_risk_and_still_gets_out() {
    let body = format!(
        "{FREE}life = {{ tier = 'large', credit = 100 }}\n\
         rule = [{{ name = 'stop', when = 'price < 50', do = 'target 0%' }}, {{ name = 'drip', do = 'buy 1' }}]"
    );
    // Credit lasts 500 hours, and winds down over the last 24.
    let mut prices = [100.0; 505];
    prices[498] = 40.0;
    let mut refused = Vec::new();
    let run = run_with(&body, &closes(&prices), Options::default(), |time, event| {
        if let Event::Cycle(record) = event
            && let Verdict::Refused { why: Refusal::Phase(phase), .. } = record.verdict
        {
            refused.push((hour(time), phase));
        }
    });
    assert_eq!((refused[0], refused[5], refused.len()), ((493, Phase::Declining), (498, Phase::Terminal), 6));
    assert_eq!(run.trades()[491..494], ["492 buy 0.01", "499 sell 4.92", "500 buy 0.01"]);
    assert_eq!(run.summary.lives[0].cause, Some(Cause::Economic));
}

#[test]
fn hosting_comes_off_the_result_and_not_out_of_the_trading_capital() {
    let market = market(2, 1_000, 0.0);
    let body = format!("life = {{ tier = 'small', immortal = true }}\n{TREND}");
    let (hosted, alone) = (run(&body, &market), run_with(&body, &market, rules_only(), |_, _| {}));
    assert!(hosted.fills == alone.fills && hosted.summary.lives.len() == 1);
    assert_eq!((alone.summary.final_equity - hosted.summary.final_equity).to_string(), "50");
    assert_eq!(
        (hosted.summary.costs.compute.to_string(), alone.summary.costs.compute.to_string()),
        ("50".into(), "0".into())
    );
}

#[test]
fn a_testament_blames_the_rule_that_the_record_does() {
    let body =
        format!("costs.fee_bps = 30\nlife.max_ticks = 1000\n{}", crate::CHASE.replace("true", "false"));
    let mut testaments = Vec::new();
    run_with(&body, &market(3, 1_100, 0.0), Options::default(), |_, event| {
        if let Event::Died(testament) = event {
            testaments.push(testament.findings.clone());
        }
    });
    let says = |sentences: &[golem_core::Untrusted], words: &str| {
        sentences.iter().any(|sentence| sentence.to_string().contains(words))
    };
    let [findings] = &testaments[..] else { panic!("{testaments:?}") };
    assert!(
        says(&findings.failed, "Rule “in” sent") && says(&findings.failed, "worse than holding"),
        "{findings:?}"
    );
    assert!(
        says(&findings.change, "Trade less often") && says(&findings.change, "gate = true"),
        "{findings:?}"
    );
    assert!(says(&findings.legacy, "Confidence 0.84, last seen by generation 0"), "{findings:?}");
}

#[test]
fn a_purchase_that_a_weak_golem_cannot_make_does_not_hide_the_stop_below_it() {
    let body = format!(
        "{FREE}life.tier = 'large'\n\
         rule = [{{ name = 'drip', do = 'buy 400', every = '494h' }}, {{ name = 'stop', when = 'price < 95', do = 'target 0%' }}]"
    );
    let prices = [[100.0; 495].as_slice(), &[90.0, 80.0, 70.0]].concat();
    assert_eq!(run(&body, &closes(&prices)).trades(), ["1 buy 4", "496 sell 4"]);
}
