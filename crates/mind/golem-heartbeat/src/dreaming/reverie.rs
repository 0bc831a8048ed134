//! A second engine inside the first, with the owner's rules and limits alone. Its permits never leave it.

use golem_core::{Timestamp, Untrusted};
use golem_dreams::Tuning;
use golem_safety::{Assess, Limits, Risk};
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Faculties, Outbox, Settings};

/// A counterfactual is judged on this many of the latest observations.
const REPLAYED: usize = 2_000;

/// What a threat would do, from where the Golem stood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threat {
    /// What happens.
    pub name: Untrusted,
    /// The share of equity that is gone at its end.
    pub loss: f64,
    /// The exposure then.
    pub exposure: f64,
}

impl<D: ActionDomain> Engine<D> {
    fn reverie(&self, domain: D, limits: Limits) -> Box<Self> {
        let faculties = Faculties { oracle: !domain.categories().is_empty(), ..Faculties::NONE };
        Box::new(Self::new(domain, Settings { faculties, limits, ..self.settings }))
    }

    /// Lives through an observation, and returns the gain as a share of equity.
    pub(super) fn imagine(&mut self, now: Timestamp, observation: &D::Observation) -> f64 {
        let (before, mut out) = (self.domain.standing().equity, Outbox::unread());
        self.imagine_fills(observation, &mut out);
        while let Some(readings) =
            self.domain.foresee_exit(observation, self.loss_floor(self.now).map(|(_, floor)| floor))
        {
            self.domain.adjust(readings, self.now);
            self.hasten(&mut out);
            self.imagine_fills(observation, &mut out);
        }
        self.now = now;
        self.heartbeat(observation, &mut out);
        if before > 0.0 { self.domain.standing().equity / before - 1.0 } else { 0.0 }
    }

    /// Reductions first, as a host fills them.
    fn imagine_fills(&mut self, observation: &D::Observation, out: &mut Outbox<D>) {
        while let Some(next) = self.open.iter().min_by_key(|open| open.action.assess().risk != Risk::Reduces)
        {
            let result = self.domain.foresee(&next.action, observation).map_err(Untrusted::new);
            self.outcome(next.id, result, out);
        }
    }

    /// The engine that a tuning would have come to over the recent past, and its gain on each observation. Like a
    /// shadow, it obeys the limits on size and no other.
    pub(super) fn counterfactual(&self, tuning: &Tuning) -> Option<(Box<Self>, Vec<f64>)> {
        let (real, mut limits) = (self.policy.limits(), Limits::default());
        (limits.max_position, limits.max_order) = (real.max_position, real.max_order);
        let (mut engine, past) = (self.reverie(self.domain.variant(tuning)?, limits), self.domain.past());
        let (warm_up, mut gains) = (past.len().saturating_sub(REPLAYED), Vec::new());
        for (at, (time, observation)) in past.enumerate() {
            if at == warm_up {
                engine.begin(&mut Outbox::unread());
            }
            let gain = engine.imagine(time, &observation);
            gains.extend((at >= warm_up).then_some(gain));
        }
        Some((engine, gains))
    }

    /// Acts a threat out, with the position, the limits and the gates as they stand.
    pub(crate) fn face(&self, threat: usize) -> Option<Threat> {
        let (domain, script) = self.domain.threat(threat)?;
        let mut engine = self.reverie(domain, *self.policy.limits());
        (engine.policy, engine.paused, engine.now) = (self.policy.clone(), self.paused, self.now);
        engine.oracle = engine.oracle.and_then(|_| self.oracle.clone());
        engine.barred = (0..self.rules.len()).map(|rule| self.closed_gate(rule).is_some()).collect();
        engine.begin(&mut Outbox::unread());
        let left = script
            .iter()
            .fold(1.0, |left, (time, observation)| left * (1.0 + engine.imagine(*time, observation)));
        let (name, exposure) =
            (Untrusted::new(self.domain.threats()[threat]), engine.domain.standing().exposure);
        Some(Threat { name, loss: (1.0 - left).clamp(0.0, 1.0), exposure })
    }
}
