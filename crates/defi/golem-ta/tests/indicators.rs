//! The streaming indicators agree with their definitions, and the models see what is planted for them.

use golem_core::{Price, Rng, Span, Timestamp};
use golem_ta::{Bar, Indicator, IndicatorKind, Regime, RegimeDetector, VolatilityModel};

fn walk(count: usize, mut change: impl FnMut(usize, &mut Rng) -> f64) -> Vec<f64> {
    let (mut rng, mut price) = (Rng::new(1, 0), 100.0);
    let step = |at| {
        price *= change(at, &mut rng).exp();
        price
    };
    (0..count).map(step).collect()
}

fn by_definition(kind: IndicatorKind, n: usize, closes: &[f64]) -> Option<f64> {
    let last = |count: usize| closes.get(closes.len().checked_sub(count)?..);
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    Some(match kind {
        IndicatorKind::Sma => mean(last(n)?),
        IndicatorKind::Ema => closes
            .get(n..)?
            .iter()
            .fold(mean(&closes[..n]), |ema, close| ema + (close - ema) * 2.0 / (n + 1) as f64),
        IndicatorKind::Return => last(1)?[0] / last(n + 1)?[0] - 1.0,
        IndicatorKind::Highest => last(n)?.iter().copied().fold(f64::MIN, f64::max),
        IndicatorKind::Lowest => last(n)?.iter().copied().fold(f64::MAX, f64::min),
        IndicatorKind::Rsi | IndicatorKind::Deviation => {
            let changes: Vec<f64> = last(n + 1)?.windows(2).map(|pair| (pair[1] / pair[0]).ln()).collect();
            (changes.iter().map(|change| (change - mean(&changes)).powi(2)).sum::<f64>() / (n - 1) as f64)
                .sqrt()
        }
    })
}

#[test]
fn each_indicator_matches_its_definition_from_the_first_full_window() {
    use IndicatorKind::{Deviation, Ema, Highest, Lowest, Return, Sma};
    let closes = walk(200, |_, rng| 0.02 * rng.normal());
    for (kind, n) in
        [Sma, Ema, Return, Highest, Lowest, Deviation].into_iter().flat_map(|kind| [(kind, 2), (kind, 17)])
    {
        let mut indicator = Indicator::new(kind, n);
        for at in 0..closes.len() {
            let (got, expected) = (indicator.push(closes[at]), by_definition(kind, n, &closes[..=at]));
            assert_eq!(got.is_some(), expected.is_some(), "{kind:?} {n} at {at}");
            assert!((got.unwrap_or(0.0) - expected.unwrap_or(0.0)).abs() < 1e-9, "{kind:?} {n} at {at}");
        }
    }
}

#[test]
fn a_deviation_counts_a_gap_for_as_long_as_that_is_in_its_window() {
    let [mut timed, mut plain] = [(); 2].map(|()| Indicator::new(IndicatorKind::Deviation, 3));
    // Nine bars are missing before the fifth close. The second comes a little late, which is no gap.
    let times = [0.0, 1.3, 2.0, 3.0, 13.0, 14.0, 15.0, 16.0];
    let closes = walk(times.len(), |_, rng| 0.02 * rng.normal());
    let shares = closes.iter().zip(times).filter_map(|(&close, at)| {
        timed.push_at(close, at).zip(plain.push(close)).map(|(timed, plain)| timed / plain)
    });
    assert_eq!(Vec::from_iter(shares), [1.0, 0.5, 0.5, 0.5, 1.0]);
}

#[test]
fn rsi_uses_wilders_smoothing() {
    let mut rsi = Indicator::new(IndicatorKind::Rsi, 2);
    // Mean gain and loss start at 1 and 0.5; a gain of 2 makes them 1.5 and 0.25.
    let values =
        [10.0, 12.0, 11.0, 13.0].map(|close| rsi.push(close).map(|value| (value * 100.0).round() / 100.0));
    assert_eq!(values, [None, None, Some(66.67), Some(85.71)]);
}

#[test]
fn the_volatility_model_learns_a_busy_hour() {
    let busy = |at: usize| at % 24 == 14;
    let closes = walk(24 * 200, |at, rng| if busy(at) { 0.015 } else { 0.005 } * rng.normal());
    let mut model = VolatilityModel::new(Span::HOUR);
    let (horizon, mut totals) = (model.horizon(1), [0.0; 2]);
    for at in 1..closes.len() {
        if at >= 24 * 100 {
            totals[usize::from(busy(at))] += model.forecast(&horizon);
        }
        let (open, close) = (closes[at - 1], closes[at]);
        let prices =
            [open, open.max(close), open.min(close), close].map(|price| Price::nearest(price, 9).unwrap());
        model.push(&Bar::new(Timestamp::from_unix(at as i64 * 3_600), prices));
    }
    let ratio = totals[1] * 23.0 / totals[0];
    assert!((2.0..3.5).contains(&ratio), "{ratio}");
}

#[test]
fn regimes_are_named_for_what_the_price_does() {
    for (drift, noise, regime) in [
        (0.0, 0.005, Regime::Ranging),
        (0.002, 0.005, Regime::Rising),
        (-0.002, 0.005, Regime::Falling),
        (0.0, 0.02, Regime::Turbulent),
    ] {
        let mut detector = RegimeDetector::new(Span::HOUR);
        let zigzag = |at: usize| if at.is_multiple_of(2) { 1.0 } else { -1.0 };
        let change =
            |at, _: &mut Rng| if at < 2_000 { 0.005 * zigzag(at) } else { drift + noise * zigzag(at) };
        walk(2_100, change).into_iter().for_each(|close| detector.push(close));
        assert_eq!(detector.regime(), regime);
    }
}

#[test]
fn a_fork_gives_what_a_whole_copy_would() {
    use IndicatorKind::{Deviation, Ema, Highest, Lowest, Return, Rsi, Sma};
    const STEPS: usize = 12;
    let closes = walk(200, |_, rng| 0.02 * rng.normal());
    for (kind, window) in [Sma, Ema, Rsi, Return, Highest, Lowest, Deviation]
        .into_iter()
        .flat_map(|kind| [(kind, 5), (kind, 40)])
    {
        let mut indicator = Indicator::new(kind, window);
        for (at, &close) in closes[..closes.len() - STEPS].iter().enumerate() {
            let (mut fork, mut copy) = (indicator.fork(STEPS), indicator.clone());
            for &later in &closes[at..at + STEPS] {
                match (fork.push(later), copy.push(later)) {
                    (Some(forked), Some(whole)) => {
                        assert!((forked - whole).abs() < 1e-9, "{kind:?} {window} at {at}")
                    }
                    (forked, whole) => assert_eq!(forked, whole, "{kind:?} {window} at {at}"),
                }
            }
            indicator.push(close);
        }
    }
}
