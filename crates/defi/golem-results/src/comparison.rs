//! A strategy's equity beside that of holding, close by close.

use golem_core::{Span, Timestamp};
use golem_facts::Outline;
use golem_portfolio::Candles;
use serde::{Deserialize, Serialize};

use crate::curve::Curve;
use crate::drawdowns::{Drawdown, Drawdowns};
use crate::hold::BuyAndHold;
use crate::lead::LeadRecord;
use crate::months::{MonthResult, Months};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Comparison {
    pub(crate) own: Curve,
    pub(crate) holding: BuyAndHold,
    pub(crate) hold: Curve,
    pub(crate) lead: LeadRecord,
    /// From the first close on.
    drawdowns: Option<Drawdowns>,
    months: Months,
}

impl Comparison {
    pub(crate) fn new(outline: &Outline) -> Self {
        let curve = Curve::new(outline.capital, outline.risk_free_rate());
        Self {
            own: curve,
            holding: BuyAndHold::new(&outline.instruments, outline.capital, outline.simulator.costs),
            hold: curve,
            lead: LeadRecord::default(),
            drawdowns: None,
            months: Months::default(),
        }
    }

    /// Takes the strategy's equity at a bar's close, `elapsed` after the close before. Holding has had the bar's prices.
    #[inline]
    pub(crate) fn push(&mut self, opened: Timestamp, closed: Timestamp, elapsed: Span, equity: f64) {
        self.months.open_bar(opened, [self.own.equity, self.hold.equity]);
        self.drawdowns.get_or_insert_with(|| Drawdowns::new(opened, self.own.equity)).push(closed, equity);
        self.own.push(elapsed, equity);
        self.hold.push(elapsed, self.holding.worth());
        self.lead.push(equity, self.hold.equity);
    }

    /// Values holding at prices from between two closes.
    pub(crate) fn see_present(&mut self, candles: &Candles) {
        self.holding.advance(candles);
        self.hold.mark(self.holding.worth());
    }

    pub(crate) fn set_risk_free_rate(&mut self, rate: f64) {
        self.own.set_risk_free_rate(rate);
        self.hold.set_risk_free_rate(rate);
    }

    pub(crate) fn drawdowns(&self, last_close: Timestamp) -> Vec<Drawdown> {
        self.drawdowns.as_ref().map(|drawdowns| drawdowns.deepest(last_close)).unwrap_or_default()
    }

    pub(crate) fn months(&self) -> Vec<MonthResult> {
        self.months.results([self.own.equity, self.hold.equity])
    }
}
