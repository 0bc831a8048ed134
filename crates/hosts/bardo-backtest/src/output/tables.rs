//! `trades.csv`, `round_trips.csv`, `positions.csv`, `predictions.csv` and `equity.csv`.

use std::collections::VecDeque;
use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io;
use std::path::Path;

use golem_core::Timestamp;
use golem_defi::{Receipt, Trading};
use golem_facts::{Fact, Outline};
use golem_heartbeat::Event;
use golem_oracle::Prediction;
use golem_portfolio::Execution;
use golem_reports::rounded;
use golem_results::{Movement, RoundTrip, Tracker, Trade};

struct Table {
    writer: csv::Writer<File>,
    cell: String,
}

impl Table {
    fn create(path: &Path, header: &str) -> io::Result<Self> {
        let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(File::create(path)?);
        writer.write_record(header.split(','))?;
        Ok(Self { writer, cell: String::new() })
    }

    fn row(&mut self, cells: &[&dyn Display]) -> io::Result<()> {
        for cell in cells {
            self.cell.clear();
            write!(self.cell, "{cell}").map_err(io::Error::other)?;
            self.writer.write_field(&self.cell)?;
        }
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }
}

/// A prediction, and its outcome once it has one. The outcome of a void one is `None`.
struct Waiting {
    prediction: Prediction,
    outcome: Option<Option<f64>>,
}

pub(super) struct Tables {
    trades: Table,
    round_trips: Table,
    positions: Table,
    predictions: Table,
    equity: Table,
    categories: Vec<String>,
    /// Rows are written in the order that they were made, so each waits for those before it.
    waiting: VecDeque<Waiting>,
}

impl Tables {
    pub(super) fn create(folder: &Path, outline: &Outline) -> io::Result<Self> {
        Ok(Self {
            trades: Table::create(&folder.join("trades.csv"), &Trade::columns(outline).join(","))?,
            round_trips: Table::create(&folder.join(RoundTrip::FILE), &RoundTrip::COLUMNS.join(","))?,
            positions: Table::create(&folder.join(Movement::FILE), &Movement::COLUMNS.join(","))?,
            predictions: Table::create(
                &folder.join("predictions.csv"),
                "made_at,resolves_at,category,lower,upper,actual",
            )?,
            equity: Table::create(
                &folder.join("equity.csv"),
                "time,equity,hold_equity,price,position,drawdown,vitality,generation",
            )?,
            categories: outline.categories.iter().map(|category| category.name.cell()).collect(),
            waiting: VecDeque::new(),
        })
    }

    pub(super) fn see(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) -> io::Result<()> {
        if let Some(trip) = tracker.closed_trip() {
            self.round_trips.writer.write_record(trip.cells())?;
        }
        if let Some(movement) = Movement::of(time, fact) {
            return Ok(self.positions.writer.write_record(movement.cells())?);
        }
        if let Some((update, &Execution { time, receipt: Receipt::Fill(fill), .. })) = fact.execution() {
            let cells = Trade { time, rule: update.sender.clone(), fill }.cells();
            return Ok(self.trades.writer.write_record(&cells[..Trade::columns(tracker.outline()).len()])?);
        }
        let (Fact::Decided(decision), Some(bar)) = (fact, tracker.last_bar()) else { return Ok(()) };
        let [equity, hold] = [tracker.curve(), tracker.hold_curve()].map(|curve| rounded(curve.equity, 11));
        let ratios = [decision.exposure, tracker.curve().drawdown(), decision.vitality];
        let [position, drawdown, vitality] = ratios.map(|ratio| (ratio * 1e6).round() / 1e6);
        self.equity.row(&[
            &time,
            &equity,
            &hold,
            &bar.close,
            &position,
            &drawdown,
            &vitality,
            &decision.generation,
        ])
    }

    /// Forecasts come from the engine's events, since one that is still open at the end is no fact yet.
    pub(super) fn see_forecast(&mut self, event: &Event<Trading>) -> io::Result<()> {
        match event {
            Event::Predicted(prediction) => {
                self.waiting.push_back(Waiting { prediction: *prediction, outcome: None });
                Ok(())
            }
            Event::Resolved(resolution) => {
                let key = |prediction: &Prediction| (prediction.made_at, prediction.category);
                if let Ok(at) = self
                    .waiting
                    .binary_search_by_key(&key(&resolution.prediction), |waiting| key(&waiting.prediction))
                {
                    self.waiting[at].outcome = Some(resolution.grade.map(|grade| grade.actual));
                }
                while let Some(done) = self.waiting.pop_front_if(|waiting| waiting.outcome.is_some()) {
                    self.prediction(&done)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn prediction(&mut self, Waiting { prediction, outcome }: &Waiting) -> io::Result<()> {
        let [lower, upper] =
            [prediction.lower, prediction.upper].map(|log| rounded(libm::exp(log.clamp(-100.0, 100.0)), 10));
        // Thirteen digits survive the trip through a logarithm.
        let actual = outcome.flatten().map(|log| rounded(libm::exp(log), 13));
        let actual: &dyn Display = actual.as_ref().map_or(&"", |actual| actual);
        let category = &self.categories[prediction.category];
        self.predictions.row(&[
            &prediction.made_at,
            &prediction.resolves_at,
            category,
            &lower,
            &upper,
            actual,
        ])
    }

    pub(super) fn finish(mut self, tracker: &Tracker) -> io::Result<()> {
        for trip in tracker.open_trips() {
            self.round_trips.writer.write_record(trip.cells())?;
        }
        while let Some(open) = self.waiting.pop_front() {
            self.prediction(&open)?;
        }
        [self.trades, self.round_trips, self.positions, self.predictions, self.equity]
            .iter_mut()
            .try_for_each(|table| table.writer.flush())
    }
}
