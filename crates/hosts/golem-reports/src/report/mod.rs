//! `report.html`: one file that needs no network. Every name from a user's file is escaped by the template.

mod axes;
mod chart;
mod document;
mod explorer;
mod learning;
mod mind;
mod money;
mod packing;
mod panes;
mod performance;
mod reasons;
mod sketch;
mod sweep;
mod timeline;
mod trade_log;

use document::{data_notices, document};
use golem_core::format::{count, duration};
use golem_core::{Timestamp, Untrusted};
use golem_facts::Outline;
use golem_results::Summary;
use maud::{Markup, html};
pub use sketch::Sketch;
pub use sweep::{Figure, GridAxis, GridPoint, SweepReport, SweepTable};

const MODULES: [&str; 13] = [
    include_str!("page/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/run.js"),
    include_str!("page/scales.js"),
    include_str!("page/pane.js"),
    include_str!("page/gestures.js"),
    include_str!("page/legend.js"),
    include_str!("page/chart.js"),
    include_str!("page/table.js"),
    include_str!("page/why.js"),
    include_str!("page/trades.js"),
    include_str!("page/readouts.js"),
    include_str!("page/report.js"),
];

/// Where a run's prices came from.
#[derive(Clone, Copy, Debug)]
pub enum DataSource<'a> {
    /// A backtest's file.
    Backtest {
        /// The file's name.
        name: &'a Untrusted,
        /// What was skipped, mended or assumed in reading it.
        notes: &'a [String],
    },
    /// A file that a Golem in a folder has replayed.
    Replay,
    /// The chain of this name.
    Chain(&'a str),
}

/// All that a report is made from.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The strategy, as it was at the end.
    pub outline: &'a Outline,
    /// Its costs, limits and terms of life, each as a heading and a few sentences.
    pub conditions: &'a [(Untrusted, Untrusted)],
    /// Where the prices came from.
    pub source: DataSource<'a>,
    /// The result.
    pub summary: &'a Summary,
    /// The course of the run.
    pub sketch: &'a Sketch,
}

impl Report<'_> {
    /// The page.
    pub fn render(&self) -> String {
        let body = html! {
            (self.heading())
            (self.result())
            (self.explorer())
            (self.round_trips())
            (self.months())
            (self.markets())
            (self.drawdowns())
            (self.positions())
            (self.holdings())
            (self.costs())
            (self.rules())
            (self.forecasts())
            (self.learning())
            (self.lineage())
            (self.terms())
        };
        document(&format!("{} · {}", self.outline.title, self.kind()), &body, &self.run_data(), &MODULES)
    }

    /// What the result is set beside.
    fn holding(&self) -> String {
        format!("Holding {}", self.summary.hold_name)
    }

    fn period(&self) -> (Timestamp, Timestamp) {
        self.sketch.period()
    }

    fn kind(&self) -> &'static str {
        match self.source {
            DataSource::Backtest { .. } => "Bardo backtest",
            DataSource::Chain(_) if self.outline.setup.live => "Bardo live Golem",
            DataSource::Replay | DataSource::Chain(_) => "Bardo paper Golem",
        }
    }

    fn heading(&self) -> Markup {
        let summary = self.summary;
        let traded = self.outline.instruments.iter().filter(|instrument| !instrument.is_refuge).count();
        let warnings = if let DataSource::Backtest { notes, .. } = self.source { notes } else { &[] };
        html! {
            header {
                p.eyebrow { (self.kind()) @if summary.rules_only { " · rules only" } }
                h1 { (self.outline.title) }
                p.muted {
                    (summary.market) @if traded > 1 { " and " (count(traded as u64 - 1, "other market")) }
                    " · " (summary.start.date()) " to " (summary.end.date()) " (" (duration(summary.end - summary.start)) ") · "
                    (count(summary.bars as u64, "bar")) " of " (self.outline.interval) " from "
                    @match self.source {
                        DataSource::Backtest { name, .. } => (name),
                        DataSource::Replay => "a replayed file",
                        DataSource::Chain(name) => (name),
                    }
                }
                (data_notices(summary.simulated, warnings))
                @if summary.used_a_model() && !matches!(self.source, DataSource::Chain(_)) {
                    p.notice { b { "A model took part. " } "It may have been trained on these very prices, so trust this less than a paper run." }
                }
            }
        }
    }

    fn terms(&self) -> Markup {
        let summary = self.summary;
        let fills = match self.source {
            DataSource::Chain(_) if self.outline.setup.live => {
                "Every fill is a transaction on the chain, with the fee, slippage and gas that it really had."
            }
            DataSource::Chain(_) => {
                "An order fills at once, at what the real pool would have paid. Nothing was sent."
            }
            DataSource::Backtest { .. } | DataSource::Replay => {
                "An order decided at a bar's close fills at the next bar's open."
            }
        };
        let is_shown = |heading: &Untrusted| {
            !(summary.rules_only && heading.is("Life") || self.outline.setup.live && heading.is("Costs"))
        };
        html! {
            section {
                h2 { "How this was run" }
                dl {
                    @for (heading, text) in self.conditions.iter().filter(|(heading, _)| is_shown(heading)) {
                        dt { (heading) } dd { (text) }
                    }
                    dt { "Fills" } dd { (fills) }
                    dt { "Ratios" } dd { (self.ratio_terms()) }
                    @if !summary.rules_only && !summary.interventions.any() {
                        dt { "Mind" }
                        dd { (count(summary.lives.len() as u64, "Golem")) " ran this strategy. No gate, lesson, dream, model or death changed a trade." }
                    }
                    dt { "Data" }
                    dd {
                        (count(summary.gaps as u64, "gap")) ". No bar is invented, and no forecast that ends in a gap is scored."
                    }
                    dt { "Repeat it" }
                    dd { "Seed " (summary.seed) " gives the decision hash " code { (summary.decision_hash) } }
                }
                p.muted {
                    @if let DataSource::Backtest { .. } = self.source {
                        "A backtest shows what would have happened, not what will. "
                    } @else {
                        "The past does not show what will happen. "
                    }
                    "Bardo promises no profit."
                }
            }
        }
    }
}
