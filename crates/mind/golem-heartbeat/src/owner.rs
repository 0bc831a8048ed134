//! What an owner does to a running Golem: commands, and changes of rules.

use golem_mortality::Cause;

use crate::choice::Lane;
use crate::counsel::Standing;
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
            Command::Destroy => self.accept_death(Cause::Destroyed, out),
        }
    }

    pub(crate) fn revise(&mut self, new: Settings, revision: D::Revision, out: &mut Outbox<D>) {
        // An open action names its rule by position.
        if self.is_busy() {
            return;
        }
        let settings = &mut self.settings;
        (settings.life, settings.limits, settings.gate, settings.attention, settings.mind) =
            (new.life, new.limits, new.gate, new.attention, new.mind);
        settings.settle();
        self.impose_limits();
        self.end_trials();
        if let Some(life) = &mut self.life {
            life.revise(&self.settings.life, self.now);
        }
        let (knobs, rules) = (self.domain.knobs().to_vec(), self.rules.len());
        let kept = self.rework(revision);
        let is_unchanged = knobs == self.domain.knobs() && kept.iter().copied().eq((0..rules).map(Some));
        out.events.push((self.now, Event::Revised { kept }));
        self.recheck_tuning(is_unchanged, out);
    }

    /// The owner's limits, and the archetype's where those are tighter.
    pub(crate) fn impose_limits(&mut self) {
        let own = self.settings.limits;
        let limits =
            self.model_setup().map_or(own, |model_setup| own.tightened(&model_setup.roster.lead().limits));
        if limits != *self.policy.limits() {
            self.end_trials();
        }
        self.policy.revise(limits, self.now);
    }

    /// Has the domain take on a change, and every faculty follow it.
    pub(crate) fn rework(&mut self, revision: D::Revision) -> Vec<Option<usize>> {
        self.end_episode();
        self.unfinished.clear();
        self.queued_stops.clear();
        self.skipped_lanes.clear();
        let (before, kept) = (self.rules.len(), self.domain.revise(revision));
        let items = self.domain.items();
        (self.rules, self.categories) = (self.domain.rules(), self.domain.categories());
        assert!(
            self.rules.len() <= MAX_RULES && self.rules.len() == kept.len(),
            "a revision covers each rule"
        );
        self.lanes = Lane::all(&self.rules);
        self.pinned = self.categories.iter().map(|category| items[category.item].pinned).collect();

        self.chronicle.revise(self.categories.len(), &kept);
        self.follow_subjects(&Vec::from_iter((0..kept.len()).filter(|&rule| kept[rule].is_none())));
        if let Some(oracle) = &mut self.oracle {
            oracle.revise(&self.domain, self.settings.attention);
        }
        self.reconsider_hearsay();
        if let Some(evidence) = &mut self.evidence {
            evidence.revise(&self.domain, &self.rules, &kept, self.settings.gate);
        }
        let standing = &mut self.counsel.standing;
        [&mut standing.widths, &mut standing.ceilings]
            .into_iter()
            .for_each(|gate| gate.revise(self.settings.gate, 2));
        if !kept.iter().copied().eq((0..before).map(Some)) {
            // What its ceilings added to other rules says nothing about these.
            *standing = Standing::new(self.settings.gate);
        }
        kept
    }
}
