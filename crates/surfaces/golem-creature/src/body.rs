//! Draws the Spectre. Its square runs from -1 to 1 each way, with y upward.

use std::f64::consts::{PI, TAU};

use golem_core::Rng;
use golem_daimon::Emotion;

use crate::Spectre;

/// What a dot is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Its memories, its ancestors, and what falls from it.
    Mote,
    /// Its body.
    Body,
    /// Its heart, which is as large as its position.
    Heart,
    /// Its lessons and thoughts, a dream's shimmer, and the glow of death.
    Glow,
    /// The sparks of a trade.
    Spark,
}

impl Spectre {
    /// A square of dots with this side, row by row from the top.
    pub fn portrait(&self, side: usize) -> Vec<Option<Part>> {
        // The grain stays put, so that the body does not flicker. Only the mist is drawn anew.
        let (mut grain, mut mist) = (Rng::new(1, 0), Rng::new(2, (self.clock * 3.0) as u64));
        let place = |at: usize| (2 * at + 1) as f64 / side as f64 - 1.0;
        let dot =
            |at: usize| self.flesh(place(at % side), -place(at / side), grain.uniform(), mist.uniform());
        let mut dots = Vec::from_iter((0..side * side).map(dot));
        for (x, y, part) in self.adornments() {
            let [column, row] = [x, -y].map(|along| ((along + 1.0) / 2.0 * side as f64).floor());
            if [column, row].iter().all(|along| (0.0..side as f64).contains(along)) {
                dots[row as usize * side + column as usize] = Some(part);
            }
        }
        dots
    }

    fn flesh(&self, x: f64, y: f64, grain: f64, mist: f64) -> Option<Part> {
        let (is, time) = (&self.now, self.clock);
        let hatched = (is.growth * 4.0).min(1.0);
        let breath = self.breath.sin() * (0.03 + 0.02 * is.mood_arousal) * (1.0 - is.dead);
        let size = 0.72 + 0.2 * is.growth.sqrt() + 0.1 * is.vitality + breath;
        let sway = (time * 0.7).sin() * 0.12 * (1.0 - is.coverage) + (time * 23.0).sin() * 0.03 * is.unease;
        let y = (y - 0.06 * is.mood_dominance + 0.12 * is.decay - breath) / (size * (0.88 + 0.12 * is.youth));
        let x = (x - sway * (1.0 - is.dead) - 0.1 * is.gut * y) / (size * (1.0 + 0.1 * is.dominance));

        // Each is how far outside the shape the dot lies.
        let egg = (x / (0.62 - 0.1 * y)).hypot(y / 0.8) * 0.6 - 0.6;
        let ripple = (x * 13.0 + time * 2.0).sin() * (0.07 + 0.12 * is.drawdown);
        let ghost = if y > 0.1 {
            x.hypot(y - 0.1) - 0.62
        } else {
            (x.abs() - 0.62).max(-0.5 - 0.22 * is.credit + ripple - y)
        };
        let wings = (x.abs() - 0.68).hypot(y + 0.05 - 0.9 * (x.abs() - 0.68)) - 0.2 * is.gates + 0.01;
        let blur = (mist - 0.5) * 0.3 * (1.0 - is.clarity) + (grain - 0.5) * 0.25 * (1.0 - is.fitness);
        let outside = egg + (ghost.min(wings) - egg) * hatched + blur;

        if outside > 0.0 {
            let halo = (1.0 - outside / 0.25) * (0.3 * is.dying + 0.4 * is.dreaming);
            return (mist < halo).then_some(Part::Glow);
        }
        let crumbling =
            is.decay * (0.35 - 0.55 * y).max(0.0) + 0.45 * is.dead * f64::from(u8::from(outside < -0.08));
        if self.is_face(x, y, hatched) || grain < crumbling {
            return None;
        }
        Some(match () {
            () if (y * 9.0 + x * 3.0 - time * 5.0).sin() > 1.1 - is.dreaming || is.dead > 0.5 => Part::Glow,
            () if x.hypot(y + 0.4) < 0.24 * is.exposure.max(0.0).sqrt() => Part::Heart,
            () => Part::Body,
        })
    }

