//! Turns the engine's events into facts. This is the one place where the two meet.

use golem_defi::{Order, Trading};
use golem_dreams::ConjectureOutcome;
use golem_facts::{
    Decision, Fact, GradedForecast, LifeEvent, MindEvent, OrderUpdate, OutlineChange, sender_name,
};
use golem_grimoire::Change;
use golem_heartbeat::{DecisionCycleRecord, EffectId, Event, Source};
use golem_oracle::Resolution;
use golem_portfolio::{OrderEvent, OrderId, PlacedOrder};
use golem_results::Tracker;
use smallvec::SmallVec;

use crate::outlining::outline;

/// What an event is recorded in the light of.
pub(crate) struct Context<'a> {
    pub(crate) trading: &'a Trading,
    /// The facts so far.
    pub(crate) tracker: &'a Tracker,
    /// The order whose fill the engine is answering, if it is.
    pub(crate) filled: Option<OrderId>,
    /// Who had wanted that one.
    pub(crate) filled_by: Option<Source>,
}

/// The fact of an event that comes on few ticks, if it has one.
pub(crate) fn occasional(event: &Event<Trading>, context: &Context<'_>) -> Option<Fact> {
    let running = context.tracker.outline();
    let strategy = |change| Fact::Strategy(Box::new(outline(context.trading, running.setup, change)));
    let mind = Fact::Mind;
    Some(match event {
        Event::Ordered { id, by, action } => Fact::Order(approval(*id, *by, action, context)),
        Event::Revised { kept } => strategy(OutlineChange::Edited(kept.clone())),
        Event::Tuned(_) => strategy(OutlineChange::Tuned),
        Event::Born { generation } => Fact::Life(LifeEvent::Born { generation: *generation }),
        Event::PhaseChanged(phase) => Fact::Life(LifeEvent::Phase(*phase)),
        Event::Died(testament) => {
            let label =
                if running.setup.simulated { "\nThis Golem lived on a simulated market.\n" } else { "" };
            Fact::Life(LifeEvent::Died {
                text: testament.to_markdown() + label,
                testament: testament.clone(),
            })
        }
        Event::GateChanged { rule, open } => {
            mind(MindEvent::Gate { rule: *rule, name: running.rules[*rule].name.clone(), open: *open })
        }
        Event::Evidence(evidence) => mind(MindEvent::Evidence(*evidence)),
        // The first item is the traded market, which always has its full attention.
        Event::AttentionChanged { item, tier } => {
            mind(MindEvent::Attention { market: item - 1, tier: *tier })
        }
        Event::Curated(Change::Learned(lesson)) => mind(MindEvent::Learned(lesson.text.clone())),
        Event::Curated(Change::Refuted(lesson)) => mind(MindEvent::Refuted(lesson.text.clone())),
        Event::Heard(words) => mind(MindEvent::Heard(words.clone())),
        Event::Dreamed(dream) => mind(MindEvent::Dreamed {
            trigger: dream.trigger,
            replayed: dream.replayed.len(),
            proposed: dream.proposed,
        }),
        Event::Playbook(ConjectureOutcome::Held(play)) => mind(MindEvent::Proven(play.text.clone())),
        Event::Playbook(ConjectureOutcome::Retracted(play)) => mind(MindEvent::Retracted(play.text.clone())),
        Event::Advised(advice) => mind(MindEvent::Advised(advice.clone())),
        // These have functions of their own.
        Event::Cycle(_) | Event::Resolved(_) => return None,
        // The executor's own report is the fact.
        Event::Settled { .. } | Event::Failed { .. } => return None,
        // These are about the present, which a host publishes, or are for the host alone.
        Event::Predicted(_)
        | Event::Cortical(_)
        | Event::Imported(_)
        | Event::Shared(..)
        | Event::Burning(..)
        | Event::Dying(_) => return None,
    })
}

fn approval(id: EffectId, by: Source, order: &Order, context: &Context<'_>) -> OrderUpdate {
    let sender = sender_name(by, &context.tracker.outline().rules);
    let is_exit = matches!(by, Source::Limit(limit) if limit.closes_position());
    // An order that was waiting for another's to end is no step of it.
    let had_waited = context.filled_by.is_some_and(|other| other != by);
    let instrument = context.trading.portfolio().id_of(order.kind.asset());
    let placed = PlacedOrder {
        kind: order.kind,
        is_exit: order.is_exit(),
        needs_sales: order.needs_sales,
        sender: sender.clone(),
        rule: if let Source::Rule(rule) = by { Some(rule) } else { None },
        follows: context.filled.filter(|_| !had_waited),
        trigger_price: context.trading.intrabar_price(instrument).filter(|_| is_exit),
    };
    OrderUpdate { id: OrderId(id.0), sender, event: OrderEvent::Approved(Box::new(placed)) }
}

#[inline]
pub(crate) fn decision(record: &DecisionCycleRecord<Trading>) -> Decision {
    Decision {
        generation: record.generation,
        phase: record.phase,
        vitality: record.vitality,
        equity: record.standing.equity,
        exposure: record.standing.exposure,
        drawdown: record.notes.drawdown,
        surprise: record.surprise,
        recall: record.recall,
        emotion: record.emotion,
        tier: record.tier,
        terms: SmallVec::from_slice(&record.notes.terms),
        measures: record.notes.measures.clone(),
        rules: SmallVec::from_slice(&record.rules),
        held_back: record
            .held_back
            .map_or(Vec::new(), |first| [&[first], &record.also_held_back[..]].concat()),
        verdict: record.verdict.map(|_| ()),
        also: record.also.iter().map(|verdict| verdict.map(|_| ())).collect(),
    }
}

#[inline]
pub(crate) fn graded(Resolution { prediction, grade }: &Resolution) -> GradedForecast {
    GradedForecast {
        category: prediction.category,
        resolves_at: prediction.resolves_at,
        lower: prediction.lower,
        upper: prediction.upper,
        actual: grade.map(|grade| grade.actual),
        hits: grade.map(|grade| grade.hits).unwrap_or_default(),
        scores: grade.and_then(|grade| Some((grade.score, grade.naive_score?))),
    }
}
