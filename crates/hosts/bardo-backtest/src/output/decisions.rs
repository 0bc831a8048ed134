//! `decisions.jsonl`: every tick's record, for `bardo why`.
//!
//! This is a stored format. The first line is a [`Header`] and each later one an [`Entry`]. A change that
//! an older file would not satisfy needs a new [`VERSION`], and a way to read the old one.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use golem_context::Advice;
use golem_core::{Timestamp, Untrusted};
use golem_daimon::Emotion;
use golem_defi::{Receipt, Side, Step, Strategy, Trading};
use golem_heartbeat::{DecisionCycleRecord, EffectId, Event, HeldBack, Recall, RuleOutcome, Verdict};
use golem_mortality::{Cause, Phase};
use golem_safety::Limit;
use golem_ta::Regime;
use serde::{Deserialize, Serialize};

use super::rounded;
use crate::Backtest;

pub(crate) const FILE: &str = "decisions.jsonl";
pub(crate) const FORMAT: &str = "bardo-decisions";
pub(crate) const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) format: String,
    pub(crate) version: u32,
    pub(crate) base: Untrusted,
    pub(crate) quote: Untrusted,
    pub(crate) simulated: bool,
    pub(crate) rules: Vec<RuleText>,
    pub(crate) terms: Vec<Untrusted>,
    /// Empty if the regime was not followed.
    pub(crate) regimes: Vec<Untrusted>,
    pub(crate) max_position: Option<f64>,
    /// What the Golem had tuned by the tick in question. A file's own header has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tuned: Vec<(Untrusted, Untrusted)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RuleText {
    pub(crate) name: Untrusted,
    pub(crate) when: Option<Untrusted>,
    #[serde(rename = "do")]
    pub(crate) action: Untrusted,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "entries are read and written one at a time")]
pub(crate) enum Entry {
    Tick(Tick),
    Settled(Settled),
    Died {
        time: Timestamp,
        generation: u32,
        cause: Cause,
    },
    /// What a model said after a tick, or why it said nothing.
    Advised {
        time: Timestamp,
        advice: Result<Advice, Untrusted>,
    },
    /// The parameters that the Golem has chosen, and so the terms of the ticks that follow.
    Tuned {
        time: Timestamp,
        params: Vec<(Untrusted, Untrusted)>,
        terms: Vec<Untrusted>,
    },
}

