//! What `bardo ablate` finds where the truth is known.

use bardo_backtest::{Ablation, Faculty, Options};

use crate::{CHASE, market, strategy};

#[test]
fn it_credits_the_gate_on_noise_and_nothing_to_what_cannot_act() {
    let markets = [market(1, 2_000, 0.0), market(2, 2_000, 0.0)];
    let result =
        Ablation::new(&strategy(CHASE), &markets, Options::default(), 2, 8).unwrap().run(|| ()).unwrap();
    let row = |faculty| result.overall.faculties.iter().find(|row| row.faculty == faculty);
    let gate = row(Faculty::Gate).unwrap();
    assert!(gate.net_return.low > 0.0 && gate.cost.high < 0.0 && gate.max_drawdown.high < 0.0, "{gate:?}");
    let dreams = row(Faculty::Dreams).unwrap().net_return;
    assert_eq!((dreams.low, dreams.high, row(Faculty::Model)), (0.0, 0.0, None));
    let each = result.markets.iter().map(|market| market.faculties[0].net_return.mean / 2.0);
    assert!((each.sum::<f64>() - gate.net_return.mean).abs() < 1e-12);
}
