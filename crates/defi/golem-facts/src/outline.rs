//! What a reader needs to know of a strategy, so that no reader has to parse one that an older version accepted.

use golem_core::{Amount, Category, Span, Untrusted};
use golem_mortality::OnDeath;
use golem_portfolio::{GrantLimits, Instrument, InstrumentId, Market, Simulator};
use serde::{Deserialize, Serialize};

/// The choices that stay fixed for a whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// Fixes when chance takes each Golem.
    pub seed: u64,
    /// Whether the rules, limits and trading costs run alone.
    pub rules_only: bool,
    /// Whether the prices are made up.
    pub simulated: bool,
    /// Whether the money is real. A line then has only the successors that `on_death` or its owner gives it.
    pub live: bool,
    /// The grant that simulated fills are held to, if they are held to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantLimits>,
}

/// A strategy as it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// How it came to replace the one before.
    pub change: OutlineChange,
    /// How the run was set up.
    pub setup: Setup,
    /// The length of a bar.
    pub interval: Span,
    /// Its title.
    pub title: Untrusted,
    /// What the line began with.
    pub capital: Amount,
    /// Its markets, and then any refuge.
    pub instruments: Vec<Instrument>,
    /// Its costs, pool and lender.
    pub simulator: Simulator,
    /// Its rules, in the order that they are read.
    pub rules: Vec<RuleOutline>,
    /// The keys of its exits and loss limits, such as `exits.stop`.
    #[serde(default)]
    pub exits: Vec<Untrusted>,
    /// The owner's `results.risk_free_rate`, or its default. See [`Self::risk_free_rate`].
    #[serde(default)]
    pub risk_free_rate: Option<f64>,
    /// The windows and forecasts that the rules use, such as `sma(24h)`.
    pub terms: Vec<Untrusted>,
    /// What the rules read of liquidity, loans and the refuge, such as `health`.
    pub measures: Vec<Untrusted>,
    /// The owner's `limits.max_position`.
    pub max_position: Option<f64>,
    /// What each Golem may spend on hosting and models, unless it cannot die of that.
    pub credit: Option<Amount>,
    /// The owner's `life.on_death`.
    #[serde(default)]
    pub on_death: OnDeath,
    /// What it forecasts.
    pub categories: Vec<Category>,
    /// The markets that it forecasts and does not trade.
    pub watched: Vec<Untrusted>,
    /// The parameters that the Golem has chosen, with their values.
    pub tuned: Vec<(Untrusted, Untrusted)>,
    /// Its costs, limits and terms of life, each as a heading and a few sentences.
    pub conditions: Vec<(Untrusted, Untrusted)>,
}

impl Outline {
    /// The market that is listed first, whose bars are the clock.
    pub fn market(&self) -> Market {
        self.instruments[0].market
    }

    /// The yearly rate that results are measured over. An outline from before that setting has only its default.
    pub fn risk_free_rate(&self) -> f64 {
        self.risk_free_rate.unwrap_or(self.simulator.lending.supply_rate)
    }
}

/// Why there is a new outline.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutlineChange {
    /// The line began, or a new version of the engine took over. The rules are the same as any before.
    Start,
    /// The owner edited the strategy. For each rule, its position before, if it means what it did.
    Edited(Vec<Option<usize>>),
    /// The Golem tuned its parameters.
    Tuned,
}

/// One rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleOutline {
    /// The owner's name for it.
    pub name: Untrusted,
    /// Its `when`, as written.
    pub when: Option<Untrusted>,
    /// Its `do`, as written.
    pub action: Untrusted,
    /// What it does, as a sentence.
    pub meaning: Untrusted,
    /// What it trades.
    pub instrument: InstrumentId,
    /// Whether it has to earn the right to act.
    pub is_gated: bool,
}
