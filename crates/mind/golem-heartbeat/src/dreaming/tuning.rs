//! From a counterfactual to a change of parameters: replayed on the past, tried on what follows, and then adopted.

use golem_core::format::change;
use golem_core::{Rng, Timestamp};
use golem_dreams::{ConjectureOutcome, Play, Tuning};
use golem_grimoire::Kind;
use golem_mortality::Liberty;
use golem_oracle::{Benchmark, Gate, Tally};
use serde::{Deserialize, Serialize};

use crate::digest::Entry;
use crate::{ActionDomain, Engine, Event, Outbox};

/// Each dream replays the most appealing few of these many variations.
const CONSIDERED: usize = 24;
const REPLAYED: usize = 4;
const TRIED_AT_ONCE: usize = 4;
/// A tuning is put on trial if it would have done better by this many standard errors.
const PROMISING: f64 = 2.0;
/// A trial is given up when its evidence is this low, or after this many observations.
const HOPELESS: f64 = 0.4;
const PATIENCE: u32 = 20_000;

#[derive(Serialize, Deserialize)]
struct Trial<E> {
    tuning: Tuning,
    engine: E,
    /// With the tuning in force. It was made with the other, so that neither has had longer to build a position.
    baseline: E,
    gate: Gate,
    benchmark: Benchmark,
    began: Timestamp,
    age: u32,
    /// Its equity over that of the tuning in force.
    growth: f64,
}

/// Engines that live beside the real one.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "D: Serialize, D::Action: Serialize, D::Intent: Serialize, D::Shadow: Serialize",
    deserialize = "D: Deserialize<'de>, D::Action: Deserialize<'de>, D::Intent: Deserialize<'de>, D::Shadow: Deserialize<'de>"
))]
pub(super) struct Trials<D: ActionDomain> {
    rivals: Vec<Trial<Box<Engine<D>>>>,
    /// With the tuning in force and with the owner's own values, while those differ.
    incumbent: Option<[Box<Engine<D>>; 2]>,
    /// The lead of the first over the second, as a share of the most that it has been.
    lead: f64,
}

impl<D: ActionDomain> Trials<D> {
    pub(super) fn count(&self) -> usize {
        self.rivals.len()
    }
}

/// How a tuning would have done against the one in force.
struct Replay<D: ActionDomain> {
    tuning: Tuning,
    engine: Box<Engine<D>>,
    advantage: Tally,
}

impl<D: ActionDomain> Engine<D> {
    /// Shows each engine on trial what has just been observed.
    #[inline]
    pub(crate) fn run_trials(&mut self, observation: &D::Observation) {
        let Some(trials) = &mut self.dreamer.trials else { return };
        let ratio = |gain: f64, other: f64| (1.0 + gain).max(1e-6) / (1.0 + other).max(1e-6);
        for trial in &mut trials.rivals {
            let added = trial.engine.domain.standing().exposure - trial.baseline.domain.standing().exposure;
            let [gain, baseline] =
                [&mut trial.engine, &mut trial.baseline].map(|engine| engine.imagine(self.now, observation));
            trial
                .gate
                .weigh(gain - baseline - trial.benchmark.explain(added, self.domain.passive_gain(None)));
            (trial.age, trial.growth) = (trial.age + 1, trial.growth * ratio(gain, baseline));
        }
        trials.rivals.retain(|trial| trial.gate.evidence() >= HOPELESS && trial.age < PATIENCE);
        if let Some(pair) = &mut trials.incumbent {
            let [tuned, written] = pair.each_mut().map(|engine| engine.imagine(self.now, observation));
            trials.lead = (trials.lead * ratio(tuned, written)).min(1.0);
        }
    }

    /// Starts the incumbent afresh, so that its books never run low. Returns its gains over the recent past.
    fn renew_trials(&mut self) -> Option<Vec<f64>> {
        let (tuning, written) = (self.domain.tuning(), Tuning::written(self.domain.knobs()));
        let (incumbent, gains) = self.counterfactual(&tuning).filter(|(_, gains)| !gains.is_empty())?;
        let written =
            (written != tuning).then(|| self.counterfactual(&written)).flatten().map(|(engine, _)| engine);
        let incumbent = written.map(|written| [incumbent, written]);
        let (rivals, lead) =
            self.dreamer.trials.take().map_or((Vec::new(), 1.0), |old| (old.rivals, old.lead));
        self.dreamer.trials = Some(Trials { rivals, incumbent, lead });
        Some(gains)
    }

