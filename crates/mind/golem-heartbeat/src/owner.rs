//! What an owner does to a running Golem: commands, and changes of rules.

use golem_mortality::Cause;

use crate::{ActionDomain, Command, Engine, Event, MAX_RULES, Outbox, Settings};

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn obey(&mut self, command: Command, out: &mut Outbox<D>) {
        match command {
            Command::Pause => self.paused = true,
            Command::Resume => self.paused = false,
            Command::Kill => self.accept_death(Cause::Killed, out),
            Command::Dissolve => self.accept_death(Cause::Dissolved, out),
            Command::Expire => self.accept_death(Cause::Expired, out),
            Command::Revoke => self.accept_death(Cause::Revoked, out),
        }
    }

    pub(crate) fn revise(&mut self, new: Settings, revision: D::Revision, out: &mut Outbox<D>) {
        // The action in flight names its rule by position.
        if self.in_flight.is_some() {
            return;
        }
        let kept = self.domain.revise(revision);
        let items = self.domain.items();
        (self.rules, self.categories) = (self.domain.rules(), self.domain.categories());
        assert!(
            self.rules.len() <= MAX_RULES && self.rules.len() == kept.len(),
            "a revision covers each rule"
        );
        self.pinned = self.categories.iter().map(|category| items[category.item].pinned).collect();

        let settings = &mut self.settings;
        (settings.life, settings.limits, settings.gate, settings.attention) =
            (new.life, new.limits, new.gate, new.attention);
        settings.life.immortal |= !settings.faculties.mortality;
        self.policy.revise(settings.limits, self.now);
        self.memory.revise(self.categories.len(), &kept);
        if let Some(life) = &mut self.life {
            life.revise(&settings.life, self.now);
        }
        if let Some(oracle) = &mut self.oracle {
            oracle.revise(&self.domain, settings.attention);
        }
        if let Some(evidence) = &mut self.evidence {
            evidence.revise(&self.domain, &self.rules, &kept, settings.gate);
        }
        out.events.push((self.now, Event::Revised { kept }));
    }
}
