//! Reality grades a model's advice. Its widths and its ceilings each have a gate, and count only while that is open.

use golem_context::{Advice, Permission};
use golem_core::Signs;
use golem_mortality::Liberty;
use golem_oracle::{Gate, GateSettings};
use serde::{Deserialize, Serialize};

use super::talk::Sources;
use crate::evidence::CEILING_TOLERANCE;
use crate::{ActionDomain, Engine};

/// The most that halving or doubling an interval can change its score, in half-widths.
const STAKE: f64 = 18.0;
/// Advice that won this much of a stake becomes a skill.
const SKILFUL: f64 = 0.05;

/// What a model proposed for one forecast, and what was done.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Width {
    proposed: f64,
    pub(crate) applied: f64,
}

/// Advice that has not run out.
#[derive(Serialize, Deserialize)]
struct Current {
    advice: Advice,
    sources: Sources,
    ticks_left: u32,
    /// What it has won so far, in stakes.
    worth: f64,
}

/// A model's record.
#[derive(Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) widths: Gate,
    pub(crate) ceilings: Gate,
    /// Equity under its ceilings, over equity under the mandates alone.
    pub(crate) growth: f64,
    /// Whether shadows follow the mandates under its ceilings, as they do from the first that it proposes.
    #[serde(default)]
    is_shadowed: bool,
    current: Option<Current>,
}

impl Standing {
    pub(crate) fn new(settings: GateSettings) -> Self {
        let [widths, ceilings] = [(); 2].map(|()| Gate::new(settings, 2));
        Self { widths, ceilings, growth: 1.0, is_shadowed: false, current: None }
    }

    #[inline]
    fn advice(&self) -> Option<&Advice> {
        self.current.as_ref().filter(|current| current.ticks_left > 0).map(|current| &current.advice)
    }

    #[inline]
    fn ceiling(&self) -> Option<f64> {
        self.advice().map(|advice| advice.ceiling).filter(|&ceiling| ceiling < 1.0)
    }
}

impl<D: ActionDomain> Engine<D> {
    pub(super) fn follow_advice(&mut self, advice: Advice, sources: Sources) {
        self.close_advice();
        let standing = &mut self.counsel.standing;
        if advice.ceiling < 1.0 && !standing.is_shadowed {
            standing.is_shadowed = true;
            self.evidence.iter_mut().for_each(|evidence| evidence.start_advised());
        }
        // The count falls at the start of a tick, before anything is decided.
        standing.current = Some(Current { ticks_left: advice.ticks + 1, advice, sources, worth: 0.0 });
    }

    /// Passes what advice was worth to the prompt's shares and to the skills.
    pub(crate) fn close_advice(&mut self) {
        let Some(Current { advice, sources, worth, .. }) = self.counsel.standing.current.take() else {
            return;
        };
        if worth == 0.0 {
            return;
        }
        self.counsel.shares.note_outcome(sources.favoured, (worth * 5.0).clamp(-1.0, 1.0) as f32);
        self.counsel.skills.score(&sources.skills, worth > 0.0);
        if worth >= SKILFUL {
            let mut ends = Vec::from_iter(sources.situation.signs().ends());
            ends.sort_by(|a, b| {
                sources.situation.0[b / 2].abs().total_cmp(&sources.situation.0[a / 2].abs())
            });
            let when = ends.into_iter().take(2).map(Signs::end).fold(Signs::ALWAYS, Signs::and);
            let steps: String = sources.tools.iter().map(|tool| format!("use {tool}, then ")).collect();
            let text = format!("{}, {steps}{}.", when.clause(self.domain.features()), advice.proposal());
            self.counsel.skills.make(&text, sources.situation, advice.ceiling < 1.0 || advice.width > 1.0);
        }
        self.remark(format!(
            "your advice to {} {}",
            advice.proposal(),
            if worth > 0.0 { "paid" } else { "did not pay" }
        ));
    }

    /// What is proposed for the first category's next forecast.
    #[inline]
    pub(crate) fn width(&self) -> Option<Width> {
        let standing = &self.counsel.standing;
        let proposed = standing.advice()?.width;
        Some(Width {
            proposed,
            applied: if standing.widths.is_open() && !self.domain.reads(0) { proposed } else { 1.0 },
        })
    }

    /// Scores the interval that was proposed against the one that the Golem would have made alone.
    pub(crate) fn grade_width(&mut self, Width { proposed, applied }: Width, error: f64) {
        let score = |width: f64| 2.0 * width + 20.0 * (error * applied - width).max(0.0);
        let (standing, outcome) = (&mut self.counsel.standing, (score(1.0) - score(proposed)) / STAKE);
        standing.widths.bet(outcome);
        standing.current.iter_mut().for_each(|current| current.worth += outcome);
    }

    /// Carries the advised shadow to this tick, on which the mandates alone gained so much.
    #[inline]
    pub(crate) fn grade_ceiling(&mut self, mandates: f64) {
        let standing = &mut self.counsel.standing;
        if standing.current.as_ref().is_some_and(|current| current.ticks_left == 0) {
            self.close_advice();
        }
        let standing = &mut self.counsel.standing;
        let evidence = self.evidence.as_mut().filter(|_| standing.is_shadowed);
        let advised = evidence.and_then(|evidence| evidence.weigh_advised(&self.domain));
        let (own, explained) = advised.unwrap_or((mandates, 0.0));
        standing.ceilings.weigh(own - mandates - explained);
        if own != mandates {
            standing.growth =
                (standing.growth * (1.0 + own).max(1e-6) / (1.0 + mandates).max(1e-6)).clamp(1e-100, 1e100);
        }
        if let Some(current) = &mut standing.current {
            current.ticks_left -= 1;
            if current.advice.ceiling < 1.0 {
                current.worth += (own - mandates) / self.settings.gate.clip;
            }
        }
    }

    /// Lets the advised shadow decide, as the real position would.
    #[inline]
    pub(crate) fn rehearse_ceiling(&mut self) {
        let standing = &self.counsel.standing;
        if let Some(evidence) = self.evidence.as_mut().filter(|_| standing.is_shadowed) {
            evidence.rehearse_advised(
                &self.domain,
                &self.rules,
                standing.ceiling(),
                self.now,
                self.policy.limits(),
            );
        }
    }

    /// The ceiling that binds the real position.
    #[inline]
    pub(crate) fn ceiling(&self) -> Option<f64> {
        let standing = &self.counsel.standing;
        standing.ceiling().filter(|_| {
            standing.ceilings.is_open() && self.may_trade() && self.phase().allows(Liberty::Venture)
        })
    }

    pub(crate) fn may_trade(&self) -> bool {
        self.model_setup().is_some_and(|model_setup| model_setup.roster.lead().may(Permission::Trading))
    }

    #[inline]
    pub(crate) fn advised_cut(&self) -> Option<D::Intent> {
        let ceiling =
            self.ceiling().filter(|ceiling| self.domain.standing().exposure > ceiling + CEILING_TOLERANCE)?;
        Some(self.domain.reduce_to(ceiling)).filter(|&intent| self.simulate(intent).is_ok())
    }
}
