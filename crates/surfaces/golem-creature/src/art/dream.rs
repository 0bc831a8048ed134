//! A dream: the last prices bent into a ring, with an echo for each episode replayed and a star for each hypothesis.

use std::f64::consts::TAU;

use golem_core::format::{count, counted};
use golem_scene::{Dreamt, Trace};
use maud::html;

use super::artwork::{Artwork, last_change};
use super::pen::{BONE, colour, framed, levels, mood, outline};

const MAX_ECHOES: usize = 16;
const MAX_STARS: u64 = 12;

/// Clockwise from the top.
fn around(turn: f64, radius: f64) -> (f64, f64) {
    (radius * (turn * TAU).sin(), -radius * (turn * TAU).cos())
}

fn ring(series: &[i32], radius: f64) -> Vec<(f64, f64)> {
    let levels = levels(series);
    levels
        .iter()
        .enumerate()
        .map(|(at, level)| around(at as f64 / levels.len() as f64, radius * (1.0 + 0.3 * level)))
        .collect()
}

fn title(dreamt: &Dreamt) -> String {
    format!("Dream of generation {}", dreamt.generation)
}

pub(super) fn image(dreamt: &Dreamt, trace: &Trace, answered: Option<&Trace>) -> String {
    let (tint, prices, stars) =
        (colour(mood(trace)), ring(&trace.price, 112.0), dreamt.proposed.min(MAX_STARS));
    let picture = html! {
        path #ring d=(outline(&prices)) stroke=(tint) stroke-width="1.6" fill=(tint) fill-opacity=".05" {}
        @for echo in 1..=dreamt.replayed.min(MAX_ECHOES) as i32 {
            use href="#ring" opacity=".6" transform={ "rotate(" (echo * 7) ") scale(" (format!("{:.2}", 0.92f64.powi(echo))) ")" } {}
        }
        path d=(outline(&ring(&trace.equity, 15.0))) fill=(BONE) {}
        @if let Some(theirs) = answered {
            path d=(outline(&ring(&theirs.price, 122.0))) stroke=(colour(mood(theirs))) stroke-width="2" stroke-dasharray="1 6" {}
        }
        @for ((x, y), emotion) in prices.iter().zip(&trace.emotions) {
            circle cx=(x.round()) cy=(y.round()) r="3" fill=(colour(*emotion)) {}
        }
        @for (x, y) in (0..stars).map(|star| around((star as f64 + 0.125) / stars as f64, 162.0)) {
            path d={ "M" (x.round()) " " (y.round()) "m0-7l2 5 5 2-5 2-2 5-2-5-5-2 5-2z" } fill=(BONE) {}
        }
    };
    framed([&title(dreamt), &format!("{} UTC · {}", dreamt.time.minute(), mood(trace))], picture)
}

pub(super) fn draw(dreamt: &Dreamt, trace: &Trace) -> Artwork {
    let caption = format!(
        "After the price moved {} and its equity {}, it went over {} and put {} to the test.",
        last_change(&trace.price),
        last_change(&trace.equity),
        count(dreamt.replayed as u64, "episode"),
        counted(dreamt.proposed, "hypothesis", "hypotheses"),
    );
    Artwork::unsigned(dreamt.generation, dreamt.time, [title(dreamt), caption, image(dreamt, trace, None)])
}
