//! Shadow records: what each rule adds, net of costs, whether or not it is allowed to act.
//!
//! One shadow follows the owner's mandates with every gate closed. Each rule has a second that differs in
//! that rule alone: a gated rule's has its gate open, and a mandate's goes without it. The gate weighs the
//! difference between the two, less what the same average exposure would have gained by itself.
//!
//! A lane can have shadows of its own, which leave the other lanes out. The work then grows only in proportion to the
//! number of lanes.

use golem_core::Timestamp;
use golem_oracle::{Benchmark, Gate, GateSettings};
use golem_safety::Limits;
use serde::{Deserialize, Serialize};

use crate::choice::{Access, Lane, choose};
use crate::{ActionDomain, Hold, RuleSpec};

/// Exposure this far over a model's ceiling is cut.
pub(crate) const CEILING_TOLERANCE: f64 = 0.01;

/// A rule's shadow record since the first birth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleEvidence {
    /// The rule's position.
    pub rule: usize,
    /// Equity with the rule over equity without it, less 1.
    pub gain: f64,
    /// The betting test's evidence of an edge. It starts at 1.
    pub evidence: f64,
    /// The most that it has been.
    pub peak: f64,
    /// The evidence that opens a gate.
    pub threshold: f64,
    /// Whether the test holds the edge proven.
    pub proven: bool,
}

#[derive(Serialize, Deserialize)]
struct Trial<S> {
    gated: bool,
    shadow: S,
    gate: Gate,
    benchmark: Benchmark,
    /// Whether the Golem acts on it. This lags the gate while the Golem's phase forbids opening one.
    admitted: bool,
    growth: f64,
    peak: f64,
}

/// What a rule has shown, apart from its shadow position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proof {
    gate: Gate,
    #[serde(default)]
    benchmark: Benchmark,
    admitted: bool,
    growth: f64,
    peak: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "D::Intent: Serialize, D::Shadow: Serialize",
    deserialize = "D::Intent: Deserialize<'de>, D::Shadow: Deserialize<'de>"
))]
pub(crate) struct Evidence<D: ActionDomain> {
    groups: Vec<Group<D::Shadow>>,
    /// By rule.
    trials: Vec<Trial<D::Shadow>>,
}

/// Lanes that share shadows.
#[derive(Serialize, Deserialize)]
struct Group<S> {
    lanes: Vec<Lane>,
    mandates: S,
    /// The exposure that the mandates had since the last tick.
    exposure: f64,
    /// The mandates under a model's ceilings, from the first that it proposes.
    advised: Option<S>,
    advised_benchmark: Benchmark,
}

impl<S> Group<S> {
    fn new(lanes: Vec<Lane>, mandates: S) -> Self {
        Self { lanes, mandates, exposure: 0.0, advised: None, advised_benchmark: Benchmark::default() }
    }
}

/// Lets a shadow decide in each of these lanes. Returns whether it wanted any change.
#[inline]
fn decide<D: ActionDomain>(
    domain: &D,
    shadow: &mut D::Shadow,
    (rules, lanes): (&[RuleSpec], &[Lane]),
    access: impl Fn(usize) -> Access,
    now: Timestamp,
    limits: &Limits,
) -> bool {
    let mut has_acted = false;
    for lane in lanes {
        let stance = |rule| domain.consider(rule, Some(shadow), now, limits);
        let decided = choose(rules, lane, stance, &access, |_| false, |_, _| {}).decided;
        if let Some((rule, intent)) = decided.and_then(|decided| Some((decided.rule, decided.intent?))) {
            domain.pretend(shadow, Some(rule), intent, now, limits);
            has_acted = true;
        }
    }
    has_acted
}

impl<D: ActionDomain> Evidence<D> {
    pub(crate) fn new(domain: &D, rules: &[RuleSpec], settings: GateSettings) -> Self {
        let gated = rules.iter().filter(|rule| rule.gated).count();
        let trial = |rule: &RuleSpec| Trial {
            gated: rule.gated,
            shadow: domain.lane_shadow(rule.lane).unwrap_or_else(|| domain.shadow()),
            gate: Gate::new(settings, gated),
            benchmark: Benchmark::default(),
            admitted: false,
            growth: 1.0,
            peak: 1.0,
        };
        let mut groups = vec![Group::new(Vec::new(), domain.shadow())];
        for lane in Lane::all(rules) {
            match domain.lane_shadow(lane.id) {
                Some(mandates) => groups.push(Group::new(vec![lane], mandates)),
                None => groups[0].lanes.push(lane),
            }
        }
        Self { groups, trials: rules.iter().map(trial).collect() }
    }