    /// The eyes and the mouth are gaps, so that they show with no colour.
    fn is_face(&self, x: f64, y: f64, hatched: f64) -> bool {
        let is = &self.now;
        let radius = 0.14 + 0.05 * is.surprise + 0.02 * is.alertness;
        // From the middle of an eye, with `out` toward the nearer side.
        let (out, up) = ((x.abs() - 0.27) / radius, (y - 0.2 - 0.05 * is.profit) / radius);
        let (is_round, is_blinking) = (out.hypot(up / 1.25) < 1.0, self.clock % 5.0 < 0.15);
        let is_eye = match self.eyes {
            _ if is.dead > 0.5 => out.abs().max(up.abs()) < 1.1 && (out.abs() - up.abs()).abs() < 0.5,
            _ if is.asleep > 0.5 || is_blinking || hatched < 0.5 => out.abs() < 1.1 && up.abs() < 0.35,
            Emotion::Joy => is_round && out.hypot(up + 0.9) > 1.0,
            Emotion::Trust => is_round && up < 0.5,
            Emotion::Fear => out.hypot(up / 1.3) < 1.25 && out.hypot(up) > 0.4,
            Emotion::Surprise => out.hypot(up) < 1.35,
            Emotion::Sadness => is_round && up < 0.3 - 0.7 * out,
            Emotion::Anger => is_round && up < 0.3 + 0.7 * out,
            Emotion::Disgust => is_round && up.abs() < if x < 0.0 { 0.4 } else { 0.8 },
            Emotion::Anticipation => is_round && (out - 0.3).hypot(up - 0.4) > 0.4,
            Emotion::Calm => is_round,
        };
        let smile = 1.5 + 3.0 * (is.pleasure + is.mood_pleasure);
        is_eye || (hatched > 0.5 && x.abs() < 0.17 && (y + 0.12 - smile * (x * x - 0.012)).abs() < 0.04)
    }

    fn adornments(&self) -> Vec<(f64, f64, Part)> {
        let (is, time) = (&self.now, self.clock);
        let some = |share: f64, most: f64| (0..(share * most).round() as u32).map(f64::from);
        let ring = |angle: f64, radius: f64, part| (radius * angle.cos(), radius * angle.sin(), part);
        let memories = some(is.memories, 8.0).map(|at| ring(at * 2.4 + time * 0.25, 0.93, Part::Mote));
        let lessons = some(is.lessons, 7.0).map(|at| {
            ring(PI / 2.0 + (at - (is.lessons * 7.0).round() / 2.0 + 0.5) * 0.22, 0.88, Part::Glow)
        });
        let crown = some((is.growth - 0.5) * 2.0, 24.0)
            .map(|at| ring(at * TAU / 24.0 + time * 0.4, 1.0, Part::Glow))
            .map(|(x, y, part)| (x * 0.35, 0.9 + y * 0.07, part));
        let ancestors = some(is.ancestors, 7.0).map(|at| (at * 0.12 - 0.95, -0.97, Part::Mote));
        let thoughts = some(is.thinking * (time % 1.5) / 1.5, 3.0)
            .map(|at| (0.65 + at * 0.12, 0.65 + at * 0.1, Part::Glow));
        let sparks = some(is.trading, 14.0).map(|at| ring(at * 2.4, 0.98 - 0.25 * is.trading, Part::Spark));
        let fetter = some(is.halted, 30.0).map(|at| (at * 0.06 - 0.87, -0.88, Part::Spark));
        memories
            .chain(lessons)
            .chain(crown)
            .chain(ancestors)
            .chain(thoughts)
            .chain(sparks)
            .chain(fetter)
            .collect()
    }
}