    fn replay(&mut self, tuning: Tuning, incumbent: &[f64]) -> Option<Replay<D>> {
        let (replayed, mut advantage) = (self.counterfactual(&tuning), Tally::default());
        for (gain, other) in replayed.iter().flat_map(|(_, gains)| gains).zip(incumbent) {
            advantage.add(gain - other);
        }
        let valence = replayed.as_ref().map_or(-1.0, |_| (advantage.significance() / 4.0).clamp(-1.0, 1.0));
        self.dreamer.lore.landscape.mark(tuning.point(self.domain.knobs()), valence as f32);
        Some(Replay { tuning, engine: replayed?.0, advantage })
    }

    fn is_on_trial(&self, tuning: &Tuning) -> bool {
        self.dreamer.trials.iter().flat_map(|trials| &trials.rivals).any(|trial| trial.tuning == *tuning)
    }

    /// Returns whether it was promising, and there was room.
    fn put_on_trial(&mut self, Replay { tuning, engine, advantage }: Replay<D>) -> bool {
        let is_wanted = advantage.significance() >= PROMISING && !self.is_on_trial(&tuning);
        let has_room = self.dreamer.trials.as_ref().is_some_and(|trials| trials.count() < TRIED_AT_ONCE);
        let baseline = (is_wanted && has_room).then(|| self.counterfactual(&self.domain.tuning())).flatten();
        let Some((trials, (baseline, _))) = self.dreamer.trials.as_mut().zip(baseline) else { return false };
        let gate = self.dreamer.lore.discovery.test(self.settings.gate);
        let (benchmark, began) = (Benchmark::default(), self.now);
        trials.rivals.push(Trial { tuning, engine, baseline, gate, benchmark, began, age: 0, growth: 1.0 });
        true
    }

    pub(super) fn try_tunings(&mut self, rng: &mut Rng) {
        let Some(incumbent) = (!self.domain.knobs().is_empty()).then(|| self.renew_trials()).flatten() else {
            return;
        };
        let (knobs, tuning) = (self.domain.knobs(), self.domain.tuning());
        let mut ideas = Vec::from_iter((0..CONSIDERED).map(|_| tuning.varied(knobs, rng)));
        ideas.sort();
        ideas.dedup();
        ideas.retain(|idea| *idea != tuning);
        let mut ideas = Vec::from_iter(ideas.into_iter().map(|idea| {
            let appeal =
                self.settings.mind.affect.then(|| self.dreamer.lore.landscape.appeal(&idea.point(knobs)));
            (appeal.unwrap_or(0.0) + 0.2 * rng.uniform() as f32, idea)
        }));
        ideas.sort_by(|a, b| b.0.total_cmp(&a.0));
        let replays = ideas.into_iter().take(REPLAYED).filter_map(|(_, idea)| self.replay(idea, &incumbent));
        if let Some(best) = replays.max_by(|a, b| a.advantage.sum().total_cmp(&b.advantage.sum())) {
            self.put_on_trial(best);
        }
    }

    /// The same for a tuning that a model has thought of. Returns what to tell it.
    pub(crate) fn try_tuning(&mut self, tuning: Tuning) -> Option<String> {
        let incumbent = self.renew_trials()?;
        let replay = self.replay(tuning, &incumbent)?;
        let (gain, ticks, size) =
            (change(replay.advantage.sum()), incumbent.len(), replay.advantage.significance());
        let fate = if self.put_on_trial(replay) { "It is now on trial." } else { "No new trial was begun." };
        Some(format!(
            "Over the last {ticks} ticks it would have added {gain}, {size:.1} standard errors. {fate}"
        ))
    }

