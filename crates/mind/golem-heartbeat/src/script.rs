//! Living through the past again without deciding it again.
//!
//! A host rebuilds a lost or outdated state by giving the engine its old inputs. This version of the engine might
//! decide them otherwise, so each comes with a [`Script`] of what was decided then. The engine learns and ages as
//! usual, but it sends the recorded actions and no others, dies when the record says so, and is given no permit.

use golem_mortality::Cause;

use crate::{ActionDomain, EffectId, Engine, Outbox, Source, Verdict};

/// An action that was sent at the time.
#[derive(Clone, Debug)]
pub struct RecordedAction<A> {
    /// The id that it had.
    pub id: EffectId,
    /// Who wanted it, if the record says.
    pub by: Option<Source>,
    /// Its [digest](ActionDomain::digest).
    pub digest: [i128; 2],
    /// The action, if the record has all of it. One that it lacks is sent only if this version wants the very same.
    pub action: Option<A>,
}

/// What the engine decided on one input, as it was recorded then.
#[derive(Clone, Debug)]
pub struct Script<A> {
    /// The actions that it sent, in order.
    pub actions: Vec<RecordedAction<A>>,
    /// What a Golem died of, if one died.
    pub death: Option<Cause>,
    /// Whether that death may be followed at once by a birth.
    pub allows_heir: bool,
}

impl<A> Default for Script<A> {
    /// The script of an input on which nothing was decided.
    fn default() -> Self {
        Self { actions: Vec::new(), death: None, allows_heir: false }
    }
}

impl<D: ActionDomain> Engine<D> {
    /// Does whatever is left of the outbox's script, and removes it. The engine then decides freely again.
    pub fn finish_script(&mut self, out: &mut Outbox<D>) {
        let Some(script) = &mut out.script else { return };
        let death = script.death;
        for RecordedAction { id, by, action, .. } in std::mem::take(&mut script.actions) {
            self.effects = self.effects.max(id.0);
            let Some(action) = action else { continue };
            // With no sender on record, the first rule of its lane stands in.
            let lane = self.domain.lane_of(&action);
            let first_rule = self.rules.iter().position(|rule| Some(rule.lane) == lane);
            self.policy.count(&action, self.now);
            self.open_action(id, by.or(first_rule.map(Source::Rule)).unwrap_or(Source::Death), action, out);
        }
        if death.is_some() && self.life.is_some() {
            self.dying_of = death;
            self.die(out);
        }
        out.script = None;
    }

    /// Sends the recorded action of this one's lane in its place, if there is one.
    pub(crate) fn execute_as_recorded(
        &mut self,
        by: Source,
        action: D::Action,
        out: &mut Outbox<D>,
    ) -> Option<Verdict<D::Action>> {
        let (actions, lane) = (&mut out.script.as_mut()?.actions, self.domain.lane_of(&action));
        let is_same = |recorded: &RecordedAction<D::Action>| recorded.digest == D::digest(&action);
        let same_lane = |recorded: &RecordedAction<D::Action>| {
            recorded.action.as_ref().is_some_and(|action| self.domain.lane_of(action) == lane)
        };
        let place = actions.iter().position(is_same).or_else(|| actions.iter().position(same_lane))?;
        let recorded = actions.remove(place);
        // Its own action also knows what is to follow it, which the record does not keep.
        let action = if is_same(&recorded) { action } else { recorded.action? };
        self.policy.count(&action, self.now);
        Some(self.open_action(recorded.id, recorded.by.unwrap_or(by), action, out))
    }
}
