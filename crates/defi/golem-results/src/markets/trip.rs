//! One round trip, as it unfolds.

use golem_core::{Amount, Timestamp, Token, Untrusted};
use golem_portfolio::{InstrumentId, Portfolio};
use serde::{Deserialize, Serialize};

use super::flow::{Flow, Traded};
use crate::round_trips::RoundTrip;

/// Under this share of the most that a trip held, what a sale leaves behind is dust.
const DUST: f64 = 1e-6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Trip {
    asset: Token,
    opened: (Timestamp, Untrusted),
    pub(super) closed: Option<(Timestamp, Untrusted)>,
    fills: u64,
    bought: Traded,
    sold: Traded,
    /// What has come out of it, less what has gone in.
    pub(super) cash: Amount,
    size: Amount,
    most_tokens: f64,
    worst_excursion: f64,
    /// The lowest price since the position last changed. Only a lower one can deepen the excursion.
    low: f64,
}

impl Trip {
    /// A trip that this flow is about to open.
    pub(super) fn new(flow: &Flow, portfolio: &Portfolio) -> Self {
        let nothing = Amount::zero(flow.cash.token());
        Self {
            asset: portfolio.holdings()[flow.instrument.0].instrument.base(),
            opened: (flow.time, flow.by.clone()),
            closed: None,
            fills: 0,
            bought: Traded::default(),
            sold: Traded::default(),
            cash: nothing,
            size: nothing,
            most_tokens: 0.0,
            worst_excursion: 0.0,
            low: f64::MAX,
        }
    }

    /// Takes a flow that the portfolio has just booked, and returns whether it left nothing in the market.
    pub(super) fn book(&mut self, flow: &Flow, portfolio: &Portfolio) -> bool {
        let (cash, sign) = if flow.is_undone { (-flow.cash, -1) } else { (flow.cash, 1) };
        self.cash += cash;
        self.fills = self.fills.saturating_add_signed(if flow.is_fill { sign } else { 0 });
        self.bought.add(flow.bought, sign as f64);
        self.sold.add(flow.sold, sign as f64);
        self.low = f64::MAX;

        let holding = &portfolio.holdings()[flow.instrument.0];
        let (market, tokens) = (holding.instrument.market, holding.position.quantity.to_f64().abs());
        // The position's cost is the larger where part of it was borrowed or has been won.
        for stake in [-self.cash, holding.position.cost.abs()] {
            if stake > self.size {
                self.size = stake;
            }
        }
        self.most_tokens = self.most_tokens.max(tokens);
        tokens <= DUST * self.most_tokens
            && portfolio.liquidity_in(market).is_none()
            && !portfolio.loan_in(market).debt.is_positive()
    }

    /// Takes the low of a bar through which it was open.
    #[inline]
    pub(super) fn see_low(&mut self, low: f64, instrument: InstrumentId, portfolio: &Portfolio) {
        if low < self.low {
            self.low = low;
            self.measure_excursion(instrument, portfolio);
        }
    }

    fn measure_excursion(&mut self, instrument: InstrumentId, portfolio: &Portfolio) {
        let market = portfolio.holdings()[instrument.0].instrument.market;
        let mut quote = self.cash - portfolio.loan_in(market).debt;
        if let Some(position) = portfolio.liquidity_in(market) {
            quote += position.tokens(self.low)[1];
        }
        let profit = quote.to_f64() + portfolio.base_tokens(instrument, self.low).to_f64() * self.low;
        self.worst_excursion = self.worst_excursion.max(-profit / self.size.to_f64());
    }

    /// How it stands, given the time and what is still in it.
    pub(super) fn result(&self, now: Timestamp, worth: Amount) -> RoundTrip {
        let (opened, opened_by) = self.opened.clone();
        let (closed, closed_by) = self.closed.clone().unzip();
        let profit = self.cash + worth;
        let net_return = profit.to_f64() / self.size.to_f64();
        RoundTrip {
            asset: self.asset,
            opened,
            closed,
            opened_by,
            closed_by,
            fills: self.fills,
            entry_price: self.bought.mean_price(),
            exit_price: self.sold.mean_price(),
            size: self.size,
            profit,
            net_return,
            worst_excursion: if -net_return > self.worst_excursion {
                -net_return
            } else {
                self.worst_excursion
            },
            holding: closed.unwrap_or(now).max(opened) - opened,
        }
    }

    /// What it came to, once it has closed.
    pub(super) fn outcome(&self) -> RoundTrip {
        self.result(self.opened.0, Amount::zero(self.cash.token()))
    }
}
