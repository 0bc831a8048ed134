//! `report.html`: one file that needs no network. Every name from a user's file is escaped by the template.

mod axes;
mod chart;
mod learning;
mod mind;
mod money;
mod sketch;

use golem_core::format::{count, duration};
use golem_core::{Timestamp, Untrusted};
use golem_facts::Outline;
use golem_results::Summary;
use maud::{DOCTYPE, Markup, PreEscaped, html};
pub use sketch::Sketch;

/// The page may load nothing, so that opening it tells nobody.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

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
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.outline.title) " · " (self.kind()) }
                    style { (PreEscaped(include_str!("report.css"))) }
                }
                body {
                    main {
                        (self.heading())
                        (self.result())
                        (self.trades())
                        (self.holdings())
                        (self.positions())
                        (self.rules())
                        (self.forecasts())
                        (self.learning())
                        (self.costs())
                        (self.lineage())
                        (self.terms())
                    }
                    script { (PreEscaped(include_str!("report.js"))) }
                }
            }
        };
        page.into_string()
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
                @if summary.simulated {
                    p.notice { b { "Simulated market. " } "These prices are made up, and the result says nothing about real ones." }
                }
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
                "An order decided at a bar's close fills at the next bar's open. Slippage is the same at any size."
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
                    dt { "Data" }
                    dd {
                        (count(summary.gaps as u64, "gap")) ". No bar is invented, and no forecast that ends in a gap is scored."
                        @if let DataSource::Backtest { notes, .. } = self.source {
                            @for note in notes { " Note: " (note) "." }
                        }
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

/// A headline figure.
fn tile(label: &str, figure: String, class: &str, note: String) -> Markup {
    html! { div.tile { span { (label) } b class=(class) { (figure) } small { (note) } } }
}

/// A table with a label in its first column, and figures in the rest.
fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for cell in header { th { (cell) } } } }
            tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
        } }
    }
}

fn tone(change: f64) -> &'static str {
    if change < 0.0 { "loss" } else { "gain" }
}
