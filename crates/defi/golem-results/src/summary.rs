//! The result of a run. It serializes as the JSON of `bardo backtest` and `bardo run`.

use golem_core::{Amount, Span, Timestamp, Untrusted};
use golem_heartbeat::Mind;
use golem_mortality::Cause;
use serde::{Deserialize, Serialize};

use crate::capacity::Capacity;
use crate::drawdowns::Drawdown;
use crate::interventions::Interventions;
use crate::lead::Lead;
use crate::live_limits::LiveLimits;
use crate::markets::MarketResult;
use crate::months::MonthResult;
use crate::positions::{LendingResult, LiquidityResult, PositionResult};
use crate::round_trips::RoundTrips;

/// What a line of Golems did with the owner's money. Amounts are in the quote token.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The market, as `ETH/USDC`.
    pub market: String,
    /// Whether the prices were made up.
    pub simulated: bool,
    /// Whether the rules ran alone.
    pub rules_only: bool,
    /// The seed.
    pub seed: u64,
    /// When the first bar opened.
    pub start: Timestamp,
    /// When the last bar closed.
    pub end: Timestamp,
    /// The length of a bar.
    pub interval_seconds: Span,
    /// How many bars were lived through.
    pub bars: usize,
    /// How many gaps lie between them.
    pub gaps: usize,
    /// Every warning about the files that the prices came from.
    pub data_warnings: Vec<String>,
    /// How many orders filled.
    pub trades: u64,
    /// How many orders were wanted and not sent, or sent and not filled. Closed gates count under `rules`.
    pub refusals: u64,
    /// The starting capital.
    pub capital: Amount,
    /// What came in from outside, less what went out. It is in `final_equity`, and is no profit.
    pub deposits: Amount,
    /// The return, weighted by time if there were any of those.
    pub net_return: f64,
    /// What everything is worth at the last close, net of every cost.
    pub final_equity: Amount,
    /// What buying each market in equal parts at the first chance and holding is worth then, net of those trades' costs.
    pub hold_equity: Amount,
    /// What that holds, to follow the word "Holding": `ETH`, or `all 3 markets`.
    pub hold_name: String,
    /// How far it is ahead of holding, and how sure that is. `None` after too few bars, or after ruin.
    pub lead_over_hold: Option<Lead>,
    /// The deepest fall from a peak, on closes, from 0 to 1.
    pub max_drawdown: f64,
    /// The same for holding.
    pub hold_max_drawdown: f64,
    /// The yearly rate that the Sharpe and Sortino ratios are over.
    pub risk_free_rate: f64,
    /// See [`Ratios::yearly_return`](crate::Ratios::yearly_return).
    pub yearly_return: Option<f64>,
    /// The same for holding.
    pub hold_yearly_return: Option<f64>,
    /// See [`Ratios::volatility`](crate::Ratios::volatility).
    pub volatility: Option<f64>,
    /// The same for holding.
    pub hold_volatility: Option<f64>,
    /// See [`Ratios::sharpe`](crate::Ratios::sharpe).
    pub sharpe: Option<f64>,
    /// The same for holding.
    pub hold_sharpe: Option<f64>,
    /// See [`Ratios::sortino`](crate::Ratios::sortino).
    pub sortino: Option<f64>,
    /// The same for holding.
    pub hold_sortino: Option<f64>,
    /// See [`Ratios::calmar`](crate::Ratios::calmar).
    pub calmar: Option<f64>,
    /// The same for holding.
    pub hold_calmar: Option<f64>,
    /// What its round trips came to.
    pub round_trips: RoundTrips,
    /// Its five deepest drawdowns, the deepest first.
    pub drawdowns: Vec<Drawdown>,
    /// Each calendar month.
    pub months: Vec<MonthResult>,
    /// Each instrument's part.
    pub markets: Vec<MarketResult>,
    /// The mean share of equity that was in the market.
    pub exposure: f64,
    /// Every cost.
    pub costs: CostTotals,
    /// The capital at which the result turns bad, if it traded and slippage grows with the order.
    pub capacity: Option<Capacity>,
    /// What would have been different live, unless it is live.
    pub live: Option<LiveLimits>,
    /// Income other than from price changes.
    pub income: Income,
    /// What providing liquidity did, if it provided any.
    pub liquidity: Option<LiquidityResult>,
    /// What lending and borrowing did, if it did either.
    pub lending: Option<LendingResult>,
    /// Each instrument that it holds or has traded.
    pub positions: Vec<PositionResult>,
    /// What is in the wallet of each instrument after the first.
    pub others: Vec<OtherHolding>,
    /// How many ticks used each tier of inference.
    pub tiers: Tiers,
    /// The Golems, oldest first.
    pub lives: Vec<LifeSpan>,
    /// What each rule did, and its evidence.
    pub rules: Vec<RuleResult>,
    /// Each exit and loss limit, and whatever else has sent an order and is no rule.
    pub exits: Vec<ExitResult>,
    /// Where the mind changed what the rules alone would have done.
    pub interventions: Interventions,
    /// How each category of forecast scored.
    pub forecasts: Vec<ForecastScore>,
    /// How closely each watched market was followed.
    pub attention: Vec<AttentionShare>,
    /// What the line remembers, has dreamed, and has had from a model. `None` when the rules ran alone.
    pub mind: Option<Mind>,
    /// What each hosting tier would need. Empty unless the quote token is worth a dollar.
    pub break_even: Vec<BreakEven>,
    /// A hash of every decision.
    pub decision_hash: String,
}

