//! A dream: replay, threats, counterfactuals, and guesses that later data will test.

mod reverie;
mod tuning;

use golem_core::format::percent;
use golem_core::{Pad, Rng, Signs, Timestamp, Untrusted};
use golem_daimon::Landscape;
use golem_dreams::{ConjectureOutcome, Conjectures, Discovery, Omen, Play, Playbook, Schedule, Trigger};
use golem_grimoire::{Course, Entry, EntryId, Index, Kind, Origin, Query};
use golem_mortality::Liberty;
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Event, Outbox};
pub use reverie::Threat;
use tuning::Trials;

const REPLAYED: usize = 6;
/// Between dreams, one of this many latest entries is gone over at each slow tick.
const FRESH: usize = 16;
/// A threat that would cost this share of equity is worth a warning.
pub(crate) const GRAVE: f64 = 0.1;
/// Dreams draw from their own streams of the seed, apart from those of lives.
const STREAMS: u64 = 1 << 40;

/// What a dream held.
#[derive(Clone, Debug, PartialEq)]
pub struct Dream {
    /// What brought it on.
    pub trigger: Trigger,
    /// The episodes that it went over.
    pub replayed: Vec<EntryId>,
    /// How many hypotheses it put to the test.
    pub proposed: u64,
}

/// What a line has from its dreams, and leaves to another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lore {
    pub(crate) conjectures: Conjectures,
    discovery: Discovery,
    landscape: Landscape,
    /// The proof of the tuning that is in force.
    play: Option<Play>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "D: Serialize, D::Action: Serialize, D::Intent: Serialize, D::Shadow: Serialize",
    deserialize = "D: Deserialize<'de>, D::Action: Deserialize<'de>, D::Intent: Deserialize<'de>, D::Shadow: Deserialize<'de>"
))]
pub(crate) struct Dreamer<D: ActionDomain> {
    pub(crate) schedule: Schedule,
    pub(crate) lore: Lore,
    pub(crate) count: u64,
    /// As of the latest dream.
    pub(crate) threats: Vec<Threat>,
    trials: Option<Trials<D>>,
}

impl<D: ActionDomain> Default for Dreamer<D> {
    fn default() -> Self {
        Self {
            schedule: Schedule::default(),
            lore: Lore::default(),
            count: 0,
            threats: Vec::new(),
            trials: None,
        }
    }
}

impl<D: ActionDomain> Engine<D> {
    /// What its dreams have led to.
    pub fn playbook(&self) -> Playbook {
        let lore = &self.dreamer.lore;
        Playbook {
            tuning: lore.play.clone(),
            findings: lore.conjectures.held().cloned().collect(),
            tested: lore.conjectures.counts().1 + lore.discovery.tested(),
            under_test: self.hypotheses(),
        }
    }

    pub(crate) fn hypotheses(&self) -> usize {
        self.dreamer.lore.conjectures.counts().0 + self.dreamer.trials.as_ref().map_or(0, Trials::count)
    }

    /// The end of a tick.
    pub(crate) fn rest(&mut self, is_slow: bool, out: &mut Outbox<D>) {
        self.review_tuning(out);
        if !self.settings.mind.dreams || !self.phase().allows(Liberty::Wonder) || self.is_dying() {
            return;
        }
        if let Some(trigger) =
            self.dreamer.schedule.tick(self.settings.mind.dream_every, !self.open.is_empty())
        {
            self.dream(trigger, out);
        } else if is_slow {
            self.grimoire.replay(1, FRESH);
        }
    }

    fn dream(&mut self, trigger: Trigger, out: &mut Outbox<D>) {
        self.dreamer.count += 1;
        let (mut rng, before) =
            (Rng::new(self.settings.seed, STREAMS + self.dreamer.count), self.playbook().tested);
        let replayed = self.grimoire.replay(REPLAYED, usize::MAX);
        self.face_threats();
        self.try_tunings(&mut rng);
        let guesses = [self.anticipation(), self.fragment(&replayed, &mut rng)];
        for (when, omen) in guesses.into_iter().flatten().filter(|(when, _)| *when != Signs::ALWAYS) {
            self.dreamer.lore.conjectures.propose(when, omen, self.now, self.settings.gate);
        }
        self.counsel.skills.prune();
        let proposed = self.playbook().tested - before;
        out.events.push((self.now, Event::Dreamed(Dream { trigger, replayed, proposed })));
    }

