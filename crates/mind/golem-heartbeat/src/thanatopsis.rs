//! Birth, ageing, the four phases of death, and succession.

use golem_mortality::{Cause, DeathStage, Life, OnDeath};

use crate::digest::Entry;
use crate::{ActionDomain, Engine, Event, Outbox};

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn begin(&mut self, out: &mut Outbox<D>) {
        if self.life.is_some() {
            return;
        }
        // A testament tells of a life, and not of the warm-up before it.
        self.chronicle = self.chronicle.blank();
        let generation = self.generation;
        if let Some(evidence) = self.evidence.as_mut().filter(|_| self.ticks == 0) {
            evidence.begin(&self.domain, &self.rules, self.settings.gate, generation > 0);
        }
        self.life = Some(Life::new(&self.settings.life, self.settings.seed, generation, self.now));
        self.domain.begin_life(self.now);
        self.policy.begin(self.now, self.domain.standing().equity);
        out.events.push((self.now, Event::Born { generation }));
    }

    /// Pays for the time that has passed, and moves the clocks.
    #[inline]
    pub(crate) fn age(&mut self, out: &mut Outbox<D>) {
        let Some(life) = self.life.as_mut().filter(|_| self.settings.faculties.mortality) else {
            return;
        };
        let phase = life.phase();
        self.domain.charge(life.live_until(self.now));
        if life.phase() != phase {
            out.events.push((self.now, Event::PhaseChanged(life.phase())));
        }
    }

    #[inline]
    pub(crate) fn accept_death_if_due(&mut self, out: &mut Outbox<D>) {
        if self.dying_of.is_none()
            && let Some(cause) = self.life.as_ref().and_then(Life::cause_of_death)
        {
            self.accept_death(cause, out);
        }
    }

    /// An owner's word overrides a death that is already under way.
    pub(crate) fn accept_death(&mut self, cause: Cause, out: &mut Outbox<D>) {
        if self.life.is_some() {
            if self.dying_of.replace(cause).is_none() {
                out.events.extend(
                    [DeathStage::Acceptance, DeathStage::Settlement]
                        .map(|stage| (self.now, Event::Dying(stage))),
                );
            }
            self.die_if_settled(out);
        }
    }

    fn hands_over(&self, cause: Cause) -> bool {
        self.settings.life.on_death.hands_over(cause)
    }

    fn has_heir(&self, cause: Cause) -> bool {
        self.hands_over(cause) || (self.settings.always_succeed && !is_owners_doing(cause))
    }

    fn closes(&self, cause: Cause) -> bool {
        let on_death = self.settings.life.on_death;
        let has_stop = self.domain.has_stop() || self.settings.limits.bounds_loss();
        cause == Cause::Dissolved
            || on_death == OnDeath::Close
            || (!self.has_heir(cause) && on_death.sells_with_no_heir(has_stop))
    }

    /// What it has still to do before it dies of this.
    pub(crate) fn settlement(&self, cause: Cause) -> Option<D::Intent> {
        let sale =
            (self.closes(cause) && self.domain.standing().exposure > 0.0).then(|| self.domain.reduce_to(0.0));
        let unwinding = self.domain.unwinding().filter(|_| !self.hands_over(cause));
        // A sale frees what it needs, and must not wait on a lender that has no cash to pay out.
        sale.filter(|&sale| self.simulate(sale).is_ok()).or(unwinding).or(sale).filter(|_| !is_sudden(cause))
    }

    /// A Golem that must close its position lives on until it has.
    pub(crate) fn die_if_settled(&mut self, out: &mut Outbox<D>) {
        let Some(cause) = self.dying_of else { return };
        // An order in flight may open something that has to be closed in turn.
        let may_open = self.closes(cause) || (self.domain.can_open_positions() && !self.hands_over(cause));
        let must_wait = self.is_busy() && may_open && !is_sudden(cause);
        if !must_wait && self.settlement(cause).is_none() {
            self.die(out);
        }
    }

    pub(crate) fn die(&mut self, out: &mut Outbox<D>) {
        if let Some(script) = &mut out.script {
            let Some(recorded) = script.death.take() else { return };
            self.dying_of = Some(recorded);
        }
        self.age(out);
        let (cause, life) = self.dying_of.take().zip(self.life.take()).expect("only the dying die");
        let now = self.now;
        self.experience.unease = None;
        if self.settings.life.on_death != OnDeath::HandOver || is_owners_doing(cause) {
            self.unfinished.clear();
        }
        out.events.push((now, Event::Dying(DeathStage::Reflection)));
        self.end_episode();
        self.close_advice();
        let mut testament = self.testament(&life, cause);

        out.events.push((now, Event::Dying(DeathStage::Legacy)));
        self.bleed(&testament, out);
        self.bequeath(cause, out);
        testament.findings.legacy = self.legacy();
        self.digest.add(now, Entry::Died, cause as usize, [0, 0]);
        out.events.push((now, Event::Died(Box::new(testament))));

        if self.has_heir(cause) && out.script.as_ref().is_none_or(|script| script.allows_heir) {
            self.begin(out);
        }
    }
}

/// Whether it may send nothing more.
fn is_sudden(cause: Cause) -> bool {
    matches!(cause, Cause::Killed | Cause::Revoked)
}

fn is_owners_doing(cause: Cause) -> bool {
    is_sudden(cause) || matches!(cause, Cause::Dissolved | Cause::Expired | Cause::Destroyed)
}
