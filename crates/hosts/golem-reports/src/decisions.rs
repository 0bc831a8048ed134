//! Every tick's record, as `bardo why` reads it: from a backtest's `decisions.jsonl`, or folded from a Golem's facts.
//!
//! This is a stored format. The first line is a [`Header`] and each later one an [`Entry`]. A change that
//! an older file would not satisfy needs a new [`VERSION`], and a way to read the old one.

use golem_context::Advice;
use golem_core::{Timestamp, Untrusted};
use golem_daimon::Emotion;
use golem_heartbeat::{EffectId, HeldBack, Recall, RuleOutcome, Verdict};
use golem_mortality::{Cause, Phase};
use golem_portfolio::Side;
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT: &str = "bardo-decisions";
pub(crate) const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// It comes before the first tick that knew of it.
    Liquidated(LoggedLiquidation),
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
    /// Another strategy has taken over, which happens only to a Golem in a folder.
    Strategy(Header),
}

/// Amounts are exact decimal strings, and statistics are rounded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tick {
    pub(crate) time: Timestamp,
    pub(crate) generation: u32,
    pub(crate) phase: Phase,
    pub(crate) vitality: f64,
    pub(crate) price: f64,
    /// The price inside a bar that set its order off. Everything else is then as of the close before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) trigger_price: Option<f64>,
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
    /// The same in each further market.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) also_held_back: Vec<HeldBack>,
    pub(crate) verdict: Verdict<LoggedOrder>,
    /// The orders and refusals in further markets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) also: Vec<Verdict<LoggedOrder>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum LoggedOrder {
    Swap(LoggedSwap),
    /// A move into or out of a pool or a lender, in words.
    Move {
        r#move: Untrusted,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LoggedSwap {
    pub(crate) side: Side,
    /// Its token, unless that is the first market's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) asset: Option<Untrusted>,
    pub(crate) pay: Untrusted,
    pub(crate) expected: Untrusted,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) capped_by: Option<Limit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LoggedLiquidation {
    pub(crate) time: Timestamp,
    pub(crate) price: Untrusted,
    pub(crate) seized: Untrusted,
    pub(crate) repaid: Untrusted,
    pub(crate) cost: Untrusted,
    /// Why it could happen, what was taken, and what that cost.
    pub(crate) words: Vec<Untrusted>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settled {
    pub(crate) time: Timestamp,
    pub(crate) id: EffectId,
    /// The order that began the action, if this is a later step of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) follows: Option<EffectId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tx_hash: Option<Untrusted>,
    pub(crate) outcome: OrderOutcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OrderOutcome {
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
    /// It had to wait, for a guard or the grant.
    Held(Untrusted),
    Reorged,
}

impl OrderOutcome {
    /// Whether tokens moved.
    pub(crate) fn is_execution(&self) -> bool {
        matches!(self, Self::Filled { .. } | Self::Moved(_))
    }
}

impl Tick {
    /// Every verdict, orders first.
    pub(crate) fn verdicts(&self) -> impl Iterator<Item = &Verdict<LoggedOrder>> {
        [&self.verdict].into_iter().chain(&self.also)
    }
}
