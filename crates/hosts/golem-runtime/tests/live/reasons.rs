//! A live Golem explains itself from its journal.

use golem_core::Span;
use golem_custody::GrantKind;
use golem_runtime::{Audit, GolemReport, explain};

use crate::stage::{STOP_AND_HOLD, Stage};

#[test]
fn the_first_trade_is_explained_after_a_thousand_later_events() {
    let mut stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.chain.tick = Span::from_seconds(1);
    stage.run(1);
    let early = Audit::run(&stage.path()).unwrap().inputs;
    stage.run(1_000);
    stage.move_to("1700");
    stage.run(1);
    assert!(Audit::run(&stage.path()).unwrap().inputs > early + 1_000);
    assert_eq!(stage.trades(), ["buy hold", "sell stop"]);

    let first = &crate::trades(&stage.path())[0];
    let words = explain(&stage.path(), Some(first["time"].parse().unwrap())).unwrap().to_string();
    for expected in ["hold", "price < 1800", "It filled at", &first["tx_hash"]] {
        assert!(words.contains(expected), "`{expected}` is not in:\n{words}");
    }
    let report = GolemReport::read(&stage.path()).unwrap();
    assert!(report.summary.trades == 2 && report.page.contains("a local chain"));
}
