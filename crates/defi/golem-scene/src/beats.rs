//! What happens to a Golem, put into words.

use std::collections::VecDeque;
use std::mem::{Discriminant, discriminant};

use golem_core::format::{money, number, percent};
use golem_core::{Timestamp, Untrusted};
use golem_defi::{Receipt, Trading};
use golem_dreams::ConjectureOutcome as Ruling;
use golem_grimoire::Change;
use golem_heartbeat::{DecisionCycleRecord, Event, Hold, Source, Verdict};
use golem_results::Trade;
use serde::{Deserialize, Serialize};

use crate::{hold_words, limit_words, outcome_words, refusal_words, term_words};

/// How many beats are kept of other kinds, and how many of ticks that sent no order, which would soon push those out.
const KEPT: [usize; 2] = [80, 50];
const LONGEST: usize = 400;
const MOST_TERMS: usize = 12;
/// A beat's id is its input's number times this, plus its place among that input's beats.
pub(crate) const IDS_AN_INPUT: u64 = 1_000;

/// What sort of thing a beat is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BeatKind {
    /// A tick with nothing to do.
    Quiet,
    /// An order that settled.
    Trade,
    /// An order that was wanted and not sent.
    Refusal,
    /// An order that was sent and did not fill.
    Failure,
    /// A birth.
    Birth,
    /// A change of phase.
    Phase,
    /// A death.
    Death,
    /// A lesson, a gate, a dream that held or a model's word.
    Mind,
    /// Anything else.
    #[serde(other)]
    Other,
}

/// Something that happened, or a run of ticks that went the same way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beat {
    /// It rises from beat to beat, and is the same for every reader of a journal.
    pub id: u64,
    /// When it happened, or last did.
    pub time: Timestamp,
    /// What sort it is.
    pub kind: BeatKind,
    /// What happened.
    pub text: Untrusted,
    /// What the Golem saw and what each rule said, as labels and words. For a run, this is of its first tick.
    pub reasons: Vec<(Untrusted, Untrusted)>,
    /// How many ticks in a row went this way.
    pub repeats: u64,
}

/// Puts events other than ticks into words.
#[derive(Debug, Default)]
pub struct Narrator {
    /// An order that fails on every tick for one reason is told of once.
    last_failure: Option<Untrusted>,
}

impl Narrator {
    /// A line for the event, if it is worth one.
    pub fn tell(&mut self, event: &Event<Trading>, trading: &Trading) -> Option<(BeatKind, String)> {
        use BeatKind::{Birth, Death, Failure, Mind, Other, Phase};
        let name = |rule: usize| trading.strategy().rules()[rule].name();
        Some(match event {
            Event::Born { generation } => (Birth, format!("generation {generation} is born")),
            Event::Settled { by, receipt, .. } => {
                self.last_failure = None;
                let what = match receipt {
                    Receipt::Move(moved) => moved.to_string(),
                    Receipt::Fill(fill) => {
                        format!("{} {} at {}", fill.side, money(fill.quantity()), number(fill.price.to_f64()))
                    }
                };
                (BeatKind::Trade, format!("{what} ({})", Trade::rule(*by, trading.strategy())))
            }
            Event::Failed { reason, .. }
                if self.last_failure.replace(reason.clone()).as_ref() != Some(reason) =>
            {
                (Failure, format!("an order did not fill: {reason}"))
            }
            Event::Revised { kept } if kept.contains(&None) => {
                let fresh = (0..kept.len()).filter(|&rule| kept[rule].is_none());
                let names = Vec::from_iter(fresh.map(|rule| format!("“{}”", name(rule))));
                (Other, format!("new or changed, with no record yet: {}", names.join(", ")))
            }
            Event::GateChanged { rule, open } => (
                Mind,
                format!("the gate of rule “{}” {}", name(*rule), if *open { "opens" } else { "closes" }),
            ),
            Event::Advised(Ok(advice)) => {
                (Mind, format!("its model proposes to {}: “{}”", advice.proposal(), advice.reason))
            }
            Event::Advised(Err(cause)) => (Mind, format!("its model was asked in vain: {cause}")),
            Event::Curated(Change::Learned(lesson)) => (Mind, format!("it learns: {}", lesson.text)),
            Event::Curated(Change::Refuted(lesson)) => {
                (Mind, format!("this has proved false: {}", lesson.text))
            }
            Event::Playbook(Ruling::Held(play)) => (Mind, format!("a dream has held: {}", play.text)),
            Event::Playbook(Ruling::Retracted(play)) => {
                (Mind, format!("this leaves the playbook: {}", play.text))
            }
            Event::Heard(words) => (Mind, words.to_string()),
            Event::PhaseChanged(phase) => (Phase, format!("its phase is {phase}")),
            Event::Died(dead) => (Death, format!("generation {} dies: {}", dead.generation, dead.cause)),
            _ => return None,
        })
    }
}

type Reasons = Vec<(Untrusted, Untrusted)>;
/// Ticks that agree in this are one run.
type Shape = (Verdict<()>, Option<(usize, Discriminant<Hold>)>);

