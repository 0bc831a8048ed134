//! Actions from the moment that they are wanted until their outcome. Any number can be open, one in each lane.

use golem_core::Untrusted;
use golem_mortality::Liberty;
use golem_safety::{Assess, Permit, Risk};
use serde::{Deserialize, Serialize};

use crate::digest::{self, Entry};
use crate::{ActionDomain, Effect, EffectId, Engine, Event, Outbox, Refusal, Source, Verdict, Verification};

/// An action that waits for its [`Input::Outcome`](crate::Input::Outcome).
#[derive(Serialize, Deserialize)]
pub(crate) struct OpenAction<A> {
    pub(crate) id: EffectId,
    pub(crate) by: Source,
    /// The lane that must wait for it, or `None` if all must.
    lane: Option<usize>,
    pub(crate) action: A,
}

impl<D: ActionDomain> Engine<D> {
    /// Whether any action waits for its outcome.
    #[inline]
    pub fn is_busy(&self) -> bool {
        !self.open.is_empty()
    }

    /// The actions that wait for their outcomes, oldest first.
    pub fn open_actions(&self) -> impl Iterator<Item = (EffectId, &D::Action)> {
        self.open.iter().map(|open| (open.id, &open.action))
    }

    /// Another permit for an action that is still open: after a restart, or because the last was spent on an attempt
    /// that has to be replaced. There is none for more risk once a loss limit has stopped the Golem.
    pub fn renew_permit(&self, id: EffectId) -> Option<Permit<D::Action>> {
        let open = self.open.iter().find(|open| open.id == id)?;
        self.policy.renew(open.action.clone()).ok()
    }

    /// Whether a lane may act. `None` asks about all lanes at once.
    #[inline]
    pub(crate) fn is_free(&self, lane: Option<usize>) -> bool {
        self.open.iter().all(|open| open.lane.zip(lane).is_some_and(|(taken, wanted)| taken != wanted))
    }

    pub(crate) fn is_adding_risk_in(&self, lane: usize) -> bool {
        let mut in_lane = self.open.iter().filter(|open| open.lane.is_none_or(|taken| taken == lane));
        in_lane.any(|open| open.action.assess().risk != Risk::Reduces)
    }

    /// 5. Work out the exact action and what it should yield.
    pub(crate) fn simulate(&self, intent: D::Intent) -> Result<D::Action, Refusal> {
        self.domain
            .simulate(intent, self.policy.limits())
            .map_err(|reason| Refusal::Infeasible(reason.into()))
    }

    /// 6. Hold it to a pause, the Golem's phase and the owner's limits.
    pub(crate) fn validate(&self, action: &D::Action) -> Result<(), Refusal> {
        let phase = self.phase();
        let is_strong_enough = match action.assess().risk {
            Risk::Opens | Risk::Adds if self.paused => return Err(Refusal::Paused),
            Risk::Opens => phase.allows(Liberty::OpenPosition),
            Risk::Adds => phase.allows(Liberty::AddToPosition),
            Risk::Reduces => true,
        };
        if !is_strong_enough {
            return Err(Refusal::Phase(phase));
        }
        self.policy.check(action, self.now).map_err(Refusal::Limit)
    }

    /// 7. Hand it to the host, if it is valid. There is no verdict if it must wait for another action in its lane.
    pub(crate) fn execute(
        &mut self,
        by: Source,
        action: D::Action,
        out: &mut Outbox<D>,
    ) -> Option<Verdict<D::Action>> {
        if !self.is_free(self.domain.lane_of(&action)) {
            return None;
        }
        if let Err(why) = self.validate(&action) {
            return Some(Verdict::Refused { by, why });
        }
        if out.script.is_some() {
            return self.execute_as_recorded(by, action, out);
        }
        let permit = self.policy.authorize(action, self.now).expect("it has just been validated");
        let id = EffectId(self.effects + 1);
        let verdict = self.open_action(id, by, permit.action().clone(), out);
        if !out.is_unread {
            out.effects.push(Effect::Act { id, permit });
        }
        Some(verdict)
    }

