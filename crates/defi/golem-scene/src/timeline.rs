//! The latest beats of a line, each with the reasons behind it.

use std::collections::VecDeque;
use std::mem::{Discriminant, discriminant};

use golem_core::format::{number, percent};
use golem_core::{Timestamp, Untrusted};
use golem_facts::{Decision, Fact, OrderUpdate, OutlineChange, sender_name, source_named};
use golem_heartbeat::{Hold, Source, Verdict};
use golem_portfolio::{InstrumentId, OrderEvent, OrderId, Posting};
use golem_results::Tracker;

use crate::beats::{Beat, BeatKind, IDS_AN_INPUT};
use crate::narrator::Narrator;
use crate::words::{hold_words, limit_words, outcome_words, refusal_words, term_words};

/// Ticks that sent no order are counted apart, or they would soon push everything else out.
const ROUTINE_KEPT: usize = 50;
const OTHERS_KEPT: usize = 80;
const LONGEST_TEXT: usize = 400;
const MOST_TERMS: usize = 12;
/// With more rules than this, a beat gives only those of the market that it is about.
const MOST_RULES: usize = 32;

type Reasons = Vec<(Untrusted, Untrusted)>;
/// Ticks that agree in this are one run.
type Shape = (Verdict<()>, Option<(usize, Discriminant<Hold>)>);

#[derive(Debug, Default)]
pub(crate) struct Timeline {
    pub(crate) latest: VecDeque<Beat>,
    pub(crate) forgotten: u64,
    narrator: Narrator,
    /// The shape of the last beat, if it is a run.
    run: Option<Shape>,
    /// The reasons behind each open order, for the beat that tells what came of it.
    open: Vec<(OrderId, Reasons)>,
    /// Those of the last order to end, for a step that follows from it.
    ended: Reasons,
}

impl Timeline {
    pub(crate) fn see(&mut self, seq: u64, time: Timestamp, fact: &Fact, tracker: &Tracker) {
        let reasons = if let Fact::Order(update) = fact { self.follow_order(update) } else { Vec::new() };
        let beat = match fact {
            Fact::Decided(decision) => return self.tick(seq, time, decision, tracker),
            Fact::Note(text) => Some((BeatKind::Other, text.to_string())),
            Fact::Strategy(outline) if matches!(outline.change, OutlineChange::Edited(_)) => {
                self.narrator.tell(fact).or(Some((BeatKind::Other, "its settings have changed".into())))
            }
            Fact::Posted(Posting::Restated { .. }) => {
                let text = "its liquidity or loan was changed by other hands, which is no gain or loss";
                Some((BeatKind::Other, text.into()))
            }
            _ => self.narrator.tell(fact),
        };
        if let Some((kind, text)) = beat {
            self.push(seq, time, kind, &text, reasons);
        }
    }

    /// Returns the reasons behind an order that has just ended.
    fn follow_order(&mut self, update: &OrderUpdate) -> Reasons {
        match &update.event {
            OrderEvent::Approved(order) if order.follows.is_some() => {
                self.open.push((update.id, self.ended.clone()))
            }
            // An exit is decided between ticks, so no tick will bring its reasons.
            OrderEvent::Approved(order) => {
                if let Some((price, Source::Limit(limit))) =
                    order.trigger_price.zip(source_named(&order.sender, &[]))
                {
                    let reasons = [("exit", limit_words(limit)), ("price", number(price.to_f64()))];
                    self.open.push((
                        update.id,
                        reasons.map(|(label, text)| (Untrusted::new(label), text.into())).into(),
                    ));
                }
            }
            OrderEvent::Filled(_) | OrderEvent::Failed(_) => {
                let place = self.open.iter().position(|(id, _)| *id == update.id);
                self.ended = place.map(|place| self.open.swap_remove(place).1).unwrap_or_default();
                return self.ended.clone();
            }
            _ => {}
        }
        Vec::new()
    }

