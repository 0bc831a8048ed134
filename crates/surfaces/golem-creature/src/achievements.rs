//! Milestones of a line. None rewards trading more or risking more.

use golem_scene::Scene;

/// A milestone, and how near a line is to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Achievement {
    /// Its name.
    pub name: &'static str,
    /// What earns it.
    pub deed: &'static str,
    /// How much of that is done.
    pub done: u64,
    /// How much is needed.
    pub needed: u64,
}

impl Achievement {
    /// All of them, for this line.
    pub fn all(scene: &Scene) -> Vec<Self> {
        let (counts, graded) = (scene.counts, scene.forecasts.first().map_or(0, |forecast| forecast.graded));
        let heirs = scene.lives.last().map_or(0, |life| life.generation.into());
        let all = [
            ("First step", "an order filled", counts.fills, 1),
            ("Dreamer", "a dream", counts.dreams, 1),
            ("Student", "a lesson learned", counts.learned, 1),
            ("Humbled", "a lesson given up", counts.refuted, 1),
            ("Earned it", "a gate opened", counts.gates_opened, 1),
            ("Visionary", "a dream that held", counts.proven, 1),
            ("Augur", "1,000 graded forecasts", graded, 1_000),
            ("Steadfast", "10,000 ticks", counts.ticks, 10_000),
            ("Reborn", "a successor", heirs, 1),
            ("Dynasty", "five successors", heirs, 5),
        ];
        all.map(|(name, deed, done, needed)| Self { name, deed, done: done.min(needed), needed }).into()
    }
}
