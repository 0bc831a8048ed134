//! The report's section on memory, dreams and the model.

use golem_core::format::{change, count, counted, evidence, grouped, money, percent};
use golem_heartbeat::{Mind, ModelStanding};
use maud::{Markup, html};

use super::Report;
use super::document::table;

impl Report<'_> {
    pub(super) fn learning(&self) -> Markup {
        let Some(mind) = &self.summary.mind else { return html! {} };
        let changed = self.summary.interventions;
        let model = mind.model.as_ref().filter(|_| self.summary.used_a_model());
        html! {
            @if changed.memory > 0 || changed.tunings > 0 || model.is_some() {
                section {
                    h2 { "What it learned" }
                    @if changed.memory > 0 { (lessons(mind)) }
                    @if changed.tunings > 0 { (dreams(mind)) }
                    @if let Some(model) = model { (self.model(model)) }
                }
            }
        }
    }

    fn model(&self, model: &ModelStanding) -> Markup {
        let (record, tiers) = (&model.record, self.summary.tiers);
        let role =
            if model.may_trade { "may cut the position once it has" } else { "may not trade even if it has" };
        html! {
            article.card {
                h3 { "Its model" span.tag { (model.archetype) } }
                p {
                    "It was asked on " (count(tiers.t1 + tiers.t2, "tick")) ", for " (money(self.summary.costs.inference)) ". "
                    (count(record.answers, "answer")) " could be used, " (grouped(record.nonsense as f64, 0)) " could not, and "
                    (count(record.failures, "call")) " failed."
                }
                p.muted {
                    "Its forecast widths have evidence of " (evidence(model.width_evidence)) ". Its ceilings on the position would have changed "
                    "equity by " (change(model.ceiling_gain)) ", with evidence of " (evidence(model.ceiling_evidence)) ". It needs "
                    (grouped(model.threshold, 0)) " to earn a say, and " (role) "."
                }
                @if let Some(advice) = &record.last_advice { p.muted { "It last proposed to " (advice.proposal()) ": “" (advice.reason) "”" } }
                @if let Some(cause) = &record.last_failure { p.muted { "The last failure: " (cause) } }
            }
        }
    }
}

fn lessons(mind: &Mind) -> Markup {
    html! {
        article.card {
            h3 { "Lessons" }
            p.muted {
                "Its Grimoire holds " (counted(mind.entries as u64, "entry", "entries")) ". " (count(mind.lessons as u64, "lesson"))
                " stood at the end, and " (mind.refuted) " had proved false. Lessons set the width of its forecasts, and hold back "
                "only rules with " code { "gate" } " or " code { "heed" } "."
            }
            ul { @for lesson in &mind.surest { li { (lesson) } } }
        }
    }
}

fn dreams(mind: &Mind) -> Markup {
    let playbook = &mind.playbook;
    let plays = Vec::from_iter(playbook.tuning.iter().chain(&playbook.findings));
    let threats = mind
        .threats
        .iter()
        .map(|threat| vec![threat.name.to_string(), percent(threat.loss), percent(threat.exposure)]);
    html! {
        @if mind.dreams > 0 {
            article.card {
                h3 { "Dreams" }
                p.muted {
                    (count(mind.dreams, "dream")) " led to " (count(playbook.tested, "idea")) " that later prices could test. "
                    (plays.len()) " held."
                }
                ul { @for play in plays { li { (play.text) " Proven " (play.proven.date()) "." } } }
                (table(&["Threat, from where it stood in its last dream", "Equity lost", "Still invested"], threats))
            }
        }
    }
}
