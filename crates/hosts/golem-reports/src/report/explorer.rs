//! The section with the zoomable chart and the table of trades, and the data that its script reads.

use golem_core::format::{count, grouped};
use golem_core::{Timestamp, Token, Untrusted};
use golem_results::RoundTrip;
use maud::{Markup, html};
use serde::Serialize;

use super::Report;
use super::axes::Unit;
use super::chart::Chart;
use super::packing::Packed;
use super::panes::{Pane, panes};
use super::reasons::Cause;
use super::trade_log::LoggedTrade;
use crate::rounding::rounded;

/// What `readRun` in `page/run.js` takes. Trades and round trips are rows, since names would double their size.
#[derive(Serialize)]
struct Run<'a, TradeRow, TripRow> {
    step: i64,
    /// How much later each candle opened than so many steps after 1970.
    times: Packed,
    quote: String,
    markets: Vec<String>,
    panes: Vec<Pane>,
    causes: Vec<&'a Cause>,
    trades: Vec<TradeRow>,
    trips: Vec<TripRow>,
}

impl Report<'_> {
    pub(super) fn explorer(&self) -> Markup {
        let (summary, sketch) = (self.summary, self.sketch);
        let bars_per_candle = sketch.timeline.bars_per_candle();
        let title = format!("Equity in {}", self.outline.market().quote);
        let fixed_chart = Chart::new(title, self.period(), Unit::Number)
            .level(summary.capital.to_f64())
            .line("hold", &self.holding(), sketch.series(|column| column.hold))
            .line("own", "This strategy", sketch.series(|column| column.equity));
        html! {
            section.explorer {
                div #chart {
                    (fixed_chart.render())
                    p.muted { "Open this file in a browser with scripts on for the candles, the zoom and the table of trades." }
                }
                div #trades {}
                p.muted.small {
                    "Trades: " (count(summary.trades, "fill")) " and " (count(summary.refusals, "refusal")) ". "
                    @if bars_per_candle > 1 {
                        "To keep this file small, its shortest candles are of " (bars_per_candle) " bars. Each trade's values are those of its own bar. "
                    }
                    @if sketch.log.has_dropped {
                        "Only the last " (grouped(sketch.log.trades.len() as f64, 0)) " orders are listed and marked; " code { "trades.csv" } " has them all. "
                    }
                    span.with-mouse { "Drag across the chart to zoom in, and then to pan. After a click on it, the wheel and the keys + − ← → 0 work too. " }
                    span.with-touch { "Pinch the chart to zoom, drag it to pan, and tap it for values. " }
                    "For a bar with no trade, run " code { "bardo why DIR TIME" } "."
                }
            }
        }
    }

    pub(super) fn run_data(&self) -> impl Serialize {
        let (timeline, log) = (&self.sketch.timeline, &self.sketch.log);
        let step = self.outline.interval.seconds() * timeline.bars_per_candle() as i64;
        let offsets = timeline.times.iter().zip(0..).map(|(time, place)| (time.unix() - place * step) as f64);
        let mut causes = Vec::from_iter(&log.causes);
        causes.sort_by_key(|&(_, number)| number);
        let causes = Vec::from_iter(causes.into_iter().map(|(cause, _)| cause));
        let mut trades = Vec::from_iter(&log.trades);
        trades.sort_by_key(|trade| trade.deal.time);
        let mut trips = Vec::from_iter(log.closed_trips.iter().chain(&log.open_trips));
        trips.sort_by_key(|trip| trip.opened);
        // A round trip that closed before the first trade that is kept has no reason left to show.
        let first_kept = trades.first().map(|trade| trade.deal.time);
        trips.retain(|trip| trip.closed.is_none() || trip.closed >= first_kept);
        Run {
            step,
            times: Packed::new(offsets, 0),
            quote: self.outline.market().quote.to_string(),
            markets: self
                .outline
                .instruments
                .iter()
                .map(|instrument| instrument.base().to_string())
                .collect(),
            panes: panes(timeline, self.outline, &self.holding()),
            trips: Vec::from_iter(trips.into_iter().map(|trip| self.trip_row(trip, &trades, &causes))),
            trades: Vec::from_iter(trades.into_iter().map(|trade| self.trade_row(trade))),
            causes,
        }
    }

    fn place_of(&self, asset: Token) -> usize {
        self.outline.instruments.iter().position(|instrument| instrument.base() == asset).unwrap_or(0)
    }

    fn trade_row<'t>(&self, trade: &'t LoggedTrade) -> impl Serialize + use<'t> {
        let deal = &trade.deal;
        (
            deal.time.unix(),
            self.place_of(deal.asset),
            &deal.action,
            rounded(deal.quantity, 6),
            rounded(deal.price, 7),
            to_the_cent(deal.worth),
            to_the_cent(deal.cost),
            &deal.words,
            trade.cause,
            trade.decided.map(|close| (deal.time - close).seconds()),
            &trade.values,
        )
    }

    /// `trades` are in order of time.
    fn trip_row(
        &self,
        trip: &RoundTrip,
        trades: &[&LoggedTrade],
        causes: &[&Cause],
    ) -> impl Serialize + use<> {
        let find = |time: Timestamp, sender: &Untrusted| {
            let (first, sender) =
                (trades.partition_point(|trade| trade.deal.time < time), sender.to_string());
            let then = (first..trades.len()).take_while(|&place| trades[place].deal.time == time);
            let own = then.filter(|&place| trades[place].deal.asset == trip.asset);
            own.min_by_key(|&place| {
                (causes[trades[place].cause].sender != sender, !trades[place].deal.words.is_empty())
            })
        };
        let exit = trip.closed.zip(trip.closed_by.as_ref()).and_then(|(time, sender)| find(time, sender));
        (
            self.place_of(trip.asset),
            trip.opened.unix(),
            trip.closed.map(Timestamp::unix),
            to_the_cent(trip.profit.to_f64()),
            rounded(trip.net_return, 4),
            rounded(-trip.worst_excursion, 4),
            Vec::from_iter(find(trip.opened, &trip.opened_by).into_iter().chain(exit)),
        )
    }
}

/// Two decimals, or three significant digits of an amount under 1.
fn to_the_cent(amount: f64) -> f64 {
    if amount.abs() < 1.0 { rounded(amount, 3) } else { (amount * 100.0).round() / 100.0 }
}
