//! Puts a life's record into words. Every sentence rests on a number that the Golem measured.

use golem_core::format::{self, change, count, percent};
use golem_core::{Span, Untrusted};
use golem_mortality::{Cause, Findings, INHERITANCE, Lesson, Life, Testament};

use crate::memory::SIGNIFICANT;
use crate::{ActionDomain, Engine};

/// Fewer predictions than this say little about a forecaster.
const LEAST_GRADED: u64 = 30;

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn testament(&self, life: &Life, cause: Cause) -> Testament {
        let mut findings = Findings::default();
        self.domain.review(&mut findings);
        if self.evidence.is_some() {
            (0..self.rules.len()).for_each(|rule| self.review_rule(rule, &mut findings));
        }
        for lesson in self.memory.lessons().filter(|lesson| lesson.generation == life.generation()) {
            findings.judge(lesson.helps, self.describe(&lesson));
            if !lesson.helps {
                let (rule, regime) = (&self.rules[lesson.rule].name, self.domain.regimes()[lesson.regime]);
                findings.advise(format!("Try keeping rule “{rule}” from acting in {regime} times."));
            }
        }
        self.review_predictions(&mut findings);
        for (limit, &ticks) in &self.memory.limited {
            findings.advise(format!(
                "{limit} overrode the rules on {}. Check that it should.",
                count(ticks, "tick")
            ));
        }
        if self.memory.too_weak > 0 {
            findings
                .judge(false, format!("I was too weak to send {}.", count(self.memory.too_weak, "order")));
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
        let (spec, record) = (&self.rules[rule], &self.memory.rules[rule]);
        let (name, gain, significance) = (&spec.name, record.growth - 1.0, record.gains().significance());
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
        } else if record.gains().count() > 0 {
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

    fn review_predictions(&self, findings: &mut Findings) {
        let pinned = self
            .categories
            .iter()
            .zip(&self.memory.categories)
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
            _ => {}
        }
    }

    /// What the heir holds. The discount has been applied by now.
    pub(crate) fn legacy(&self) -> Vec<Untrusted> {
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
        let lessons = self.memory.lessons().map(|lesson| self.describe(&lesson));
        calibration.chain(gates).chain(lessons).map(Untrusted::from).collect()
    }

    fn describe(&self, lesson: &Lesson) -> String {
        format!(
            "In {} times, rule “{}” {} (confidence {:.2}, seen by generation {}).",
            self.domain.regimes()[lesson.regime],
            self.rules[lesson.rule].name,
            if lesson.helps { "helps" } else { "hurts" },
            lesson.confidence,
            lesson.generation,
        )
    }
}
