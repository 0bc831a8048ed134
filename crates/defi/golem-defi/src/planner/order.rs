//! What is wanted, and the next exact order toward it.

use golem_core::Amount;
use golem_portfolio::{InstrumentId, OrderKind, Range, Swap};
use golem_safety::{Assess, Assessment, Risk};
use serde::{Deserialize, Serialize};

/// What is wanted of one instrument. A share is of equity, and a worth is in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Goal {
    /// To buy up to this share.
    Raise(f64),
    /// To sell down to this share.
    Lower(f64),
    /// To buy this worth.
    Buy(f64),
    /// To sell this worth.
    Sell(f64),
    /// To put a share into a range. `is_balanced` once the tokens have been swapped to the range's ratio.
    Provide {
        share: f64,
        range: Range,
        is_balanced: bool,
    },
    Rerange(Range),
    Withdraw,
    Collect,
    Compound,
    /// To lend this share of the idle quote tokens.
    Lend(f64),
    /// To owe this share.
    Owe(f64),
    /// To repay until the loan is safe.
    Heal,
    /// To leave nothing in the pool or with the lender.
    Unwind,
    /// To keep this share of the idle quote tokens in the refuge.
    Shelter(f64),
    /// To have at most this share at risk in all instruments together. It is split among them before it is planned.
    Trim(f64),
}

impl Goal {
    pub(crate) fn of(self, instrument: InstrumentId) -> Intent {
        Intent { instrument, goal: self, steps: 0 }
    }
}

/// A goal, and how many orders have been sent toward it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub(crate) instrument: InstrumentId,
    pub(crate) goal: Goal,
    pub(super) steps: u8,
}

/// The next transaction toward what a rule wants. The rest follows as soon as it has settled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// What it does.
    pub kind: OrderKind,
    /// Whether it was sized on the cash or the room that open sales would free.
    pub needs_sales: bool,
    /// The instrument whose goal it serves. A purchase's first step may be in another's market, to recall a loan.
    pub(crate) instrument: InstrumentId,
    pub(crate) then: Option<Intent>,
    pub(crate) assessment: Assessment,
}

impl Order {
    /// Whether it is part of getting out, which no guard but the oracle's holds up.
    pub fn is_exit(&self) -> bool {
        self.assessment.risk == Risk::Reduces
    }

    /// Its swap, if it is one.
    pub fn swap(&self) -> Option<&Swap> {
        if let OrderKind::Swap(swap) = &self.kind { Some(swap) } else { None }
    }

    pub(super) fn then(self, next: Intent) -> Self {
        Self { then: Some(next), ..self }
    }

    /// A step toward more risk is held to the same limits as the last, so that none is taken in vain.
    pub(super) fn adding(mut self) -> Self {
        if self.is_exit() {
            let size = Amount::zero(self.assessment.size.token());
            self.assessment = Assessment { risk: Risk::Adds, size, exposure_after: 0.0 };
        }
        self
    }
}

impl Assess for Order {
    fn assess(&self) -> Assessment {
        self.assessment
    }
}
