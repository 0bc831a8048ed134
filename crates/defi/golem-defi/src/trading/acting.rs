//! The strategy's rules, as the engine asks about them.

use golem_core::{Amount, Span, Timestamp};
use golem_dreams::{Knob, Tuning};
use golem_heartbeat::{ActionDomain, Briefing, RuleSpec, Scenario, Stance};
use golem_mortality::Findings;
use golem_oracle::Prediction;
use golem_safety::{Limits, Standing};

use super::shadow::Shadow;
use super::sizing::Intent;
use super::{Adjustment, Candles, Notes, Revision, Supply, Trading};
use crate::expr::{Facts, Function};
use crate::strategy::Verb;
use crate::{Fill, Side, Swap};

/// No order is sent while the position is within this share of equity of its target.
pub(super) const TOLERANCE: f64 = 0.01;

impl ActionDomain for Trading {
    type Intent = Intent;
    type Action = Swap;
    type Receipt = Fill;
    type Shadow = Shadow;
    type Notes = Notes;
    type Revision = Revision;
    type Adjustment = Adjustment;

    fn rules(&self) -> Vec<RuleSpec> {
        self.strategy
            .rules
            .iter()
            .map(|rule| RuleSpec {
                name: rule.name.clone(),
                gated: rule.is_gated(),
                heeds: rule.heeds(),
                paced: rule.every.is_some(),
                conditional: rule.when.is_some(),
            })
            .collect()
    }

    fn revise(&mut self, revision: Revision) -> Vec<Option<usize>> {
        self.adopt(revision)
    }

    #[inline]
    fn is_decisive(&self) -> bool {
        true
    }

    #[inline]
    fn standing(&self) -> Standing {
        Standing { equity: self.equity(), exposure: self.real.position }
    }

    #[inline]
    fn analyze(&mut self, predictions: &[Option<Prediction>]) {
        let equity = self.equity();
        self.peak = self.peak.max(equity);
        self.real.drawdown = if self.peak > 0.0 { (1.0 - equity / self.peak).min(1.0) } else { 1.0 };
        for (term, supply) in self.supplies.iter().enumerate() {
            if let Supply::Forecast(function, category) = supply
                && let Some(Some(prediction)) = predictions.get(*category)
            {
                self.values[term] = match function {
                    Function::ForecastLow => libm::exp(prediction.lower),
                    Function::ForecastHigh => libm::exp(prediction.upper),
                    _ => {
                        prediction.deviation
                            * Span::YEAR.over(prediction.resolves_at - prediction.made_at).sqrt()
                    }
                };
                self.ready |= 1 << term;
            }
        }
    }

    #[inline]
    fn reads(&self, category: usize) -> bool {
        self.supplies.iter().any(|supply| matches!(supply, Supply::Forecast(_, read) if *read == category))
    }

    #[inline]
    fn consider(
        &self,
        index: usize,
        shadow: Option<&Shadow>,
        now: Timestamp,
        limits: &Limits,
    ) -> Stance<Intent> {
        let (rule, holder) = (&self.strategy.rules[index], shadow.map_or(&self.real, Shadow::holder));
        if rule.terms & !self.ready != 0 {
            return Stance::WarmingUp;
        }
        let position = holder.position;
        let facts = Facts { price: self.close, position, drawdown: holder.drawdown, terms: &self.values };
        if rule.when.as_ref().is_some_and(|when| when.value(&facts) != 1.0) {
            return Stance::Silent;
        }
        if rule.every.zip(holder.last_order[index]).is_some_and(|(every, last)| now - last < every) {
            return Stance::Waiting;
        }
        match (rule.verb, rule.size.value(&facts)) {
            (_, size) if !size.is_finite() => Stance::Silent,
            (Verb::Target, share) => match share.clamp(0.0, limits.max_position.unwrap_or(1.0)) {
                aim if aim > position + TOLERANCE => Stance::Add(Intent::Raise(share.min(1.0))),
                aim if aim < position - TOLERANCE => Stance::Reduce(Intent::Lower(aim)),
                _ => Stance::Content,
            },
            (Verb::Buy, amount) if amount > 0.0 => Stance::Add(Intent::Buy(amount)),
            (Verb::Sell, amount) if amount > 0.0 && position > 0.0 => Stance::Reduce(Intent::Sell(amount)),
            _ => Stance::Content,
        }
    }

