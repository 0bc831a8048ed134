//! The strategy's rules, as the engine asks about them.

use golem_core::{Amount, Timestamp};
use golem_dreams::{Knob, Tuning};
use golem_heartbeat::{ActionDomain, Briefing, RuleSpec, Scenario, Stance};
use golem_mortality::Findings;
use golem_oracle::Prediction;
use golem_portfolio::{
    Candles, Infeasible, InstrumentId, Loan, OrderKind, PlacedOrder, Posting, Receipt, Side, Swap,
};
use golem_safety::{Assessment, Limit, Limits, Risk, Standing};

use super::shadow::Shadow;
use super::{Adjustment, Notes, Revision, Trading};
use crate::planner::{self, Goal, Intent, Order};

impl Trading {
    /// An order that is known only from the journal, which does not say what was to follow it.
    pub fn recorded_order(&self, placed: &PlacedOrder) -> Order {
        let portfolio = self.portfolio();
        let rule = placed.rule.and_then(|rule| self.strategy.rules.get(rule));
        let size = match &placed.kind {
            OrderKind::Swap(swap) => portfolio.worth(swap.pay),
            OrderKind::Move(_) => Amount::zero(portfolio.cash().token()),
        };
        let risk = if placed.is_exit { Risk::Reduces } else { Risk::Adds };
        Order {
            kind: placed.kind,
            needs_sales: placed.needs_sales,
            instrument: rule.map_or_else(|| portfolio.id_of(placed.kind.asset()), |rule| rule.instrument),
            then: None,
            assessment: Assessment { risk, size, exposure_after: 0.0 },
        }
    }