    /// Follows a change of rules. `kept` gives each rule's old position, if it means what it did; any other
    /// starts with no evidence. The shadows start again from nothing held.
    pub(crate) fn revise(
        &mut self,
        domain: &D,
        rules: &[RuleSpec],
        kept: &[Option<usize>],
        settings: GateSettings,
    ) {
        let proofs = self.proofs(kept);
        if !kept.iter().copied().eq((0..self.trials.len()).map(Some)) {
            *self = Self::new(domain, rules, settings);
        }
        self.restore(proofs, settings);
    }

    /// Starts each record at a first birth, so that none reports a warm-up's gains as its own. The shadows hold nothing,
    /// as the newborn does. Evidence stands only where it was inherited, or has a gate to open.
    pub(crate) fn begin(&mut self, domain: &D, rules: &[RuleSpec], settings: GateSettings, is_heir: bool) {
        let earlier = std::mem::replace(self, Self::new(domain, rules, settings));
        for (trial, was) in self.trials.iter_mut().zip(earlier.trials).filter(|(_, was)| was.gated || is_heir)
        {
            trial.peak = was.gate.evidence();
            (trial.gate, trial.benchmark, trial.admitted) = (was.gate, was.benchmark, was.admitted);
        }
    }

    /// The proof of the rule at each of these positions.
    pub(crate) fn proofs(&self, kept: &[Option<usize>]) -> Vec<Option<Proof>> {
        let proof = |was: &Trial<_>| Proof {
            gate: was.gate.clone(),
            benchmark: was.benchmark,
            admitted: was.admitted,
            growth: was.growth,
            peak: was.peak,
        };
        kept.iter().map(|at| Some(proof(&self.trials[(*at)?]))).collect()
    }

    pub(crate) fn restore(&mut self, proofs: Vec<Option<Proof>>, settings: GateSettings) {
        let gated = self.trials.iter().filter(|trial| trial.gated).count();
        for (trial, proof) in self.trials.iter_mut().zip(proofs) {
            if let Some(was) = proof {
                (trial.gate, trial.benchmark, trial.admitted) = (was.gate, was.benchmark, was.admitted);
                (trial.growth, trial.peak) = (was.growth, was.peak);
            }
            trial.gate.revise(settings, gated);
        }
    }

    /// Carries every shadow to this tick, and tells `each` what each rule gained since the last. Returns what the
    /// mandates alone gained.
    pub(crate) fn weigh(&mut self, domain: &D, mut each: impl FnMut(usize, f64, f64)) -> f64 {
        let mut total = 0.0;
        for group in &mut self.groups {
            let passive_gain = domain.passive_gain(Some(&group.mandates));
            group.exposure = domain.committed_exposure(&group.mandates);
            let base = domain.advance(&mut group.mandates);
            total += base;
            for &rule in group.lanes.iter().flat_map(|lane| &lane.rules) {
                let trial = &mut self.trials[rule];
                let apart = domain.committed_exposure(&trial.shadow) - group.exposure;
                let own = domain.advance(&mut trial.shadow);
                let (with, without, added) =
                    if trial.gated { (own, base, apart) } else { (base, own, -apart) };
                trial.gate.weigh(with - without - trial.benchmark.explain(added, passive_gain));
                trial.peak = trial.peak.max(trial.gate.evidence());
                if with != without {
                    // Neither can lose more than everything, and the floor keeps the ratio finite.
                    let growth = (1.0 + with).max(1e-6) / (1.0 + without).max(1e-6);
                    trial.growth = (trial.growth * growth).clamp(1e-100, 1e100);
                    each(rule, with - without, growth);
                }
            }
        }
        total
    }