impl Summary {
    /// Whether a language model was asked. In a backtest, it may have known what came next.
    pub fn used_a_model(&self) -> bool {
        self.tiers.t1 + self.tiers.t2 > 0
    }

    /// Its market, with how many others it has.
    pub fn describe_markets(&self) -> String {
        match self.others.len() {
            0 => self.market.clone(),
            others => {
                format!("{} and {}", self.market, golem_core::format::count(others as u64, "other market"))
            }
        }
    }

    /// A line for each position, the largest first, if it has had any.
    pub fn describe_positions(&self) -> Option<String> {
        const SHOWN: usize = 12;
        let mut positions = Vec::from_iter(&self.positions);
        positions.sort_by_key(|position| std::cmp::Reverse(position.worth.abs().units()));
        let mut lines = Vec::from_iter(positions.iter().take(SHOWN).map(|position| position.words()));
        if positions.len() > SHOWN {
            lines.push(format!("and {} more, which --json lists", positions.len() - SHOWN));
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// An amount's change from the starting capital.
    pub fn change(&self, equity: Amount) -> f64 {
        equity.to_f64() / self.capital.to_f64() - 1.0
    }
}

/// The wallet's balance of one instrument.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OtherHolding {
    /// Its symbol.
    pub token: String,
    /// How many are held.
    pub held: Amount,
    /// What they are worth.
    pub worth: Amount,
}

/// Costs by kind.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CostTotals {
    /// Pool fees.
    pub fees: Amount,
    /// Fills at worse prices than the open.
    pub slippage: Amount,
    /// Transactions.
    pub gas: Amount,
    /// Model calls.
    pub inference: Amount,
    /// Hosting.
    pub compute: Amount,
}

impl CostTotals {
    /// Each cost with its everyday name.
    pub fn named(&self) -> [(&'static str, Amount); 5] {
        [
            ("fees", self.fees),
            ("slippage", self.slippage),
            ("gas", self.gas),
            ("hosting", self.compute),
            ("inference", self.inference),
        ]
    }

    /// All of them together.
    pub fn total(&self) -> Amount {
        self.fees + self.slippage + self.gas + self.inference + self.compute
    }
}

/// Income by kind. A strategy that only swaps has none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Income {
    /// Fees earned by providing liquidity.
    pub lp_fees: Amount,
    /// Interest earned by lending, less that charged on loans.
    pub interest: Amount,
}

/// Ticks by the tier of inference that they used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tiers {
    /// No model.
    pub t0: u64,
    /// A fast model.
    pub t1: u64,
    /// A deliberate model.
    pub t2: u64,
}

/// One Golem's life.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LifeSpan {
    /// How many came before it.
    pub generation: u32,
    /// When it was born.
    pub born: Timestamp,
    /// When it died, unless it is alive.
    pub died: Option<Timestamp>,
    /// What it died of.
    pub cause: Option<Cause>,
}

/// One rule's part in the result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleResult {
    /// The owner's name for it.
    pub name: Untrusted,
    /// Whether it had to earn the right to act.
    pub gated: bool,
    /// How many of its orders filled.
    pub trades: u64,
    /// On how many ticks it was kept from buying: by its gate, a lesson, a feeling or a model.
    pub held_back: u64,
    /// For a gated rule, the share of ticks on which its gate was open.
    pub gate_open: Option<f64>,
    /// Equity in its shadow record over equity without it, less 1, since the first birth. `None` when the rules ran alone.
    pub shadow_gain: Option<f64>,
    /// The betting test's evidence of an edge at the end.
    pub evidence: Option<f64>,
    /// The most that the evidence ever was.
    pub peak_evidence: Option<f64>,
    /// The evidence that counts as proof.
    pub threshold: Option<f64>,
}

/// The part that an exit, a limit or a command had in the result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExitResult {
    /// Its key, such as `exits.stop`.
    pub name: Untrusted,
    /// How many of its orders filled.
    pub trades: u64,
}

/// One category of forecast. Each measure is `None` until something has been graded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ForecastScore {
    /// Its name.
    pub category: Untrusted,
    /// How many were graded.
    pub graded: u64,
    /// How many ended in a gap, and were not.
    pub void: u64,
    /// The share of 90% intervals that held.
    pub coverage: Option<f64>,
    /// Their mean width in log price, which is about a share of the price.
    pub width: Option<f64>,
    /// Their interval score over that of the middle 90% of the last 720 changes. Under 1 is skill.
    pub score_ratio: Option<f64>,
    /// The mean gap between claimed and actual coverage at 50%, 80%, 90% and 95%.
    pub calibration_error: Option<f64>,
}

/// The share of ticks that a watched market spent in each attention tier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AttentionShare {
    /// Its name.
    pub market: Untrusted,
    /// Predicted every 16th tick.
    pub scanned: f64,
    /// Predicted every 4th.
    pub watched: f64,
    /// Predicted every tick.
    pub active: f64,
}

/// What it takes to pay for a hosting tier out of this strategy's gains.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BreakEven {
    /// The tier.
    pub tier: &'static str,
    /// Its price for the whole period.
    pub hosting: Amount,
    /// The capital at which the period's return, before hosting, models and gas, pays for them. `None` if that
    /// return was not above zero.
    pub capital: Option<Amount>,
}