    /// What is left of an exit that was cut down, because the pool or the wallet could not take all of it.
    fn rest_of_exit(&self, swap: &Swap, unpaid: Amount) -> Intent {
        let portfolio = self.portfolio();
        let (holding, worth) = (portfolio.holding(swap.asset()), portfolio.worth(unpaid).to_f64());
        let goal = match swap.side {
            // Only a flight to the refuge is both a purchase and an exit.
            Side::Buy => {
                let sheltered = portfolio.worth(holding.balance);
                Goal::Shelter(
                    (sheltered.to_f64() + worth) / (sheltered + portfolio.cash() + portfolio.lent()).to_f64(),
                )
            }
            Side::Sell if unpaid >= holding.balance && !portfolio.has_liquidity_or_loans() => {
                Goal::Lower(0.0)
            }
            Side::Sell => Goal::Sell(worth),
        };
        goal.of(portfolio.id_of(swap.asset()))
    }
}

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
                lane: rule.instrument.0,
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
        let valuation = self.account.valuation();
        Standing { equity: valuation.equity(), exposure: valuation.exposure() }
    }

    #[inline]
    fn analyze(&mut self, predictions: &[Option<Prediction>]) {
        let equity = self.account.valuation().equity();
        self.peak = self.peak.max(equity);
        self.real.drawdown = if self.peak > 0.0 { (1.0 - equity / self.peak).min(1.0) } else { 1.0 };
        self.terms.take_forecasts(predictions);
        if self.has_exits() {
            self.refresh_exit_terms();
            self.follow_trades(None);
        }
    }

    #[inline]
    fn reads(&self, category: usize) -> bool {
        self.terms.reads(category)
    }

    #[inline]
    fn consider(
        &self,
        index: usize,
        shadow: Option<&Shadow>,
        now: Timestamp,
        limits: &Limits,
    ) -> Stance<Intent> {
        match self.stance(index, shadow, now, limits) {
            Stance::Add(_) if self.spans_gap(&self.strategy.rules[index].terms) => Stance::WarmingUp,
            Stance::Add(intent) if self.lacks_exit_level(intent.instrument) => Stance::WarmingUp,
            Stance::Add(intent) if shadow.is_none() && self.is_exiting(intent.instrument) => Stance::Needless,
            stance => stance,
        }
    }

    fn reduce_to(&self, exposure: f64) -> Intent {
        Goal::Trim(exposure).of(InstrumentId::default())
    }

    fn split(&self, intent: Intent) -> Vec<Intent> {
        planner::split(&self.account, intent)
    }

    #[inline]
    fn emergency(&self) -> Option<(Limit, Intent)> {
        let lending = &self.simulator.lending;
        self.portfolio().loans().iter().find_map(|loan| {
            let instrument = self.portfolio().id_of(loan.market().base);
            let health = lending.health(loan, self.account.price(instrument)?.to_f64());
            (health < lending.min_health).then(|| (Limit::MinHealth, Goal::Heal.of(instrument)))
        })
    }

    #[inline]
    fn exits(&self) -> Vec<(Limit, Intent)> {
        self.fired_exits()
    }

    #[inline]
    fn equity_bounds(&self) -> Option<[f64; 2]> {
        self.present_equity_bounds()
    }

    fn has_stop(&self) -> bool {
        self.strategy.has_stop()
    }

    fn can_open_positions(&self) -> bool {
        self.uses_pool_or_lender
    }

    fn unwinding(&self) -> Option<Intent> {
        let portfolio = self.portfolio();
        let pools = portfolio.liquidity().iter().map(|position| position.market());
        let market = pools.chain(portfolio.loans().iter().map(Loan::market)).next()?;
        Some(Goal::Unwind.of(portfolio.id_of(market.base)))
    }

    fn simulate(&self, intent: Intent, limits: &Limits) -> Result<Order, &'static str> {
        let in_bar = self.candles.as_ref().map(|candles| self.simulator.in_bar(candles, intent.instrument));
        planner::plan(&self.account, in_bar.as_ref().unwrap_or(&self.simulator), limits, intent)
            .map_err(Infeasible::words)
    }

    fn lane_of(&self, order: &Order) -> Option<usize> {
        Some(order.instrument.0)
    }

    fn reserve(&mut self, order: &Order) {
        self.account.reserve(order, self.simulator.costs.gas);
    }

    fn sent(&mut self, rule: usize, when: Option<Timestamp>) {
        self.real.last_order[rule] = when;
    }

    fn adjust(&mut self, adjustment: Adjustment, now: Timestamp) {
        self.book(adjustment, now);
    }

    fn settle(&mut self, order: &Order, receipt: &Receipt) -> f64 {
        self.account.release(order, self.simulator.costs.gas);
        self.account.settle(order, receipt);
        self.follow_lender(receipt);
        self.measure();
        let last_close = self.last_bar().map(|bar| bar.time.after(self.interval));
        let filled_at = self.fill_time.take().or(last_close);
        self.follow_trades(filled_at);
        match (order.swap(), receipt) {
            (Some(swap), Receipt::Fill(fill)) => 1.0 - fill.received.to_f64() / swap.expected.to_f64(),
            _ => 0.0,
        }
    }

    fn failed(&mut self, order: &Order) {
        self.account.release(order, self.simulator.costs.gas);
        self.account.fail(order);
    }

    fn is_doubtful(&self, order: &Order) -> bool {
        order.swap().is_some_and(|swap| self.account.is_doubtful(self.portfolio().id_of(swap.asset())))
    }

    fn remainder(&self, order: &Order, receipt: &Receipt) -> Option<Intent> {
        let (Some(swap), Receipt::Fill(fill), None) = (order.swap(), receipt, order.then) else {
            return order.then;
        };
        let unpaid = swap.pay - fill.paid;
        (order.is_exit() && unpaid.is_positive()).then(|| self.rest_of_exit(swap, unpaid))
    }

    #[inline]
    fn charge(&mut self, cost: Amount) {
        if cost.is_positive() {
            self.post(Posting::Hosting(cost));
        }
    }

    fn charge_inference(&mut self, cost: Amount) {
        if cost.is_positive() {
            self.post(Posting::Inference(cost));
        }
    }

    fn digest(order: &Order) -> [i128; 2] {
        order.kind.digest()
    }

    #[inline]
    fn notes(&self) -> Notes {
        Notes {
            bar: self.last_bar().expect("a tick follows an observation"),
            drawdown: self.real.drawdown,
            terms: smallvec::SmallVec::from_slice(self.terms.values()),
            measures: self.strategy.measures.iter().map(|&measure| self.real.get(measure)).collect(),
        }
    }

    fn shadow(&self) -> Shadow {
        Shadow::new(self, InstrumentId(0))
    }

    fn lane_shadow(&self, lane: usize) -> Option<Shadow> {
        // The refuge's rules share cash with those that provide and lend, so they share a shadow too.
        (lane > 0 && !self.strategy.instruments[lane].is_refuge)
            .then(|| Shadow::new(self, InstrumentId(lane)))
    }

    fn exposure(&self, shadow: &Shadow) -> f64 {
        shadow.position
    }

    #[inline]
    fn committed_exposure(&self, shadow: &Shadow) -> f64 {
        shadow.committed()
    }

    #[inline]
    fn passive_gain(&self, shadow: Option<&Shadow>) -> f64 {
        let gain = |id: usize| {
            let change = self.account.valuation().price(InstrumentId(id)) / self.previous_closes[id] - 1.0;
            if change.is_nan() { 0.0 } else { change }
        };
        match shadow {
            Some(shadow) => gain(shadow.instrument.0),
            None => {
                (0..self.strategy.market_count()).map(gain).sum::<f64>() / self.strategy.market_count() as f64
            }
        }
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

    #[inline]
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
        let usable =
            if self.past.len() + super::retention::JUDGED < self.past_kept { 0 } else { self.past.len() };
        self.past.iter().take(usable).map(|candles| (candles.bar.time.after(self.interval), candles.clone()))
    }

    fn threats(&self) -> &'static [&'static str] {
        &super::imagining::THREATS
    }

    fn threat(&self, threat: usize) -> Option<Scenario<Self>> {
        self.stage(threat)
    }

    fn foresee_exit(&self, next: &Candles, loss_floor: Option<f64>) -> Option<Adjustment> {
        self.next_prices_inside(next, loss_floor).map(Adjustment::Intrabar)
    }

    fn foresee(&self, order: &Order, next: &Candles) -> Result<Receipt, &'static str> {
        self.fill_in_bar(&order.kind, next).map_err(Infeasible::words)
    }
}
