//! What cannot wait for the next tick: a death, an emergency, a loss limit and the domain's own exits.

use golem_core::Timestamp;
use golem_safety::{Limit, Limits};

use crate::gating::Wish;
use crate::{ActionDomain, Engine, Outbox, Source, Verdict};

impl<D: ActionDomain> Engine<D> {
    /// The nearest loss limit and the equity at which it would stop trading now, unless one has already.
    #[inline]
    pub fn loss_floor(&self, now: Timestamp) -> Option<(Limit, f64)> {
        self.policy.loss_floor(now).filter(|_| self.life.is_some())
    }

    /// The limits in force: the owner's, and the archetype's where those are tighter.
    #[inline]
    pub fn limits(&self) -> &Limits {
        self.policy.limits()
    }

    /// The loss limit that has stopped trading, if one has.
    pub fn halted_by(&self) -> Option<Limit> {
        self.policy.halted_by()
    }

    /// When that halt ends by itself, if it does.
    pub fn halted_until(&self) -> Option<Timestamp> {
        self.policy.halted_until()
    }

    /// Whether [`Input::Hasten`](crate::Input::Hasten) would send the sale of a loss limit or an exit.
    pub fn has_exit_to_send(&self) -> bool {
        let can_send = |wish: &Wish<D::Intent>| {
            self.simulate(wish.intent).is_ok_and(|action| self.is_free(self.domain.lane_of(&action)))
        };
        self.life.is_some() && self.exit_wishes().iter().any(can_send)
    }

    /// Whether one of the domain's exits has been set off and is not yet done, or a halt has left something to sell.
    pub fn has_exit_to_do(&self) -> bool {
        !self.domain.exits().is_empty() || self.has_exit_to_send()
    }

    pub(crate) fn hasten(&mut self, out: &mut Outbox<D>) {
        if self.life.is_none() {
            return;
        }
        if let Some([_, most]) = self.domain.equity_bounds() {
            self.policy.watch_between(self.now, most);
        }
        let wishes = match self.domain.emergency() {
            _ if self.is_dying() => self.last_wishes(),
            Some((limit, intent)) => self.reductions(Source::Limit(limit), intent).collect(),
            None => Vec::new(),
        };
        let mut is_refused = false;
        for wish in wishes {
            is_refused |= match self.simulate(wish.intent) {
                Ok(action) => matches!(self.execute(wish.by, action, out), Some(Verdict::Refused { .. })),
                Err(_) => true,
            };
        }
        self.send_exits(out);
        // What cannot be closed must not keep a Golem dying for good.
        if is_refused && self.is_dying() && !self.is_busy() {
            self.die(out);
        }
    }

    /// Sends the sales of the exits that have been set off and of a halt, in each lane that is free.
    pub(crate) fn send_exits(&mut self, out: &mut Outbox<D>) {
        for wish in self.exit_wishes() {
            let sent = self.simulate(wish.intent).ok().and_then(|action| self.execute(wish.by, action, out));
            let is_halt = matches!(wish.by, Source::Limit(Limit::MaxDrawdown | Limit::MaxDailyLoss));
            // An exit is part of the owner's plan. Only a halt overrides the rules, and goes into the testament.
            if let Some(verdict) = sent.filter(|_| is_halt) {
                self.chronicle.note(&verdict);
                self.has_halt_to_tell = true;
            }
        }
    }

    fn exit_wishes(&self) -> Vec<Wish<D::Intent>> {
        let halt = self.policy.halted_by().map(|limit| (limit, self.domain.reduce_to(0.0)));
        let exits = self.domain.exits().into_iter().chain(halt);
        exits.flat_map(|(limit, intent)| self.reductions(Source::Limit(limit), intent)).collect()
    }
}