    /// Adopts a tuning that has passed, and goes back to the owner's when the one in force has lost its edge.
    #[inline]
    pub(super) fn review_tuning(&mut self, out: &mut Outbox<D>) {
        if self.is_busy() || self.domain.knobs().is_empty() {
            return;
        }
        // What a gambler who stakes nearly all would have to lose for an open gate to close.
        let floor = || libm::pow(self.settings.gate.close_at, self.settings.gate.clip);
        let trials = self.dreamer.trials.as_ref();
        if !self.settings.mind.dreams
            || trials.is_some_and(|trials| trials.lead < 1.0 && trials.lead < floor())
        {
            return self.untune(out);
        }
        let passed =
            trials.into_iter().flat_map(|trials| &trials.rivals).filter(|trial| trial.gate.is_open());
        let Some(best) = passed.max_by(|a, b| a.growth.total_cmp(&b.growth)) else { return };
        let is_uneasy = self.settings.mind.affect && self.daimon.unease(&self.experience.situation).is_some();
        if self.phase().allows(Liberty::OpenGate) && !is_uneasy && !self.paused {
            let knobs = self.domain.knobs();
            let (new, old) = (best.tuning.words(knobs), self.domain.tuning().words(knobs));
            let text = format!(
                "Run with {new}, which added {} over {old}, net of costs.",
                change(best.growth - 1.0)
            );
            let (play, tuning) = (Play::new(text, (best.began, self.now), &best.gate), best.tuning.clone());
            if self.retune(&tuning, out) {
                self.dreamer.lore.discovery.discover();
                self.dreamer.lore.play = Some(play.clone());
                self.record(Kind::Fragment, ConjectureOutcome::Held(play), out);
                self.renew_trials();
            }
        }
    }

    pub(crate) fn untune(&mut self, out: &mut Outbox<D>) {
        let written = Tuning::written(self.domain.knobs());
        self.dreamer.trials = None;
        if written != self.domain.tuning() {
            self.retune(&written, out);
        }
    }

    fn retune(&mut self, tuning: &Tuning, out: &mut Outbox<D>) -> bool {
        let Some(revision) = self.domain.retuning(tuning) else {
            self.dreamer.trials = None;
            return false;
        };
        let was_open = Vec::from_iter((0..self.rules.len()).filter(|&rule| self.is_admitted(rule)));
        self.rework(revision);
        self.restart_tuning(out);
        for rule in was_open.into_iter().filter(|&rule| !self.is_admitted(rule)) {
            out.events.push((self.now, Event::GateChanged { rule, open: false }));
        }
        let values = tuning.values(self.domain.knobs()).map(|(name, value)| (name.clone(), value.into()));
        out.events.push((self.now, Event::Tuned(values.collect())));
        for (knob, place) in tuning.point(self.domain.knobs()).into_iter().enumerate() {
            self.digest.add(self.now, Entry::Tuned, knob, [place.to_bits().into(), 0]);
        }
        true
    }

    fn is_admitted(&self, rule: usize) -> bool {
        self.evidence.as_ref().is_some_and(|evidence| evidence.is_admitted(rule))
    }

    /// The rules have changed, so what was being compared with them means nothing now.
    pub(crate) fn restart_tuning(&mut self, out: &mut Outbox<D>) {
        (self.dreamer.trials, self.dreamer.lore.landscape) = (None, Default::default());
        if let Some(play) = self.dreamer.lore.play.take() {
            self.record(Kind::Fragment, ConjectureOutcome::Retracted(play), out);
        }
    }

    /// Trials run on the costs and the limits that they began with, so they end when those may have changed.
    pub(crate) fn end_trials(&mut self) {
        self.dreamer
            .trials
            .iter_mut()
            .for_each(|trials| (trials.rivals, trials.incumbent) = Default::default());
    }

    /// After an owner's edit or an inheritance, which keep a tuning only if it still means what it did.
    pub(crate) fn recheck_tuning(&mut self, is_unchanged: bool, out: &mut Outbox<D>) {
        let is_tuned = self.domain.tuning() != Tuning::written(self.domain.knobs());
        if !is_unchanged || is_tuned != self.dreamer.lore.play.is_some() {
            self.restart_tuning(out);
        }
    }
}
