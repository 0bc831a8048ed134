//! Golem Hermes: it keeps advice that paid as skills, shows them again in like times, and scores them by what follows.

use golem_core::{Pad, Situation, Untrusted};
use serde::{Deserialize, Serialize};

const MAX_SKILLS: usize = 32;
const MAX_INHERITED_SKILLS: usize = 16;
/// A skill is shown in situations at least this like its own.
const MIN_LIKENESS: f32 = 0.3;

/// A way of meeting a kind of situation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    /// Its number in its line.
    pub id: u64,
    /// When it applies, what was looked up, and what was advised.
    pub text: Untrusted,
    /// How often advice that followed it has paid, the advice that made it included.
    pub paid: f32,
    /// How often it has not.
    pub failed: f32,
    /// When it was made.
    pub situation: Situation,
    /// Whether it gives up risk, which a Golem that feels bad is quicker to think of.
    is_defensive: bool,
}

impl Skill {
    /// The chance that it pays next time, by Laplace's rule.
    pub fn score(&self) -> f32 {
        (self.paid + 1.0) / (self.paid + self.failed + 2.0)
    }
}

/// One line's skills.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Skills {
    all: Vec<Skill>,
    made: u64,
}

impl Skills {
    /// All of them.
    pub fn all(&self) -> &[Skill] {
        &self.all
    }

    /// Makes one from advice that paid, unless it has one of that sort for such times.
    pub fn make(&mut self, text: &str, situation: Situation, is_defensive: bool) {
        let is_known =
            |known: &Skill| known.is_defensive == is_defensive && known.situation.likeness(&situation) > 0.6;
        if !self.all.iter().any(is_known) {
            self.keep_best(MAX_SKILLS - 1);
            self.made += 1;
            let text = Untrusted::cut(text, 400);
            self.all.push(Skill { id: self.made, text, paid: 1.0, failed: 0.0, situation, is_defensive });
        }
    }

    /// The two that best suit this situation and this mood.
    pub fn retrieve(&self, situation: &Situation, mood: Pad) -> Vec<&Skill> {
        let fit = |skill: &Skill| {
            let leaning = if skill.is_defensive { -mood.pleasure } else { mood.pleasure };
            skill.situation.likeness(situation) * skill.score() * (1.0 + 0.5 * leaning)
        };
        let mut apt = Vec::from_iter(
            self.all.iter().filter(|skill| skill.situation.likeness(situation) >= MIN_LIKENESS),
        );
        apt.sort_by(|a, b| fit(b).total_cmp(&fit(a)));
        apt.truncate(2);
        apt
    }

    /// Scores those that were shown by whether the advice that followed paid.
    pub fn score(&mut self, shown: &[u64], has_paid: bool) {
        for skill in self.all.iter_mut().filter(|skill| shown.contains(&skill.id)) {
            *if has_paid { &mut skill.paid } else { &mut skill.failed } += 1.0;
        }
    }

    /// Drops those that keep failing.
    pub fn prune(&mut self) {
        self.all.retain(|skill| skill.score() > 0.34);
    }

    /// Keeps the best for an heir, with this share of their record.
    pub fn bequeath(&mut self, share: f32) {
        self.prune();
        self.keep_best(MAX_INHERITED_SKILLS);
        for skill in &mut self.all {
            (skill.paid, skill.failed) = (skill.paid * share, skill.failed * share);
        }
    }

    fn keep_best(&mut self, most: usize) {
        self.all.sort_by(|a, b| b.score().total_cmp(&a.score()));
        self.all.truncate(most);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mood_picks_between_skills_and_the_record_ends_one() {
        let (mut skills, here) = (Skills::default(), Situation([1.0; 8]));
        for (text, is_defensive) in [("press on", false), ("step back", true), ("step back again", true)] {
            skills.make(text, here, is_defensive);
        }
        let first = |skills: &Skills, pleasure| {
            skills.retrieve(&here, Pad::new(pleasure, 0.0, 0.0))[0].text.to_string()
        };
        assert_eq!(
            (first(&skills, 0.5), first(&skills, -0.5), skills.all().len()),
            ("press on".into(), "step back".into(), 2)
        );
        assert!(skills.retrieve(&Situation([-1.0; 8]), Pad::default()).is_empty());
        (0..3).for_each(|_| skills.score(&[2], false));
        skills.bequeath(0.85);
        assert_eq!(
            (first(&skills, -0.5), skills.all().len(), skills.all()[0].paid),
            ("press on".into(), 1, 0.85)
        );
    }
}
