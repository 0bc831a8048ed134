//! The nine steps of a tick.

use golem_context::ModelTier;
use golem_mortality::{Liberty, Life, Phase};
use golem_safety::Breach;

use crate::digest::{self, Entry};
use crate::gating::Gated;
use crate::{
    ActionDomain, DecisionCycleRecord, Engine, Event, Outbox, Recall, RuleOutcome, Source, Verdict,
    Verification,
};

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn heartbeat(&mut self, observation: &D::Observation, out: &mut Outbox<D>) {
        let breach = self.observe(observation, out);
        self.run_trials(observation);
        if !self.clock.theta(self.now, self.domain.is_decisive() || breach.is_some()) {
            return;
        }
        let recall = self.retrieve(out);
        self.analyze(out);
        if self.life.is_none() {
            return;
        }
        let mut gated = Gated::new(self.rules.len());
        self.gate(breach, &mut gated, out);
        let verdicts = self.simulate_validate_execute(&mut gated, out);
        let verified = self.verify();
        self.reflect(recall, &mut gated, &verdicts, verified, out);
    }

    /// 1. Take in the world, grade what it settles, pay for the time that passed, and check the limits.
    fn observe(&mut self, observation: &D::Observation, out: &mut Outbox<D>) -> Option<Breach> {
        self.domain.observe(self.now, observation);
        if let Some(oracle) = &mut self.oracle {
            oracle.resolve(self.now, &self.domain, |resolution| {
                let category = resolution.prediction.category;
                if let Some(grade) = resolution.grade.filter(|_| self.pinned[category]) {
                    self.clock.startle(grade.surprise);
                    if self.settings.faculties.mind && self.life.is_some() {
                        self.experience.grade(&resolution.prediction, &grade);
                    }
                    self.surprise = Some(grade.surprise.max(self.surprise.unwrap_or(0.0)));
                    if let Some(life) = self.life.as_mut().filter(|_| category == 0) {
                        life.grade(grade.hit, grade.score, grade.naive_score);
                    }
                }
                self.chronicle.grade(&resolution);
                if out.routine {
                    out.events.push((self.now, Event::Resolved(resolution)));
                }
            });
        }
        self.life.as_ref()?;
        self.age(out);
        self.watch_limits()
    }

    #[inline]
    pub(crate) fn watch_limits(&mut self) -> Option<Breach> {
        let standing = self.domain.standing();
        let equity = self.domain.equity_bounds().unwrap_or([standing.equity; 2]);
        self.policy.watch_within(self.now, equity, standing.exposure)
    }

    /// 2. Add the last tick's outcome to the record, feel it, face the clocks, and recall times like these. An
    ///    heir that is born here recalls its own record, and takes the rest of the tick.
    fn retrieve(&mut self, out: &mut Outbox<D>) -> Recall {
        let remembers = self.settings.mind.memory && self.life.is_some();
        self.kin.iter_mut().for_each(|kin| kin.hearsay.tick());
        let mandates = self.evidence.as_mut().map(|evidence| {
            evidence.weigh(&self.domain, |rule, gain, growth| {
                self.chronicle.credit(rule, gain, growth);
                self.kin.iter_mut().for_each(|kin| kin.hearsay.credit(rule, gain));
                if remembers {
                    self.experience.credit(&mut self.grimoire, rule, self.experience.signs, gain);
                }
            })
        });
        if self.settings.faculties.mind {
            self.grade_ceiling(mandates.unwrap_or(0.0));
            self.perceive(out);
        }
        self.accept_death_if_due(out);
        Recall { episode: self.experience.recalled(), ..self.chronicle.recall(self.domain.regime()) }
    }

    /// 3. Predict, and let the shadows decide.
    fn analyze(&mut self, out: &mut Outbox<D>) {
        let now = self.now;
        let pinned_only = !self.phase().allows(Liberty::Explore);
        let (first_forecast, width) = (self.rules.len(), self.width());
        let predictions = self.oracle.as_mut().map_or(&[][..], |oracle| {
            let stretch = |category: usize| {
                let learned = (self.settings.mind.memory && !self.domain.reads(category))
                    .then(|| self.experience.stretch(&self.grimoire, first_forecast + category));
                learned.unwrap_or(1.0) * width.filter(|_| category == 0).map_or(1.0, |width| width.applied)
            };
            oracle.predict(now, &self.domain, pinned_only, stretch);
            if self.settings.faculties.mind {
                self.experience.sample(oracle.current(), &self.pinned, width);
            }
            oracle.current()
        });
        for &prediction in predictions.iter().flatten().filter(|_| out.routine) {
            out.events.push((now, Event::Predicted(prediction)));
        }
        self.domain.analyze(predictions);
        if let Some(evidence) = &mut self.evidence {
            evidence.rehearse(&self.domain, &self.rules, now, self.policy.limits());
            self.rehearse_ceiling();
        }
    }

    // 4. The gate, which finds what is wanted in each lane, is in `gating.rs`.

    /// 5 to 7. Work out each wish exactly, hold it to the limits, and hand it to the host. Each is sized beside those
    /// before it. Returns a verdict for each, orders first.
    #[inline]
    fn simulate_validate_execute(
        &mut self,
        gated: &mut Gated<D::Intent>,
        out: &mut Outbox<D>,
    ) -> Vec<Verdict<D::Action>> {
        let (mut verdicts, wanted, was_busy) = (Vec::new(), gated.wishes.len(), self.is_busy());
        let mut place = 0;
        while let Some(&wish) = gated.wishes.get(place) {
            place += 1;
            let verdict = match self.simulate(wish.intent) {
                // It goes last, so that nothing is sized on it and nothing waits for it.
                Ok(action) if place <= wanted && wanted > 1 && self.domain.is_doubtful(&action) => {
                    gated.wishes.push(wish);
                    continue;
                }
                Ok(action) => self.execute(wish.by, action, out),
                // The open actions may be doing all that a limit or a death calls for.
                Err(_) if was_busy && !matches!(wish.by, Source::Rule(_)) => None,
                Err(why) => Some(Verdict::Refused { by: wish.by, why }),
            };
            if let (None, Source::Rule(rule)) = (&verdict, wish.by) {
                gated.rules[rule] = RuleOutcome::Queued;
            }
            verdicts.extend(verdict);
        }
        if verdicts.len() > 1 {
            verdicts.sort_by_key(|verdict| matches!(verdict, Verdict::Refused { .. }));
        }
        verdicts
    }

    /// 8. Set the last action's receipt beside its simulation. This tick's arrives as a later input.
    fn verify(&mut self) -> Option<Verification> {
        self.settled.take()
    }

    /// 9. Remember the tick, ask a model if it was a surprise, publish its record, and do the slow work that is due.
    fn reflect(
        &mut self,
        recall: Recall,
        gated: &mut Gated<D::Intent>,
        verdicts: &[Verdict<D::Action>],
        verified: Option<Verification>,
        out: &mut Outbox<D>,
    ) {
        let now = self.now;
        // Verdicts hold whole actions, and are too large to move about on every tick.
        let quiet = match (self.open.first(), gated.content.first()) {
            (Some(open), _) => Verdict::Busy(open.id),
            (None, Some(&rule)) => Verdict::Content(rule),
            (None, None) => Verdict::Idle,
        };
        let (verdict, further) = verdicts.split_first().unwrap_or((&quiet, &[]));
        if let Verdict::Refused { by, .. } = *verdict {
            self.digest.add(now, Entry::Refused, digest::source(by), [0, 0]);
        }
        self.chronicle.note_rules(&gated.content, &gated.held_back);
        self.chronicle.note(verdict);
        further.iter().for_each(|verdict| self.chronicle.note(verdict));
        let mut tier = ModelTier::T0;
        if self.settings.faculties.mind {
            self.experience.note(verdict, further);
            tier = self.consult(out);
        }
        self.speak(verdict, out);
        let unsettleable = matches!(verdict, Verdict::Refused { by: Source::Death | Source::Dissolve, .. });
        let life = self.life.as_mut().expect("only the living decide");
        life.tick();
        self.ticks += 1;
        let surprise = self.surprise.take();
        let held_back = (!gated.held_back.is_empty()).then(|| gated.held_back.remove(0));
        let cycle = || {
            (
                now,
                Event::Cycle(DecisionCycleRecord {
                    generation: life.generation(),
                    phase: life.phase(),
                    vitality: life.vitality().level(),
                    standing: self.domain.standing(),
                    surprise,
                    recall,
                    emotion: self
                        .settings
                        .mind
                        .affect
                        .then(|| golem_daimon::Emotion::of(self.daimon.emotion())),
                    tier,
                    rules: std::mem::take(&mut gated.rules),
                    held_back,
                    also_held_back: std::mem::take(&mut gated.held_back),
                    verdict: verdict.clone(),
                    also: further.to_vec(),
                    verified,
                    notes: self.domain.notes(),
                }),
            )
        };
        if out.routine {
            // This builds it in place, where `push` would copy it.
            out.events.extend(std::iter::once_with(cycle));
        }
        if unsettleable && !self.is_busy() {
            self.die(out);
        }
        let is_slow = self.clock.delta(now);
        if self.settings.faculties.mind && self.life.is_some() {
            self.curate_if_due(out);
            self.rest(is_slow, out);
        }
        if is_slow {
            if let Some(oracle) = &mut self.oracle {
                oracle.refocus(|item, tier| out.events.push((now, Event::AttentionChanged { item, tier })));
            }
            if out.routine {
                self.publish(out);
            }
        }
    }

    pub(crate) fn phase(&self) -> Phase {
        self.life.as_ref().map_or(Phase::Thriving, Life::phase)
    }
}
