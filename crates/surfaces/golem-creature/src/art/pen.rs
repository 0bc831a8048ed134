//! What both kinds of image are drawn with.

use golem_daimon::Emotion;
use golem_scene::Trace;
use maud::{Markup, html};

pub(super) const NIGHT: &str = "#131218";
pub(super) const BONE: &str = "#ecebf1";
/// A trace may have come over a network.
pub(super) const MAX_POINTS: usize = 64;
/// The least range that fills an image, in basis points, so that a quiet time looks quiet.
const MIN_RANGE: f64 = 40.0;

pub(super) fn colour(emotion: Emotion) -> &'static str {
    match emotion {
        Emotion::Joy => "#f2c14e",
        Emotion::Trust => "#42c996",
        Emotion::Fear => "#d65fc4",
        Emotion::Surprise => "#5fd7e8",
        Emotion::Sadness => "#5a7fe0",
        Emotion::Disgust => "#9aa844",
        Emotion::Anger => "#f26060",
        Emotion::Anticipation => "#ee9247",
        Emotion::Calm => "#a690ff",
    }
}

/// What it felt most, calm aside.
pub(super) fn mood(trace: &Trace) -> Emotion {
    let felt = || trace.emotions.iter().take(MAX_POINTS).copied().filter(|&emotion| emotion != Emotion::Calm);
    felt().max_by_key(|&one| felt().filter(|&other| other == one).count()).unwrap_or(Emotion::Calm)
}

/// At least two values, from -1 to 1.
pub(super) fn levels(series: &[i32]) -> Vec<f64> {
    let mut values = Vec::from_iter(series.iter().take(MAX_POINTS).copied().map(f64::from));
    values.resize(values.len().max(2), 0.0);
    let (low, high) =
        values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    values.iter().map(|value| (2.0 * value - low - high) / (high - low).max(MIN_RANGE)).collect()
}

/// A closed curve that rounds each corner. Whole numbers keep an image small enough to store on a chain.
pub(super) fn outline(points: &[(f64, f64)]) -> String {
    let middle = |at: usize| {
        let (a, b) = (points[at], points[(at + 1) % points.len()]);
        format!("{:.0} {:.0}", (a.0 + b.0) / 2.0, (a.1 + b.1) / 2.0)
    };
    let bends = points.iter().enumerate().map(|(at, (x, y))| format!("Q{x:.0} {y:.0} {}", middle(at)));
    format!("M{}{}Z", middle(points.len() - 1), String::from_iter(bends))
}

/// A square whose origin is the middle of its picture, with two lines of words below.
pub(super) fn framed([title, caption]: [&str; 2], picture: Markup) -> String {
    let image = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox="-200 -180 400 400" {
            rect x="-200" y="-180" width="400" height="400" fill=(NIGHT) {}
            g fill="none" stroke-linecap="round" { (picture) }
            g fill=(BONE) font-family="sans-serif" text-anchor="middle" {
                text y="186" font-size="14" { (title) }
                text y="205" font-size="11" opacity=".65" { (caption) }
            }
        }
    };
    // XML allows neither.
    image.into_string().replace(['\u{fffe}', '\u{ffff}'], "")
}
