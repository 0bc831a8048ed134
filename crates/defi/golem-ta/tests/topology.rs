//! Shapes whose persistence is known.

use golem_ta::Diagram;

#[test]
fn a_ring_has_one_loop_and_a_line_has_none() {
    let ring = |centre: f64| {
        (0..12)
            .map(move |at| f64::from(at) * std::f64::consts::TAU / 12.0)
            .map(move |turn| [centre + turn.cos(), turn.sin()])
    };
    let diagram = Diagram::of(&Vec::from_iter(ring(0.0).chain(ring(9.0))));
    assert_eq!(
        [0.1, 1.0, 2.0, 8.0].map(|distance| diagram.betti(distance)),
        [[24, 0], [2, 2], [2, 0], [1, 0]]
    );
    // A ring is filled when its points reach a third of the way round.
    assert!(diagram.loops.iter().all(|[_, filled]| (filled - 3f64.sqrt()).abs() < 1e-12));

    let [line, wave, still] = [|at| at, |at: f64| (at / 2.0).sin(), |_| 1.0]
        .map(|value: fn(f64) -> f64| Diagram::of_series(&Vec::from_iter((0..40).map(f64::from).map(value))));
    assert!(line.loopiness() == 0.0 && wave.loopiness() > 0.1 && still == Diagram::of_series(&[]));
}
