//! The nine steps of a tick.

use golem_context::ModelTier;
use golem_mortality::{Liberty, Life, Phase};
use golem_safety::{Assess, Breach, Permit, Risk};

use crate::choice::choose;
use crate::digest::{self, Entry};
use crate::engine::InFlight;
use crate::{
    ActionDomain, DecisionCycleRecord, Effect, EffectId, Engine, Event, HeldBack, MAX_RULES, Outbox, Recall,
    Refusal, RuleOutcome, Source, Verdict, Verification,
};

/// What the gate step leaves for the rest.
struct Gated<I> {
    rules: [RuleOutcome; MAX_RULES],
    held_back: Option<HeldBack>,
    wish: Wish<I>,
}

enum Wish<I> {
    Nothing,
    Busy(EffectId),
    Content(usize),
    Act(Source, I),
}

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
        let gated = self.gate(breach, out);
        let verdict = match gated.wish {
            Wish::Nothing => Verdict::Idle,
            Wish::Busy(id) => Verdict::Busy(id),
            Wish::Content(rule) => Verdict::Content(rule),
            Wish::Act(by, intent) => match self.simulate(intent).and_then(|action| self.validate(action)) {
                Ok(permit) => self.execute(by, permit, out),
                Err(why) => Verdict::Refused { by, why },
            },
        };
        let verified = self.verify();
        self.reflect(recall, &gated, verdict, verified, out);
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
        self.policy.watch(self.now, self.domain.standing())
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

    /// 4. Find who decides: a death, then a limit, then the first rule that holds and may act, and then a
    ///    model that has earned its say.
    fn gate(&mut self, breach: Option<Breach>, out: &mut Outbox<D>) -> Gated<D::Intent> {
        let may_open = self.phase().allows(Liberty::OpenGate);
        if let Some(evidence) = &mut self.evidence {
            evidence.admit(may_open, |rule, open| {
                self.digest.add(self.now, Entry::GateChanged, rule as u8, [open.into(), 0]);
                out.events.push((self.now, Event::GateChanged { rule, open }));
            });
        }
        let mut gated =
            Gated { rules: [RuleOutcome::Unread; MAX_RULES], held_back: None, wish: Wish::Nothing };
        if let Some(in_flight) = &self.in_flight {
            gated.wish = Wish::Busy(in_flight.id);
        } else if let Some(cause) = self.dying_of {
            gated.wish = Wish::Act(
                Source::settling(cause),
                self.settlement(cause).unwrap_or(self.domain.reduce_to(0.0)),
            );
        } else if let Some((limit, intent)) =
            self.domain.emergency().filter(|&(_, intent)| self.simulate(intent).is_ok())
        {
            gated.wish = Wish::Act(Source::Limit(limit), intent);
        } else if let Some(Breach { limit, reduce_to, .. }) = breach.filter(|breach| self.can_mend(breach)) {
            gated.wish = Wish::Act(Source::Limit(limit), self.domain.reduce_to(reduce_to));
        } else {
            let choice = choose(
                &self.rules,
                |rule| self.domain.consider(rule, None, self.now, self.policy.limits()),
                |rule| self.access(rule),
                |_, intent| !self.would_pass(intent),
                |rule, outcome| gated.rules[rule] = outcome,
            );
            gated.held_back = choice.blocked.and_then(|rule| Some(HeldBack { rule, hold: self.hold(rule)? }));
            let unfinished = self.unfinished.is_some().then(|| self.resume(choice.decided)).flatten();
            gated.wish = match (choice.decided, self.advised_cut()) {
                _ if let Some((by, intent)) = unfinished => Wish::Act(by, intent),
                (Some((rule, Some(intent))), _) => Wish::Act(Source::Rule(rule), intent),
                (_, Some(intent)) => Wish::Act(Source::Model, intent),
                (Some((rule, None)), _) => Wish::Content(rule),
                (None, _) => Wish::Nothing,
            };
        }
        gated
    }

    /// The step of a rule's action that came to nothing, if it should be tried now. The steps before it may have ended
    /// the rule's condition, so nothing else would ask for it. An exit yields only to another, and is kept until it is
    /// done. Any other step is tried once, if no rule has a say.
    fn resume(&mut self, decided: Option<(usize, Option<D::Intent>)>) -> Option<(Source, D::Intent)> {
        let is_exit = |intent| self.simulate(intent).ok().map(|action| action.assess().risk == Risk::Reduces);
        let step = self.unfinished?;
        let (is_kept, yields) = match is_exit(step.1) {
            Some(true) => (true, decided.and_then(|(_, intent)| is_exit(intent?)) == Some(true)),
            Some(false) => (false, decided.is_some()),
            None => (false, true),
        };
        self.unfinished.take_if(|_| !is_kept);
        (!yields).then_some(step)
    }

    /// A trim too small to be worth its cost must not stand in the way of the owner's own exit.
    fn can_mend(&self, breach: &Breach) -> bool {
        self.simulate(self.domain.reduce_to(breach.reduce_to)).is_ok()
    }

    /// Whether steps 5 and 6 would let an intent through, and it is likely to be carried out.
    fn would_pass(&self, intent: D::Intent) -> bool {
        let check = |action: D::Action| {
            !self.domain.is_doubtful(&action)
                && self.fit_for(&action).is_ok()
                && self.policy.check(&action, self.now).is_ok()
        };
        self.simulate(intent).is_ok_and(check)
    }

    /// 5. Work out the exact action and what it should yield.
    pub(crate) fn simulate(&self, intent: D::Intent) -> Result<D::Action, Refusal> {
        self.domain
            .simulate(intent, self.policy.limits())
            .map_err(|reason| Refusal::Infeasible(reason.into()))
    }

    /// 6. Hold it to a pause, the Golem's phase and the owner's limits.
    pub(crate) fn validate(&mut self, action: D::Action) -> Result<Permit<D::Action>, Refusal> {
        self.fit_for(&action)?;
        self.policy.authorize(action, self.now).map_err(Refusal::Limit)
    }

    fn fit_for(&self, action: &D::Action) -> Result<(), Refusal> {
        let phase = self.phase();
        let allowed = match action.assess().risk {
            Risk::Opens | Risk::Adds if self.paused => return Err(Refusal::Paused),
            Risk::Opens => phase.allows(Liberty::OpenPosition),
            Risk::Adds => phase.allows(Liberty::AddToPosition),
            Risk::Reduces => true,
        };
        if allowed { Ok(()) } else { Err(Refusal::Phase(phase)) }
    }

    /// 7. Hand it to the host.
    pub(crate) fn execute(
        &mut self,
        by: Source,
        permit: Permit<D::Action>,
        out: &mut Outbox<D>,
    ) -> Verdict<D::Action> {
        self.effects += 1;
        let (id, action) = (EffectId(self.effects), permit.action().clone());
        if let Source::Rule(rule) = by {
            self.domain.sent(rule, Some(self.now));
        }
        self.in_flight = Some(InFlight { id, by, action: action.clone() });
        out.effects.push(Effect::Act { id, permit });
        Verdict::Ordered { by, id, action }
    }

    /// 8. Set the last action's receipt beside its simulation. This tick's arrives as a later input.
    fn verify(&mut self) -> Option<Verification> {
        self.settled.take()
    }

    /// 9. Remember the tick, ask a model if it was a surprise, publish its record, and do the slow work that is due.
    fn reflect(
        &mut self,
        recall: Recall,
        gated: &Gated<D::Intent>,
        verdict: Verdict<D::Action>,
        verified: Option<Verification>,
        out: &mut Outbox<D>,
    ) {
        let now = self.now;
        match &verdict {
            Verdict::Ordered { by, action, .. } => {
                self.digest.add(now, Entry::Ordered, digest::source(*by), D::digest(action));
            }
            Verdict::Refused { by, .. } => self.digest.add(now, Entry::Refused, digest::source(*by), [0, 0]),
            _ => {}
        }
        self.chronicle.note(&verdict, gated.held_back.map(|held_back| held_back.rule));
        let mut tier = ModelTier::T0;
        if self.settings.faculties.mind {
            self.experience.note(&verdict);
            tier = self.consult(out);
        }
        self.speak(&verdict, out);
        let unsettleable = matches!(verdict, Verdict::Refused { by: Source::Death | Source::Dissolve, .. });
        let life = self.life.as_mut().expect("only the living decide");
        life.tick();
        self.ticks += 1;
        let surprise = self.surprise.take();
        let record = || DecisionCycleRecord {
            generation: life.generation(),
            phase: life.phase(),
            vitality: life.vitality().level(),
            standing: self.domain.standing(),
            surprise,
            recall,
            emotion: self.settings.mind.affect.then(|| golem_daimon::Emotion::of(self.daimon.emotion())),
            tier,
            rules: gated.rules,
            held_back: gated.held_back,
            verdict,
            verified,
            notes: self.domain.notes(),
        };
        if out.routine {
            out.events.push((now, Event::Cycle(record())));
        }
        if unsettleable {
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