/// The latest beats.
#[derive(Debug, Default)]
pub(crate) struct Beats {
    pub(crate) latest: VecDeque<Beat>,
    pub(crate) forgotten: u64,
    narrator: Narrator,
    /// That of the last beat, if it is a run.
    run: Option<Shape>,
    /// Those of the last order, for the beat that tells what came of it.
    ordered: Reasons,
}

impl Beats {
    pub(crate) fn see(&mut self, seq: u64, time: Timestamp, event: &Event<Trading>, trading: &Trading) {
        match event {
            Event::Cycle(record) => self.tick(seq, time, record, trading),
            Event::Revised { kept } if !kept.contains(&None) => {
                self.push(seq, time, BeatKind::Other, "its settings have changed", Vec::new())
            }
            _ => {
                if let Some((kind, text)) = self.narrator.tell(event, trading) {
                    let is_order = matches!(kind, BeatKind::Trade | BeatKind::Failure);
                    let reasons = if is_order { self.ordered.clone() } else { Vec::new() };
                    self.push(seq, time, kind, &text, reasons);
                }
            }
        }
        // A dying Golem's last orders come from no tick.
        if matches!(event, Event::Dying(_)) {
            self.ordered.clear();
        }
    }

    fn tick(&mut self, seq: u64, time: Timestamp, record: &DecisionCycleRecord<Trading>, trading: &Trading) {
        let shape =
            (record.verdict.map(|_| ()), record.held_back.map(|held| (held.rule, discriminant(&held.hold))));
        if let Some(last) = self.latest.back_mut().filter(|_| self.run.as_ref() == Some(&shape)) {
            (last.time, last.repeats) = (time, last.repeats + 1);
            return;
        }
        let who = |by: Source| format!("“{}”", Trade::rule(by, trading.strategy()));
        let (kind, text) = match (&record.verdict, record.held_back) {
            (Verdict::Ordered { .. }, _) => {
                (self.ordered, self.run) = (reasons(record, trading), None);
                return;
            }
            (Verdict::Refused { by, why }, _) => {
                (BeatKind::Refusal, format!("{} is refused: {}", who(*by), refusal_words(why)))
            }
            (_, Some(held)) => (
                BeatKind::Refusal,
                format!("{} is held back: {}", who(Source::Rule(held.rule)), hold_words(held.hold)),
            ),
            (Verdict::Content(rule), _) => {
                (BeatKind::Quiet, format!("{} decides, and the position suits it", who(Source::Rule(*rule))))
            }
            (Verdict::Busy(_), _) => (BeatKind::Quiet, "it waits for its order to settle".into()),
            (Verdict::Idle, None) => (BeatKind::Quiet, "no rule holds".into()),
        };
        self.push(seq, time, kind, &text, reasons(record, trading));
        self.run = Some(shape);
    }

    pub(crate) fn push(&mut self, seq: u64, time: Timestamp, kind: BeatKind, text: &str, reasons: Reasons) {
        let id = self.latest.back().map_or(0, |last| last.id + 1).max(seq * IDS_AN_INPUT);
        let beat = Beat { id, time, kind, text: Untrusted::cut(text, LONGEST), reasons, repeats: 1 };
        let is_routine = |kind: BeatKind| matches!(kind, BeatKind::Quiet | BeatKind::Refusal);
        let is_alike = |other: &Beat| is_routine(other.kind) == is_routine(kind);
        if self.latest.iter().filter(|other| is_alike(other)).count() == KEPT[usize::from(is_routine(kind))] {
            let dropped = self.latest.iter().position(is_alike).and_then(|oldest| self.latest.remove(oldest));
            self.forgotten =
                dropped.filter(|_| !is_routine(kind)).map_or(self.forgotten, |dropped| dropped.id);
        }
        self.latest.push_back(beat);
        self.run = None;
    }
}

fn reasons(record: &DecisionCycleRecord<Trading>, trading: &Trading) -> Reasons {
    let strategy = trading.strategy();
    let limit = match record.verdict {
        Verdict::Ordered { by: Source::Limit(limit), .. } => Some(("limit".to_owned(), limit_words(limit))),
        _ => None,
    };
    let rules = strategy.rules().iter().zip(record.rules).enumerate().map(|(at, (rule, outcome))| {
        let hold = record.held_back.filter(|held| held.rule == at).map(|held| held.hold);
        let when = rule.condition().map_or(String::new(), |when| format!("when {when}, "));
        (format!("“{}”", rule.name()), format!("{when}{}: {}", rule.action(), outcome_words(outcome, hold)))
    });
    let terms =
        strategy.terms().into_iter().zip(&record.notes.terms).take(MOST_TERMS).map(|(name, &value)| {
            let shown = term_words(&name, value.is_finite().then_some(value));
            (name, shown)
        });
    let seen = [
        ("price".to_owned(), number(record.notes.bar.close.to_f64())),
        ("position".to_owned(), format!("{} of equity", percent(record.standing.exposure))),
    ];
    let all = limit.into_iter().chain(rules).chain(terms).chain(seen);
    all.map(|(label, text)| (Untrusted::excerpt(&label), Untrusted::cut(&text, LONGEST))).collect()
}
