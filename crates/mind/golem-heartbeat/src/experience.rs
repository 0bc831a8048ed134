//! What each tick gives memory and affect: the situation, and the outcomes that have resolved.

use golem_coordination::PeerMessage;
use golem_core::{Pad, Signs, Situation, Timestamp};
use golem_daimon::{Appraisal, Unease};
use golem_grimoire::{CURATE_EVERY, Change, EntryId, Grimoire, Subject};
use golem_oracle::{Grade, Prediction};
use serde::{Deserialize, Serialize};

use crate::counsel::Width;
use crate::episode::Episode;
use crate::{ActionDomain, Engine, Event, Outbox, Verdict};

/// An error counts as no more than this many half-widths, so that one wild reading makes no lesson.
const WILDEST: f64 = 3.0;
/// The usual error is a mean of about this many.
const USUAL_OVER: f64 = 500.0;

/// A forecast that is followed to its end. Those of a category are taken one after another, so that none shares
/// its outcome with another.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sample {
    made_at: Timestamp,
    due: Timestamp,
    signs: Signs,
    stretch: f64,
    width: Option<Width>,
    /// In half-widths and with its sign, once it is known.
    error: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Track {
    sample: Option<Sample>,
    usual: f64,
    seen: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Experience {
    /// As of the latest tick.
    pub(crate) situation: Situation,
    pub(crate) signs: Signs,
    pub(crate) unease: Option<Unease>,
    /// The first category's error on the latest tick, in half-widths.
    pub(crate) surprise: f64,
    /// The largest such error since then.
    next_surprise: f64,
    is_thwarted: bool,
    /// By category.
    tracks: Vec<Track>,
    pub(crate) episode: Option<Episode>,
}

impl Experience {
    pub(crate) fn grade(&mut self, prediction: &Prediction, grade: &Grade) {
        if prediction.category == 0 {
            self.next_surprise = self.next_surprise.max(grade.surprise);
        }
        let sample = self.tracks.get_mut(prediction.category).and_then(|track| track.sample.as_mut());
        if let Some(sample) = sample.filter(|sample| sample.made_at == prediction.made_at) {
            sample.error =
                Some(grade.surprise.copysign(2.0 * grade.actual - prediction.lower - prediction.upper));
        }
    }

    /// Follows each new forecast of a pinned item whose category has none being followed.
    pub(crate) fn sample(
        &mut self,
        predictions: &[Option<Prediction>],
        pinned: &[bool],
        width: Option<Width>,
    ) {
        self.tracks.resize_with(predictions.len(), Track::default);
        for new in predictions.iter().flatten().filter(|new| pinned[new.category]) {
            let (made_at, due, signs, stretch) = (new.made_at, new.resolves_at, self.signs, new.stretch);
            let width = width.filter(|_| new.category == 0);
            self.tracks[new.category].sample.get_or_insert(Sample {
                made_at,
                due,
                signs,
                stretch,
                width,
                error: None,
            });
        }
    }

    #[inline]
    pub(crate) fn credit(&mut self, grimoire: &mut Grimoire, subject: usize, signs: Signs, outcome: f64) {
        grimoire.observe(subject, signs, outcome);
        if let Some(episode) = &mut self.episode {
            episode.credit(subject, outcome);
        }
    }

    /// How much wider the lessons about a category would have its forecast: the strongest each way.
    #[inline]
    pub(crate) fn stretch(&self, grimoire: &Grimoire, subject: usize) -> f64 {
        let effects = grimoire.lessons(subject, self.signs).map(|lesson| lesson.effect * lesson.reliance);
        let (least, most) =
            effects.fold((0.0, 0.0), |(least, most), effect| (effect.min(least), effect.max(most)));
        (1.0 + least + most).clamp(0.5, 2.0)
    }

    pub(crate) fn note<A>(&mut self, verdict: &Verdict<A>, also: &[Verdict<A>]) {
        self.is_thwarted = matches!(verdict, Verdict::Refused { .. });
        if let Some(episode) = &mut self.episode {
            [verdict].into_iter().chain(also).for_each(|verdict| episode.note(verdict));
        }
    }

    pub(crate) fn recalled(&self) -> Option<EntryId> {
        self.episode.as_ref()?.recalled
    }
}

impl<D: ActionDomain> Engine<D> {
    /// Tells the Grimoire what there is to learn about: each rule, and then each category. `changed` are the
    /// rules that no longer mean what they did.
    pub(crate) fn follow_subjects(&mut self, changed: &[usize]) {
        if self.settings.faculties.mind {
            let rule = |rule: usize| Subject::Rule(self.rules[rule].name.clone());
            let forecasts = self.categories.iter().map(|category| Subject::Forecast(category.name.clone()));
            let subjects = (0..self.rules.len()).map(rule).chain(forecasts).collect();
            self.grimoire.follow(subjects, |subject| changed.iter().all(|&at| rule(at) != *subject));
        }
    }

    /// Learns from the forecasts that have resolved, takes in the new situation, and feels it.
    pub(crate) fn perceive(&mut self, out: &mut Outbox<D>) {
        for category in 0..self.experience.tracks.len() {
            let ended = self.experience.tracks[category].sample.take_if(|sample| sample.due <= self.now);
            if let Some((sample, error)) = ended.and_then(|sample| Some((sample, sample.error?))) {
                self.learn_from(category, sample, error, out);
            }
        }
        let experience = &mut self.experience;
        let (situation, surprise) = (self.domain.situation(), std::mem::take(&mut experience.next_surprise));
        (experience.situation, experience.signs, experience.surprise) =
            (situation, situation.signs(), surprise);
        experience.unease = None;
        let Some(life) = &self.life else { return };
        let mut felt = Pad::default();
        if self.settings.mind.affect {
            let (equity, vitality) = (self.domain.standing().equity, life.vitality().level());
            let thwarted = experience.is_thwarted;
            felt = self.daimon.appraise(&Appraisal { equity, surprise, situation, thwarted, vitality });
            if self.rules.iter().any(|rule| rule.heeds) {
                experience.unease = self.daimon.unease(&situation);
            }
        }
        self.carry_on_episode(felt);
    }

    fn learn_from(&mut self, category: usize, sample: Sample, error: f64, out: &mut Outbox<D>) {
        if self.settings.mind.memory {
            // Against the forecast as it would have been with no lesson, or a lesson that works would refute itself.
            let (track, size) =
                (&mut self.experience.tracks[category], (error.abs() * sample.stretch).min(WILDEST));
            let excess = (track.seen >= 10.0 && track.usual > 0.05).then(|| size / track.usual - 1.0);
            track.seen = (track.seen + 1.0).min(USUAL_OVER);
            track.usual += (size - track.usual) / track.seen;
            if let Some(excess) = excess {
                self.experience.credit(&mut self.grimoire, self.rules.len() + category, sample.signs, excess);
            }
        }
        if category == 0 {
            self.settle_conjectures((sample.made_at, sample.signs), error, out);
            self.settle_edges((sample.made_at, sample.signs), error, out);
            sample.width.into_iter().for_each(|width| self.grade_width(width, error.abs()));
        }
    }

    pub(crate) fn curate_if_due(&mut self, out: &mut Outbox<D>) {
        if self.settings.mind.memory && self.ticks.is_multiple_of(CURATE_EVERY) {
            let (now, features) = (self.now, self.domain.features());
            let (hints, mut refuted) =
                (Vec::from_iter(self.kin.iter().flat_map(|kin| kin.hearsay.claims())), Vec::new());
            self.grimoire.curate_hinted(now, features, &hints, |change| {
                if let Change::Refuted(lesson) = &change {
                    refuted.extend(lesson.claim.clone());
                }
                out.events.push((now, Event::Curated(change)));
            });
            refuted
                .into_iter()
                .for_each(|claim| self.share(PeerMessage::Retraction(claim.subject, claim.when), out));
            self.index(out);
        }
    }
}
