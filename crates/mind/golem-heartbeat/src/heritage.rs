//! What passes to a successor: in this engine, or in another with other books.

use golem_daimon::Daimon;
use golem_dreams::Skills;
use golem_grimoire::Grimoire;
use golem_mortality::{Cause, INHERITANCE};
use golem_oracle::Oracle;
use serde::{Deserialize, Serialize};

use crate::counsel::Standing;
use crate::dreaming::Lore;
use crate::evidence::{Evidence, Proof};
use crate::{ActionDomain, Engine, Event, Outbox};

/// The heir of a senescent Golem keeps only this many errors in each category: the older ones describe
/// the world that its parent died of believing in.
const AFTER_SENESCENCE: usize = 100;

/// What a dead line learned, already discounted by its last death.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heritage {
    generation: u32,
    oracle: Option<Oracle>,
    proofs: Vec<Option<Proof>>,
    /// For each of the heir's rules, whether it is one of the parent's.
    is_kept: Vec<bool>,
    grimoire: Grimoire,
    daimon: Daimon,
    lore: Lore,
    skills: Skills,
}

impl<D: ActionDomain> Engine<D> {
    /// Makes each faculty an heir's.
    pub(crate) fn bequeath(&mut self, cause: Cause, out: &mut Outbox<D>) {
        self.generation += 1;
        if !self.settings.mind.inheritance {
            return self.forget_all(out);
        }
        if let Some(oracle) = &mut self.oracle {
            oracle
                .bequeath(INHERITANCE, if cause == Cause::Epistemic { AFTER_SENESCENCE } else { usize::MAX });
        }
        self.grimoire.bequeath(INHERITANCE);
        self.daimon = self.daimon.for_heir(INHERITANCE as f32);
        self.counsel.skills.bequeath(INHERITANCE as f32);
    }

    fn forget_all(&mut self, out: &mut Outbox<D>) {
        self.untune(out);
        self.oracle.iter_mut().for_each(Oracle::forget);
        if let Some(evidence) = &mut self.evidence {
            let was_open = (0..self.rules.len()).filter(|&rule| evidence.is_admitted(rule));
            out.events.extend(was_open.map(|rule| (self.now, Event::GateChanged { rule, open: false })));
            *evidence = Evidence::new(&self.domain, &self.rules, self.settings.gate);
        }
        (self.grimoire, self.daimon, self.dreamer.lore) =
            (self.grimoire.blank(), Daimon::default(), Lore::default());
        (self.counsel.skills, self.counsel.standing) = (Skills::default(), Standing::new(self.settings.gate));
        self.follow_subjects(&[]);
    }

    /// What an heir would inherit, or `None` while a Golem is alive. `kept` gives, for each of the heir's rules,
    /// the position of the same rule here.
    pub fn heritage(&self, kept: &[Option<usize>]) -> Option<Heritage> {
        self.life.is_none().then(|| Heritage {
            generation: self.generation,
            oracle: self.oracle.clone(),
            proofs: self.evidence.as_ref().map(|evidence| evidence.proofs(kept)).unwrap_or_default(),
            is_kept: kept.iter().map(Option::is_some).collect(),
            grimoire: self.grimoire.clone(),
            daimon: self.daimon.clone(),
            lore: self.dreamer.lore.clone(),
            skills: self.counsel.skills.clone(),
        })
    }

    /// It replaces what a warm-up taught, since the two may have seen the same prices.
    pub(crate) fn inherit(&mut self, heritage: Heritage, out: &mut Outbox<D>) {
        let Heritage { generation, oracle, proofs, is_kept, grimoire, daimon, lore, skills } = heritage;
        if self.life.is_some() || is_kept.len() != self.rules.len() {
            return;
        }
        (self.generation, self.grimoire, self.daimon) = (generation, grimoire, daimon);
        (self.dreamer.lore, self.counsel.skills) = (lore, skills);
        self.follow_subjects(&Vec::from_iter((0..is_kept.len()).filter(|&rule| !is_kept[rule])));
        self.recheck_tuning(!is_kept.contains(&false), out);
        if let Some((own, parent)) = self.oracle.as_mut().zip(oracle) {
            own.inherit(&parent);
        }
        if let Some(evidence) = &mut self.evidence {
            evidence.restore(proofs, self.settings.gate);
        }
    }
}
