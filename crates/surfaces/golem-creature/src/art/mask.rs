//! A death mask. Its life runs from brow to chin: equity shapes the face, and feelings colour it.

use golem_core::Untrusted;
use golem_core::format::{change, duration};
use golem_mortality::Cause;
use golem_scene::{Lifetime, Trace};
use maud::html;

use super::artwork::Artwork;
use super::pen::{BONE, MAX_POINTS, NIGHT, colour, framed, levels, mood, outline};

const BROW: f64 = -135.0;
const HEIGHT: f64 = 285.0;
const MAX_MARKS: usize = 7;

fn face(equity: &[i32]) -> String {
    let levels = levels(equity);
    let edge = levels.iter().enumerate().map(|(at, level)| {
        let down = (at as f64 + 0.5) / levels.len() as f64;
        let skull = (1.0 - (2.0 * down - 1.0).abs().powf(2.6)).sqrt() * (1.0 - 0.22 * down);
        (skull * (118.0 + 24.0 * level), BROW + HEIGHT * down)
    });
    // The brow and chin keep a life of two ticks from being a line.
    let right = Vec::from_iter([(20.0, BROW)].into_iter().chain(edge).chain([(10.0, BROW + HEIGHT)]));
    outline(&Vec::from_iter(right.iter().copied().chain(right.iter().rev().map(|(x, y)| (-x, *y)))))
}

/// The right eye, around its own middle.
fn eye(cause: Option<Cause>) -> &'static str {
    match cause {
        Some(Cause::Economic) => "M-13 0a13 13 0 1 0 26 0a13 13 0 1 0-26 0",
        Some(Cause::Epistemic) => "M-20 0q20-20 40 0q-20 20-40 0M-14 14l28-28",
        Some(Cause::Stochastic) => "M0-15l15 15-15 15-15-15z",
        Some(Cause::Killed | Cause::Revoked | Cause::Destroyed) => "M-12-12l24 24m0-24l-24 24",
        Some(Cause::Hayflick | Cause::Expired) => "M-19 0h38",
        _ => "M-19-3q19 17 38 0",
    }
}

/// Where so many marks stand in a row.
fn row(marks: usize, gap: i32) -> impl Iterator<Item = i32> {
    let marks = marks.min(MAX_MARKS) as i32;
    (0..marks).map(move |at| (2 * at + 1 - marks) * gap / 2)
}

pub(super) fn draw(life: &Lifetime, trace: &Trace, market: &Untrusted) -> Artwork {
    let (title, gain) = (format!("Death mask of generation {}", life.generation), life.change.unwrap_or(0.0));
    let (worked, failed) =
        life.testament.as_ref().map_or((0, 0), |said| (said.worked.len(), said.failed.len()));
    let (feelings, tint) = (&trace.emotions[..trace.emotions.len().min(MAX_POINTS)], colour(mood(trace)));
    let picture = html! {
        linearGradient #life x2="0" y2="1" {
            @for (at, emotion) in feelings.iter().enumerate() {
                stop offset={ (100 * at / feelings.len()) "%" } stop-color=(colour(*emotion)) {}
            }
        }
        g stroke=(tint) stroke-opacity=".5" { use href="#face" transform="scale(1.07)" {} }
        g fill=(if feelings.is_empty() { tint } else { "url(#life)" }) { path #face d=(face(&trace.equity)) {} }
        g stroke=(NIGHT) stroke-width="5" {
            @for side in [1, -1] {
                path d=(eye(life.cause)) transform={ "scale(" (side) " 1) translate(42 -25)" } {}
            }
            path d={ "M0-10v42M-26 80q26 " ((gain * 400.0).clamp(-26.0, 26.0).round()) " 52 0" } {}
            @for (at, x) in (0..failed.min(MAX_MARKS) as i32).map(|at| (at, (38 + at / 2 * 7) * (1 - at % 2 * 2))) {
                path d={ "M" (x) " " (at / 2 * 3) "l-4 13 6 9-3 14" } stroke-width="1.5" {}
            }
        }
        @for x in row(worked, 17) { path d={ "M" (x) "-96l6 9-6 9-6-9z" } fill=(NIGHT) {} }
        @for x in row(life.generation as usize, 16) { circle cx=(x) cy="-160" r="4" fill=(BONE) {} }
    };
    let record = format!(
        "{} · {} · equity {}",
        Untrusted::excerpt(&market.to_string()),
        duration(life.lived),
        change(gain)
    );
    let cause = life.cause.map_or(String::new(), |cause| format!(", and died: {cause}"));
    let caption = format!("It lived {}{cause}. Its equity moved {}.", duration(life.lived), change(gain));
    let svg = framed([&title, &record], picture);
    Artwork {
        is_mask: true,
        ..Artwork::unsigned(life.generation, life.born + life.lived, [title, caption, svg])
    }
}
