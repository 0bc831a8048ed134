//! For a host that runs the rules alone over a history, and knows beforehand at which observations they want nothing.

use golem_core::Timestamp;

use crate::{ActionDomain, Engine};

impl<D: ActionDomain> Engine<D> {
    /// Whether nothing is under way, so that the next tick can act only on a rule or a limit.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
            && self.unfinished.is_empty()
            && self.queued_stops.is_empty()
            && self.skipped_lanes.is_empty()
            && self.domain.exits().is_empty()
    }

    /// Takes in an observation and follows the limits, without reading any rule. It returns false if a limit calls for
    /// action, and must then be given the same observation as an [`Input`](crate::Input).
    #[inline]
    pub fn pass(&mut self, now: Timestamp, observation: &D::Observation) -> bool {
        self.now = self.now.max(now);
        self.domain.observe(self.now, observation);
        if self.life.is_some() && self.watch_limits().is_some() {
            return false;
        }
        self.domain.analyze(&[]);
        true
    }

    /// Starts the loss limits at this time, with equity already so far under its peak.
    pub fn carry_drawdown(&mut self, now: Timestamp, drawdown: f64) {
        self.policy.begin(now, self.domain.standing().equity);
        self.policy.carry_drawdown(drawdown);
    }
}
