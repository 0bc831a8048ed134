//! Holds a Golem, and all of its heirs, to the owner's limits.

use std::collections::VecDeque;

use golem_core::{Span, Timestamp};

use crate::{Assess, Limit, Limits, Permit, Risk};

/// Prices may carry a position this far past its limit before it is trimmed, or every bar would trade.
const DRIFT: f64 = 0.01;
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
#[non_exhaustive]
pub struct Breach {
    /// The limit.
    pub limit: Limit,
    /// The exposure to come down to.
    pub reduce_to: f64,
}

#[derive(Clone, Copy, Debug)]
struct Halt {
    limit: Limit,
    until: Option<Timestamp>,
}

/// The limits, and the history needed to apply them.
#[derive(Clone, Debug)]
pub struct Policy {
    limits: Limits,
    peak: f64,
    /// The next midnight, and the equity at the last one.
    day: Option<(Timestamp, f64)>,
    last_equity: f64,
    halt: Option<Halt>,
    recent_orders: VecDeque<Timestamp>,
}

impl Policy {
    /// A policy that has seen nothing yet.
    pub fn new(limits: Limits) -> Self {
        Self { limits, peak: 0.0, day: None, last_equity: 0.0, halt: None, recent_orders: VecDeque::new() }
    }

    /// The limits, so that orders can be sized to fit.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The limit that has stopped trading, if one has.
    pub fn halted_by(&self) -> Option<Limit> {
        self.halt.map(|halt| halt.limit)
    }

    /// Checks the owner's standing. A breach is reported on every call until it is mended.
    #[inline]
    pub fn watch(&mut self, now: Timestamp, standing: Standing) -> Option<Breach> {
        let Standing { equity, exposure } = standing;
        if let Some(ended) = self.halt.take_if(|halt| halt.until.is_some_and(|until| now >= until)) {
            // Measuring from the old mark would stop trading again at once.
            self.day = None;
            if ended.limit == Limit::MaxDrawdown {
                self.peak = equity;
            }
        }
        self.peak = self.peak.max(equity);
        let lost = |limit: Option<f64>, from: f64| limit.is_some_and(|limit| equity <= from * (1.0 - limit));
        let day_start = self.limits.max_daily_loss.map_or(0.0, |_| self.day_start(now, equity));
        if lost(self.limits.max_drawdown, self.peak) && self.halted_by() != Some(Limit::MaxDrawdown) {
            let until = self.limits.resume_after.map(|wait| now + wait);
            self.halt = Some(Halt { limit: Limit::MaxDrawdown, until });
        } else if lost(self.limits.max_daily_loss, day_start) && self.halt.is_none() {
            self.halt = Some(Halt { limit: Limit::MaxDailyLoss, until: Some(now + Span::DAY) });
        }
        match (self.halt, self.limits.max_position) {
            (Some(Halt { limit, .. }), _) if exposure > 0.0 => Some(Breach { limit, reduce_to: 0.0 }),
            (_, Some(most)) if exposure > most + DRIFT => {
                Some(Breach { limit: Limit::MaxPosition, reduce_to: most })
            }
            _ => None,
        }
    }

    /// The equity when the day began. A reading at midnight closes the day that is ending.
    #[inline]
    fn day_start(&mut self, now: Timestamp, equity: f64) -> f64 {
        let before = std::mem::replace(&mut self.last_equity, equity);
        match self.day {
            Some((ends, start)) if now <= ends => start,
            day => {
                let start = if day.is_some() { before } else { equity };
                let to_midnight = (-now.unix()).rem_euclid(Span::DAY.seconds());
                self.day = Some((now + Span::from_seconds(to_midnight), start));
                start
            }
        }
    }

    /// Permits the action, or names the limit that forbids it.
    pub fn authorize<A: Assess>(&mut self, action: A, now: Timestamp) -> Result<Permit<A>, Limit> {
        let assessment = action.assess();
        if assessment.risk == Risk::Reduces {
            return Ok(Permit { action });
        }
        if let Some(limit) = self.halted_by() {
            return Err(limit);
        }
        let exposure = assessment.exposure_after;
        if self.limits.max_position.is_some_and(|most| exposure.is_nan() || exposure > most + ROUNDING) {
            return Err(Limit::MaxPosition);
        }
        if self.limits.max_order.is_some_and(|most| assessment.size > most) {
            return Err(Limit::MaxOrder);
        }
        if let Some(most) = self.limits.max_orders_per_day {
            while self.recent_orders.pop_front_if(|&mut sent| now - sent >= Span::DAY).is_some() {}
            if self.recent_orders.len() >= most {
                return Err(Limit::MaxOrdersPerDay);
            }
            self.recent_orders.push_back(now);
        }
        Ok(Permit { action })
    }
}
