//! Each market's profit and round trips.
//!
//! A market's profit is the cash that has come out of it, less what has gone in, plus what is still there. That one
//! definition covers swaps, ranges and loans.

mod flow;
mod trip;

pub(crate) use flow::Flow;
use golem_core::{Amount, Timestamp};
use golem_portfolio::{Candles, InstrumentId, Portfolio};
use serde::{Deserialize, Serialize};
use trip::Trip;

use crate::hold::BuyAndHold;
use crate::round_trips::{RoundTrip, RoundTrips, TripTotals};

/// One market's part in the result.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MarketResult {
    /// The market, as `ETH/USDC`.
    pub market: String,
    /// How many orders filled in it.
    pub trades: u64,
    /// How many round trips closed.
    pub round_trips: u64,
    /// The share of those that made a profit.
    pub win_rate: Option<f64>,
    /// What it made, open positions included, net of its own fees, slippage, gas and interest.
    pub profit: Amount,
    /// The return of holding it. Zero for a refuge.
    pub hold_return: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct MarketRecord {
    /// What has come out of it, less what has gone in.
    cash: Amount,
    fills: u64,
    trips: u64,
    wins: u64,
    open: Option<Trip>,
    /// The last trip to close. It stays out of the totals until the next closes, since a reorg may open it again.
    last: Option<Trip>,
}

/// The records of all of a portfolio's markets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Markets {
    /// By [`InstrumentId`].
    records: Vec<MarketRecord>,
    totals: TripTotals,
}

impl Markets {
    pub(crate) fn new(portfolio: &Portfolio) -> Self {
        let cash = Amount::zero(portfolio.cash().token());
        let record = MarketRecord { cash, fills: 0, trips: 0, wins: 0, open: None, last: None };
        Self { records: vec![record; portfolio.holdings().len()], totals: TripTotals::default() }
    }

    #[inline]
    pub(crate) fn see_prices(&mut self, candles: &Candles, portfolio: &Portfolio) {
        for (id, record) in self.records.iter_mut().enumerate() {
            if let Some(trip) = &mut record.open
                && let Some(prices) = candles.prices(InstrumentId(id))
            {
                trip.see_low(prices.low.to_f64(), InstrumentId(id), portfolio);
            }
        }
    }

    /// Takes a flow that the portfolio has just booked. Returns its market, if it closed a trip there.
    pub(crate) fn book(&mut self, flow: &Flow, portfolio: &Portfolio) -> Option<InstrumentId> {
        let record = &mut self.records[flow.instrument.0];
        if flow.is_undone {
            record.undo(flow, portfolio);
            return None;
        }
        record.cash += flow.cash;
        record.fills += u64::from(flow.is_fill);
        let Some(trip) = &mut record.open else {
            // A flight to the refuge is no trade.
            if (-flow.cash).is_positive() && !portfolio.holdings()[flow.instrument.0].instrument.is_refuge {
                let mut trip = Trip::new(flow, portfolio);
                record.open = (!trip.book(flow, portfolio)).then_some(trip);
            }
            return None;
        };
        if !trip.book(flow, portfolio) {
            return None;
        }
        trip.closed = Some((flow.time, flow.by.clone()));
        record.trips += 1;
        record.wins += u64::from(trip.cash.is_positive());
        if let Some(earlier) = std::mem::replace(&mut record.last, record.open.take()) {
            self.totals.add(&earlier.outcome());
        }
        Some(flow.instrument)
    }

    /// The last trip to close in a market.
    pub(crate) fn last_trip(&self, instrument: InstrumentId) -> Option<RoundTrip> {
        self.records[instrument.0].last.as_ref().map(Trip::outcome)
    }

    pub(crate) fn open_trips(&self, now: Timestamp, portfolio: &Portfolio) -> Vec<RoundTrip> {
        let trips = self.records.iter().enumerate().filter_map(|(id, record)| {
            Some(record.open.as_ref()?.result(now, worth(InstrumentId(id), portfolio)))
        });
        trips.collect()
    }

    pub(crate) fn round_trips(&self, portfolio: &Portfolio) -> RoundTrips {
        let mut totals = self.totals.clone();
        self.records.iter().flat_map(|record| &record.last).for_each(|trip| totals.add(&trip.outcome()));
        let open = self.records.iter().filter(|record| record.open.is_some()).count();
        totals.result(open as u64, portfolio.cash().token())
    }

    pub(crate) fn results(&self, portfolio: &Portfolio, hold: &BuyAndHold) -> Vec<MarketResult> {
        let results = self.records.iter().enumerate().map(|(id, record)| MarketResult {
            market: portfolio.holdings()[id].instrument.market.to_string(),
            trades: record.fills,
            round_trips: record.trips,
            win_rate: (record.trips > 0).then(|| record.wins as f64 / record.trips as f64),
            profit: record.cash + worth(InstrumentId(id), portfolio),
            hold_return: hold.return_in(InstrumentId(id)),
        });
        results.collect()
    }
}

impl MarketRecord {
    /// Takes back a flow. That opens the trip that it had closed, and drops one that it had opened.
    fn undo(&mut self, flow: &Flow, portfolio: &Portfolio) {
        self.cash -= flow.cash;
        self.fills = self.fills.saturating_sub(u64::from(flow.is_fill));
        if self.open.is_none()
            && let Some(mut trip) = self.last.take()
        {
            self.trips -= 1;
            self.wins -= u64::from(trip.cash.is_positive());
            trip.closed = None;
            self.open = Some(trip);
        }
        self.open.take_if(|trip| trip.book(flow, portfolio));
    }
}

/// What is in a market at its latest price, less its debt.
fn worth(instrument: InstrumentId, portfolio: &Portfolio) -> Amount {
    let holding = &portfolio.holdings()[instrument.0];
    let market = holding.instrument.market;
    let placed = flow::placed(portfolio.liquidity_in(market), &portfolio.loan_in(market), portfolio);
    portfolio.worth(holding.balance) + placed
}
