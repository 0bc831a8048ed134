//! Folds the event stream into a [`Summary`].

use golem_core::{Amount, Span, Timestamp};
use golem_defi::{Books, HostingTier, Side, Trading};
use golem_heartbeat::{Event, Source, Verdict};
use golem_oracle::{Scorecard, Tally, Tier};

use crate::{
    AttentionShare, Backtest, BreakEven, CostTotals, Error, ForecastScore, Income, LifeSpan, RuleResult,
    Summary, Tiers,
};

/// The course of an account's equity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curve {
    pub(crate) equity: f64,
    peak: f64,
    pub(crate) max_drawdown: f64,
    returns: Tally,
}

impl Curve {
    pub(crate) fn new(capital: Amount) -> Self {
        Self {
            equity: capital.to_f64(),
            peak: capital.to_f64(),
            max_drawdown: 0.0,
            returns: Tally::default(),
        }
    }

    pub(crate) fn push(&mut self, equity: f64) {
        // Hosting can take equity below zero, where a return has no meaning.
        self.returns.add(if self.equity > 0.0 { (equity / self.equity - 1.0).max(-1.0) } else { 0.0 });
        self.equity = equity;
        if equity > self.peak {
            self.peak = equity;
        } else if equity < self.peak * (1.0 - self.max_drawdown) {
            self.max_drawdown = self.drawdown();
        }
    }

    pub(crate) fn drawdown(&self) -> f64 {
        (1.0 - self.equity / self.peak).min(1.0)
    }

    pub(crate) fn sharpe(&self, interval: Span) -> f64 {
        self.returns.sharpe() * Span::YEAR.over(interval).sqrt()
    }
}

/// Buy-and-hold, on the strategy's terms: it decides at the first close, and pays for its one trade.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holding {
    books: Books,
    cash: f64,
    held: f64,
    bought: bool,
    pub(crate) curve: Curve,
}

impl Holding {
    pub(crate) fn new(backtest: &Backtest<'_>) -> Self {
        let (market, capital, costs) =
            (backtest.strategy.market(), backtest.strategy.capital(), backtest.strategy.costs());
        let mut books = Books::new(market, capital);
        if let Ok(fill) = costs.fill(market, Side::Buy, capital - costs.gas, backtest.bars()[1].open) {
            books.record(&fill);
        }
        Self {
            books,
            cash: books.cash.to_f64(),
            held: books.held.to_f64(),
            bought: false,
            curve: Curve::new(capital),
        }
    }

    /// Takes each close in turn.
    pub(crate) fn push(&mut self, close: f64) {
        let bought = std::mem::replace(&mut self.bought, true);
        self.curve.push(if bought { self.cash + self.held * close } else { self.curve.equity });
    }
}

pub(crate) struct Tracker {
    ticks: u64,
    refusals: u64,
    /// Whose order the last tick refused.
    refused: Option<Source>,
    exposure: f64,
    own: Curve,
    holding: Holding,
    lives: Vec<LifeSpan>,
    rules: Vec<RuleResult>,
    /// By rule: whether its gate is open, and the ticks on which it has been.
    gates: Vec<(bool, u64)>,
    forecasts: Vec<Scorecard>,
    /// By watched market: its tier, and the ticks spent in each.
    attention: Vec<(Tier, [u64; 3])>,
}

impl Tracker {
    pub(crate) fn new(backtest: &Backtest<'_>) -> Self {
        let rule = |rule: &golem_defi::Rule| RuleResult {
            name: rule.name().clone(),
            gated: rule.is_gated() && !backtest.options.rules_only,
            trades: 0,
            held_back: 0,
            gate_open: None,
            shadow_gain: None,
            evidence: None,
            peak_evidence: None,
            threshold: None,
        };
        let rules = backtest.strategy.rules();
        let watched = if backtest.categories.is_empty() { 0 } else { backtest.options.watched.len() };
        Self {
            ticks: 0,
            refusals: 0,
            refused: None,
            exposure: 0.0,
            own: Curve::new(backtest.strategy.capital()),
            holding: Holding::new(backtest),
            lives: Vec::new(),
            rules: rules.iter().map(rule).collect(),
            gates: vec![(false, 0); rules.len()],
            forecasts: vec![Scorecard::default(); backtest.categories.len()],
            attention: vec![(Tier::Scanned, [0; 3]); watched],
        }
    }

