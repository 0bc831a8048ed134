//! The engine's state, and how each input reaches it.

use golem_core::{Category, Timestamp};
use golem_daimon::Daimon;
use golem_grimoire::Grimoire;
use golem_mortality::{Cause, Life};
use golem_oracle::{Oracle, Prediction};
use golem_safety::Policy;
use serde::{Deserialize, Serialize};

use crate::actions::OpenAction;
use crate::choice::Lane;
use crate::chronicle::Chronicle;
use crate::clock::AdaptiveClock;
use crate::coordination::Kin;
use crate::counsel::Counsel;
use crate::digest::{Digest, Entry};
use crate::dreaming::Dreamer;
use crate::evidence::Evidence;
use crate::experience::Experience;
use crate::{
    ActionDomain, CorticalState, Event, Input, MAX_RULES, Outbox, Periods, RuleEvidence, RuleSpec, Settings,
    Verification,
};

/// A line of Golems in one domain: the one alive now, and what passes from each to the next.
///
/// It serializes whole, for a host's checkpoints. Use a binary format: JSON keeps neither tokens nor NaN. Only this
/// version can read all of that back; a later one reads the [`Durable`](crate::Durable) part.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "D: Serialize, D::Action: Serialize, D::Intent: Serialize, D::Shadow: Serialize",
    deserialize = "D: Deserialize<'de>, D::Action: Deserialize<'de>, D::Intent: Deserialize<'de>, D::Shadow: Deserialize<'de>"
))]
pub struct Engine<D: ActionDomain> {
    pub(crate) domain: D,
    pub(crate) settings: Settings,
    pub(crate) rules: Vec<RuleSpec>,
    pub(crate) lanes: Vec<Lane>,
    pub(crate) categories: Vec<Category>,
    /// By category: whether its item is one that the Golem acts on.
    pub(crate) pinned: Vec<bool>,
    pub(crate) now: Timestamp,
    pub(crate) clock: AdaptiveClock,
    pub(crate) oracle: Option<Oracle>,
    pub(crate) evidence: Option<Evidence<D>>,
    pub(crate) chronicle: Chronicle,
    pub(crate) experience: Experience,
    pub(crate) grimoire: Grimoire,
    pub(crate) daimon: Daimon,
    pub(crate) dreamer: Dreamer<D>,
    pub(crate) counsel: Counsel,
    /// `None` unless it has joined others.
    pub(crate) kin: Option<Box<Kin>>,
    /// In a dream, whether each rule's gate is closed in waking life. Otherwise it is empty.
    pub(crate) barred: Vec<bool>,
    /// The generation that is alive, or else the next.
    pub(crate) generation: u32,
    pub(crate) policy: Policy,
    pub(crate) life: Option<Life>,
    /// Set from acceptance until the position is settled.
    pub(crate) dying_of: Option<Cause>,
    /// Whether the owner has forbidden new risk. It outlasts a death.
    pub(crate) paused: bool,
    pub(crate) open: Vec<OpenAction<D::Action>>,
    /// For each rule that is partway through an action of several steps, the next step, until that has settled.
    pub(crate) unfinished: Vec<(usize, D::Intent)>,
    /// Each rule whose stop waits for a limit's action in its lane to be done, until the next tick.
    pub(crate) queued_stops: Vec<(usize, D::Intent)>,
    /// The lanes that the last tick did not read, since an action that adds risk was open there.
    pub(crate) skipped_lanes: Vec<usize>,
    /// Whether a loss limit has sold since the last tick, which its siblings have yet to be told.
    pub(crate) has_halt_to_tell: bool,
    pub(crate) settled: Option<Verification>,
    pub(crate) surprise: Option<f64>,
    pub(crate) effects: u64,
    pub(crate) ticks: u64,
    pub(crate) digest: Digest,
}

