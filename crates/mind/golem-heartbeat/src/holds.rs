//! What can keep a rule from adding risk. Nothing here can keep one from reducing it.

use golem_mortality::Liberty;

use crate::choice::Access;
use crate::{ActionDomain, Engine, Hold};

impl<D: ActionDomain> Engine<D> {
    #[inline]
    pub(crate) fn access(&self, rule: usize) -> Access {
        let spec = &self.rules[rule];
        if !spec.heeds && self.ceiling().is_none() {
            return Access::Open;
        }
        match self.hold(rule) {
            None => Access::Open,
            Some(Hold::Feeling(_) | Hold::Advice) => Access::held(spec),
            Some(Hold::Lesson(_) | Hold::Warning(_)) if !spec.gated => Access::held(spec),
            Some(_) => Access::Closed,
        }
    }

    /// Why a rule may not add risk, if it may not.
    pub(crate) fn hold(&self, rule: usize) -> Option<Hold> {
        let heeded = || {
            self.lesson_against(rule)
                .or(self.warning_against(rule))
                .or(self.experience.unease.map(Hold::Feeling))
        };
        self.closed_gate(rule)
            .or_else(|| self.rules[rule].heeds.then(heeded).flatten())
            .or(self.ceiling().map(|_| Hold::Advice))
    }

    pub(crate) fn closed_gate(&self, rule: usize) -> Option<Hold> {
        let phase = self.phase();
        if self.barred.get(rule) == Some(&true) {
            return Some(Hold::Phase(phase));
        }
        let evidence = self.evidence.as_ref().filter(|_| self.rules[rule].gated)?;
        let too_weak = !evidence.is_admitted(rule) || !phase.allows(Liberty::Venture);
        evidence.unproven(rule).or(too_weak.then_some(Hold::Phase(phase)))
    }

    /// Where lessons disagree, the one with the largest effect stands.
    fn lesson_against(&self, rule: usize) -> Option<Hold> {
        let strongest =
            self.settings.mind.memory.then(|| self.grimoire.lessons(rule, self.experience.signs).next());
        strongest.flatten().filter(|lesson| lesson.effect < 0.0).map(|&lesson| Hold::Lesson(lesson))
    }
}
