//! Folds the event stream into a [`Summary`].

use golem_context::ModelTier;
use golem_core::{Amount, MoneyError, PredictionDomain, Span, Timestamp, Untrusted};
use golem_defi::{Books, HostingTier, Receipt, Rule, Strategy, Trading};
use golem_heartbeat::{Engine, Event, Source, Verdict};
use golem_oracle::{AttentionTier, Scorecard};
use serde::{Deserialize, Serialize};

use crate::positions::Watch;
use crate::{
    AttentionShare, BreakEven, CostTotals, Curve, ForecastScore, Holding, Income, LifeSpan, RuleResult,
    Setup, Summary, Tiers,
};

/// The running totals behind a [`Summary`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    setup: Setup,
    interval: Span,
    /// The time of the last tick.
    end: Timestamp,
    ticks: u64,
    tiers: Tiers,
    gaps: usize,
    refusals: u64,
    /// Whose order the last tick refused.
    refused: Option<Source>,
    exposure: f64,
    own: Curve,
    holding: Holding,
    positions: Watch,
    lives: Vec<LifeSpan>,
    rules: Vec<RuleResult>,
    /// By rule: whether its gate is open, and the ticks on which it has been.
    gates: Vec<(bool, u64)>,
    forecasts: Vec<Scorecard>,
    /// By watched market: its tier, and the ticks spent in each.
    attention: Vec<(AttentionTier, [u64; 3])>,
}

impl Tracker {
    /// A tracker for an engine that has not been stepped yet.
    pub fn new(setup: Setup, trading: &Trading) -> Self {
        let strategy = trading.strategy();
        let mut tracker = Self {
            setup,
            interval: trading.interval(),
            end: Timestamp::default(),
            ticks: 0,
            tiers: Tiers::default(),
            gaps: 0,
            refusals: 0,
            refused: None,
            exposure: 0.0,
            own: Curve::new(strategy.capital()),
            holding: Holding::new(strategy),
            positions: Watch::default(),
            lives: Vec::new(),
            rules: Vec::new(),
            gates: Vec::new(),
            forecasts: Vec::new(),
            attention: vec![(AttentionTier::Scanned, [0; 3]); trading.items().len().saturating_sub(1)],
        };
        tracker.follow(trading, &vec![None; strategy.rules().len()]);
        tracker
    }

    /// How the run was set up.
    pub fn setup(&self) -> Setup {
        self.setup
    }

    /// How many ticks have been lived.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// The course of its equity, and that of buying and holding.
    pub fn curves(&self) -> [Curve; 2] {
        [self.own, self.holding.curve]
    }

    /// The Golems so far, oldest first.
    pub fn lives(&self) -> &[LifeSpan] {
        &self.lives
    }

    /// Counts a fill for the rule of this name that no event tells of, or with -1 takes one back.
    pub fn recount(&mut self, name: &Untrusted, fills: i64) {
        if let Some(rule) = self.rules.iter_mut().find(|rule| rule.name == *name) {
            rule.trades = rule.trades.saturating_add_signed(fills);
        }
    }

    /// Keeps the totals of each rule that is unchanged, and starts the others from nothing.
    fn follow(&mut self, trading: &Trading, kept: &[Option<usize>]) {
        let blank = |rule: &Rule| RuleResult {
            name: rule.name().clone(),
            gated: rule.is_gated() && !self.setup.rules_only,
            trades: 0,
            held_back: 0,
            gate_open: None,
            shadow_gain: None,
            evidence: None,
            peak_evidence: None,
            threshold: None,
        };
        let totals = |(rule, was): (&Rule, &Option<usize>)| match *was {
            Some(was) => (self.rules[was].clone(), self.gates[was]),
            None => (blank(rule), (false, 0)),
        };
        (self.rules, self.gates) = trading.strategy().rules().iter().zip(kept).map(totals).unzip();
        self.forecasts.resize(trading.categories().len(), Scorecard::default());
    }

    /// Takes each event in turn, with the domain as the step left it. Returns whether the event is part of
    /// the result, which those of a warm-up are not, nor the grades of forecasts that were made in one.
    pub fn see(&mut self, time: Timestamp, event: &Event<Trading>, trading: &Trading) -> bool {
        let counts = match (event, self.lives.first()) {
            (Event::Resolved(done), Some(founder)) => done.prediction.made_at > founder.born,
            (Event::Born { .. } | Event::Revised { .. }, _) => true,
            (_, founder) => founder.is_some(),
        };
        if !counts {
            return false;
        }
        match event {
            Event::Cycle(record) => {
                self.ticks += 1;
                *match record.tier {
                    ModelTier::T0 => &mut self.tiers.t0,
                    ModelTier::T1 => &mut self.tiers.t1,
                    ModelTier::T2 => &mut self.tiers.t2,
                } += 1;
                self.exposure += record.standing.exposure;
                self.own.push(record.standing.equity);
                self.holding.push(&record.notes.bar);
                if let Some(books) = &record.notes.positions {
                    self.positions.see(trading.strategy(), books, record.notes.bar.close.to_f64());
                }
                let step = std::mem::replace(&mut self.end, time);
                self.gaps += usize::from(self.ticks > 1 && (time - step).over(self.interval) >= 1.5);
                // An order that is tried again on every tick is one order.
                let refused =
                    record.verdict.source().filter(|_| matches!(record.verdict, Verdict::Refused { .. }));
                self.refusals +=
                    u64::from(std::mem::replace(&mut self.refused, refused) != refused && refused.is_some());
                record.held_back.iter().for_each(|held_back| self.rules[held_back.rule].held_back += 1);
                self.gates.iter_mut().for_each(|(open, ticks)| *ticks += u64::from(*open));
                self.attention.iter_mut().for_each(|(tier, ticks)| ticks[*tier as usize] += 1);
            }
            Event::Resolved(resolution) => self.forecasts[resolution.prediction.category].add(resolution),
            Event::Settled { by: Source::Rule(rule), receipt: Receipt::Fill(_), .. } => {
                self.rules[*rule].trades += 1
            }
            Event::Revised { kept } => self.follow(trading, kept),
            Event::Failed { .. } => self.refusals += 1,
            Event::GateChanged { rule, open } => self.gates[*rule].0 = *open,
            Event::AttentionChanged { item, tier } => self.attention[item - 1].0 = *tier,
            Event::Evidence(report) => {
                let rule = &mut self.rules[report.rule];
                (rule.shadow_gain, rule.evidence, rule.threshold) =
                    (Some(report.gain), Some(report.evidence), Some(report.threshold));
                rule.peak_evidence = Some(report.peak);
            }
            Event::Born { generation } => {
                self.lives.push(LifeSpan { generation: *generation, born: time, died: None, cause: None })
            }
            Event::Died(testament) => {
                let life = self.lives.last_mut().expect("a death follows a birth");
                (life.died, life.cause) = (Some(time), Some(testament.cause));
            }
            _ => {}
        }
        true
    }

