//! The document that surfaces draw.

use golem_core::{Span, Timestamp, Untrusted};
use golem_mortality::Cause;
use golem_results::{Memory, RuleResult};
use serde::{Deserialize, Serialize};

use crate::beats::{Beat, IDS_AN_INPUT};
use crate::commands::Commands;
use crate::outlook::Outlook;
use crate::trace::Trace;
use crate::vitals::Vitals;

/// A line of Golems, as of one input. A field that is added later needs a default, since Compute stores scenes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scene {
    /// The version of this format.
    pub version: u32,
    /// The number of the input.
    pub seq: u64,
    /// Its time.
    pub time: Timestamp,
    /// The strategy's title.
    pub title: Untrusted,
    /// The market that is listed first.
    pub market: Untrusted,
    /// What it trades on.
    pub mode: Mode,
    /// The seconds between ticks.
    pub tick_seconds: i64,
    /// Whether a host is running it.
    pub running: bool,
    /// Whether the history is whole. It is not while a long journal is still being read.
    pub whole: bool,
    /// Whether its machine has stopped reporting, if it is hosted.
    pub is_silent: bool,
    /// Whether it has a model to read its owner's words.
    pub has_model: bool,
    /// What is wrong now.
    pub alerts: Vec<Untrusted>,
    /// When its grant ends.
    pub grant_ends: Option<Timestamp>,
    /// From when a Golem settles because that end is near, if the reader knows.
    pub grant_settles_at: Option<Timestamp>,
    /// Whether its owner has ended that grant on chain.
    pub grant_is_revoked: bool,
    /// When its paid hosting ends.
    pub hosted_until: Option<Timestamp>,
    /// Whether it was hosted, and its machine has gone.
    pub hosting_has_ended: bool,
    /// What its owner calls it in a command.
    pub commands: Commands,
    /// The present prices, exits and limits.
    pub outlook: Outlook,
    /// What it has, and has spent.
    pub money: Money,
    /// The living Golem, if there is one.
    pub vitals: Option<Vitals>,
    /// Equity over the whole line, thinned evenly.
    pub course: Vec<Point>,
    /// The latest things that happened, oldest first.
    pub beats: Vec<Beat>,
    /// The id of the last beat that has been dropped from those, other than a quiet tick or a refusal.
    pub forgotten: u64,
    /// The latest graded forecasts of the first category.
    pub bands: Vec<Band>,
    /// Each category's record.
    pub forecasts: Vec<Forecast>,
    /// Each rule's record.
    pub rules: Vec<RuleResult>,
    /// Its surest lessons, and then its latest episodes.
    pub memories: Vec<Memory>,
    /// The hypotheses that have held.
    pub playbook: Vec<Untrusted>,
    /// Its latest dreams, oldest first.
    pub dreams: Vec<Dreamt>,
    /// The threats of its last dream, each with the share of equity that it cost.
    pub threats: Vec<(Untrusted, f64)>,
    /// What it has from Styx, under labels. There is none unless it has joined.
    pub hearsay: Vec<(Untrusted, Untrusted)>,
    /// The latest Golems of the line, oldest first.
    pub lives: Vec<Lifetime>,
    /// How often things have happened to the line.
    pub counts: Counts,
}

impl Scene {
    /// The version that this build writes, and the newest that it reads.
    pub const VERSION: u32 = 1;

    /// An id that none of its beats is over, and that every later beat is.
    pub fn last_id(&self) -> u64 {
        self.seq.saturating_add(1).saturating_mul(IDS_AN_INPUT) - 1
    }
}

/// What a Golem trades on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// A file of made-up prices.
    Simulated,
    /// A file of real prices.
    #[default]
    Replay,
    /// A chain, with simulated fills.
    Paper,
    /// A chain, with the owner's tokens.
    Live,
}

/// The books. Amounts are in the quote token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Money {
    /// The quote token.
    pub quote: Untrusted,
    /// What everything is worth, net of every cost.
    pub equity: f64,
    /// The return, net of every cost.
    pub net_return: f64,
    /// The return of buying and holding.
    pub hold_return: f64,
    /// The deepest fall from a peak.
    pub max_drawdown: f64,
    /// The same for holding.
    pub hold_max_drawdown: f64,
    /// The latest price.
    pub price: Option<f64>,
    /// What has come in from outside, less what has gone out. It is in the equity, and not in the return.
    pub deposits: f64,
    /// Whether it has anything but cash.
    pub is_invested: bool,
    /// What that is, in words.
    pub position: Untrusted,
    /// Each kind of position, and its size in words.
    pub positions: Vec<(Untrusted, Untrusted)>,
    /// What liquidity and lending have done, in words.
    pub results: Vec<Untrusted>,
    /// Each kind of cost, and its total.
    pub costs: Vec<(Untrusted, f64)>,
}

/// Equity at one close.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    /// When.
    pub time: Timestamp,
    /// The Golem's.
    pub equity: f64,
    /// That of buying and holding.
    pub hold: f64,
}

/// A 90% interval for a price.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Band {
    /// When it is graded.
    pub time: Timestamp,
    /// Its lower end.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
    /// The price then, once that is known.
    pub actual: Option<f64>,
}

/// One category of forecast.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forecast {
    /// Its name.
    pub category: Untrusted,
    /// How many have been graded.
    pub graded: u64,
    /// The share of them that held.
    pub coverage: Option<f64>,
    /// Their score over the naive baseline's. Under 1 is skill.
    pub score_ratio: Option<f64>,
    /// The last that was made.
    pub latest: Option<Band>,
}

/// A dream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dreamt {
    /// When.
    pub time: Timestamp,
    /// What brought it on.
    pub trigger: Untrusted,
    /// How many episodes it went over.
    pub replayed: usize,
    /// How many hypotheses it put to the test.
    pub proposed: u64,
    /// The generation that dreamed it.
    #[serde(default)]
    pub generation: u32,
    /// The ticks before it, if it is among the latest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

/// One Golem of the line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lifetime {
    /// How many came before it.
    pub generation: u32,
    /// When it was born.
    pub born: Timestamp,
    /// How long it lived, or has lived.
    pub lived: Span,
    /// What it died of, unless it is alive.
    pub cause: Option<Cause>,
    /// The change in equity over its life, with any deposits left out.
    pub change: Option<f64>,
    /// Its testament, if it is among the latest to die.
    pub testament: Option<TestamentView>,
    /// Its whole life, if it is among those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

/// What a dead Golem's record showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestamentView {
    /// What worked.
    pub worked: Vec<Untrusted>,
    /// What failed.
    pub failed: Vec<Untrusted>,
    /// What to change.
    pub change: Vec<Untrusted>,
    /// What its heir received.
    pub legacy: Vec<Untrusted>,
}

/// Totals, none of which ever falls.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Ticks lived.
    pub ticks: u64,
    /// Orders filled.
    pub fills: u64,
    /// Dreams.
    pub dreams: u64,
    /// Lessons learned.
    pub learned: u64,
    /// Lessons that proved false.
    pub refuted: u64,
    /// Hypotheses that held.
    pub proven: u64,
    /// Times that a gate opened.
    pub gates_opened: u64,
}
