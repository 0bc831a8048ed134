//! The strategy's rules, as the engine asks about them.

use golem_core::{Amount, Price, Span, Timestamp};
use golem_dreams::{Knob, Tuning};
use golem_heartbeat::{ActionDomain, Briefing, RuleSpec, Scenario, Stance};
use golem_mortality::Findings;
use golem_oracle::Prediction;
use golem_safety::{Limit, Limits, Standing};

use super::shadow::Shadow;
use super::{Adjustment, Candles, Notes, Revision, Supply, Trading};
use crate::expr::Function;
use crate::planner::{Goal, Intent, Planner};
use crate::{Order, Receipt, Side, Step};

impl ActionDomain for Trading {
    type Intent = Intent;
    type Action = Order;
    type Receipt = Receipt;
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
                lane: rule.lane(),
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
        Standing { equity: self.equity(), exposure: self.real.exposure() }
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
        self.stance(index, shadow.map_or(&self.real, Shadow::holder), now, limits)
    }

    fn reduce_to(&self, exposure: f64) -> Intent {
        if self.strategy.others.is_empty() { Goal::Lower(exposure) } else { Goal::Trim(exposure) }.into()
    }

    #[inline]
    fn emergency(&self) -> Option<(Limit, Intent)> {
        let (lending, price) = (&self.strategy.lending, || self.latest.map_or(self.close, Price::to_f64));
        let is_sick =
            self.books.debt.is_positive() && lending.health(&self.books, price()) < lending.min_health;
        is_sick.then(|| (Limit::MinHealth, Goal::Heal.into()))
    }

    fn can_open_positions(&self) -> bool {
        self.has_had_positions
    }

    fn unwinding(&self) -> Option<Intent> {
        self.books.has_positions().then(|| Goal::Unwind.into())
    }

    fn simulate(&self, intent: Intent, limits: &Limits) -> Result<Order, &'static str> {
        let price = self.latest.or(self.bar.map(|bar| bar.close)).ok_or("there is no price yet")?;
        Planner { strategy: &self.strategy, books: &self.books, price, limits }.plan(intent)
    }

    fn sent(&mut self, rule: usize, when: Option<Timestamp>) {
        self.real.last_order[rule] = when;
    }

    fn adjust(&mut self, adjustment: Adjustment, now: Timestamp) {
        self.book(adjustment, now);
    }

    fn settle(&mut self, order: &Order, receipt: &Receipt) -> f64 {
        self.books.complete(order, receipt);
        let is_main = order.swap().is_none_or(|swap| swap.asset() == self.strategy.market.base);
        if order.then.is_some() && self.has_had_positions && is_main {
            self.latest = Some(match receipt {
                Receipt::Fill(fill) => fill.price,
                Receipt::Move(moved) => moved.price,
            });
        }
        self.remark();
        match (order.step, receipt) {
            (Step::Swap(swap), Receipt::Fill(fill)) => 1.0 - fill.received.to_f64() / swap.expected.to_f64(),
            _ => 0.0,
        }
    }

    fn failed(&mut self, order: &Order) {
        // With one market there is nothing else to try.
        let token = order.swap().map(crate::Swap::asset).filter(|_| !self.strategy.others.is_empty());
        self.books.failed = token.or(self.books.failed);
    }

    fn is_doubtful(&self, order: &Order) -> bool {
        order.swap().is_some_and(|swap| self.books.is_doubtful(swap.asset()))
    }

    fn remainder(&self, order: &Order, receipt: &Receipt) -> Option<Intent> {
        let (Step::Swap(swap), Receipt::Fill(fill), None) = (order.step, receipt, order.then) else {
            return order.then;
        };
        let rest = Some(swap.pay - fill.paid).filter(|rest| order.is_exit() && rest.is_positive())?;
        if let Some(at) = self.strategy.others.iter().position(|other| other.token == swap.asset()) {
            let (worth, is_all) = (self.worth(rest).to_f64(), rest >= self.books.holding(rest.token()));
            return Some(
                match swap.side {
                    Side::Buy => {
                        let has = self.books.staked(|stake| stake.is_refuge);
                        Goal::Shelter(
                            (has.to_f64() + worth) / (has + self.books.cash + self.books.lent).to_f64(),
                        )
                    }
                    Side::Sell if is_all => Goal::Hold(at, 0.0),
                    Side::Sell => Goal::Trade(at, -worth),
                }
                .into(),
            );
        }
        let is_all = rest >= self.books.held && !self.books.has_positions();
        Some(if is_all { Goal::Lower(0.0) } else { Goal::Sell(self.worth(rest).to_f64()) }.into())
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

    fn digest(order: &Order) -> [i128; 2] {
        order.digest()
    }

    #[inline]
    fn notes(&self) -> Notes {
        let bar = self.bar.expect("a tick follows an observation");
        let positions = (self.has_had_positions
            && (self.books.has_positions() || !self.strategy.others.is_empty()))
        .then(|| Box::new(self.books));
        Notes { bar, drawdown: self.real.drawdown, terms: self.values.clone(), positions }
    }

    fn shadow(&self) -> Shadow {
        Shadow::new(&self.strategy)
    }

    fn exposure(&self, shadow: &Shadow) -> f64 {
        shadow.holder().exposure()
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
        bars.iter().take(usable).map(|candles| (candles.bar.time + self.interval, candles.clone()))
    }

    fn threats(&self) -> &'static [&'static str] {
        &super::imagining::THREATS
    }

    fn threat(&self, threat: usize) -> Option<Scenario<Self>> {
        self.stage(threat)
    }

    fn foresee(&self, order: &Order, next: &Candles) -> Result<Receipt, &'static str> {
        self.fill_at(order, &next.bar, next.activity.as_deref())
    }
}
