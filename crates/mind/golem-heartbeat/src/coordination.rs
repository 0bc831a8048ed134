//! Speaking to other Golems, and hearing them.

use golem_coordination::{
    InboundMessage, Layer, Note, PeerMessage, PublishThrottle, Quarantine, Scent, Sign, Stain,
};
use golem_core::format::{count, percent};
use golem_core::{Pad, Signs, Timestamp, Untrusted};
use golem_dreams::{ConjectureOutcome as Ruling, Conjectures};
use golem_grimoire::Entry;
use golem_mortality::Testament;
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Event, Hold, Outbox, Source, Verdict};

/// The ticks between tellings of its mood, and of its errors.
const MOOD_EVERY: u64 = 24;
const RESIDUALS_EVERY: u64 = 240;
/// A fainter mood is not worth telling.
const STIRRED: f32 = 0.25;
const TRAILS_SHOWN: usize = 8;

#[derive(Serialize, Deserialize)]
pub(crate) struct Kin {
    reach: Layer,
    pub(crate) herald: PublishThrottle,
    pub(crate) hearsay: Quarantine,
    /// Others' causal edges, which are tested apart from its own so that they cannot raise the bar for those.
    edges: Conjectures,
    ticks: u64,
    said: u64,
    heard: u64,
}

/// What a line has from other Golems.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kinship {
    /// How far it shares.
    pub share: Layer,
    /// How many words it has said.
    pub said: u64,
    /// How many it has taken in.
    pub heard: u64,
    /// The strongest trails: where each is from, what it says, and its strength after the discount.
    pub trails: Vec<(Layer, Untrusted, f64)>,
    /// The siblings' words that best suit the present.
    pub notes: Vec<Note>,
    /// The causal edges that have held here too.
    pub edges: Vec<Untrusted>,
}

impl Kinship {
    /// All of it in words, under labels.
    pub fn lines(&self) -> Vec<(Untrusted, Untrusted)> {
        let counts = format!(
            "as far as its {}; it has said {} and heard {}",
            self.share.name(),
            count(self.said, "thing"),
            self.heard
        );
        let trails = self.trails.iter().map(|(layer, words, strength)| {
            (Untrusted::new(layer.name()), format!("{words} (strength {strength:.2})").into())
        });
        let notes = self.notes.iter().map(|note| (note.kind.clone(), note.text.clone()));
        let edges = self.edges.iter().map(|edge| (Untrusted::new("borne out"), edge.clone()));
        [(Untrusted::new("shares"), counts.into())]
            .into_iter()
            .chain(trails)
            .chain(notes)
            .chain(edges)
            .collect()
    }
}

impl<D: ActionDomain> Engine<D> {
    /// What it has from other Golems, unless it keeps to itself.
    pub fn kinship(&self) -> Option<Kinship> {
        let (kin, features) = (self.kin.as_ref()?, self.domain.features());
        let trails = kin.hearsay.trails(self.now).take(TRAILS_SHOWN).map(|(layer, trail, strength)| {
            let words = if layer == Layer::Clade {
                format!("A sibling {}", trail.scent.describe(features))
            } else {
                trail.describe(features)
            };
            (layer, words.into(), strength)
        });
        Some(Kinship {
            share: kin.reach,
            said: kin.said,
            heard: kin.heard,
            trails: trails.collect(),
            notes: kin.hearsay.recall(&self.experience.situation, self.now),
            edges: kin.edges.held().map(|play| play.text.clone()).collect(),
        })
    }

    pub(crate) fn join(&mut self, reach: Option<Layer>) {
        match (reach.filter(|_| self.settings.faculties.mind), &mut self.kin) {
            (Some(reach), Some(kin)) if reach <= kin.reach => kin.reach = reach,
            // What was kept to a narrower layer is said again.
            (Some(reach), Some(kin)) => {
                (kin.reach, kin.herald, kin.ticks) = (reach, PublishThrottle::default(), 0)
            }
            (Some(reach), None) => {
                let (herald, hearsay, edges) = Default::default();
                self.kin = Some(Box::new(Kin { reach, herald, hearsay, edges, ticks: 0, said: 0, heard: 0 }));
            }
            (None, _) => {
                self.kin = None;
                self.reconsider_hearsay();
            }
        }
    }

    /// What a rule reads must rest on the Golem's own errors, since a narrower forecast could keep a stop from acting.
    pub(crate) fn reconsider_hearsay(&mut self) {
        self.kin.iter_mut().for_each(|kin| kin.hearsay.forget_rules());
        for category in
            (0..self.categories.len()).filter(|&category| self.kin.is_none() || self.domain.reads(category))
        {
            self.oracle.iter_mut().for_each(|oracle| oracle.repay(category));
        }
    }