    fn face_threats(&mut self) {
        self.dreamer.threats =
            (0..self.domain.threats().len()).filter_map(|threat| self.face(threat)).collect();
        for threat in self.dreamer.threats.clone().into_iter().filter(|threat| threat.loss >= GRAVE) {
            let text = format!("In a dream, {} would cost {} of equity.", threat.name, percent(threat.loss));
            let feeling = Pad::new(-(threat.loss as f32), 0.3, -0.3);
            self.remember_dream(Kind::Warning, &text, threat.name, feeling);
        }
    }

    /// It cites the episode that the Golem had just lived, which is the state that the dream began from.
    fn remember_dream(&mut self, kind: Kind, text: &str, topic: Untrusted, feeling: Pad) {
        let mut entry = Entry::new(kind, Origin::Dreamed, text, self.now);
        (entry.topic, entry.situation, entry.feeling) = (Some(topic), self.experience.situation, feeling);
        entry.cite(self.grimoire.last_episode().map(|episode| episode.id));
        if self.settings.mind.memory {
            // With no episode yet, it has nothing to rest on.
            let _ = self.grimoire.admit(entry);
        }
    }

    /// That what is most marked about the present will lead where the episodes most like it did.
    fn anticipation(&self) -> Option<(Signs, Omen)> {
        let (situation, mut query) = (self.experience.situation, Query::at(self.now));
        (query.situation, query.kinds) = (Some(situation), &[Kind::Episode]);
        let alike = Index::new(self.grimoire.entries()).search(&query, 5);
        let marked = |end: &usize| situation.0[end / 2].abs();
        let end = situation.signs().ends().max_by(|a, b| marked(a).total_cmp(&marked(b)))?;
        Some((Signs::end(end), omen(alike.iter().filter_map(|hit| hit.entry.course.as_ref()))?))
    }

    /// A hypnagogic fragment: a piece of one replayed episode, a piece of another, and the ending of the first.
    fn fragment(&self, replayed: &[EntryId], rng: &mut Rng) -> Option<(Signs, Omen)> {
        let mut piece = || {
            let episode = self.grimoire.get(*replayed.get(rng.below(replayed.len()))?)?;
            let ends = Vec::from_iter(episode.situation.signs().ends());
            Some((*ends.get(rng.below(ends.len()))?, episode))
        };
        let ((end, episode), (other, _)) = (piece()?, piece()?);
        // A feature is never at both of its ends.
        let other = if other / 2 == end / 2 { end } else { other };
        let course = episode.course.as_ref()?;
        let drift = if course.moved > 0.0 { Omen::Rise } else { Omen::Fall };
        Some((
            Signs::end(end).and(Signs::end(other)),
            if rng.below(2) == 0 { drift } else { omen([course])? },
        ))
    }

    pub(crate) fn settle_conjectures(&mut self, made: (Timestamp, Signs), error: f64, out: &mut Outbox<D>) {
        let mut verdicts = Vec::new();
        if self.settings.mind.dreams {
            let features = self.domain.features();
            self.dreamer
                .lore
                .conjectures
                .settle(made, error, self.now, features, |verdict| verdicts.push(verdict));
        }
        verdicts.into_iter().for_each(|verdict| self.record(Kind::Insight, verdict, out));
    }

    /// Keeps the Grimoire in step with the playbook.
    fn record(&mut self, kind: Kind, verdict: ConjectureOutcome, out: &mut Outbox<D>) {
        match &verdict {
            ConjectureOutcome::Held(play) => {
                self.remember_dream(kind, &play.text.to_string(), play.text.clone(), Pad::default())
            }
            ConjectureOutcome::Retracted(play) => {
                self.grimoire.forget(|entry| entry.topic.as_ref() == Some(&play.text))
            }
        }
        out.events.push((self.now, Event::Playbook(verdict)));
    }
}

/// What these episodes mostly came to.
fn omen<'a>(courses: impl IntoIterator<Item = &'a Course>) -> Option<Omen> {
    let add =
        |(count, errors, moved), course: &Course| (count + 1.0, errors + course.error, moved + course.moved);
    match courses.into_iter().fold((0.0, 0.0, 0.0), add) {
        (0.0, ..) => None,
        (count, errors, _) if errors > 2.5 * count => Some(Omen::Storm),
        (.., moved) => Some(if moved > 0.0 { Omen::Rise } else { Omen::Fall }),
    }
}
