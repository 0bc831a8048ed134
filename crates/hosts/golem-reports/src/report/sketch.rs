//! What the report keeps of the facts: enough to draw, however long the history.

use std::collections::VecDeque;

use golem_core::{Span, Timestamp};
use golem_facts::{Decision, Fact, LifeEvent, MindEvent, Outline, OutlineChange};
use golem_mortality::Testament;
use golem_results::Tracker;

use super::timeline::Timeline;
use super::trade_log::TradeLog;

/// About one point for each pixel of a chart that does not zoom.
const COLUMNS: usize = 900;
/// Forecast bands are too thin to see over years, so they are shown for this many bars at the end.
const RECENT_BARS: i64 = 336;
const MAX_TESTAMENTS: usize = 100;

pub(super) type Point = (Timestamp, f64);

/// A stretch of bars: the last value in it, or the worst where a brief one matters.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) time: Timestamp,
    pub(super) equity: f64,
    pub(super) hold: f64,
    pub(super) vitality: f64,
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

/// The course of a run, thinned to what a chart can show.
pub struct Sketch {
    axis: TimeAxis,
    /// Forecasts are kept from this time on.
    recent: Timestamp,
    vitality: f64,
    pub(super) columns: Vec<Column>,
    pub(super) timeline: Timeline,
    pub(super) log: TradeLog,
    /// Each death, at the vitality of the tick before it.
    pub(super) deaths: Vec<Point>,
    pub(super) rules: Vec<RuleTrace>,
    /// By category.
    pub(super) forecasts: Vec<Vec<Graded>>,
    /// The latest testaments.
    pub(super) testaments: VecDeque<Testament>,
}

#[derive(Clone, Copy)]
struct TimeAxis {
    start: Timestamp,
    end: Timestamp,
}

impl TimeAxis {
    fn share_column(self, one: Timestamp, other: Timestamp) -> bool {
        let column = |time: Timestamp| {
            (time - self.start).seconds() * COLUMNS as i64 / (self.end - self.start).seconds()
        };
        column(one) == column(other)
    }

    /// Adds a point, in place of any other in its column.
    fn plot(self, points: &mut Vec<Point>, time: Timestamp, value: f64) {
        points.pop_if(|last| self.share_column(last.0, time));
        points.push((time, value));
    }
}

impl Sketch {
    /// For a run that begins with this strategy, from the first birth to the last close.
    pub fn new(first: &Outline, start: Timestamp, end: Timestamp) -> Self {
        let mut timeline = Timeline::default();
        timeline.follow(first);
        Self {
            axis: TimeAxis { start, end: end.max(start + first.interval) },
            recent: end - Span::from_seconds(first.interval.seconds() * RECENT_BARS),
            vitality: 1.0,
            columns: Vec::new(),
            timeline,
            log: TradeLog::default(),
            deaths: Vec::new(),
            rules: vec![RuleTrace::default(); first.rules.len()],
            forecasts: vec![Vec::new(); first.categories.len()],
            testaments: VecDeque::new(),
        }
    }

    pub(super) fn period(&self) -> (Timestamp, Timestamp) {
        (self.axis.start, self.axis.end)
    }

    /// Takes a fact, and the tracker that has just taken it.
    pub fn see(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) {
        let axis = self.axis;
        self.log.see(time, fact, tracker);
        if time >= axis.end || fact.execution().is_some() {
            self.log.open_trips = tracker.open_trips();
        }
        // What comes after the last close, such as its order's fill, is drawn at the edge.
        let time = time.min(axis.end);
        match fact {
            Fact::Market(candles) => self.timeline.see_close(candles),
            Fact::Decided(decision) => {
                self.timeline.see_tick(decision, tracker);
                self.add_column(time, decision, tracker);
            }
            Fact::Mind(MindEvent::Evidence(report)) => {
                axis.plot(&mut self.rules[report.rule].gain, time, report.gain);
                axis.plot(&mut self.rules[report.rule].evidence, time, report.evidence);
            }
            &Fact::Mind(MindEvent::Gate { rule, open, .. }) => match (open, self.rules[rule].open.last_mut())
            {
                (true, _) => self.rules[rule].open.push((time, axis.end)),
                (false, Some(spell)) => spell.1 = time,
                (false, None) => {}
            },
            Fact::Graded(graded) if time > self.recent => {
                self.forecasts[graded.category].extend(graded.actual.map(|actual| {
                    let [lower, upper, actual] = [graded.lower, graded.upper, actual].map(libm::exp);
                    Graded { time, lower, upper, actual, hit: graded.is_hit() }
                }));
            }
            Fact::Life(LifeEvent::Died { testament, .. }) => {
                axis.plot(&mut self.deaths, time, self.vitality);
                self.testaments.drain(..self.testaments.len().saturating_sub(MAX_TESTAMENTS - 1));
                self.testaments.push_back((**testament).clone());
            }
            Fact::Strategy(outline) => {
                self.timeline.follow(outline);
                if let OutlineChange::Edited(kept) = &outline.change {
                    let trace =
                        |was: &Option<usize>| was.map(|was| self.rules[was].clone()).unwrap_or_default();
                    self.rules = kept.iter().map(trace).collect();
                }
                self.forecasts.resize(outline.categories.len(), Vec::new());
            }
            _ => {}
        }
    }

    fn add_column(&mut self, time: Timestamp, decision: &Decision, tracker: &Tracker) {
        let (equity, hold) = (tracker.curve().equity, tracker.hold_curve().equity);
        self.vitality = decision.vitality;
        let mut new = Column { time, equity, hold, vitality: decision.vitality };
        if let Some(old) = self.columns.pop_if(|last| self.axis.share_column(last.time, time)) {
            new.vitality = new.vitality.min(old.vitality);
        }
        self.columns.push(new);
    }

    /// One of the columns' values over time.
    pub(super) fn series(&self, value: impl Fn(&Column) -> f64) -> Vec<Point> {
        self.columns.iter().map(|column| (column.time, value(column))).collect()
    }
}
