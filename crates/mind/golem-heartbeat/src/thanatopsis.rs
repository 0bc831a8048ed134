//! Birth, ageing, the four phases of death, and succession.

use golem_mortality::{Cause, Life, OnDeath, Stage};

use crate::digest::{self, Entry};
use crate::{ActionDomain, Engine, Event, Outbox, Source};

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn begin(&mut self, out: &mut Outbox<D>) {
        if self.life.is_some() {
            return;
        }
        // A testament tells of a life, and not of the warm-up before it.
        self.chronicle = self.chronicle.blank();
        let generation = self.generation;
        self.life = Some(Life::new(&self.settings.life, self.settings.seed, generation, self.now));
        self.domain.begin_life(self.now);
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
                    [Stage::Acceptance, Stage::Settlement].map(|stage| (self.now, Event::Dying(stage))),
                );
            }
            self.die_if_settled(out);
        }
    }

    /// A Golem that must close its position lives on until it has.
    pub(crate) fn die_if_settled(&mut self, out: &mut Outbox<D>) {
        let closes = match self.dying_of {
            None => return,
            Some(Cause::Killed | Cause::Revoked) => false,
            Some(Cause::Dissolved) => true,
            Some(_) => self.settings.life.on_death == OnDeath::Close,
        };
        if !(closes && (self.in_flight.is_some() || self.domain.standing().exposure > 0.0)) {
            self.die(out);
        }
    }

    pub(crate) fn hasten(&mut self, out: &mut Outbox<D>) {
        let Some(by) = self.dying_of.filter(|_| self.in_flight.is_none()).map(Source::settling) else {
            return;
        };
        match self.simulate(self.domain.reduce_to(0.0)).and_then(|action| self.validate(action)) {
            Ok(permit) => {
                self.digest.add(self.now, Entry::Ordered, digest::source(by), D::digest(permit.action()));
                self.execute(by, permit, out);
            }
            Err(_) => self.die(out),
        }
    }

    pub(crate) fn die(&mut self, out: &mut Outbox<D>) {
        self.age(out);
        let (cause, life) = self.dying_of.take().zip(self.life.take()).expect("only the dying die");
        let now = self.now;
        self.experience.unease = None;
        out.events.push((now, Event::Dying(Stage::Reflection)));
        self.end_episode();
        self.close_advice();
        let mut testament = self.testament(&life, cause);

        out.events.push((now, Event::Dying(Stage::Legacy)));
        self.bequeath(cause, out);
        testament.findings.legacy = self.legacy();
        self.digest.add(now, Entry::Died, cause as u8, [0, 0]);
        out.events.push((now, Event::Died(Box::new(testament))));

        // With no credit left, there is nothing for an heir to live on unless the owner adds more.
        let hands_over = self.settings.life.on_death == OnDeath::HandOver && cause != Cause::Economic;
        let ended_by_owner =
            matches!(cause, Cause::Killed | Cause::Dissolved | Cause::Expired | Cause::Revoked);
        if (hands_over || self.settings.always_succeed) && !ended_by_owner {
            self.begin(out);
        }
    }
}
