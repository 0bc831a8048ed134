//! What several pages are built from.

use golem_core::Timestamp;
use golem_core::format::{grouped, number};

use crate::{Body, Chart, ChartSeries, Tone};

pub(super) fn or_dash(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or("-".into(), show)
}

/// Each series has a value for each time.
pub(super) fn chart(times: &[Timestamp], series: Vec<(&'static str, Tone, Vec<f64>)>, if_none: &str) -> Body {
    let [first, .., last] = *times else { return Body::empty(if_none) };
    let values = || series.iter().flat_map(|(.., values)| values.iter().copied());
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    // A flat line lies in the middle, and rounding errors make no mountains.
    let margin = ((high.abs() * 1e-4).max(1e-12) - (high - low)).max(0.0) / 2.0;
    let (low, high, length) = (low - margin, high + margin, (last.unix() - first.unix()).max(1) as f64);
    let place = |(time, value): (&Timestamp, f64)| {
        let share = |share: f64| (share * 1e4).round() / 1e4;
        (share((time.unix() - first.unix()) as f64 / length), share((value - low) / (high - low)))
    };
    let level = |value: f64| if high - low >= 20.0 { grouped(value, 0) } else { number(value) };
    let draw = |(name, tone, values): (_, _, Vec<f64>)| ChartSeries {
        name,
        tone,
        points: times.iter().zip(values).map(place).collect(),
    };
    Body::Chart(Chart {
        series: series.into_iter().map(draw).collect(),
        times: [first, last].map(Timestamp::minute),
        levels: [low, (low + high) / 2.0, high].map(level),
    })
}