    pub(crate) fn open_action(
        &mut self,
        id: EffectId,
        by: Source,
        action: D::Action,
        out: &mut Outbox<D>,
    ) -> Verdict<D::Action> {
        self.effects = self.effects.max(id.0);
        // A host that keeps no record has no use for the hash of its decisions either.
        if out.routine {
            self.digest.add(self.now, Entry::Ordered, digest::source(by), D::digest(&action));
        }
        if let Source::Rule(rule) = by {
            self.domain.sent(rule, Some(self.now));
        }
        self.domain.reserve(&action);
        self.open.push(OpenAction { id, by, lane: self.domain.lane_of(&action), action: action.clone() });
        if !out.is_unread {
            out.events.push((self.now, Event::Ordered { id, by, action: action.clone() }));
        }
        Verdict::Ordered { by, id, action }
    }

    pub(crate) fn outcome(
        &mut self,
        id: EffectId,
        result: Result<D::Receipt, Untrusted>,
        out: &mut Outbox<D>,
    ) {
        let Some(place) = self.open.iter().position(|open| open.id == id) else { return };
        let OpenAction { by, action, .. } = self.open.remove(place);
        // An exit may have been waiting for this lane. One that has itself come to nothing is the host's to ask for again.
        let was_exit = matches!(by, Source::Limit(limit) if limit.closes_position());
        let frees_an_exit = !was_exit && self.life.is_some() && !self.is_dying();
        match result {
            Ok(receipt) => {
                self.settled = Some(Verification { id, shortfall: self.domain.settle(&action, &receipt) });
                let rest = self.domain.remainder(&action, &receipt).filter(|_| self.life.is_some());
                self.unfinished.retain(|(rule, _)| Source::Rule(*rule) != by);
                if !out.is_unread {
                    out.events.push((self.now, Event::Settled { id, by, receipt }));
                }
                if frees_an_exit {
                    self.send_waiting_exits(out);
                }
                if let Some(rest) = rest {
                    self.continue_with(by, rest, out);
                }
                self.send_queued_stops(out);
            }
            Err(reason) => {
                // An order that came to nothing uses up neither its rule's wait nor the day's orders.
                if let Source::Rule(rule) = by {
                    self.domain.sent(rule, None);
                    self.chronicle.rules[rule].orders = self.chronicle.rules[rule].orders.saturating_sub(1);
                }
                self.policy.refund(&action);
                self.domain.failed(&action);
                out.events.push((self.now, Event::Failed { id, reason }));
                if frees_an_exit && action.assess().risk != Risk::Reduces {
                    self.send_waiting_exits(out);
                }
            }
        }
        self.die_if_settled(out);
    }

    /// Sends the exits and the rules' stops that were waiting for a lane that is now free.
    fn send_waiting_exits(&mut self, out: &mut Outbox<D>) {
        self.send_exits(out);
        if !self.skipped_lanes.is_empty() {
            for (rule, intent) in self.take_skipped_stops() {
                self.send_between_ticks(Source::Rule(rule), intent, out);
            }
        }
    }

    /// Sends each stop that was waiting for a limit's action, if its lane is now free.
    fn send_queued_stops(&mut self, out: &mut Outbox<D>) {
        for (rule, intent) in std::mem::take(&mut self.queued_stops) {
            if !self.is_free(Some(self.rules[rule].lane)) {
                self.queued_stops.push((rule, intent));
            } else if self.life.is_some() {
                self.send_between_ticks(Source::Rule(rule), intent, out);
            }
        }
    }

    /// Returns whether the action was sent.
    fn send_between_ticks(&mut self, by: Source, intent: D::Intent, out: &mut Outbox<D>) -> bool {
        let Ok(action) = self.simulate(intent) else { return false };
        let is_allowed = !self.is_dying() || action.assess().risk == Risk::Reduces;
        is_allowed && matches!(self.execute(by, action, out), Some(Verdict::Ordered { .. }))
    }

    /// Sends the next step of an action that takes several. If the step fails, the next tick takes it up again.
    fn continue_with(&mut self, by: Source, rest: D::Intent, out: &mut Outbox<D>) {
        if let (true, Source::Rule(rule)) = (self.send_between_ticks(by, rest, out), by) {
            let lane = self.rules[rule].lane;
            self.unfinished.retain(|(other, _)| self.rules[*other].lane != lane);
            self.unfinished.push((rule, rest));
        }
    }
}
