//! Holds a Golem, and all of its heirs, to the owner's limits.

use std::collections::VecDeque;

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Assess, Assessment, Limit, Limits, Permit, Risk};

/// Allows for rounding in an order that was sized to the limit.
const ROUNDING: f64 = 1e-9;

/// Where the owner stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    /// What everything is worth, net of every cost.
    pub equity: f64,
    /// The share of it that is at risk.
    pub exposure: f64,
}

/// A limit that calls for a smaller position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breach {
    /// The limit.
    pub limit: Limit,
    /// The exposure to come down to.
    pub reduce_to: f64,
}

/// When trading starts again, or `None` for never.
type Halt = Option<Timestamp>;

/// The limits, and the history needed to apply them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    limits: Limits,
    peak: f64,
    /// The next midnight, and the equity at the last one.
    day: Option<(Timestamp, f64)>,
    last_equity: f64,
    /// Each limit keeps its own halt, so that the end of one does not lift the other.
    drawdown_halt: Option<Halt>,
    daily_halt: Option<Halt>,
    recent_orders: VecDeque<Timestamp>,
}

impl Policy {
    /// A policy that has seen nothing yet.
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            peak: 0.0,
            day: None,
            last_equity: 0.0,
            drawdown_halt: None,
            daily_halt: None,
            recent_orders: VecDeque::new(),
        }
    }

    /// Takes the equity at a birth. The first is what losses are measured from, also those that come before any watch.
    pub fn begin(&mut self, now: Timestamp, equity: f64) {
        if self.peak == 0.0 && equity > 0.0 {
            (self.peak, self.last_equity) = (equity, equity);
            self.day_start(now, equity);
        }
    }

    /// Takes the equity that it began with to be this far under an earlier peak.
    pub fn carry_drawdown(&mut self, drawdown: f64) {
        self.peak = self.last_equity / (1.0 - drawdown);
    }

    /// Takes on new limits. A halt ends if the limit behind it has been loosened, and starts again at the next
    /// [`Self::watch`] if the new one is breached too.
    pub fn revise(&mut self, limits: Limits, now: Timestamp) {
        let old = std::mem::replace(&mut self.limits, limits);
        let looser = |old: Option<f64>, new: Option<f64>| new.unwrap_or(f64::MAX) > old.unwrap_or(f64::MAX);
        self.drawdown_halt.take_if(|_| looser(old.max_drawdown, limits.max_drawdown));
        self.daily_halt.take_if(|_| looser(old.max_daily_loss, limits.max_daily_loss));
        if let Some(until) = self.drawdown_halt.as_mut().filter(|_| old.resume_after != limits.resume_after) {
            let began = until.zip(old.resume_after).map_or(now, |(until, wait)| until - wait);
            *until = limits.resume_after.map(|wait| began + wait);
        }
        self.day.take_if(|_| old.max_daily_loss.is_none());
    }

    /// The limits, so that orders can be sized to fit.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The limit that has stopped trading, if one has.
    pub fn halted_by(&self) -> Option<Limit> {
        self.drawdown_halt.map(|_| Limit::MaxDrawdown).or(self.daily_halt.map(|_| Limit::MaxDailyLoss))
    }

    /// When that halt ends by itself, if it does.
    pub fn halted_until(&self) -> Option<Timestamp> {
        self.drawdown_halt.or(self.daily_halt).flatten()
    }

    /// Checks the owner's standing. A breach is reported on every call until it is mended.
    #[inline]
    pub fn watch(&mut self, now: Timestamp, standing: Standing) -> Option<Breach> {
        self.watch_within(now, [standing.equity; 2], standing.exposure)
    }

    /// The same where equity is known only to lie between two figures. A gain counts at the lower and a loss at the
    /// higher, so that a source which is wrong by itself stops nothing.
    #[inline]
    pub fn watch_within(&mut self, now: Timestamp, [least, most]: [f64; 2], exposure: f64) -> Option<Breach> {
        // The marks that losses are measured from move only as far as both figures agree.
        let agreed = self.last_equity.min(most).max(least);
        // Measuring from the old marks would stop trading again at once.
        let is_over = |until: &mut Halt| until.is_some_and(|until| now >= until);
        if self.drawdown_halt.take_if(is_over).is_some() {
            self.peak = agreed;
        }
        if self.daily_halt.take_if(is_over).is_some() {
            self.day = None;
        }
        self.peak = self.peak.max(least);
        let day_start = self.limits.max_daily_loss.map_or(0.0, |_| self.day_start(now, agreed));
        self.last_equity = agreed;
        self.halt_if_lost(now, most, self.floors(day_start));
        match (self.halted_by(), self.limits.max_position) {
            (Some(limit), _) if exposure > 0.0 => Some(Breach { limit, reduce_to: 0.0 }),
            (_, Some(most)) if self.limits.calls_for_trim(exposure) => {
                Some(Breach { limit: Limit::MaxPosition, reduce_to: most })
            }
            _ => None,
        }
    }

    /// Checks the loss limits between two calls of [`Self::watch`]. The peak and the day's start move only at those.
    pub fn watch_between(&mut self, now: Timestamp, equity: f64) {
        // A bar of history has only the time of its open, and a halt that begins inside it must outlast a whole number of bars.
        self.halt_if_lost(now + Span::from_seconds(1), equity, self.floors_between(now));
    }

    /// The equity at which the nearest loss limit would stop trading now. There is none once one has.
    #[inline]
    pub fn loss_floor(&self, now: Timestamp) -> Option<(Limit, f64)> {
        if !self.limits.bounds_loss() || self.halted_by().is_some() {
            return None;
        }
        let [drawdown, daily] = self.floors_between(now);
        if daily > drawdown {
            Some(Limit::MaxDailyLoss).zip(daily)
        } else {
            Some(Limit::MaxDrawdown).zip(drawdown)
        }
    }

    /// The equities at which `max_drawdown` and `max_daily_loss` are met.
    #[inline]
    fn floors(&self, day_start: f64) -> [Option<f64>; 2] {
        let floor = |limit: Option<f64>, from: f64| limit.map(|limit| from * (1.0 - limit));
        [floor(self.limits.max_drawdown, self.peak), floor(self.limits.max_daily_loss, day_start)]
    }

    #[inline]
    fn floors_between(&self, now: Timestamp) -> [Option<f64>; 2] {
        let day_start = match self.day {
            Some((ends, start)) if now < ends => start,
            _ => self.last_equity,
        };
        self.floors(day_start).map(|floor| floor.filter(|floor| *floor > 0.0))
    }

    #[inline]
    fn halt_if_lost(&mut self, now: Timestamp, equity: f64, [drawdown, daily]: [Option<f64>; 2]) {
        if drawdown.is_some_and(|floor| equity <= floor) {
            self.drawdown_halt.get_or_insert(self.limits.resume_after.map(|wait| now + wait));
        }
        if daily.is_some_and(|floor| equity <= floor) {
            self.daily_halt.get_or_insert(Some(now + Span::DAY));
        }
    }

    /// The equity when the day began. A reading at midnight closes the day that is ending.
    #[inline]
    fn day_start(&mut self, now: Timestamp, equity: f64) -> f64 {
        match self.day {
            Some((ends, start)) if now <= ends => start,
            day => {
                let start = if day.is_some() { self.last_equity } else { equity };
                let to_midnight = (-now.unix()).rem_euclid(Span::DAY.seconds());
                self.day = Some((now + Span::from_seconds(to_midnight), start));
                start
            }
        }
    }

    /// Permits the action, or names the limit that forbids it.
    pub fn authorize<A: Assess>(&mut self, action: A, now: Timestamp) -> Result<Permit<A>, Limit> {
        self.check(&action, now)?;
        self.count(&action, now);
        Ok(Permit { action })
    }

    /// Another permit for an action that was authorized and has not been carried out. It is not counted again, and
    /// only a halt that has begun since can forbid it.
    pub fn renew<A: Assess>(&self, action: A) -> Result<Permit<A>, Limit> {
        match self.halted_by() {
            Some(limit) if action.assess().risk != Risk::Reduces => Err(limit),
            _ => Ok(Permit { action }),
        }
    }

    /// Counts an action toward the day's orders, and gives no permit. A host's recovery counts those on record.
    pub fn count(&mut self, action: &impl Assess, now: Timestamp) {
        if self.limits.max_orders_per_day.is_some() && action.assess().risk != Risk::Reduces {
            self.recent_orders.retain(|&sent| now - sent < Span::DAY);
            self.recent_orders.push_back(now);
        }
    }

    /// Takes back the count of the last action permitted, which came to nothing.
    pub fn refund(&mut self, action: &impl Assess) {
        if action.assess().risk != Risk::Reduces {
            self.recent_orders.pop_back();
        }
    }

    /// What [`Self::authorize`] would say. It gives no permit, and counts no order.
    pub fn check(&self, action: &impl Assess, now: Timestamp) -> Result<(), Limit> {
        let Assessment { risk, size, exposure_after } = action.assess();
        let limits = &self.limits;
        let today = || self.recent_orders.iter().filter(|&&sent| now - sent < Span::DAY).count();
        match self.halted_by() {
            _ if risk == Risk::Reduces => Ok(()),
            Some(limit) => Err(limit),
            _ if limits
                .max_position
                .is_some_and(|most| exposure_after.is_nan() || exposure_after > most + ROUNDING) =>
            {
                Err(Limit::MaxPosition)
            }
            _ if limits.max_order.is_some_and(|most| size > most) => Err(Limit::MaxOrder),
            _ if limits.max_orders_per_day.is_some_and(|most| today() >= most) => Err(Limit::MaxOrdersPerDay),
            _ => Ok(()),
        }
    }
}