    pub(crate) fn take_in(&mut self, inbound: InboundMessage, out: &mut Outbox<D>) {
        let Some(kin) = &mut self.kin else { return };
        if !kin.hearsay.hear(&inbound, self.now) {
            return;
        }
        kin.heard += 1;
        let mut line = inbound.describe(self.domain.features());
        if let InboundMessage::Clade(PeerMessage::Residuals(lent), _) = &inbound
            && let Some(category) = self.categories.iter().position(|category| category.name == lent.category)
            && !self.domain.reads(category)
            && self.oracle.as_mut().is_some_and(|oracle| oracle.borrow(category, lent, Layer::Clade.trust()))
        {
            line = Some(format!(
                "it starts {} from a sibling's errors, until its own say otherwise",
                lent.category
            ));
        }
        out.events.extend(line.map(|line| (self.now, Event::Heard(line.into()))));
    }

    pub(crate) fn warning_against(&self, rule: usize) -> Option<Hold> {
        self.kin.as_ref()?.hearsay.warning(rule, self.now).map(Hold::Warning)
    }

    pub(crate) fn with_contagion(&self, mood: Pad) -> Pad {
        self.kin.as_ref().map_or(mood, |kin| kin.hearsay.colour(mood, self.now))
    }

    pub(crate) fn settle_edges(&mut self, made: (Timestamp, Signs), error: f64, out: &mut Outbox<D>) {
        let (Some(kin), now) = (&mut self.kin, self.now) else { return };
        kin.edges.settle(made, error, now, self.domain.features(), |ruling| {
            if let Ruling::Held(play) = ruling {
                out.events.push((
                    now,
                    Event::Heard(format!("another Golem's finding holds here too: {}", play.text).into()),
                ));
            }
        });
    }

    pub(crate) fn share(&mut self, word: PeerMessage, out: &mut Outbox<D>) {
        if let Some(kin) = self.kin.as_mut().filter(|_| word.is_sound()) {
            kin.said += 1;
            out.events.push((self.now, Event::Shared(word.layer(kin.reach), Box::new(word))));
        }
    }

    /// Says what this tick has brought.
    pub(crate) fn speak(&mut self, verdict: &Verdict<D::Action>, out: &mut Outbox<D>) {
        let has_halted = std::mem::take(&mut self.has_halt_to_tell);
        let (Some(kin), now) = (&mut self.kin, self.now) else { return };
        let mut scents = Vec::from_iter(kin.herald.watch(self.domain.standing().equity));
        let is_forced = |by: &Source| {
            matches!(by, Source::Limit(Limit::MaxDrawdown | Limit::MaxDailyLoss | Limit::MinHealth))
        };
        if has_halted || matches!(verdict, Verdict::Ordered { by, .. } if is_forced(by)) {
            scents.push(Scent::of(Sign::Limit, kin.herald.fall()));
        }
        if self.evidence.as_ref().is_some_and(|evidence| evidence.open_gates() > 0) {
            scents.push(Scent::of(Sign::Gate, 0.0));
        }
        scents.extend(self.dreamer.lore.conjectures.omens().map(|(when, omen)| Scent::edge(when, omen)));
        let mut words = Vec::from_iter(scents.into_iter().filter_map(|scent| kin.herald.lay(scent, now)));
        words.extend(kin.herald.entries(self.grimoire.entries()));
        words.extend(kin.herald.skills(self.counsel.skills.all()));
        if kin.ticks.is_multiple_of(RESIDUALS_EVERY) {
            words.extend(self.oracle.iter().flat_map(|oracle| oracle.lend()).map(PeerMessage::Residuals));
        }
        if kin.ticks.is_multiple_of(MOOD_EVERY) {
            let mood = self.daimon.affect(&self.experience.situation).mood;
            words.extend(
                (self.settings.mind.affect && mood.strength() >= STIRRED).then_some(PeerMessage::Mood(mood)),
            );
            for (_, trail, _) in kin.hearsay.trails(now) {
                if let Sign::Edge(omen) = trail.scent.sign {
                    kin.edges.propose(trail.scent.when, omen, now, self.settings.gate);
                }
            }
        }
        kin.ticks += 1;
        words.into_iter().for_each(|word| self.share(word, out));
    }

    /// Its last words.
    pub(crate) fn bleed(&mut self, testament: &Testament, out: &mut Outbox<D>) {
        let Some(kin) = &mut self.kin else { return };
        kin.herald.watch(self.domain.standing().equity);
        let (&Testament { generation, cause, ticks, .. }, loss) = (testament, kin.herald.fall());
        let mut words = kin.herald.entries(self.grimoire.entries());
        let failed = testament.findings.failed.first().map_or(String::new(), |failed| format!(" {failed}"));
        let text = format!(
            "Generation {generation} died after {}, {} below its recent peak: {cause}.{failed}",
            count(ticks, "tick"),
            percent(loss)
        );
        let (situation, text) = (self.experience.situation, Untrusted::cut(&text, Entry::MAX_TEXT - 1));
        words.push(PeerMessage::Stain(Stain { cause, generation, loss: loss as f32, situation, text }));
        words.into_iter().for_each(|word| self.share(word, out));
    }
}
