//! The report's sections on the Golem: its rules' evidence, its forecasts, and its lives.

use golem_core::Untrusted;
use golem_core::format::{self, change, count, duration, grouped, percent};
use golem_mortality::Testament;
use golem_results::RuleResult;
use maud::{Markup, html};

use super::Report;
use super::axes::Unit;
use super::chart::Chart;
use super::document::{or_dash, table, tone};
use super::sketch::{Graded, RuleTrace};

/// Evidence outside this range is drawn at its edge, so that the threshold stays in view.
const SHOWN_EVIDENCE: (f64, f64) = (0.01, 1e6);

impl Report<'_> {
    pub(super) fn rules(&self) -> Markup {
        let rules = || self.outline.rules.iter().zip(&self.summary.rules).zip(&self.sketch.rules);
        let was_tested = |result: &RuleResult| result.gated || result.held_back > 0;
        let has_evidence = self.summary.rules.iter().any(was_tested);
        html! {
            section {
                h2 { "Rules" @if has_evidence { " and their evidence" } }
                @if has_evidence {
                    p.muted {
                        "A rule's shadow record is equity with the rule against equity without it, after costs, whether or not it was "
                        "allowed to act. A betting test turns that into evidence: an edge counts as proven above the dashed line."
                    }
                }
                @for ((rule, result), trace) in rules() {
                    article.card {
                        h3 { (result.name) span.tag { (count(result.trades, "fill")) } @if result.gated { span.tag { "gated" } } }
                        p { (rule.meaning) }
                        @if was_tested(result) { (self.evidence(result, trace)) }
                    }
                }
            }
        }
    }

    fn evidence(&self, result: &RuleResult, trace: &RuleTrace) -> Markup {
        let chart =
            |title, unit| Chart::new(title, self.period(), unit).small().spells("Gate open", &trace.open);
        let evidence = trace
            .evidence
            .iter()
            .map(|&(time, value)| (time, value.clamp(SHOWN_EVIDENCE.0, SHOWN_EVIDENCE.1)));
        let tested = result
            .shadow_gain
            .zip(result.threshold)
            .filter(|_| trace.gain.iter().any(|point| point.1 != 0.0));
        html! {
            p.muted {
                @if let Some(open) = result.gate_open {
                    "Its gate was open " (percent(open)) " of the time, and held it back on " (count(result.held_back, "tick")) ". "
                } @else {
                    "It was held back on " (count(result.held_back, "tick")) ". "
                }
                @if let Some((gain, threshold)) = tested {
                    "Shadow record " b class=(tone(gain)) { (change(gain)) } ". Evidence " (or_dash(result.evidence, format::evidence))
                    " at the end and " (or_dash(result.peak_evidence, format::evidence)) " at its peak, where " (grouped(threshold, 0)) " is proof."
                } @else if result.shadow_gain.is_some() {
                    "The other mandates would have done exactly the same without it."
                }
            }
            @if let Some((_, threshold)) = tested {
                div.pair {
                    (chart("Shadow record", Unit::Percent).area("own", "Against going without", trace.gain.clone()).render())
                    (chart("Evidence of an edge", Unit::Number).level(threshold).line("own", "Evidence", evidence.collect()).render())
                }
            }
        }
    }

    pub(super) fn forecasts(&self) -> Markup {
        let summary = self.summary;
        let is_wanted = summary.interventions.reads_forecasts || !summary.attention.is_empty();
        let scores = summary.forecasts.iter().map(|score| {
            vec![
                score.category.to_string(),
                grouped(score.graded as f64, 0),
                or_dash(score.coverage, percent),
                or_dash(score.width, |width| format!("{}%", grouped(width * 100.0, 2))),
                or_dash(score.score_ratio, |ratio| grouped(ratio, 3)),
                or_dash(score.calibration_error, percent),
            ]
        });
        let attention = summary.attention.iter().map(|item| {
            [item.market.to_string()]
                .into_iter()
                .chain([item.active, item.watched, item.scanned].map(percent))
                .collect()
        });
        html! {
            @if is_wanted && !summary.forecasts.is_empty() {
                section {
                    h2 { "Forecasts" }
                    p.muted {
                        "At every bar the Golem gives intervals that should hold the later price 90% of the time. The score charges for "
                        "width and for misses; under 1, it beats simply taking the middle 90% of the last 720 changes."
                    }
                    (self.bands())
                    (table(&["Forecast", "Graded", "Held", "Mean width", "Score against naive", "Calibration error"], scores))
                    @if !summary.attention.is_empty() {
                        p.muted { "Markets that it only watches get more of its attention after they surprise it." }
                        (table(&["Watched market", "Every tick", "Every 4th", "Every 16th"], attention))
                    }
                }
            }
        }
    }

    /// The next bar's band, inside that of the furthest horizon up to a day.
    fn bands(&self) -> Markup {
        let (categories, near) = (&self.outline.categories, &self.sketch.forecasts[0]);
        let [first, .., last] = near[..] else { return html! {} };
        let far = (1..categories.len())
            .rfind(|&at| categories[at].item == 0 && categories[at].horizon <= golem_core::Span::DAY);
        let edge = |graded: &[Graded], value: fn(&Graded) -> f64| {
            graded.iter().map(|one| (one.time, value(one))).collect()
        };
        let title = format!("The last {}", duration(last.time - first.time));
        let mut chart = Chart::new(title, (first.time, last.time), Unit::Number);
        for (category, class) in far.map(|far| (far, "far")).into_iter().chain([(0, "near")]) {
            let (graded, label) = (
                &self.sketch.forecasts[category],
                format!("Forecast {} before", categories[category].horizon),
            );
            chart = chart.band(class, &label, edge(graded, |one| one.lower), edge(graded, |one| one.upper));
        }
        let misses = near.iter().filter(|one| !one.hit).map(|one| (one.time, one.actual)).collect();
        chart
            .line("ink", "Close", edge(near, |one| one.actual))
            .dots("loss", "Outside the narrow band", misses)
            .render()
    }

    pub(super) fn lineage(&self) -> Markup {
        let (summary, sketch) = (self.summary, self.sketch);
        let vitality = sketch.series(|column| column.vitality);
        let chart = Chart::new("Vitality", self.period(), Unit::Percent).small();
        let chart = chart.area("life", "Vitality", vitality).dots("ink", "Death", sketch.deaths.clone());
        let deaths = summary.lives.iter().filter(|life| life.died.is_some()).count();
        let has_ended = deaths > 0 && deaths == summary.lives.len();
        html! {
            @if summary.interventions.mortality > 0 || has_ended {
                section {
                    h2 { "Vitality and lineage" }
                    p.muted {
                        (count(summary.lives.len() as u64, "Golem")) " ran this strategy. Vitality is the product of three clocks: credit, the fit "
                        "of its forecasts, and age. "
                        @if deaths > 0 { "Open a life to read its testament." }
                        @if deaths > sketch.testaments.len() { " Only the last " (sketch.testaments.len()) " are here; the folder has them all." }
                    }
                    (chart.render())
                    div.lives {
                        @for testament in &sketch.testaments { (testament_card(testament)) }
                        @for life in summary.lives.iter().filter(|life| life.died.is_none()) {
                            div.alive {
                                b { "Generation " (life.generation) } span { "from " (life.born.date()) }
                                span { (duration(summary.end - life.born)) } span { "alive at the end" }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn testament_card(testament: &Testament) -> Markup {
    let list = |sentences: &[Untrusted]| html! { ul { @for sentence in sentences { li { (sentence) } } } };
    html! {
        details {
            summary {
                b { "Generation " (testament.generation) } span { (testament.born.date()) " to " (testament.died.date()) }
                span { (duration(testament.died - testament.born)) } span { (testament.cause) }
            }
            @for (heading, sentences) in testament.findings.sections().into_iter().filter(|(_, sentences)| !sentences.is_empty()) {
                h4 { (heading) } (list(sentences))
            }
        }
    }
}
