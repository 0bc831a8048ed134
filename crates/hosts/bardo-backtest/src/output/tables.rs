//! `trades.csv`, `positions.csv`, `predictions.csv` and `equity.csv`.

use std::collections::VecDeque;
use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io;
use std::path::Path;

use golem_core::Timestamp;
use golem_defi::{Receipt, Trading};
use golem_heartbeat::Event;
use golem_oracle::Prediction;
use golem_results::{Curve, Holding, Movement, Trade};

use super::rounded;
use crate::Backtest;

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

pub(super) struct Tables<'a> {
    backtest: &'a Backtest<'a>,
    trades: Table,
    positions: Table,
    predictions: Table,
    equity: Table,
    categories: Vec<String>,
    /// Rows are written in the order that they were made, so each waits for those before it.
    waiting: VecDeque<Waiting>,
    own: Curve,
    holding: Holding,
}

impl<'a> Tables<'a> {
    pub(super) fn create(backtest: &'a Backtest<'a>, folder: &Path) -> io::Result<Self> {
        Ok(Self {
            backtest,
            trades: Table::create(&folder.join("trades.csv"), &Trade::columns(backtest.strategy).join(","))?,
            positions: Table::create(&folder.join(Movement::FILE), &Movement::COLUMNS.join(","))?,
            predictions: Table::create(
                &folder.join("predictions.csv"),
                "made_at,resolves_at,category,lower,upper,actual",
            )?,
            equity: Table::create(
                &folder.join("equity.csv"),
                "time,equity,hold_equity,price,position,drawdown,vitality,generation",
            )?,
            categories: backtest.categories.iter().map(|category| category.name.cell()).collect(),
            waiting: VecDeque::new(),
            own: Curve::new(backtest.strategy.capital()),
            holding: Holding::new(backtest.strategy),
        })
    }

    pub(super) fn see(&mut self, time: Timestamp, event: &Event<Trading>) -> io::Result<()> {
        match event {
            Event::Settled { by, receipt: Receipt::Fill(fill), .. } => Ok(self.trades.writer.write_record(
                &Trade::new(time, *by, *fill, self.backtest.strategy).cells()
                    [..Trade::columns(self.backtest.strategy).len()],
            )?),
            &Event::Settled { by, receipt: Receipt::Move(moved), .. } => {
                let movement = Movement { time, rule: Trade::rule(by, self.backtest.strategy), moved };
                Ok(self.positions.writer.write_record(movement.cells())?)
            }
            Event::Cycle(record) => {
                self.own.push(record.standing.equity);
                self.holding.push(&record.notes.bar);
                let [equity, hold] =
                    [self.own.equity, self.holding.curve.equity].map(|equity| rounded(equity, 11));
                let [position, drawdown, vitality] =
                    [record.standing.exposure, self.own.drawdown(), record.vitality]
                        .map(|ratio| (ratio * 1e6).round() / 1e6);
                self.equity.row(&[
                    &time,
                    &equity,
                    &hold,
                    &record.notes.bar.close,
                    &position,
                    &drawdown,
                    &vitality,
                    &record.generation,
                ])
            }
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

    pub(super) fn finish(mut self) -> io::Result<()> {
        while let Some(open) = self.waiting.pop_front() {
            self.prediction(&open)?;
        }
        [self.trades, self.positions, self.predictions, self.equity]
            .iter_mut()
            .try_for_each(|table| table.writer.flush())
    }
}
