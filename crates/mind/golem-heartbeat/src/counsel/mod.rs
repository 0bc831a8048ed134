//! A Golem's dealings with a model: when it asks, what it pays, and what it does with the answer.

mod briefing;
mod grading;
mod talk;
mod tools;

use std::collections::VecDeque;

use golem_context::{
    Advice, DailyBudget, ModelReply, ModelRequest, ModelRequestId, ModelResponse, ModelSetup, ModelTerms,
    ModelTier, Reservation, Router, Severity, Shares, Steer, Task,
};
use golem_core::{Amount, Span, Timestamp, Untrusted};
use golem_dreams::Skills;
use golem_grimoire::{Entry, EntryId, Kind, Origin};
use golem_mortality::Liberty;
use golem_oracle::GateSettings;
use golem_safety::LoopGuard;
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Event, Outbox};
pub(crate) use grading::{Standing, Width};
use talk::Talk;

const MAX_STEERS: usize = 4;
const EMBEDDED_AT_ONCE: usize = 32;
/// No report of a cost is believed past a million dollars.
const DEAREST: u64 = 1_000_000_000_000;

/// What a line's calls have come to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelRecord {
    /// How many were made.
    pub calls: u64,
    /// How many of those were answered with a request for a tool.
    pub tools: u64,
    /// How many gave advice that passed its schema.
    pub answers: u64,
    /// How many gave something else.
    pub nonsense: u64,
    /// How many gave nothing.
    pub failures: u64,
    /// How many were not made for want of money.
    pub capped: u64,
    /// The cause of the last nonsense or failure.
    pub last_failure: Option<Untrusted>,
    /// The last advice.
    pub last_advice: Option<Advice>,
    /// When that was given.
    pub advised_at: Option<Timestamp>,
    /// When the last nonsense or failure was.
    pub failed_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
