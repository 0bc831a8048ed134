//! `report.html`: one file that needs no network. Every name from a user's file is escaped by the template.

mod axes;
mod chart;
mod learning;
mod mind;
mod money;
mod sketch;

use golem_core::format::{count, duration};
use maud::{DOCTYPE, Markup, PreEscaped, html};
pub(crate) use sketch::Sketch;

use crate::{Backtest, Summary};

/// The page may load nothing, so that opening it tells nobody.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

struct Report<'a> {
    backtest: &'a Backtest<'a>,
    summary: &'a Summary,
    sketch: &'a Sketch,
}

pub(crate) fn render(backtest: &Backtest<'_>, summary: &Summary, sketch: &Sketch) -> String {
    let report = Report { backtest, summary, sketch };
    let title = backtest.strategy.title();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) " · Bardo backtest" }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                main {
                    (report.heading())
                    (report.result())
                    (report.trades())
                    (report.positions())
                    (report.rules())
                    (report.forecasts())
                    (report.learning())
                    (report.costs())
                    (report.lineage())
                    (report.terms())
                }
                script { (PreEscaped(include_str!("report.js"))) }
            }
        }
    };
    page.into_string()
}

impl Report<'_> {
    fn heading(&self) -> Markup {
        let (summary, series) = (self.summary, self.backtest.series);
        html! {
            header {
                p.eyebrow { "Bardo backtest" @if summary.rules_only { " · rules only" } }
                h1 { (self.backtest.strategy.title()) }
                p.muted {
                    (summary.market) " · " (summary.start.date()) " to " (summary.end.date()) " (" (duration(summary.end - summary.start)) ") · "
                    (count(summary.bars as u64, "bar")) " of " (series.interval()) " from " (series.name())
                }
                @if summary.simulated {
                    p.notice { b { "Simulated market. " } "These prices are made up, and the result says nothing about real ones." }
                }
                @if summary.used_a_model() {
                    p.notice { b { "A model took part. " } "It may have been trained on these very prices, so trust this less than a paper run." }
                }
            }
        }
    }

    fn terms(&self) -> Markup {
        let (summary, series) = (self.summary, self.backtest.series);
        let lead = self.backtest.options.roster.map(|roster| (&roster.lead().name, &roster.lead().limits));
        let terms = self.backtest.strategy.describe_terms(lead);
        html! {
            section {
                h2 { "How this was run" }
                dl {
                    @for (heading, text) in terms.iter().filter(|(heading, _)| !(summary.rules_only && *heading == "Life")) {
                        dt { (heading) } dd { (text) }
                    }
                    dt { "Fills" }
                    dd { "An order decided at a bar's close fills at the next bar's open. Slippage is the same at any size." }
                    dt { "Data" }
                    dd {
                        (count(summary.gaps as u64, "gap")) ". No bar is invented, and no forecast that ends in a gap is scored."
                        @for note in series.notes() { " Note: " (note) "." }
                    }
                    dt { "Repeat it" }
                    dd { "Seed " (summary.seed) " gives the decision hash " code { (summary.decision_hash) } }
                }
                p.muted { "A backtest shows what would have happened, not what will. Bardo promises no profit." }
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
