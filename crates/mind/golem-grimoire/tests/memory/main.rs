//! A Grimoire, fed outcomes whose truth is known.

mod lessons;
mod search;
mod sharing;

use golem_core::{Feature, Rng, Signs, Span, Timestamp, Untrusted};
use golem_grimoire::{CURATE_EVERY, Change, Course, Entry, Grimoire, Kind, Origin, Subject};

const FEATURES: [Feature; 1] = [Feature { low: "it is dry", high: "it is wet" }];

fn dry() -> Signs {
    Signs::end(0)
}

fn wet() -> Signs {
    Signs::end(1)
}

fn episode(text: &str, at: Timestamp) -> Entry {
    Entry::new(Kind::Episode, Origin::Lived, text, at)
}

/// A line with one rule.
struct Line {
    grimoire: Grimoire,
    now: Timestamp,
    rng: Rng,
}

impl Line {
    fn new(seed: u64) -> Self {
        let mut grimoire = Grimoire::default();
        grimoire.follow(vec![Subject::Rule(Untrusted::new("water"))], |_| true);
        Self { grimoire, now: Timestamp::from_unix(0), rng: Rng::new(seed, 0) }
    }

    /// Lives through so many of the Curator's passes. The rule gains this many deviations of its noise a tick.
    fn live(&mut self, passes: usize, signs: Signs, gain: f64) -> Vec<Change> {
        let mut changes = Vec::new();
        for _ in 0..passes {
            for _ in 0..CURATE_EVERY {
                self.grimoire.observe(0, signs, (gain + self.rng.normal()) / 100.0);
            }
            self.now = self.now + Span::DAY;
            let mut lived = episode(&format!("The day of {}.", self.now), self.now);
            lived.course = Some(Course { signs, ..Course::default() });
            self.grimoire.admit(lived).unwrap();
            self.grimoire.curate(self.now, &FEATURES, |change| changes.push(change));
        }
        changes
    }

    /// The sign and the confidence of the strongest lesson that is in force.
    fn belief(&self, signs: Signs) -> Option<(f64, f32)> {
        self.grimoire.lessons(0, signs).next().map(|lesson| (lesson.effect.signum(), lesson.confidence))
    }
}