enum Purpose {
    Index(Vec<EntryId>),
    Talk(Box<Talk>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Counsel {
    pub(crate) outfit: Option<Box<ModelSetup>>,
    pub(crate) router: Router,
    pub(crate) purse: DailyBudget,
    pub(crate) shares: Shares,
    pub(crate) skills: Skills,
    pub(crate) record: ModelRecord,
    pub(crate) standing: Standing,
    /// One for the adviser and one for the embedder, so that either can fail alone.
    guards: [LoopGuard; 2],
    errands: u64,
    out: Option<(ModelRequestId, Reservation, Purpose)>,
    /// With the time of each.
    steers: Vec<(Timestamp, Steer)>,
    /// Whether the owner is waiting for an answer.
    is_summoned: bool,
    lately: VecDeque<(Timestamp, String)>,
}

impl Counsel {
    pub(crate) fn new(gate: GateSettings) -> Self {
        Self {
            outfit: None,
            router: Router::default(),
            purse: DailyBudget::default(),
            shares: Shares::default(),
            skills: Skills::default(),
            record: ModelRecord::default(),
            standing: Standing::new(gate),
            guards: Default::default(),
            errands: 0,
            out: None,
            steers: Vec::new(),
            is_summoned: false,
            lately: VecDeque::new(),
        }
    }

    /// What is on its way will be paid for, and not used.
    fn drop_answer(&mut self) {
        if let Some((.., Purpose::Talk(talk))) = &mut self.out {
            talk.is_stale = true;
        }
    }

    fn terms(&self) -> Option<&ModelTerms> {
        self.outfit.as_ref().map(|model_setup| &model_setup.terms)
    }
}

impl<D: ActionDomain> Engine<D> {
    /// Its archetype and models, if a host has given it any.
    pub fn model_setup(&self) -> Option<&ModelSetup> {
        self.counsel.outfit.as_deref()
    }

    /// The model request that waits for its report, if there is one.
    pub fn pending_model_request(&self) -> Option<ModelRequestId> {
        self.counsel.out.as_ref().map(|(id, ..)| *id)
    }

    /// Whether there is a model that it may ask for advice.
    #[inline]
    pub fn has_adviser(&self) -> bool {
        self.model_setup().is_some_and(|model_setup| {
            model_setup.terms.adviser.is_some() && model_setup.roster.lead().tier > ModelTier::T0
        })
    }

    pub(crate) fn equip(&mut self, mut model_setup: ModelSetup, out: &mut Outbox<D>) {
        if !self.settings.faculties.mind {
            model_setup.terms = ModelTerms::default();
        }
        self.counsel.drop_answer();
        if let Some((id, reservation, _)) = &self.counsel.out {
            self.hear(*id, ModelResponse::stopped(reservation.amount()), out);
        }
        out.model_request = None;
        // A record is one model's, under one archetype.
        let who = |model_setup: &ModelSetup| {
            (
                model_setup.terms.adviser.clone(),
                model_setup.terms.identity.clone(),
                model_setup.roster.clone(),
            )
        };
        if self.model_setup().map(who) != Some(who(&model_setup)) {
            self.counsel.standing = Standing::new(self.settings.gate);
        }
        model_setup.terms.embedder.iter().for_each(|name| self.grimoire.use_embedder(name));
        (self.counsel.outfit, self.counsel.guards) = (Some(Box::new(model_setup)), Default::default());
        self.impose_limits();
    }

    pub(crate) fn steer(&mut self, mut steer: Steer) {
        steer.text = Untrusted::cut(&steer.text.to_string(), Steer::MAX_TEXT);
        self.paused |= steer.severity == Severity::Critical;
        if self.settings.mind.memory {
            let mut entry =
                Entry::new(Kind::Episode, Origin::Owner, &format!("My owner said: {}", steer.text), self.now);
            (entry.situation, entry.importance, entry.stability) = (self.experience.situation, 1.0, 20_000.0);
            self.grimoire.admit(entry).expect("an owner's episode needs nothing but words");
        }
        let counsel = &mut self.counsel;
        if steer.severity >= Severity::High {
            counsel.is_summoned = true;
            counsel.drop_answer();
        }
        counsel.steers.drain(..counsel.steers.len().saturating_sub(MAX_STEERS - 1));
        counsel.steers.push((self.now, steer));
    }

    /// Asks for advice if this tick is worth it, and returns the tier that was used.
    pub(crate) fn consult(&mut self, out: &mut Outbox<D>) -> ModelTier {
        let is_summoned = self.counsel.is_summoned;
        self.counsel.is_summoned &= self.counsel.out.is_some();
        let Some((model_setup, life)) =
            self.model_setup().filter(|_| self.has_adviser()).zip(self.life.as_ref())
        else {
            return ModelTier::T0;
        };
        let (most, spent) = (model_setup.roster.lead().tier, self.counsel.purse.spent(self.now));
        let thrift =
            (spent as f64 / model_setup.terms.daily_cap.max(1) as f64).max(1.0 - life.vitality().level());
        let (phase, worth) =
            (life.phase(), self.counsel.router.route(self.experience.surprise, thrift.min(1.0)));
        let is_resting = self.paused || self.is_dying() || self.counsel.guards[0].holds(self.now, Span::DAY);
        let tier = match () {
            () if self.counsel.out.is_some() => ModelTier::T0,
            () if is_summoned => ModelTier::T2,
            () if is_resting || !phase.allows(Liberty::Wonder) => ModelTier::T0,
            () if phase.allows(Liberty::Deliberate) => worth,
            () => worth.min(ModelTier::T1),
        };
        if tier == ModelTier::T0 || !self.open_talk(tier.min(most), out) {
            return ModelTier::T0;
        }
        if !is_summoned {
            self.counsel.router.spend();
        }
        tier.min(most)
    }

    /// Has the newest entries that lack one given an embedding.
    pub(crate) fn index(&mut self, out: &mut Outbox<D>) {
        if self.can_embed() && self.counsel.out.is_none() {
            let waiting = self.grimoire.unembedded(self.now).take(EMBEDDED_AT_ONCE);
            let (ids, texts): (Vec<_>, Vec<_>) =
                waiting.map(|entry| (entry.id, entry.text.to_string())).unzip();
            if !ids.is_empty() {
                self.send(Task::Embed(texts), Purpose::Index(ids), out);
            }
        }
    }

    fn can_embed(&self) -> bool {
        self.counsel.terms().is_some_and(|terms| terms.embedder.is_some())
            && !self.counsel.guards[1].holds(self.now, Span::DAY)
    }

    /// Reserves a task's cost and hands it to the host. Returns whether the day's cap and the life's credit allowed it.
    fn send(&mut self, task: Task, purpose: Purpose, out: &mut Outbox<D>) -> bool {
        let Some(terms) = self.counsel.terms() else { return false };
        let ((least, wanted), cap) = (terms.quote(&task), terms.daily_cap);
        let is_affordable = |amount: &u64| {
            self.life.as_ref().is_some_and(|life| life.can_afford(self.in_credit(cap.min(*amount))))
        };
        // A life that cannot pay for thinking may still pay for an answer.
        let wanted = [wanted.saturating_add(terms.to_think(&task)), wanted].into_iter().find(is_affordable);
        let has_credit = wanted.is_some();
        let Some(reservation) =
            wanted.and_then(|wanted| self.counsel.purse.reserve(self.now, (least, wanted), cap))
        else {
            self.counsel.record.capped += 1;
            self.watch_burn(has_credit, out);
            return false;
        };
        self.counsel.record.calls += u64::from(!matches!(task, Task::Use(_)));
        self.counsel.errands += 1;
        let id = ModelRequestId(self.counsel.errands);
        self.counsel.out = Some((id, reservation, purpose));
        out.model_request = Some(ModelRequest { id, allowance: reservation.amount(), task });
        true
    }

    fn watch_burn(&mut self, has_refused: bool, out: &mut Outbox<D>) {
        let cap = self.counsel.terms().map_or(0, |terms| terms.daily_cap);
        if self.counsel.purse.is_burning(self.now, cap, has_refused) {
            out.events.push((self.now, Event::Burning(self.counsel.purse.spent(self.now), cap)));
        }
    }

    /// A host gives a model with a price only to a Golem whose credit is in dollars.
    fn in_credit(&self, millionths: u64) -> Amount {
        let token = self.settings.life.credit.token();
        Amount::from_units(10i128.pow(token.decimals().into()), token)
            .scale(millionths.min(DEAREST), 1_000_000)
    }

    pub(crate) fn hear(
        &mut self,
        id: ModelRequestId,
        ModelResponse { cost, result }: ModelResponse,
        out: &mut Outbox<D>,
    ) {
        let Some((_, reservation, purpose)) = self.counsel.out.take_if(|(sent, ..)| *sent == id) else {
            return;
        };
        let paid = self.in_credit(cost);
        self.counsel.purse.settle(reservation, cost);
        self.domain.charge_inference(paid);
        self.life.iter_mut().for_each(|life| life.pay(paid));
        self.watch_burn(false, out);
        match purpose {
            Purpose::Talk(talk) => self.carry_on_talk(talk, result, out),
            Purpose::Index(ids) => {
                let embeddings = self.embeddings(ids.len(), result);
                ids.into_iter()
                    .zip(embeddings)
                    .for_each(|(id, embedding)| self.grimoire.embed(id, embedding));
            }
        }
    }

    /// So many embeddings, or none.
    fn embeddings(
        &mut self,
        count: usize,
        result: Result<ModelReply, Untrusted>,
    ) -> Vec<golem_grimoire::Embedding> {
        let result = result.and_then(|reply| match reply {
            ModelReply::Embeddings(all) if all.len() == count => Ok(all),
            _ => Err(Untrusted::new("the embedder gave the wrong number of embeddings")),
        });
        self.counsel.guards[1].note(result.is_ok(), self.now);
        result.unwrap_or_else(|cause| {
            self.counsel.record.failures += 1;
            (self.counsel.record.last_failure, self.counsel.record.failed_at) = (Some(cause), Some(self.now));
            Vec::new()
        })
    }
}
