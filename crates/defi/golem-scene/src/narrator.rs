//! Puts facts other than ticks into words.

use golem_core::format::{money, number};
use golem_facts::{Fact, LifeEvent, MindEvent, OrderUpdate, Outline, OutlineChange};
use golem_portfolio::{OrderError, OrderEvent, Posting, Receipt};

use crate::beats::BeatKind;

/// Gives a line for each fact that is worth one.
#[derive(Debug, Default)]
pub struct Narrator {
    /// An order that fails on every tick for one reason is told of once.
    last_failure: Option<OrderError>,
}

impl Narrator {
    /// A line for the fact, if it is worth one.
    pub fn tell(&mut self, fact: &Fact) -> Option<(BeatKind, String)> {
        match fact {
            Fact::Order(update) => self.tell_order(update),
            Fact::Life(event) => Some(tell_life(event)),
            Fact::Mind(event) => Some((BeatKind::Mind, tell_mind(event)?)),
            Fact::Strategy(outline) => Some((BeatKind::Other, tell_new_rules(outline)?)),
            Fact::Posted(Posting::Liquidation { seized, repaid, .. }) => {
                let text = format!("a liquidator takes {} and repays {}", money(*seized), money(*repaid));
                Some((BeatKind::Failure, text))
            }
            Fact::Epoch(_)
            | Fact::Market(_)
            | Fact::Decided(_)
            | Fact::Graded(_)
            | Fact::Posted(_)
            | Fact::Note(_) => None,
        }
    }

    fn tell_order(&mut self, OrderUpdate { sender, event, .. }: &OrderUpdate) -> Option<(BeatKind, String)> {
        match event {
            OrderEvent::Filled(execution) => {
                self.last_failure = None;
                let what = match execution.receipt {
                    Receipt::Move(moved) => moved.to_string(),
                    Receipt::Fill(fill) => {
                        format!("{} {} at {}", fill.side, money(fill.quantity()), number(fill.price.to_f64()))
                    }
                };
                Some((BeatKind::Trade, format!("{what} ({sender})")))
            }
            OrderEvent::Failed(error) => {
                let is_new = self.last_failure.replace(error.clone()).as_ref() != Some(error);
                is_new.then(|| (BeatKind::Failure, format!("an order did not fill: {error}")))
            }
            OrderEvent::Approved(_)
            | OrderEvent::Rested(_)
            | OrderEvent::Held(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_)
            | OrderEvent::Reorged(..) => None,
        }
    }
}

fn tell_life(event: &LifeEvent) -> (BeatKind, String) {
    match event {
        LifeEvent::Born { generation } => (BeatKind::Birth, format!("generation {generation} is born")),
        LifeEvent::Phase(phase) => (BeatKind::Phase, format!("its phase is {phase}")),
        LifeEvent::Died { testament, .. } => {
            (BeatKind::Death, format!("generation {} dies: {}", testament.generation, testament.cause))
        }
    }
}

fn tell_mind(event: &MindEvent) -> Option<String> {
    Some(match event {
        MindEvent::Gate { name, open, .. } => {
            format!("the gate of rule “{name}” {}", if *open { "opens" } else { "closes" })
        }
        MindEvent::Advised(Ok(advice)) => {
            format!("its model proposes to {}: “{}”", advice.proposal(), advice.reason)
        }
        MindEvent::Advised(Err(cause)) => format!("its model was asked in vain: {cause}"),
        MindEvent::Learned(lesson) => format!("it learns: {lesson}"),
        MindEvent::Refuted(lesson) => format!("this has proved false: {lesson}"),
        MindEvent::Proven(play) => format!("a dream has held: {play}"),
        MindEvent::Retracted(play) => format!("this leaves the playbook: {play}"),
        MindEvent::Heard(words) => words.to_string(),
        MindEvent::Evidence(_) | MindEvent::Attention { .. } | MindEvent::Dreamed { .. } => return None,
    })
}

fn tell_new_rules(outline: &Outline) -> Option<String> {
    let OutlineChange::Edited(kept) = &outline.change else { return None };
    let fresh = outline.rules.iter().zip(kept).filter(|(_, was)| was.is_none());
    let names = Vec::from_iter(fresh.map(|(rule, _)| format!("“{}”", rule.name)));
    (!names.is_empty()).then(|| format!("new or changed, with no record yet: {}", names.join(", ")))
}