impl<D: ActionDomain> Engine<D> {
    /// An engine with no Golem alive yet. Send [`Input::Begin`] to start the first.
    ///
    /// # Panics
    ///
    /// If the domain has more than [`MAX_RULES`] rules, or no regime.
    pub fn new(domain: D, mut settings: Settings) -> Self {
        let (rules, items, categories) = (domain.rules(), domain.items(), domain.categories());
        assert!(rules.len() <= MAX_RULES, "a domain has at most {MAX_RULES} rules");
        assert!(!domain.regimes().is_empty(), "a domain has at least one regime");
        settings.settle();
        let faculties = settings.faculties;
        let mut engine = Self {
            now: Timestamp::default(),
            clock: AdaptiveClock::default(),
            oracle: faculties.oracle.then(|| Oracle::new(&domain, settings.attention)),
            evidence: faculties.gate.then(|| Evidence::new(&domain, &rules, settings.gate)),
            chronicle: Chronicle::new(categories.len(), domain.regimes().len(), rules.len()),
            experience: Experience::default(),
            grimoire: Grimoire::default(),
            daimon: Daimon::default(),
            dreamer: Dreamer::default(),
            counsel: Counsel::new(settings.gate),
            kin: None,
            barred: Vec::new(),
            generation: 0,
            policy: Policy::new(settings.limits),
            life: None,
            dying_of: None,
            paused: false,
            open: Vec::new(),
            unfinished: Vec::new(),
            queued_stops: Vec::new(),
            skipped_lanes: Vec::new(),
            has_halt_to_tell: false,
            settled: None,
            surprise: None,
            effects: 0,
            ticks: 0,
            digest: Digest::default(),
            pinned: categories.iter().map(|category| items[category.item].pinned).collect(),
            lanes: Lane::all(&rules),
            domain,
            settings,
            rules,
            categories,
        };
        engine.follow_subjects(&[]);
        engine
    }

    /// Takes one input, which happened at `now`. The engine's time never runs backward: an input from
    /// before the last one counts as simultaneous with it.
    pub fn step(&mut self, now: Timestamp, input: Input<D>, out: &mut Outbox<D>) {
        self.now = self.now.max(now);
        let first = out.events.len();
        match input {
            Input::Begin => self.begin(out),
            Input::Observed(observation) => self.heartbeat(&observation, out),
            Input::Outcome { id, result } => self.outcome(id, result, out),
            Input::Command(command) => self.obey(command, out),
            Input::Revise { settings, revision } => self.revise(*settings, revision, out),
            Input::Adjust(adjustment) => {
                self.domain.adjust(adjustment, self.now);
                // A withdrawal is no loss.
                self.kin.iter_mut().for_each(|kin| kin.herald.forget_peak());
            }
            Input::Join(reach) => self.join(reach),
            Input::Hear(inbound) => self.take_in(*inbound, out),
            Input::Inherit(heritage) => self.inherit(*heritage, out),
            Input::Hasten => self.hasten(out),
            Input::Publish => self.publish(out),
            Input::Equip(model_setup) => self.equip(*model_setup, out),
            Input::Reported(id, report) => self.hear(id, report, out),
            Input::Steer(steer) => self.steer(steer),
            Input::Import(archive) => {
                out.events.push((self.now, Event::Imported(self.grimoire.import(*archive))))
            }
        }
        if self.has_adviser() {
            out.events[first..].iter().for_each(|(_, event)| self.note_lately(event));
        }
    }

    /// The domain, as it stands.
    pub fn domain(&self) -> &D {
        &self.domain
    }

    /// The domain, for a host that collects something from it. Anything that bears on a decision must be an [`Input`].
    #[inline]
    pub fn domain_mut(&mut self) -> &mut D {
        &mut self.domain
    }

    /// The line's memory.
    pub fn grimoire(&self) -> &Grimoire {
        &self.grimoire
    }

    /// The living Golem's signals, or `None` if there is none.
    pub fn cortical_state(&self) -> Option<CorticalState> {
        self.life.as_ref().map(|life| self.cortical(life))
    }

    /// Whether the Golem has accepted its death, and is closing its position.
    pub fn is_dying(&self) -> bool {
        self.dying_of.is_some()
    }

    /// Whether the owner has forbidden new risk.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// The forecasts that the last tick made, by category.
    pub fn forecasts(&self) -> &[Option<Prediction>] {
        self.oracle.as_ref().map_or(&[], Oracle::current)
    }

    /// Each rule's shadow record so far. There is none when the rules run alone.
    pub fn evidence(&self) -> impl Iterator<Item = RuleEvidence> {
        self.evidence.iter().flat_map(Evidence::report)
    }

    /// How often the Golem wants to look, decide and consolidate. A host that can choose when to observe
    /// does so every `gamma`.
    pub fn periods(&self) -> Periods {
        self.clock.periods()
    }

    /// A hash of every order, refusal, gate change, tuning and death so far, and of the number of ticks.
    pub fn decision_hash(&self) -> String {
        let mut digest = self.digest;
        digest.add(Timestamp::default(), Entry::End, 0, [self.ticks.into(), 0]);
        digest.hex()
    }

    pub(crate) fn publish(&self, out: &mut Outbox<D>) {
        let evidence = self.evidence().map(Event::Evidence);
        let cortical = self.cortical_state().map(Event::Cortical);
        out.events.extend(evidence.chain(cortical).map(|event| (self.now, event)));
    }
}
