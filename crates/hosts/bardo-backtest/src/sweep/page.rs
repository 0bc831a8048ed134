//! What a sweep's `report.html` says.

use std::collections::BTreeMap;

use golem_core::Untrusted;
use golem_core::format::{change, count, grouped, percent};
use golem_reports::{Figure, GridAxis, GridPoint, SweepReport, SweepTable};

use super::performance::{Objective, Performance};
use super::result::SweepResult;

const MEASURES: [&str; 4] = ["Return", "Sharpe", "Drawdown", "Fills"];

fn measures(result: &Performance) -> [String; 4] {
    let sharpe = result.sharpe.map_or("–".into(), |sharpe| grouped(sharpe, 2));
    [change(result.change), sharpe, percent(result.max_drawdown), grouped(result.trades as f64, 0)]
}

fn listed(params: &BTreeMap<String, String>) -> String {
    Vec::from_iter(params.iter().map(|(name, value)| format!("{name} = {value}"))).join(", ")
}

/// A table whose rows are each a name and its result.
fn results_table<'a>(
    title: &'static str,
    note: &'static str,
    rows: impl IntoIterator<Item = (String, &'a Performance)>,
) -> SweepTable {
    let rows = rows.into_iter().map(|(name, result)| [name].into_iter().chain(measures(result)).collect());
    SweepTable { title, note, header: [""].into_iter().chain(MEASURES).collect(), rows: rows.collect() }
}

impl SweepResult {
    /// Its page, for the strategy with this title.
    pub(super) fn page(&self, title: &Untrusted) -> String {
        let names = Vec::from_iter(self.markets.iter().map(|market| market.name.to_string())).join(", ");
        let drawn = match self.candidates < self.combinations {
            true => format!("{} of ", grouped(self.candidates as f64, 0)),
            false => String::new(),
        };
        let (combinations, bars) =
            (count(self.combinations as u64, "combination"), count(self.bars as u64, "bar"));
        let axes = self
            .grid
            .axes
            .iter()
            .map(|axis| GridAxis { name: axis.name.clone(), values: axis.values.clone() });
        let points = self.grid.cells.iter().map(|cell| GridPoint {
            places: cell.places.clone(),
            sharpe: cell.in_sample.sharpe,
            change: cell.in_sample.change,
            max_drawdown: cell.in_sample.max_drawdown,
            trades: cell.in_sample.trades,
            is_eligible: cell.has_enough_trades,
        });
        let report = SweepReport {
            title,
            about: format!("{drawn}{combinations} · {bars} from {names}"),
            simulated: self.simulated,
            data_warnings: &self.data_warnings,
            verdict: &self.luck.verdict,
            figures: self.figures(),
            axes: axes.collect(),
            points: points.collect(),
            ranks_by_return: self.objective == Objective::Return,
            tables: self.tables(),
        };
        report.render()
    }

    fn figures(&self) -> Vec<Figure> {
        let chance = |value: Option<f64>| value.map_or("–".into(), percent);
        let ([change, sharpe, ..], [hold_change, hold_sharpe, ..]) =
            (measures(&self.out_of_sample), measures(&self.hold));
        let figures = [
            ("Return out of sample", change, format!("holding {hold_change}")),
            ("Sharpe out of sample", sharpe, format!("holding {hold_sharpe}")),
            (
                "Deflated Sharpe ratio",
                chance(self.luck.deflated_sharpe),
                "that the best is more than luck".into(),
            ),
            (
                "Probability of overfitting",
                chance(self.luck.pbo),
                "that the best falls to the worse half".into(),
            ),
        ];
        figures.into_iter().map(|(label, value, note)| Figure { label, value, note }).collect()
    }

    fn tables(&self) -> Vec<SweepTable> {
        let tested = [
            ("Choosing by this sweep", &self.out_of_sample),
            ("As written", &self.unswept),
            ("Holding", &self.hold),
        ];
        let tested = results_table(
            "Out of sample",
            "Each choice was made on earlier history alone, and tested on what came next. This is the estimate to trust.",
            tested.map(|(name, result)| (name.to_owned(), result)),
        );
        let folds = self.folds.iter().map(|fold| {
            let stopped = if fold.is_stopped { ", stopped" } else { "" };
            vec![
                format!("{} to {}", fold.start.date(), fold.end.date()),
                listed(&fold.params),
                change(fold.in_sample.change),
                change(fold.out_of_sample.change) + stopped,
                change(fold.hold.change),
            ]
        });
        let folds = SweepTable {
            title: "Each test",
            note: "The return of each choice before its test, and in it.",
            header: vec!["Test", "Choice", "Before", "In the test", "Holding"],
            rows: folds.collect(),
        };
        let markets = self.markets.iter().map(|market| (market.name.to_string(), &market.out_of_sample));
        let markets = (self.markets.len() > 1).then(|| results_table("By market", "Out of sample.", markets));
        let best = results_table(
            "Best over the whole history",
            "Hindsight picked these, so expect less.",
            self.best_in_sample.iter().map(|ranked| (listed(&ranked.params), &ranked.in_sample)),
        );
        [tested, folds].into_iter().chain(markets).chain([best]).collect()
    }
}
