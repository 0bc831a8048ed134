//! Puts a life's record into words. Every sentence rests on a number that the Golem measured.

use golem_core::format::{self, change, count, percent};
use golem_core::{Span, Untrusted};
use golem_grimoire::{Kind, Subject};
use golem_mortality::{Cause, Findings, INHERITANCE, Life, Testament};

use crate::dreaming::GRAVE;
use crate::{ActionDomain, Engine};

/// Fewer predictions than this say little about a forecaster.
const LEAST_GRADED: u64 = 30;
/// Chance gives a sum this many standard errors from zero about once in a hundred tries.
const SIGNIFICANT: f64 = 2.58;
/// The most lessons that a testament quotes in one place.
const QUOTED: usize = 5;

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn testament(&self, life: &Life, cause: Cause) -> Testament {
        let mut findings = Findings::default();
        self.domain.review(&mut findings);
        if self.evidence.is_some() {
            (0..self.rules.len()).for_each(|rule| self.review_rule(rule, &mut findings));
        }
        self.review_lessons(life, &mut findings);
        self.review_thinking(&mut findings);
        self.review_predictions(&mut findings);
        for (limit, &ticks) in &self.chronicle.limited {
            findings.advise(format!(
                "{limit} overrode the rules on {}. Check that it should.",
                count(ticks, "tick")
            ));
        }
        if self.chronicle.too_weak > 0 {
            findings
                .judge(false, format!("I was too weak to send {}.", count(self.chronicle.too_weak, "order")));
        }
        self.review_death(life, cause, &mut findings);
        Testament {
            generation: life.generation(),
            born: life.born(),
            died: self.now,
            cause,
            ticks: life.ticks(),
            findings,
        }
    }

    fn review_rule(&self, rule: usize, findings: &mut Findings) {
        let (spec, record) = (&self.rules[rule], &self.chronicle.rules[rule]);
        let (name, gain, significance) = (&spec.name, record.growth - 1.0, record.gains.significance());
        let certainty = if significance.abs() < SIGNIFICANT {
            "which chance could explain"
        } else {
            "more than chance explains"
        };
        if record.decided + record.held_back == 0 {
            findings
                .advise(format!("Rule “{name}” never decided a tick. Check its condition and its place."));
        } else if record.orders == 0 && record.held_back > 0 {
            let (ticks, gain_text) = (count(record.held_back, "tick"), change(gain));
            let sentence = format!(
                "The gate held rule “{name}” back on {ticks}. Acting would have changed equity by {gain_text}, {certainty}."
            );
            findings.judge(gain <= 0.0, sentence);
        } else if record.gains.count() > 0 {
            let (orders, gain_text) = (count(record.orders, "order"), change(gain));
            let sentence = format!(
                "Rule “{name}” sent {orders}. Its shadow record is {gain_text} against going without it, {certainty}."
            );
            findings.judge(gain > 0.0, sentence);
        }
        if significance <= -SIGNIFICANT {
            let remedy = if spec.gated {
                "Rework it or remove it"
            } else {
                "Rework it, or set gate = true if it adds risk"
            };
            findings.advise(format!("Rule “{name}” did harm after costs. {remedy}."));
        }
    }

    fn review_lessons(&self, life: &Life, findings: &mut Findings) {
        let own = self.lessons().into_iter().filter(|lesson| lesson.generation == life.generation());
        for lesson in own.filter(|lesson| lesson.kind != Kind::Insight).take(QUOTED) {
            findings.judge(lesson.kind == Kind::Heuristic, lesson.text.to_string());
            if let Some(Subject::Rule(name)) = lesson.claim.as_ref().map(|claim| &claim.subject)
                && lesson.kind == Kind::Warning
                && self.rules.iter().any(|rule| rule.name == *name && !rule.heeds)
            {
                let advice = format!(
                    "If rule “{name}” adds risk, heed = true would let me act on what I learn of it."
                );
                if !findings.change.iter().any(|given| given.is(&advice)) {
                    findings.advise(advice);
                }
            }
        }
    }

    fn review_thinking(&self, findings: &mut Findings) {
        let worst = self.dreamer.threats.iter().max_by(|a, b| a.loss.total_cmp(&b.loss));
        if let Some(threat) = worst.filter(|threat| threat.loss >= 2.0 * GRAVE) {
            let (name, loss) = (&threat.name, percent(threat.loss));
            findings.advise(format!(
                "In my last dream, {name} cost {loss} of equity. Check that the limits allow for that."
            ));
        }
        if let Some(model) = self.model_standing().filter(|model| model.record.answers > 0) {
            let (answers, gain) = (count(model.record.answers, "time"), change(model.ceiling_gain));
            let has_earned =
                self.counsel.standing.widths.is_open() || self.counsel.standing.ceilings.is_open();
            let verdict = if has_earned { "and has earned a say" } else { "and has not earned a say" };
            findings.judge(has_earned, format!("A model has advised my line {answers}, {verdict}. Its ceilings would have changed equity by {gain}."));
        }
    }

    fn review_predictions(&self, findings: &mut Findings) {
        let pinned = self
            .categories
            .iter()
            .zip(&self.chronicle.categories)
            .zip(&self.pinned)
            .filter(|(_, pinned)| **pinned);
        for ((category, score), _) in pinned.filter(|((_, score), _)| score.graded() >= LEAST_GRADED) {
            let (coverage, ratio) = (score.coverage().unwrap_or_default(), score.score_ratio());
            let against = ratio.map_or(String::new(), |ratio| {
                format!(
                    ", and scored {} than the naive baseline",
                    match ratio {
                        ..1.0 => format!("{} better", percent(1.0 - ratio)),
                        _ => format!("{} worse", percent(ratio - 1.0)),
                    }
                )
            });
            let (name, graded) = (&category.name, count(score.graded(), "time"));
            let sentence =
                format!("My 90% intervals for {name} held {} of {graded}{against}.", percent(coverage));
            findings.judge(coverage >= 0.85 && ratio.is_none_or(|ratio| ratio < 1.0), sentence);
        }
    }

    fn review_death(&self, life: &Life, cause: Cause, findings: &mut Findings) {
        match cause {
            Cause::Economic => {
                let daily = life.spent().to_f64() / (self.now - life.born()).over(Span::DAY);
                let (daily, token) = (format::number(daily), life.spent().token());
                findings.advise(format!(
                    "I spent {daily} {token} a day to live. Raise life.credit, or host me for less."
                ));
            }
            Cause::Epistemic => {
                findings.advise(
                    "The world changed faster than I could follow. Check that the rules still suit it."
                        .into(),
                );
            }
            Cause::Stochastic
            | Cause::Hayflick
            | Cause::Killed
            | Cause::Dissolved
            | Cause::Expired
            | Cause::Revoked
            | Cause::Destroyed => {}
        }
    }

    /// What the heir holds. The discount has been applied by now.
    pub(crate) fn legacy(&self) -> Vec<Untrusted> {
        if !self.settings.mind.inheritance {
            return vec![Untrusted::new("Nothing but the books, since mind.inheritance is off.")];
        }
        let calibration = self.oracle.iter().map(|oracle| {
            let errors = count(oracle.samples() as u64, "past error");
            format!(
                "Calibration from {errors}. An heir keeps at most the newest {} of mine.",
                format::setting(INHERITANCE)
            )
        });
        let gates = self
            .evidence
            .iter()
            .flat_map(|evidence| evidence.report())
            .filter(|report| self.rules[report.rule].gated);
        let gates = gates.map(|report| {
            let (name, state) =
                (&self.rules[report.rule].name, if report.proven { "open" } else { "closed" });
            let (evidence, threshold) = (format::evidence(report.evidence), report.threshold);
            format!("The gate of rule “{name}”, {state}, with evidence {evidence}; {threshold:.0} opens it.")
        });
        let (entries, skills) = (self.grimoire.entries().len(), self.counsel.skills.all().len() as u64);
        let memories = (entries > 0).then(|| {
            format!(
                "A Grimoire with {}, and {}.",
                format::counted(entries as u64, "entry", "entries"),
                count(skills, "skill")
            )
        });
        let lessons = self.lessons().into_iter().take(QUOTED).map(|lesson| {
            format!(
                "{} Confidence {:.2}, last seen by generation {}.",
                lesson.text, lesson.confidence, lesson.generation
            )
        });
        let tuning = self.playbook().tuning.map(|play| play.text.to_string());
        calibration.chain(gates).chain(memories).chain(lessons).chain(tuning).map(Untrusted::from).collect()
    }
}
