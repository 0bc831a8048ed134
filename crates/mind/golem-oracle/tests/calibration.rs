//! Intervals hold as often as they claim, whatever the drafts, and scores are what they are said to be.

use golem_core::{Category, Draft, Item, PredictionDomain, Rng, Span, Timestamp, Untrusted};
use golem_oracle::{AttentionSettings, Oracle, Resolution, Scorecard};

/// One dial, which is always guessed to read zero.
struct Dial(Option<f64>);

impl PredictionDomain for Dial {
    type Observation = Option<f64>;

    fn items(&self) -> Vec<Item> {
        vec![Item { name: Untrusted::new("dial"), pinned: true }]
    }

    fn categories(&self) -> Vec<Category> {
        vec![Category { name: Untrusted::new("next"), item: 0, horizon: Span::HOUR, grace: Span::default() }]
    }

    fn regimes(&self) -> &'static [&'static str] {
        &["any"]
    }

    fn observe(&mut self, _: Timestamp, reading: &Option<f64>) {
        self.0 = *reading;
    }

    fn reading(&self, _: usize) -> Option<f64> {
        self.0
    }

    fn draft(&self, _: usize) -> Draft {
        Draft { center: 0.0, scale: 1.0 }
    }

    fn regime(&self) -> usize {
        0
    }
}

fn run(readings: impl IntoIterator<Item = Option<f64>>) -> (Oracle, Vec<Resolution>) {
    let mut dial = Dial(None);
    let (mut oracle, mut resolved) = (Oracle::new(&dial, AttentionSettings::default()), Vec::new());
    for (hour, reading) in readings.into_iter().enumerate() {
        let now = Timestamp::from_unix(hour as i64 * 3_600);
        dial.observe(now, &reading);
        oracle.resolve(now, &dial, |resolution| resolved.push(resolution));
        oracle.predict(now, &dial, false, |_| 1.0);
    }
    (oracle, resolved)
}

fn score(mut draw: impl FnMut(&mut Rng) -> f64) -> Scorecard {
    let (mut rng, mut score) = (Rng::new(3, 0), Scorecard::default());
    run((0..6_000).map(|_| Some(draw(&mut rng)))).1[1_000..]
        .iter()
        .for_each(|resolution| score.add(resolution));
    score
}

#[test]
fn coverage_needs_no_assumption_about_the_errors() {
    let errors: [fn(&mut Rng) -> f64; 3] =
        [|rng| 7.0 * rng.normal(), |rng| rng.normal() / rng.normal(), |rng| 0.4 * rng.exponential()];
    for draw in errors {
        let score = score(draw);
        assert!((0.885..0.915).contains(&score.coverage().unwrap()), "{score:?}");
        assert!(score.calibration_error().unwrap() < 0.02, "{score:?}");
    }
}

#[test]
fn fast_ticks_publish_every_prediction_and_keep_one_a_minute() {
    let dial = Dial(Some(0.0));
    let (mut oracle, mut graded) = (Oracle::new(&dial, AttentionSettings::default()), 0);
    for now in (0..7_200).map(Timestamp::from_unix) {
        oracle.resolve(now, &dial, |resolution| graded += usize::from(resolution.grade.is_some()));
        oracle.predict(now, &dial, false, |_| 1.0);
        assert_eq!(oracle.current()[0].unwrap().made_at, now);
    }
    assert_eq!((graded, oracle.open_predictions()), (60, 60));
}

#[test]
fn a_bias_is_corrected_and_costs_no_width() {
    let width = score(|rng| 3.0 + rng.normal()).width().unwrap();
    assert!((width - 2.0 * 1.645).abs() < 0.25, "{width}");
}

#[test]
fn the_score_is_width_plus_twenty_times_the_miss() {
    let (_, resolved) = run([Some(0.0), Some(0.5), Some(10.0)]);
    let [inside, outside] = [0, 1].map(|at| (resolved[at].prediction, resolved[at].grade.unwrap()));
    assert!(inside.1.hit && inside.1.score == inside.0.upper - inside.0.lower);
    let expected = outside.0.upper - outside.0.lower + 20.0 * (10.0 - outside.0.upper);
    assert!(!outside.1.hit && (outside.1.score - expected).abs() < 1e-9);
}

#[test]
fn a_prediction_with_no_reading_is_void_and_teaches_nothing() {
    let (oracle, resolved) = run([Some(0.0), None, Some(50.0), Some(0.0)]);
    assert_eq!(
        resolved.iter().map(|done| done.grade.map(|grade| grade.actual)).collect::<Vec<_>>(),
        [None, Some(0.0)]
    );
    assert_eq!(oracle.samples(), 1);
}

#[test]
fn an_heir_keeps_its_share_of_the_calibration() {
    let (mut oracle, _) = run([Some(0.0); 1_001]);
    oracle.bequeath(0.85, usize::MAX);
    assert_eq!((oracle.samples(), oracle.open_predictions()), (850, 1));
}