    pub(crate) fn see(&mut self, time: Timestamp, event: &Event<Trading>) {
        match event {
            Event::Cycle(record) => {
                self.ticks += 1;
                self.exposure += record.standing.exposure;
                self.own.push(record.standing.equity);
                self.holding.push(record.notes.price.to_f64());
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
            Event::Settled { by: Source::Rule(rule), .. } => self.rules[*rule].trades += 1,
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
    }

    pub(crate) fn finish(
        mut self,
        backtest: &Backtest<'_>,
        books: Books,
        decision_hash: String,
    ) -> Result<Summary, Error> {
        let Backtest { strategy, series, options, .. } = backtest;
        let ((start, end), bars) = (backtest.period(), backtest.bars());
        let last = bars[bars.len() - 1].close;
        let worth = |books: &Books| {
            books.equity(last).map_err(|error| {
                Error::Input(format!("equity at the last close, {last}, {error} for the books"))
            })
        };
        let (final_equity, none) = (worth(&books)?, Amount::zero(strategy.market().quote));
        let share = |ticks: u64| ticks as f64 / self.ticks as f64;
        for (rule, &(_, open)) in self.rules.iter_mut().zip(&self.gates) {
            rule.gate_open = rule.gated.then(|| share(open));
        }
        let forecasts =
            backtest.categories.iter().zip(&self.forecasts).map(|(category, score)| ForecastScore {
                category: category.name.clone(),
                graded: score.graded(),
                void: score.void(),
                coverage: score.coverage(),
                width: score.width(),
                score_ratio: score.score_ratio(),
                calibration_error: score.calibration_error(),
            });
        let attention = options.watched.iter().zip(&self.attention).map(|(series, (_, ticks))| {
            let [scanned, watched, active] = ticks.map(share);
            AttentionShare { market: series.name().clone(), scanned, watched, active }
        });
        Ok(Summary {
            market: strategy.market().to_string(),
            simulated: series.is_simulated(),
            rules_only: options.rules_only,
            seed: options.seed,
            start,
            end,
            bars: bars.len(),
            gaps: series.gaps().filter(|gap| gap.from > start && gap.from < end).count(),
            trades: books.fills,
            refusals: self.refusals,
            capital: strategy.capital(),
            final_equity,
            hold_equity: worth(&self.holding.books)?,
            max_drawdown: self.own.max_drawdown,
            hold_max_drawdown: self.holding.curve.max_drawdown,
            sharpe: self.own.sharpe(series.interval()),
            hold_sharpe: self.holding.curve.sharpe(series.interval()),
            exposure: self.exposure / self.ticks as f64,
            costs: CostTotals {
                fees: books.fees,
                slippage: books.slippage,
                gas: books.gas,
                inference: none,
                compute: books.compute,
            },
            income: Income { lp_fees: none, interest: none },
            tiers: Tiers { t0: self.ticks, ..Tiers::default() },
            forecasts: forecasts.collect(),
            attention: attention.collect(),
            lives: self.lives,
            rules: self.rules,
            break_even: break_even(backtest, &books, final_equity),
            decision_hash,
        })
    }
}

/// Hosting and gas are the same at any size, so they are set against the return before both.
fn break_even(backtest: &Backtest<'_>, books: &Books, final_equity: Amount) -> Vec<BreakEven> {
    let (market, capital, (start, end)) =
        (backtest.strategy.market(), backtest.strategy.capital(), backtest.period());
    let rate = (final_equity + books.compute + books.gas - capital).to_f64() / capital.to_f64();
    let tier = |tier: HostingTier| {
        let hosting = tier.hourly(market.quote).scale((end - start).seconds().unsigned_abs(), 3_600);
        let capital = (rate > 0.0)
            .then(|| Amount::nearest(((hosting + books.gas).to_f64() / rate).ceil(), market.quote));
        BreakEven { tier: tier.name(), hosting, capital }
    };
    HostingTier::ALL.into_iter().filter(|_| market.is_in_dollars()).map(tier).collect()
}