    /// The result so far. Send [`Input::Publish`](golem_heartbeat::Input::Publish) first, so that the
    /// evidence is up to date. It fails if equity has outgrown the books.
    pub fn summary(&self, engine: &Engine<Trading>) -> Result<Summary, MoneyError> {
        let trading = engine.domain();
        let (strategy, books) = (trading.strategy(), trading.books());
        let worth = |books: &Books| trading.last_bar().map_or(Ok(books.cash), |bar| books.equity(bar.close));
        let (final_equity, none) = (worth(books)?, Amount::zero(strategy.market().quote));
        let start = self.lives.first().map_or(self.end, |founder| founder.born);
        let end = self.end.max(start);
        let share = |ticks: u64| ticks as f64 / self.ticks.max(1) as f64;
        let rule = |(rule, &(_, open)): (&RuleResult, _)| RuleResult {
            gate_open: rule.gated.then(|| share(open)),
            ..rule.clone()
        };
        let attention = trading.items().into_iter().skip(1).zip(&self.attention).map(|(item, (_, ticks))| {
            let [scanned, watched, active] = ticks.map(share);
            AttentionShare { market: item.name, scanned, watched, active }
        });
        let liquidity = self.positions.liquidity(trading);
        let forecasts = trading.categories().into_iter().zip(&self.forecasts);
        Ok(Summary {
            market: strategy.market().to_string(),
            simulated: self.setup.simulated,
            rules_only: self.setup.rules_only,
            seed: self.setup.seed,
            start,
            end,
            interval_seconds: self.interval,
            bars: self.ticks as usize,
            gaps: self.gaps,
            trades: books.fills,
            refusals: self.refusals,
            capital: strategy.capital(),
            deposits: books.deposits,
            net_return: trading
                .time_weighted_return()
                .unwrap_or(final_equity.to_f64() / strategy.capital().to_f64() - 1.0),
            final_equity,
            hold_equity: worth(&self.holding.books)?,
            max_drawdown: self.own.max_drawdown,
            hold_max_drawdown: self.holding.curve.max_drawdown,
            sharpe: self.own.sharpe(self.interval),
            hold_sharpe: self.holding.curve.sharpe(self.interval),
            exposure: self.exposure / self.ticks.max(1) as f64,
            others: books
                .stakes()
                .map(|stake| crate::OtherHolding {
                    token: stake.held.token().to_string(),
                    held: stake.held,
                    worth: trading.worth(stake.held),
                })
                .collect(),
            costs: CostTotals {
                fees: books.fees,
                slippage: books.slippage,
                gas: books.gas,
                inference: books.inference,
                compute: books.compute,
            },
            income: Income {
                lp_fees: liquidity.map_or(none, |result| result.fees),
                interest: books.gains.earned - books.gains.charged,
            },
            liquidity,
            lending: self.positions.lending(trading),
            tiers: self.tiers,
            mind: engine.mind(),
            forecasts: forecasts.map(|(category, score)| forecast_score(category.name, score)).collect(),
            attention: attention.collect(),
            lives: self.lives.clone(),
            rules: self.rules.iter().zip(&self.gates).map(rule).collect(),
            break_even: break_even(strategy, books, final_equity, end - start),
            decision_hash: engine.decision_hash(),
        })
    }
}

fn forecast_score(category: Untrusted, score: &Scorecard) -> ForecastScore {
    ForecastScore {
        category,
        graded: score.graded(),
        void: score.void(),
        coverage: score.coverage(),
        width: score.width(),
        score_ratio: score.score_ratio(),
        calibration_error: score.calibration_error(),
    }
}

/// Hosting, models and gas cost the same at any size, so they are set against the return before them.
fn break_even(strategy: &Strategy, books: &Books, final_equity: Amount, period: Span) -> Vec<BreakEven> {
    let (market, capital) = (strategy.market(), strategy.capital());
    let rate = (final_equity + books.compute + books.inference + books.gas - books.deposits - capital)
        .to_f64()
        / capital.to_f64();
    let tier = |tier: HostingTier| {
        let hosting = tier.hourly(market.quote).scale(period.seconds().unsigned_abs(), 3_600);
        let capital = (rate > 0.0).then(|| {
            Amount::nearest(((hosting + books.inference + books.gas).to_f64() / rate).ceil(), market.quote)
        });
        BreakEven { tier: tier.name(), hosting, capital }
    };
    HostingTier::ALL.into_iter().filter(|_| market.is_in_dollars()).map(tier).collect()
}
