//! Whether a simulated result could be had with more money, and with real money.

use golem_core::Timestamp;
use golem_facts::{Fact, LifeEvent, Outline};
use golem_portfolio::{GrantUsage, Portfolio, Posting, Receipt};
use serde::{Deserialize, Serialize};

use crate::capacity::{Capacity, ScaledAccounts};
use crate::live_limits::{LiveLimits, LiveWatch};

/// Folds facts into a [`Capacity`] and [`LiveLimits`]. A live run has neither.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Feasibility {
    scaled: Option<Box<ScaledAccounts>>,
    watch: Option<Box<LiveWatch>>,
}

impl Feasibility {
    pub(crate) fn new(outline: &Outline) -> Self {
        if outline.setup.live {
            return Self { scaled: None, watch: None };
        }
        let scaled = ScaledAccounts::new(outline.capital, &outline.simulator.costs).map(Box::new);
        Self { scaled, watch: Some(Box::new(LiveWatch::new(outline))) }
    }

    /// Takes a fact that `portfolio` has not booked yet. `equity` is as of the last close.
    #[inline]
    pub(crate) fn see(
        &mut self,
        time: Timestamp,
        fact: &Fact,
        outline: &Outline,
        portfolio: &Portfolio,
        equity: f64,
    ) {
        let costs = &outline.simulator.costs;
        if let Some(scaled) = &mut self.scaled {
            if let Fact::Market(candles) = fact {
                scaled.see_market(candles, costs);
            } else if let Fact::Posted(Posting::PoolFees { owed, .. }) = fact {
                scaled.see_pool_fees(*owed, equity, portfolio, costs);
            } else if let Some((_, execution)) = fact.execution()
                && let Receipt::Fill(fill) = &execution.receipt
            {
                scaled.see_fill(fill, equity, portfolio, costs);
            }
        }
        if let Some(watch) = &mut self.watch {
            if let Fact::Order(update) = fact {
                watch.see_order(time, update, outline, portfolio);
            } else if let Fact::Life(LifeEvent::Died { testament, .. }) = fact {
                watch.see_death(time, testament.cause, outline, portfolio);
            }
        }
    }

    /// The grant that its orders are checked against.
    pub(crate) fn grant(&self) -> Option<&GrantUsage> {
        self.watch.as_ref().map(|watch| &watch.usage)
    }

    /// `growths` are final equity over the capital, for the strategy and for holding.
    pub(crate) fn capacity(
        &self,
        growths: [f64; 2],
        outline: &Outline,
        portfolio: &Portfolio,
    ) -> Option<Capacity> {
        self.scaled.as_ref()?.capacity(growths, portfolio, &outline.simulator.costs)
    }

    pub(crate) fn live_limits(
        &self,
        outline: &Outline,
        start: Timestamp,
        end: Timestamp,
    ) -> Option<LiveLimits> {
        self.watch.as_ref().map(|watch| watch.result(outline, start, end))
    }
}
