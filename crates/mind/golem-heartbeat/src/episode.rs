//! Cuts a life into episodes, and writes each down.

use golem_core::format::{change, count};
use golem_core::{Pad, Signs, Situation, Timestamp};
use golem_daimon::Emotion;
use golem_grimoire::{Course, Entry, EntryId, EntryLink, Index, Kind, Origin, Query, Relation};
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Source, Verdict};

/// An episode ends after this many ticks, at a change of regime after a third of that, or at once with a shock.
const LONGEST: u32 = 24;
const SHOCK: f64 = 2.0;
const RECALLED: usize = 3;
/// A situation is new if nothing that it calls to mind is this like it.
const NOVEL: f32 = 0.35;
const KEPT_OUTCOMES: usize = 6;
/// An episode is remembered with the most pleasure or pain once its ticks add up to this much.
const STRONGEST: f32 = 2.0;

/// The one under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Episode {
    began: Timestamp,
    situation: Situation,
    regime: usize,
    equity: f64,
    reading: Option<f64>,
    pub(crate) recalled: Option<EntryId>,
    is_novel: bool,
    ticks: u32,
    signs: Signs,
    error: f64,
    /// The pleasure of all its ticks together, and the arousal and dominance of the most stirring.
    feeling: Pad,
    /// By subject.
    sums: Vec<f32>,
    orders: u64,
    /// Who sent the last.
    sender: Option<Source>,
}

impl Episode {
    #[inline]
    pub(crate) fn credit(&mut self, subject: usize, outcome: f64) {
        if let Some(sum) = self.sums.get_mut(subject) {
            *sum += outcome as f32;
        }
    }

    pub(crate) fn note<A>(&mut self, verdict: &Verdict<A>) {
        if let Verdict::Ordered { by, .. } = verdict {
            (self.orders, self.sender) = (self.orders + 1, Some(*by));
        }
    }
}

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn carry_on_episode(&mut self, felt: Pad) {
        let (signs, surprise) = (self.experience.signs, self.experience.surprise);
        if let Some(episode) = &mut self.experience.episode {
            (episode.ticks, episode.error) = (episode.ticks + 1, episode.error.max(surprise));
            let peak = if felt.arousal >= episode.feeling.arousal { felt } else { episode.feeling };
            episode.feeling = Pad { pleasure: episode.feeling.pleasure + felt.pleasure, ..peak };
            let has_turned = episode.ticks >= LONGEST / 3 && episode.regime != self.domain.regime();
            if episode.ticks < LONGEST && surprise < SHOCK && !has_turned {
                episode.signs = episode.signs.and(signs);
                return;
            }
        }
        self.end_episode();
        if self.settings.mind.memory {
            self.begin_episode();
        }
    }

    /// What it calls to mind is rehearsed, and colours its mood.
    fn begin_episode(&mut self) {
        let (situation, mut query) = (self.experience.situation, Query::at(self.now));
        (query.situation, query.mood, query.kinds) = (Some(situation), self.lens(), &[Kind::Episode]);
        let hits = Index::new(self.grimoire.entries()).search(&query, RECALLED);
        if self.settings.mind.affect {
            self.daimon.relive(hits.iter().map(|hit| (hit.entry.feeling, hit.entry.charge)));
        }
        let is_novel = hits.iter().all(|hit| hit.entry.situation.likeness(&situation) < NOVEL);
        let recalled = hits.first().map(|hit| hit.entry.id);
        self.grimoire.rehearse(recalled);
        self.experience.episode = Some(Episode {
            began: self.now,
            situation,
            regime: self.domain.regime(),
            equity: self.domain.standing().equity,
            reading: self.first_reading(),
            recalled,
            is_novel,
            signs: self.experience.signs,
            sums: vec![0.0; self.rules.len() + self.categories.len()],
            ..Episode::default()
        });
    }

    pub(crate) fn lens(&self) -> Pad {
        if self.settings.mind.affect { self.with_contagion(self.daimon.lens()) } else { Pad::default() }
    }

    fn first_reading(&self) -> Option<f64> {
        self.domain.reading(self.categories.first()?.item)
    }

    pub(crate) fn end_episode(&mut self) {
        let Some(mut episode) = self.experience.episode.take().filter(|episode| episode.ticks > 0) else {
            return;
        };
        episode.feeling.pleasure = (episode.feeling.pleasure / STRONGEST).clamp(-1.0, 1.0);
        let moved = self.first_reading().zip(episode.reading).map(|(now, then)| now - then);
        let mut entry = Entry::new(Kind::Episode, Origin::Lived, &self.tell(&episode, moved), self.now);
        entry.charge = episode.feeling.pleasure.abs().max(episode.feeling.arousal);
        let acted = if episode.orders > 0 { 0.5 } else { 0.0 };
        entry.importance =
            (entry.charge * entry.charge).max((episode.error as f32 - 1.0) / 2.0).clamp(acted, 1.0);
        entry.stability *= 1.0 + 2.0 * entry.importance;
        (entry.situation, entry.feeling) = (episode.situation, episode.feeling);

        let mut sums =
            Vec::from_iter(episode.sums.iter().copied().enumerate().filter(|(_, sum)| *sum != 0.0));
        sums.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let outcomes =
            sums.into_iter().take(KEPT_OUTCOMES).map(|(at, sum)| (self.grimoire.subject(at).clone(), sum));
        let (signs, error, moved) = (episode.signs, episode.error as f32, moved.unwrap_or(0.0) as f32);
        entry.course = Some(Course { signs, error, moved, outcomes: outcomes.collect() });
        let before =
            self.grimoire.last_episode().filter(|last| last.at == episode.began && entry.importance >= 0.5);
        entry.links.extend(before.map(|last| EntryLink { relation: Relation::Cause, to: last.id }));
        self.dreamer.schedule.episode(entry.charge, episode.is_novel);
        // One that is kept out was like another, which has been renewed in its place.
        let _ = self.grimoire.admit(entry);
    }

    fn tell(&self, episode: &Episode, moved: Option<f64>) -> String {
        let (regime, ticks) = (self.domain.regimes()[episode.regime], count(episode.ticks.into(), "tick"));
        let moved = moved.map_or(String::new(), |moved| format!("{} and ", self.domain.describe_move(moved)));
        let gain =
            if episode.equity > 0.0 { self.domain.standing().equity / episode.equity - 1.0 } else { 0.0 };
        let fared = match gain {
            ..-0.0005 => format!("I lost {}", &change(-gain)[1..]),
            0.0005.. => format!("I gained {}", &change(gain)[1..]),
            _ => "equity stood still".into(),
        };
        let mut text = format!("In {ticks} of {regime} times, {moved}{fared}.");
        if episode.error >= SHOCK {
            text += &format!(" It ended in a shock, {:.1} times what I had allowed for.", episode.error);
        }
        if let Some(by) = episode.sender {
            let which = if episode.orders > 1 { ", the last" } else { "" };
            text += &format!(" I sent {}{which} for {}.", count(episode.orders, "order"), self.name_of(by));
        }
        match Emotion::of(episode.feeling) {
            Emotion::Calm => text,
            emotion => format!("{text} I felt {emotion}."),
        }
    }

    pub(crate) fn name_of(&self, by: Source) -> String {
        match by {
            Source::Rule(rule) => format!("rule “{}”", self.rules[rule].name),
            Source::Limit(limit) => limit.to_string(),
            Source::Model => "my model".into(),
            Source::Death | Source::Dissolve => "my death".into(),
        }
    }
}