    fn tick(&mut self, seq: u64, time: Timestamp, decision: &Decision, tracker: &Tracker) {
        let held_back = decision.held_back.first();
        let shape = (decision.verdict.clone(), held_back.map(|held| (held.rule, discriminant(&held.hold))));
        if let Some(last) = self.latest.back_mut().filter(|_| self.run.as_ref() == Some(&shape)) {
            last.time = time;
            last.repeats += 1;
            return;
        }
        let who = |by: Source| format!("“{}”", sender_name(by, &tracker.outline().rules));
        let (kind, text) = match (&decision.verdict, held_back) {
            (Verdict::Ordered { .. }, _) => return self.remember_orders(decision, tracker),
            (Verdict::Refused { by, why }, _) => {
                (BeatKind::Refusal, format!("{} is refused: {}", who(*by), refusal_words(why)))
            }
            (_, Some(held)) => (
                BeatKind::Refusal,
                format!("{} is held back: {}", who(Source::Rule(held.rule)), hold_words(held.hold)),
            ),
            (Verdict::Content(rule), None) => {
                (BeatKind::Quiet, format!("{} decides, and the position suits it", who(Source::Rule(*rule))))
            }
            (Verdict::Busy(_), None) => (BeatKind::Quiet, "it waits for its order to settle".into()),
            (Verdict::Idle, None) => (BeatKind::Quiet, "no rule holds".into()),
        };
        self.push(seq, time, kind, &text, reasons(decision, &decision.verdict, tracker));
        self.run = Some(shape);
    }

    fn remember_orders(&mut self, decision: &Decision, tracker: &Tracker) {
        self.run = None;
        for verdict in decision.verdicts() {
            if let Verdict::Ordered { id, .. } = verdict {
                self.open.push((OrderId(id.0), reasons(decision, verdict, tracker)));
            }
        }
    }

    fn push(&mut self, seq: u64, time: Timestamp, kind: BeatKind, text: &str, reasons: Reasons) {
        let id = self.latest.back().map_or(0, |last| last.id + 1).max(seq * IDS_AN_INPUT);
        let is_routine = |kind: BeatKind| matches!(kind, BeatKind::Quiet | BeatKind::Refusal);
        let is_alike = |other: &Beat| is_routine(other.kind) == is_routine(kind);
        let kept = if is_routine(kind) { ROUTINE_KEPT } else { OTHERS_KEPT };
        if self.latest.iter().filter(|other| is_alike(other)).count() == kept {
            let dropped = self.latest.iter().position(is_alike).and_then(|oldest| self.latest.remove(oldest));
            self.forgotten =
                dropped.filter(|_| !is_routine(kind)).map_or(self.forgotten, |dropped| dropped.id);
        }
        self.latest.push_back(Beat {
            id,
            time,
            kind,
            text: Untrusted::cut(text, LONGEST_TEXT),
            reasons,
            repeats: 1,
        });
        self.run = None;
    }
}

/// What the Golem saw and what each rule said, for one of a tick's verdicts.
fn reasons(decision: &Decision, verdict: &Verdict<()>, tracker: &Tracker) -> Reasons {
    let outline = tracker.outline();
    let limit = match verdict {
        Verdict::Ordered { by: Source::Limit(limit), .. } => Some(("limit".to_owned(), limit_words(*limit))),
        _ => None,
    };
    let instrument = match verdict.source() {
        Some(Source::Rule(rule)) => outline.rules[rule].instrument,
        _ => InstrumentId::default(),
    };
    let rules = outline.rules.iter().zip(&decision.rules).enumerate();
    let rules =
        rules.filter(|(_, (rule, _))| outline.rules.len() <= MOST_RULES || rule.instrument == instrument);
    let rules = rules.map(|(position, (rule, outcome))| {
        let hold = decision.held_back.iter().find(|held| held.rule == position).map(|held| held.hold);
        let when = rule.when.as_ref().map_or(String::new(), |when| format!("when {when}, "));
        (format!("“{}”", rule.name), format!("{when}{}: {}", rule.action, outcome_words(*outcome, hold)))
    });
    let terms = outline.terms.iter().map(ToString::to_string).zip(&decision.terms).take(MOST_TERMS);
    let terms = terms.map(|(name, &value)| {
        let shown = term_words(&name, value.is_finite().then_some(value));
        (name, shown)
    });
    let seen = [
        ("price".to_owned(), number(tracker.last_bar().map_or(f64::NAN, |bar| bar.close.to_f64()))),
        ("position".to_owned(), format!("{} of equity", percent(decision.exposure))),
    ];
    let all = limit.into_iter().chain(rules).chain(terms).chain(seen);
    all.map(|(label, text)| (Untrusted::excerpt(&label), Untrusted::cut(&text, LONGEST_TEXT))).collect()
}