    /// Lets every shadow decide this tick.
    pub(crate) fn rehearse(&mut self, domain: &D, rules: &[RuleSpec], now: Timestamp, limits: &Limits) {
        // A Golem that may hold nothing is an observer, whose record is of what its rules would have done.
        let mut limits = *limits;
        limits.max_position.take_if(|most| *most == 0.0);
        let access = |rule: usize, varied: Option<usize>| match (rules[rule].gated, varied == Some(rule)) {
            (true, false) => Access::Closed,
            (false, true) => Access::Absent,
            _ => Access::Open,
        };
        for Group { lanes, mandates, .. } in &mut self.groups {
            for &varied in lanes.iter().flat_map(|lane| &lane.rules) {
                let shadow = &mut self.trials[varied].shadow;
                decide(domain, shadow, (rules, lanes), |rule| access(rule, Some(varied)), now, &limits);
            }
            decide(domain, mandates, (rules, lanes), |rule| access(rule, None), now, &limits);
        }
    }

    /// Starts the advised shadows from where the mandates stand.
    pub(crate) fn start_advised(&mut self) {
        for group in &mut self.groups {
            group.advised = Some(group.mandates.clone());
            group.advised_benchmark = Benchmark::default();
        }
    }

    /// Carries the advised shadows to this tick, if they have been started. Returns their gain, and the part of their
    /// lead over the mandates that took no skill.
    pub(crate) fn weigh_advised(&mut self, domain: &D) -> Option<(f64, f64)> {
        let (mut gain, mut explained) = (0.0, 0.0);
        for group in &mut self.groups {
            let shadow = group.advised.as_mut()?;
            let added = domain.committed_exposure(shadow) - group.exposure;
            explained += group.advised_benchmark.explain(added, domain.passive_gain(Some(shadow)));
            gain += domain.advance(shadow);
        }
        Some((gain, explained))
    }

    /// Lets the advised shadows decide, as the real position would under this ceiling on exposure.
    pub(crate) fn rehearse_advised(
        &mut self,
        domain: &D,
        rules: &[RuleSpec],
        ceiling: Option<f64>,
        now: Timestamp,
        limits: &Limits,
    ) {
        let access = |rule: usize| match &rules[rule] {
            spec if spec.gated => Access::Closed,
            spec => ceiling.map_or(Access::Open, |_| Access::held(spec)),
        };
        let advised = self.groups.iter().filter_map(|group| group.advised.as_ref());
        let exposure: f64 = advised.map(|shadow| domain.exposure(shadow)).sum();
        let cut = ceiling.filter(|ceiling| exposure > ceiling + CEILING_TOLERANCE);
        for Group { lanes, advised, .. } in &mut self.groups {
            let Some(shadow) = advised else { continue };
            let has_acted = decide(domain, shadow, (rules, lanes), access, now, limits);
            if let Some(cut) = cut.filter(|_| !has_acted) {
                let own_part = cut * (domain.exposure(shadow) / exposure);
                domain.pretend(shadow, None, domain.reduce_to(own_part), now, limits);
            }
        }
    }

    /// Brings each gated rule's admission in line with its gate, and reports each change.
    pub(crate) fn admit(&mut self, may_open: bool, mut each: impl FnMut(usize, bool)) {
        for (rule, trial) in self.trials.iter_mut().enumerate().filter(|(_, trial)| trial.gated) {
            let admitted = trial.gate.is_open() && (trial.admitted || may_open);
            if std::mem::replace(&mut trial.admitted, admitted) != admitted {
                each(rule, admitted);
            }
        }
    }

    /// The hold on a rule whose edge is not proven.
    pub(crate) fn unproven(&self, rule: usize) -> Option<Hold> {
        let gate = &self.trials[rule].gate;
        (!gate.is_open()).then(|| Hold::Unproven { evidence: gate.evidence(), threshold: gate.threshold() })
    }

    pub(crate) fn is_admitted(&self, rule: usize) -> bool {
        self.trials[rule].admitted
    }

    pub(crate) fn open_gates(&self) -> usize {
        self.trials.iter().filter(|trial| trial.admitted).count()
    }

    pub(crate) fn report(&self) -> impl Iterator<Item = RuleEvidence> {
        self.trials.iter().enumerate().map(|(rule, trial)| RuleEvidence {
            rule,
            gain: trial.growth - 1.0,
            evidence: trial.gate.evidence(),
            peak: trial.peak,
            threshold: trial.gate.threshold(),
            proven: trial.gate.is_open(),
        })
    }
}
