//! How often to look at the chain between ticks: more often as the price nears an exit, or after it has jumped.

use std::time::Duration;

use golem_core::{Price, Span};

/// Each look is five calls, and a free endpoint may allow no more than that in a second.
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// From this far off an exit, as a share of the price, the pause shrinks in step with the distance.
const NEAR: f64 = 0.03;
/// A move of this share between two looks brings the shortest pause.
const JUMP: f64 = 0.01;
/// The share of a jump that is still remembered at the next look.
const MEMORY: f64 = 0.9;

#[derive(Default)]
pub(super) struct Pace {
    last_price: Option<f64>,
    recent_move: f64,
    /// As a share of the price. `None` if no exit waits for one.
    distance_to_exit: Option<f64>,
}

impl Pace {
    pub(super) fn see(&mut self, price: Price, distance_to_exit: Option<f64>) {
        let price = price.to_f64();
        let moved = self.last_price.replace(price).map_or(0.0, |last| (price / last - 1.0).abs());
        self.recent_move = moved.min(JUMP).max(self.recent_move * MEMORY);
        self.distance_to_exit = distance_to_exit;
    }

    /// `calm` is the pause that the engine's adaptive clock asks for, which a missed forecast has already shortened.
    pub(super) fn pause(&self, calm: Span) -> Duration {
        let by_distance = self.distance_to_exit.map_or(1.0, |distance| distance / NEAR);
        let by_surprise = 1.0 - self.recent_move / JUMP;
        let share = by_distance.min(by_surprise).clamp(0.0, 1.0);
        Duration::from_secs_f64(calm.seconds() as f64 * share).max(SHORTEST_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause_after(prices: &[f64], distance: Option<f64>) -> f64 {
        let mut pace = Pace::default();
        prices.iter().for_each(|&price| pace.see(Price::nearest(price, 9).unwrap(), distance));
        (pace.pause(Span::from_seconds(15)).as_secs_f64() * 10.0).round() / 10.0
    }

    #[test]
    fn it_looks_more_often_near_an_exit() {
        let pauses =
            [None, Some(0.1), Some(0.015), Some(0.001), Some(-0.2)].map(|far| pause_after(&[100.0], far));
        assert_eq!(pauses, [15.0, 15.0, 7.5, 2.0, 2.0]);
    }

    #[test]
    fn it_looks_more_often_after_a_jump_and_calms_down_again() {
        assert_eq!(pause_after(&[100.0, 100.5], None), 7.5);
        assert_eq!(pause_after(&[100.0, 70.0], None), 2.0);
        assert_eq!(pause_after(&[&[100.0], &[70.0; 80][..]].concat(), None), 15.0);
    }
}
