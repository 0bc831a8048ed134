//! A tracker's totals, as a summary.

use golem_core::{Amount, MoneyError, Span, Untrusted};
use golem_defi::HostingTier;
use golem_oracle::Scorecard;

use super::Tracker;
use crate::hold::BuyAndHold;
use crate::interventions::Interventions;
use crate::mind_report::MindReport;
use crate::positions::PositionResult;
use crate::summary::{
    AttentionShare, BreakEven, CostTotals, ExitResult, ForecastScore, Income, OtherHolding, RuleResult,
    Summary,
};

impl Tracker {
    /// The result so far. It fails if equity has outgrown the books.
    pub fn summary(&self, mind: &MindReport) -> Result<Summary, MoneyError> {
        let (outline, portfolio) = (&self.outline, &self.books.portfolio);
        let (capital, costs, earnings) = (outline.capital, portfolio.costs(), portfolio.earnings());
        let final_equity = portfolio.equity()?;
        let start = self.lives.first().map_or(self.end, |founder| founder.born);
        let end = self.end.max(start);
        let liquidity = self.positions.liquidity(portfolio, &outline.simulator.pool);
        let growths = [self.curve(), self.hold_curve()].map(|curve| curve.equity / capital.to_f64());
        let forecasts = outline.categories.iter().zip(&self.forecasts);
        let others = portfolio.holdings().iter().skip(1).map(|holding| OtherHolding {
            token: holding.instrument.base().to_string(),
            held: holding.balance,
            worth: portfolio.worth(holding.balance),
        });
        let comparison = &self.comparison;
        let (own, hold) = (comparison.own.ratios(), comparison.hold.ratios());
        // Interest at a rate that wanders is not the risk that these ratios are about.
        let if_at_risk = |ratio: Option<f64>| ratio.filter(|_| self.exposure_sum != 0.0);
        let reads_forecasts = outline.terms.iter().any(|term| term.to_string().contains("forecast_"));
        Ok(Summary {
            market: outline.market().to_string(),
            simulated: outline.setup.simulated,
            rules_only: outline.setup.rules_only,
            seed: outline.setup.seed,
            start,
            end,
            interval_seconds: outline.interval,
            bars: self.ticks as usize,
            gaps: self.gaps,
            data_warnings: Vec::new(),
            trades: portfolio.fills(),
            refusals: self.refusals,
            capital,
            deposits: portfolio.deposits(),
            net_return: portfolio
                .time_weighted_return()
                .unwrap_or(final_equity.to_f64() / capital.to_f64() - 1.0),
            final_equity,
            hold_equity: comparison.holding.equity()?,
            hold_name: BuyAndHold::name(&outline.instruments),
            lead_over_hold: comparison.lead.lead(outline.setup.seed),
            max_drawdown: comparison.own.max_drawdown,
            hold_max_drawdown: comparison.hold.max_drawdown,
            risk_free_rate: outline.risk_free_rate(),
            yearly_return: own.yearly_return,
            hold_yearly_return: hold.yearly_return,
            volatility: own.volatility,
            hold_volatility: hold.volatility,
            sharpe: if_at_risk(own.sharpe),
            hold_sharpe: hold.sharpe,
            sortino: if_at_risk(own.sortino),
            hold_sortino: hold.sortino,
            calmar: if_at_risk(own.calmar),
            hold_calmar: hold.calmar,
            round_trips: self.markets.round_trips(portfolio),
            drawdowns: comparison.drawdowns(end),
            months: comparison.months(),
            markets: self.markets.results(portfolio, &comparison.holding),
            exposure: self.exposure_sum / self.ticks.max(1) as f64,
            positions: PositionResult::all(portfolio),
            others: others.collect(),
            costs: CostTotals {
                fees: costs.fees,
                slippage: costs.slippage,
                gas: costs.gas,
                inference: costs.inference,
                compute: costs.hosting,
            },
            capacity: self.feasibility.capacity(growths, outline, portfolio),
            live: self.feasibility.live_limits(outline, start, end),
            income: Income {
                lp_fees: liquidity.map_or(Amount::zero(capital.token()), |result| result.fees),
                interest: earnings.interest_earned - earnings.interest_charged,
            },
            liquidity,
            lending: self.positions.lending(portfolio, &outline.simulator.lending),
            tiers: self.tiers,
            mind: mind.mind.clone(),
            forecasts: forecasts
                .map(|(category, score)| forecast_score(category.name.clone(), score))
                .collect(),
            attention: self.attention_shares(),
            lives: self.lives.clone(),
            rules: self.rule_results(mind),
            exits: self.exit_results(),
            interventions: Interventions { reads_forecasts, ..self.interventions },
            break_even: self.break_even(final_equity, end - start),
            decision_hash: mind.decision_hash.clone(),
        })
    }

    fn share_of_ticks(&self, ticks: u64) -> f64 {
        ticks as f64 / self.ticks.max(1) as f64
    }

    fn rule_results(&self, mind: &MindReport) -> Vec<RuleResult> {
        let results =
            self.outline.rules.iter().zip(&self.rules).enumerate().map(|(position, (rule, totals))| {
                let gated = rule.is_gated && !self.outline.setup.rules_only;
                let ticks_open = totals.ticks_open + totals.open_since.map_or(0, |since| self.ticks - since);
                let record = mind.evidence.get(position);
                RuleResult {
                    name: rule.name.clone(),
                    gated,
                    trades: totals.fills,
                    held_back: totals.ticks_held_back,
                    gate_open: gated.then(|| self.share_of_ticks(ticks_open)),
                    shadow_gain: record.map(|record| record.gain),
                    evidence: record.map(|record| record.evidence),
                    peak_evidence: record.map(|record| record.peak),
                    threshold: record.map(|record| record.threshold),
                }
            });
        results.collect()
    }

    /// The strategy's own exits come first, also those that never acted.
    fn exit_results(&self) -> Vec<ExitResult> {
        let own = self.outline.exits.iter().map(|name| {
            let acted = self.exits.iter().find(|exit| exit.name == *name);
            ExitResult { name: name.clone(), trades: acted.map_or(0, |exit| exit.trades) }
        });
        let others = self.exits.iter().filter(|exit| !self.outline.exits.contains(&exit.name));
        own.chain(others.cloned()).collect()
    }

    fn attention_shares(&self) -> Vec<AttentionShare> {
        let shares = self.outline.watched.iter().zip(&self.attention).map(|(market, (_, ticks))| {
            let [scanned, watched, active] = ticks.map(|ticks| self.share_of_ticks(ticks));
            AttentionShare { market: market.clone(), scanned, watched, active }
        });
        shares.collect()
    }

    /// Hosting, models and gas cost the same at any size, so they are set against the return before them.
    fn break_even(&self, final_equity: Amount, period: Span) -> Vec<BreakEven> {
        let (market, capital) = (self.outline.market(), self.outline.capital);
        let (costs, deposits) = (self.books.portfolio.costs(), self.books.portfolio.deposits());
        let gain = final_equity + costs.hosting + costs.inference + costs.gas - deposits - capital;
        let rate = gain.to_f64() / capital.to_f64();
        let tier = |tier: HostingTier| {
            let hosting = tier.hourly(market.quote).scale(period.seconds().unsigned_abs(), 3_600);
            let fixed = (hosting + costs.inference + costs.gas).to_f64();
            let capital = (rate > 0.0).then(|| Amount::nearest((fixed / rate).ceil(), market.quote));
            BreakEven { tier: tier.name(), hosting, capital }
        };
        HostingTier::ALL.into_iter().filter(|_| market.is_in_dollars()).map(tier).collect()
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
