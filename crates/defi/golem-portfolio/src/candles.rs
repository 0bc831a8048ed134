//! One period's prices, for every instrument.

use golem_ta::{Activity, Bar, Ohlc};
use serde::{Deserialize, Serialize};

use crate::instrument::InstrumentId;

/// What a host reports when a bar closes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candles {
    /// The bar of the instrument that is listed first, whose times are the clock for all.
    pub bar: Bar,
    /// The same period's bar of each market that is only forecast, with its place among those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub watched: Vec<(usize, Bar)>,
    /// The prices of the further instruments, and what is on record of the pool and the lender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Box<Activity>>,
}

impl Candles {
    /// An instrument's prices, or `None` if it did not trade in this period.
    #[inline]
    pub fn prices(&self, instrument: InstrumentId) -> Option<Ohlc> {
        match instrument.0.checked_sub(1) {
            None if self.activity.as_ref().is_some_and(|activity| activity.is_first_missing) => None,
            None => Some(self.bar.prices()),
            Some(further) => *self.activity.as_ref()?.others.get(further)?,
        }
    }
}

impl From<Bar> for Candles {
    #[inline]
    fn from(bar: Bar) -> Self {
        Self { bar, watched: Vec::new(), activity: None }
    }
}