    fn reduce_to(&self, exposure: f64) -> Intent {
        Intent::Lower(exposure)
    }

    fn simulate(&self, intent: Intent, limits: &Limits) -> Result<Swap, &'static str> {
        self.size(intent, limits)
    }

    fn sent(&mut self, rule: usize, when: Option<Timestamp>) {
        self.real.last_order[rule] = when;
    }

    fn adjust(&mut self, adjustment: Adjustment, now: Timestamp) {
        self.book(adjustment, now);
    }

    fn settle(&mut self, swap: &Swap, fill: &Fill) -> f64 {
        self.books.record(fill);
        self.remark();
        1.0 - fill.received.to_f64() / swap.expected.to_f64()
    }

    fn remainder(&self, swap: &Swap, fill: &Fill) -> Option<Intent> {
        let rest = Some(swap.pay - fill.paid).filter(|rest| swap.side == Side::Sell && rest.is_positive())?;
        Some(if rest >= self.books.held {
            Intent::Lower(0.0)
        } else {
            Intent::Sell(self.worth(rest).to_f64())
        })
    }

    fn charge(&mut self, cost: Amount) {
        if cost.is_positive() {
            self.books.compute += cost;
            self.remark();
        }
    }

    fn charge_inference(&mut self, cost: Amount) {
        self.books.inference += cost;
        self.remark();
    }

    fn digest(swap: &Swap) -> [i128; 2] {
        [(swap.side == Side::Sell).into(), swap.pay.units()]
    }

    #[inline]
    fn notes(&self) -> Notes {
        let bar = self.bar.expect("a tick follows an observation");
        Notes { bar, drawdown: self.real.drawdown, terms: self.values.clone() }
    }

    fn shadow(&self) -> Shadow {
        Shadow::new(self.strategy.rules.len())
    }

    fn exposure(&self, shadow: &Shadow) -> f64 {
        shadow.holder().position
    }

    fn pretend(
        &self,
        shadow: &mut Shadow,
        rule: Option<usize>,
        intent: Intent,
        now: Timestamp,
        limits: &Limits,
    ) {
        shadow.order(self, rule, intent, now, limits);
    }

    fn advance(&self, shadow: &mut Shadow) -> f64 {
        shadow.advance(self)
    }

    fn begin_life(&mut self, now: Timestamp) {
        self.mark_birth(now);
    }

    fn review(&self, findings: &mut Findings) {
        self.review_life(findings);
    }

    fn describe_move(&self, change: f64) -> String {
        super::briefing::describe_move(change)
    }

    fn briefing(&self) -> Briefing {
        self.brief()
    }

    #[inline]
    fn knobs(&self) -> &[Knob] {
        &self.knobs
    }

    fn tuning(&self) -> Tuning {
        self.present_tuning()
    }

    fn retuning(&self, tuning: &Tuning) -> Option<Revision> {
        self.revision_to(tuning)
    }

    fn variant(&self, tuning: &Tuning) -> Option<Self> {
        self.blank_under(tuning)
    }

    fn past(&self) -> impl ExactSizeIterator<Item = (Timestamp, Candles)> {
        let (bars, most) = &self.past;
        let usable = if bars.len() + super::imagining::JUDGED < *most { 0 } else { bars.len() };
        bars.iter().take(usable).map(|&bar| (bar.time + self.interval, bar.into()))
    }

    fn threats(&self) -> &'static [&'static str] {
        &super::imagining::THREATS
    }

    fn threat(&self, threat: usize) -> Option<Scenario<Self>> {
        self.stage(threat)
    }

    fn foresee(&self, swap: &Swap, next: &Candles) -> Result<Fill, &'static str> {
        self.strategy.costs.fill(self.strategy.market, swap.side, swap.pay, next.bar.open)
    }
}
