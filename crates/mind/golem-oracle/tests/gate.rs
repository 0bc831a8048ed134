//! The gate's test is valid under peeking, finds real edges, and lets go of faded ones.

use golem_core::Rng;
use golem_oracle::{Gate, GateSettings};

/// The first of `ticks` ticks on which the gate is in the wanted state.
fn until(gate: &mut Gate, open: bool, ticks: usize, mut gain: impl FnMut() -> f64) -> Option<usize> {
    (0..ticks).find(|_| {
        gate.weigh(gain());
        gate.is_open() == open
    })
}

fn gate() -> Gate {
    Gate::new(GateSettings::default(), 1)
}

#[test]
fn a_fair_game_rarely_opens_it_however_often_one_looks() {
    // Large fair bets, and many small wins that a rare loss takes back, are the hardest cases.
    let games: [fn(&mut Rng) -> f64; 2] =
        [|rng| 0.04 * rng.normal(), |rng| if rng.uniform() < 0.05 { -0.19 } else { 0.01 }];
    for game in games {
        let opens = |&seed: &u64| {
            let mut rng = Rng::new(seed, 0);
            until(&mut gate(), true, 2_000, || game(&mut rng)).is_some()
        };
        let opened = (0..1_000).filter(opens).count();
        assert!((1..=50).contains(&opened), "{opened} of 1,000 opened");
    }
}

#[test]
fn an_edge_that_begins_after_years_of_losses_is_found() {
    let (mut gate, mut rng) = (gate(), Rng::new(1, 0));
    assert_eq!(until(&mut gate, true, 20_000, || -0.000_4 + 0.006 * rng.normal()), None);
    assert!(until(&mut gate, true, 4_000, || 0.001 + 0.006 * rng.normal()).is_some());
}

#[test]
fn a_long_good_record_does_not_keep_it_open_once_the_edge_is_gone() {
    let (mut gate, mut rng) = (gate(), Rng::new(2, 0));
    (0..50_000).for_each(|_| gate.weigh(0.002 + 0.006 * rng.normal()));
    assert!(gate.is_open() && gate.evidence().is_finite());
    assert!(until(&mut gate, false, 600, || -0.000_7 + 0.006 * rng.normal()).is_some());
    assert_eq!(gate.evidence(), 1.0);
}

#[test]
fn one_windfall_is_not_proof_and_more_gates_need_more() {
    let mut gate = gate();
    gate.weigh(100.0);
    assert!(gate.evidence() < 2.0);
    assert_eq!(Gate::new(GateSettings::default(), 3).threshold(), 60.0);
}
