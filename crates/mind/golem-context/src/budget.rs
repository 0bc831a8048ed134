//! The day's spending on models, in millionths of a dollar.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

/// Money that counts as spent until it is settled.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Reservation {
    day: i64,
    amount: u64,
}

impl Reservation {
    /// How much it is.
    pub fn amount(self) -> u64 {
        self.amount
    }
}

/// What has been spent or set aside in the present UTC day.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DailyBudget {
    day: i64,
    spent: u64,
    has_warned: bool,
}

fn day(time: Timestamp) -> i64 {
    time.unix().div_euclid(Span::DAY.seconds())
}

impl DailyBudget {
    /// What today has cost so far.
    pub fn spent(&self, now: Timestamp) -> u64 {
        if self.day == day(now) { self.spent } else { 0 }
    }

    /// Sets aside as much of `wanted` as the cap allows, or nothing if that is under `least`.
    pub fn reserve(&mut self, now: Timestamp, (least, wanted): (u64, u64), cap: u64) -> Option<Reservation> {
        if self.day != day(now) {
            *self = Self { day: day(now), ..Self::default() };
        }
        let amount = Some(wanted.min(cap.saturating_sub(self.spent))).filter(|&amount| amount >= least)?;
        self.spent += amount;
        Some(Reservation { day: self.day, amount })
    }

    /// Replaces a reservation with what its call cost.
    pub fn settle(&mut self, reservation: Reservation, cost: u64) {
        if reservation.day == self.day {
            self.spent = (self.spent - reservation.amount).saturating_add(cost);
        }
    }

    /// Whether to alert the owner, which it says at most once a day: when the cap has stopped a call, or when over
    /// half of it has gone at a pace that would pass it.
    pub fn is_burning(&mut self, now: Timestamp, cap: u64, has_refused: bool) -> bool {
        let gone = now.unix().rem_euclid(Span::DAY.seconds()) as f64 / Span::DAY.seconds() as f64;
        let is_fast = self.spent(now) as f64 > cap as f64 * gone.max(0.5);
        (has_refused || is_fast) && !std::mem::replace(&mut self.has_warned, true)
    }
}
