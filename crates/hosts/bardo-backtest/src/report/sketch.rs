//! What the report keeps of the event stream: enough to draw, however long the history.

use std::collections::VecDeque;

use golem_core::{Span, Timestamp};
use golem_defi::{Market, Receipt, Side, Trading};
use golem_heartbeat::Event;
use golem_mortality::Testament;
use golem_results::{Curve, Holding};

use crate::Backtest;

/// About one point for each pixel of a chart.
const COLUMNS: usize = 900;
/// Forecast bands are too thin to see over years, so they are shown for this many bars at the end.
const RECENT_BARS: usize = 336;
const MAX_TESTAMENTS: usize = 100;

pub(super) type Point = (Timestamp, f64);

/// A stretch of bars: the last value in it, or the worst where a brief one matters.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) time: Timestamp,
    pub(super) price: f64,
    pub(super) equity: f64,
    pub(super) hold: f64,
    pub(super) drawdown: f64,
    pub(super) hold_drawdown: f64,
    pub(super) vitality: f64,
    /// The ends of the range that it provided in, or the price twice if it had none.
    pub(super) range: [f64; 2],
}

#[derive(Clone, Default)]
pub(super) struct RuleTrace {
    pub(super) gain: Vec<Point>,
    pub(super) evidence: Vec<Point>,
    /// When its gate was open.
    pub(super) open: Vec<(Timestamp, Timestamp)>,
}

/// A graded forecast, in prices, at the time that it was for.
#[derive(Clone, Copy)]
pub(super) struct Graded {
    pub(super) time: Timestamp,
    pub(super) lower: f64,
    pub(super) upper: f64,
    pub(super) actual: f64,
    pub(super) hit: bool,
}

pub(crate) struct Sketch {
    start: Timestamp,
    end: Timestamp,
    recent: Timestamp,
    market: Market,
    own: Curve,
    holding: Holding,
    vitality: f64,
    pub(super) columns: Vec<Column>,
    pub(super) buys: Vec<Point>,
    pub(super) sells: Vec<Point>,
    /// Each death, at the vitality of the tick before it.
    pub(super) deaths: Vec<Point>,
    pub(super) rules: Vec<RuleTrace>,
    /// By category, for the traded market.
    pub(super) forecasts: Vec<Vec<Graded>>,
    /// The latest testaments.
    pub(super) testaments: VecDeque<Testament>,
}

impl Sketch {
    pub(crate) fn new(backtest: &Backtest<'_>) -> Self {
        let ((start, end), bars) = (backtest.period(), backtest.bars());
        Self {
            start,
            end,
            recent: bars[bars.len().saturating_sub(RECENT_BARS)].time,
            market: backtest.strategy.market(),
            own: Curve::new(backtest.strategy.capital()),
            holding: Holding::new(backtest.strategy),
            columns: Vec::new(),
            buys: Vec::new(),
            sells: Vec::new(),
            deaths: Vec::new(),
            vitality: 1.0,
            rules: vec![RuleTrace::default(); backtest.strategy.rules().len()],
            forecasts: vec![Vec::new(); backtest.categories.len()],
            testaments: VecDeque::new(),
        }
    }

    pub(crate) fn see(&mut self, time: Timestamp, event: &Event<Trading>) {
        let (start, length) = (self.start, self.end - self.start);
        let shares_column = |other: Timestamp| column(other - start, length) == column(time - start, length);
        let plot = |points: &mut Vec<Point>, value: f64| {
            points.pop_if(|last| shares_column(last.0));
            points.push((time, value));
        };
        match event {
            Event::Cycle(record) => {
                let price = record.notes.bar.close.to_f64();
                self.own.push(record.standing.equity);
                self.holding.push(&record.notes.bar);
                self.vitality = record.vitality;
                let (own, hold) = (&self.own, &self.holding.curve);
                let position = record.notes.positions.as_ref().and_then(|books| books.position);
                let mut new = Column {
                    time,
                    price,
                    equity: own.equity,
                    hold: hold.equity,
                    drawdown: own.drawdown(),
                    hold_drawdown: hold.drawdown(),
                    vitality: record.vitality,
                    range: position.map_or([price; 2], |open| open.range.prices(self.market)),
                };
                if let Some(old) = self.columns.pop_if(|last| shares_column(last.time)) {
                    new.drawdown = new.drawdown.max(old.drawdown);
                    new.hold_drawdown = new.hold_drawdown.max(old.hold_drawdown);
                    new.vitality = new.vitality.min(old.vitality);
                }
                self.columns.push(new);
            }
            Event::Settled { receipt: Receipt::Fill(fill), .. }
                if fill.quantity().token() == self.market.base =>
            {
                plot(
                    if fill.side == Side::Buy { &mut self.buys } else { &mut self.sells },
                    fill.price.to_f64(),
                );
            }
            Event::Evidence(report) => {
                plot(&mut self.rules[report.rule].gain, report.gain);
                plot(&mut self.rules[report.rule].evidence, report.evidence);
            }
            Event::GateChanged { rule, open: true } => self.rules[*rule].open.push((time, self.end)),
            Event::GateChanged { rule, open: false } => {
                self.rules[*rule].open.last_mut().into_iter().for_each(|spell| spell.1 = time)
            }
            Event::Resolved(resolution) if time > self.recent => {
                let prediction = &resolution.prediction;
                self.forecasts[prediction.category].extend(resolution.grade.map(|grade| {
                    let [lower, upper, actual] =
                        [prediction.lower, prediction.upper, grade.actual].map(libm::exp);
                    Graded { time, lower, upper, actual, hit: grade.hit }
                }));
            }
            Event::Died(testament) => {
                plot(&mut self.deaths, self.vitality);
                if self.testaments.len() == MAX_TESTAMENTS {
                    self.testaments.pop_front();
                }
                self.testaments.push_back((**testament).clone());
            }
            _ => {}
        }
    }

    /// One of the columns' values over time.
    pub(super) fn series(&self, value: impl Fn(&Column) -> f64) -> Vec<Point> {
        self.columns.iter().map(|column| (column.time, value(column))).collect()
    }
}

fn column(since_start: Span, length: Span) -> i64 {
    since_start.seconds() * COLUMNS as i64 / length.seconds()
}