/// Amounts are exact decimal strings, and statistics are rounded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tick {
    pub(crate) time: Timestamp,
    pub(crate) generation: u32,
    pub(crate) phase: Phase,
    pub(crate) vitality: f64,
    pub(crate) price: f64,
    pub(crate) equity: f64,
    pub(crate) position: f64,
    pub(crate) drawdown: f64,
    /// `None` while a window fills.
    pub(crate) terms: Vec<Option<f64>>,
    /// What its rules read of its positions and its other markets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) readings: Vec<(Untrusted, f64)>,
    pub(crate) recall: Recall,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) surprise: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) emotion: Option<Emotion>,
    pub(crate) rules: Vec<RuleOutcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) held_back: Option<HeldBack>,
    pub(crate) verdict: Verdict<Order>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Order {
    Swap(Swap),
    /// A move into or out of a pool or a lender, in words.
    Move {
        r#move: Untrusted,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Swap {
    pub(crate) side: Side,
    /// Its token, unless that is the main one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) asset: Option<Untrusted>,
    pub(crate) pay: Untrusted,
    pub(crate) expected: Untrusted,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) capped_by: Option<Limit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settled {
    pub(crate) time: Timestamp,
    pub(crate) id: EffectId,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Filled {
        #[serde(default)]
        side: Option<Side>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        asset: Option<Untrusted>,
        received: Untrusted,
        price: Untrusted,
        fee: Untrusted,
        slippage: Untrusted,
        gas: Untrusted,
    },
    Moved(Untrusted),
    Failed(Untrusted),
}

fn exact(value: impl ToString) -> Untrusted {
    value.to_string().into()
}

impl Tick {
    fn new(time: Timestamp, record: &DecisionCycleRecord<Trading>, strategy: &Strategy) -> Self {
        let mut recall = record.recall;
        recall.coverage = recall.coverage.map(|coverage| rounded(coverage, 3));
        let order = |order: &golem_defi::Order| match order.step {
            Step::Swap(swap) => Order::Swap(Swap {
                side: swap.side,
                asset: (swap.asset() != strategy.market().base).then(|| exact(swap.asset())),
                pay: exact(swap.pay),
                expected: exact(swap.expected),
                capped_by: swap.capped_by,
            }),
            Step::Move(moved) => Order::Move { r#move: exact(moved) },
        };
        Self {
            time,
            generation: record.generation,
            phase: record.phase,
            vitality: rounded(record.vitality, 3),
            price: record.notes.bar.close.to_f64(),
            equity: rounded(record.standing.equity, 9),
            position: rounded(record.standing.exposure, 4),
            drawdown: rounded(record.notes.drawdown, 4),
            readings: record
                .notes
                .positions
                .iter()
                .flat_map(|books| books.readings(strategy, record.notes.bar.close.to_f64()))
                .map(|(name, value)| (name.into(), rounded(value, 6)))
                .collect(),
            terms: record
                .notes
                .terms
                .iter()
                .map(|&term| term.is_finite().then(|| rounded(term, 8)))
                .collect(),
            recall,
            surprise: record.surprise.map(|surprise| rounded(surprise, 3)),
            emotion: record.emotion,
            rules: record.rules[..strategy.rules().len()].to_vec(),
            held_back: record.held_back,
            verdict: record.verdict.map(order),
        }
    }
}

pub(super) struct Log {
    file: BufWriter<File>,
    strategy: Strategy,
}

impl Log {
    pub(super) fn create(backtest: &Backtest<'_>, folder: &Path) -> io::Result<Self> {
        let strategy = backtest.strategy;
        let rule = |rule: &golem_defi::Rule| RuleText {
            name: rule.name().clone(),
            when: rule.condition().cloned(),
            action: rule.action().clone(),
        };
        let mut log = Self {
            file: BufWriter::with_capacity(1 << 16, File::create(folder.join(FILE))?),
            strategy: strategy.clone(),
        };
        log.line(&Header {
            format: FORMAT.into(),
            version: VERSION,
            base: exact(strategy.market().base),
            quote: exact(strategy.market().quote),
            simulated: backtest.series.is_simulated(),
            rules: strategy.rules().iter().map(rule).collect(),
            terms: strategy.terms().into_iter().map(exact).collect(),
            regimes: if backtest.categories.is_empty() {
                Vec::new()
            } else {
                Regime::NAMES.map(exact).into()
            },
            max_position: strategy.settings().limits.max_position,
            tuned: Vec::new(),
        })?;
        Ok(log)
    }

    fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.file, value)?;
        self.file.write_all(b"\n")
    }

    pub(super) fn see(&mut self, time: Timestamp, event: &Event<Trading>) -> io::Result<()> {
        self.line(&match event {
            Event::Cycle(record) => Entry::Tick(Tick::new(time, record, &self.strategy)),
            Event::Settled { id, receipt: Receipt::Move(moved), .. } => {
                Entry::Settled(Settled { time, id: *id, outcome: Outcome::Moved(exact(moved)) })
            }
            Event::Settled { id, receipt: Receipt::Fill(fill), .. } => {
                let [received, fee, slippage, gas] =
                    [fill.received, fill.fee, fill.slippage, fill.gas].map(exact);
                let outcome = Outcome::Filled {
                    side: Some(fill.side),
                    asset: Some(fill.quantity().token())
                        .filter(|&token| token != self.strategy.market().base)
                        .map(exact),
                    received,
                    price: exact(fill.price),
                    fee,
                    slippage,
                    gas,
                };
                Entry::Settled(Settled { time, id: *id, outcome })
            }
            Event::Failed { id, reason } => {
                Entry::Settled(Settled { time, id: *id, outcome: Outcome::Failed(reason.clone()) })
            }
            Event::Died(testament) => {
                Entry::Died { time, generation: testament.generation, cause: testament.cause }
            }
            Event::Advised(advice) => Entry::Advised { time, advice: advice.clone() },
            Event::Tuned(values) => {
                let values =
                    Vec::from_iter(values.iter().map(|(name, value)| (name.to_string(), value.as_str())));
                let tuned = self.strategy.tuned(values.iter().map(|(name, value)| (name.as_str(), *value)));
                let terms = tuned.map_err(io::Error::other)?.terms().into_iter().map(exact).collect();
                Entry::Tuned {
                    time,
                    params: values.into_iter().map(|(name, value)| (exact(name), exact(value))).collect(),
                    terms,
                }
            }
            _ => return Ok(()),
        })
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.file.flush()
    }
}
