//! A sweep's `report.html`: its verdict, a heat map of any two parameters, and its tables.

use golem_core::Untrusted;
use maud::html;
use serde::Serialize;

use super::document::{data_notices, document, table, tile};
use crate::rounding::rounded;

const MODULES: [&str; 4] = [
    include_str!("page/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/heat.js"),
    include_str!("page/sweep.js"),
];

/// All that a sweep's page is made from.
#[derive(Clone, Debug)]
pub struct SweepReport<'a> {
    /// The strategy's title.
    pub title: &'a Untrusted,
    /// One line on what was run.
    pub about: String,
    /// Whether the prices were made up.
    pub simulated: bool,
    /// What was skipped, mended or assumed in reading them.
    pub data_warnings: &'a [String],
    /// Whether the best result was luck, in one sentence.
    pub verdict: &'a str,
    /// The headline figures.
    pub figures: Vec<Figure>,
    /// The parameters that were varied.
    pub axes: Vec<GridAxis>,
    /// Every combination that ran.
    pub points: Vec<GridPoint>,
    /// Whether the best is the one with the highest return, and not the highest Sharpe ratio.
    pub ranks_by_return: bool,
    /// What follows the heat map.
    pub tables: Vec<SweepTable>,
}

/// A headline figure.
#[derive(Clone, Debug)]
pub struct Figure {
    /// What it measures.
    pub label: &'static str,
    /// Its value.
    pub value: String,
    /// How to read it.
    pub note: String,
}

/// A parameter that was varied.
#[derive(Clone, Debug, Serialize)]
pub struct GridAxis {
    /// Its name.
    pub name: String,
    /// Its values, in order.
    pub values: Vec<String>,
}

/// One combination, and how it did over the whole history.
#[derive(Clone, Debug)]
pub struct GridPoint {
    /// The place of its value on each axis.
    pub places: Vec<usize>,
    /// Its yearly Sharpe ratio, where that means anything.
    pub sharpe: Option<f64>,
    /// Its return.
    pub change: f64,
    /// Its deepest fall from a peak, from 0 to 1.
    pub max_drawdown: f64,
    /// How many orders filled.
    pub trades: u64,
    /// Whether it traded often enough to be chosen.
    pub is_eligible: bool,
}

/// A table with its heading.
#[derive(Clone, Debug)]
pub struct SweepTable {
    /// The heading.
    pub title: &'static str,
    /// How to read it.
    pub note: &'static str,
    /// The names of its columns.
    pub header: Vec<&'static str>,
    /// Its cells.
    pub rows: Vec<Vec<String>>,
}

/// What `page/sweep.js` reads.
#[derive(Serialize)]
struct Grid<'a, Point> {
    axes: &'a [GridAxis],
    /// The place of the measure that the best is chosen by.
    objective: usize,
    points: Vec<Point>,
}

impl SweepReport<'_> {
    /// The page.
    pub fn render(&self) -> String {
        let body = html! {
            header {
                p.eyebrow { "Bardo sweep" }
                h1 { (self.title) }
                p.muted { (self.about) }
                (data_notices(self.simulated, self.data_warnings))
            }
            section {
                p.lead { (self.verdict) }
                div.tiles { @for figure in &self.figures { (tile(figure.label, figure.value.clone(), "", figure.note.clone())) } }
            }
            section {
                h2 { "Every combination" }
                p.muted {
                    "Over the whole history, so with hindsight. The best is outlined. Trust a broad patch of good results more than one "
                    "good cell among poor ones. Blue is above zero and orange below; grey has no figure, or too few trades."
                }
                div.heat #heat { p { "Open this file in a browser with scripts on for the heat map." } }
            }
            @for part in &self.tables {
                section { h2 { (part.title) } p.muted { (part.note) } (table(&part.header, part.rows.iter().cloned())) }
            }
        };
        let points = self.points.iter().map(|point| {
            let sharpe = point.sharpe.map(|sharpe| rounded(sharpe, 6));
            let measures = (sharpe, rounded(point.change, 6), rounded(-point.max_drawdown, 4), point.trades);
            (&point.places, measures, point.is_eligible)
        });
        let objective = usize::from(self.ranks_by_return);
        let grid = Grid { axes: &self.axes, objective, points: points.collect() };
        document(&format!("{} · Bardo sweep", self.title), &body, &grid, &MODULES)
    }
}
