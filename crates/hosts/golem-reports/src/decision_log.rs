//! Folds facts into the entries of `decisions.jsonl`.

use std::collections::VecDeque;

use golem_core::format::{money, number};
use golem_core::{Timestamp, Untrusted};
use golem_facts::{Decision, Fact, LifeEvent, MindEvent, OrderUpdate, Outline, OutlineChange, source_named};
use golem_heartbeat::{EffectId, RuleOutcome, Source, Verdict};
use golem_portfolio::{
    Execution, InstrumentId, Liquidation, Loan, OrderEvent, OrderId, OrderKind, PlacedOrder, Receipt,
    Valuation,
};
use golem_results::Tracker;
use golem_ta::Regime;

use crate::decisions::{
    Entry, FORMAT, Header, LoggedLiquidation, LoggedOrder, LoggedSwap, OrderOutcome, RuleText, Settled, Tick,
    VERSION,
};
use crate::rounding::rounded;

/// How many of the latest steps are traced back to the order that began their action.
const STEPS_KEPT: usize = 256;

/// Gives the entries that each fact leads to.
#[derive(Debug, Default)]
pub(crate) struct DecisionLog {
    /// Orders that no tick has claimed yet. A tick comes straight after its orders.
    unclaimed: Vec<(Timestamp, OrderId, PlacedOrder)>,
    /// Each later step of an action, with the order that began it.
    steps: VecDeque<(OrderId, OrderId)>,
    /// The last tick, for an order that is sent between ticks.
    last_decision: Option<Decision>,
}

fn exact(value: impl ToString) -> Untrusted {
    value.to_string().into()
}

pub(crate) fn header(outline: &Outline) -> Header {
    let rules = outline.rules.iter();
    Header {
        format: FORMAT.into(),
        version: VERSION,
        base: exact(outline.market().base),
        quote: exact(outline.market().quote),
        simulated: outline.setup.simulated,
        rules: rules
            .map(|rule| RuleText {
                name: rule.name.clone(),
                when: rule.when.clone(),
                action: rule.action.clone(),
            })
            .collect(),
        terms: outline.terms.clone(),
        regimes: if outline.categories.is_empty() { Vec::new() } else { Regime::NAMES.map(exact).into() },
        max_position: outline.max_position,
        tuned: outline.tuned.clone(),
    }
}

impl DecisionLog {
    /// Takes a fact, and the tracker that has just taken it.
    pub(crate) fn see(
        &mut self,
        time: Timestamp,
        fact: &Fact,
        tracker: &Tracker,
        mut emit: impl FnMut(Entry),
    ) {
        let is_approval = matches!(fact, Fact::Order(OrderUpdate { event: OrderEvent::Approved(_), .. }));
        if !is_approval && matches!(fact, Fact::Market(_) | Fact::Order(_)) {
            self.flush(tracker, &mut emit);
        }
        let entry = match fact {
            Fact::Decided(decision) => {
                self.last_decision = Some(decision.clone());
                Some(Entry::Tick(self.tick(time, decision, tracker)))
            }
            Fact::Order(update) => self.order(time, update, tracker.outline()),
            Fact::Life(LifeEvent::Died { testament, .. }) => {
                Some(Entry::Died { time, generation: testament.generation, cause: testament.cause })
            }
            Fact::Posted(posting) => {
                posting.liquidation(time).map(|done| Entry::Liquidated(liquidated(&done, tracker)))
            }
            Fact::Mind(MindEvent::Advised(advice)) => Some(Entry::Advised { time, advice: advice.clone() }),
            Fact::Strategy(outline) if matches!(outline.change, OutlineChange::Tuned) => {
                Some(Entry::Tuned { time, params: outline.tuned.clone(), terms: outline.terms.clone() })
            }
            Fact::Strategy(outline) => Some(Entry::Strategy(header(outline))),
            _ => None,
        };
        entry.into_iter().for_each(emit);
    }

    /// Gives orders that were sent between ticks, for an exit, a death or a loan in danger, an entry of their own.
    pub(crate) fn flush(&mut self, tracker: &Tracker, emit: &mut impl FnMut(Entry)) {
        let (Some(&(time, ..)), Some(last)) = (self.unclaimed.first(), &self.last_decision) else { return };
        let mut verdicts = Vec::from_iter(self.unclaimed.iter().map(|(_, id, order)| {
            let by = source_named(&order.sender, &tracker.outline().rules).unwrap_or(Source::Death);
            Verdict::Ordered { by, id: EffectId(id.0), action: () }
        }));
        let decision = Decision {
            rules: last.rules.iter().map(|_| RuleOutcome::Unread).collect(),
            held_back: Vec::new(),
            verdict: verdicts.remove(0),
            also: verdicts,
            ..last.clone()
        };
        let (_, _, first) = &self.unclaimed[0];
        let trigger_price = first.trigger_price.map(|price| price.to_f64());
        emit(Entry::Tick(Tick { trigger_price, ..self.tick(time, &decision, tracker) }));
    }

    fn order(&mut self, time: Timestamp, update: &OrderUpdate, outline: &Outline) -> Option<Entry> {
        let (mut time, mut tx_hash) = (time, None);
        let outcome = match &update.event {
            OrderEvent::Approved(order) => {
                match order.follows {
                    Some(before) => self.note_step(update.id, before),
                    None => self.unclaimed.push((time, update.id, (**order).clone())),
                }
                return None;
            }
            OrderEvent::Filled(execution) => {
                (time, tx_hash) = (execution.time, execution.gas.map(|gas| exact(gas.hash)));
                filled(execution, outline)
            }
            OrderEvent::Failed(error) => OrderOutcome::Failed(exact(error)),
            OrderEvent::Held(reason) => OrderOutcome::Held(exact(reason)),
            OrderEvent::Reorged(..) => OrderOutcome::Reorged,
            OrderEvent::Rested(_) | OrderEvent::Requeued | OrderEvent::Sent(_) => return None,
        };
        let follows = self.first_step(update.id).map(|first| EffectId(first.0));
        Some(Entry::Settled(Settled { time, id: EffectId(update.id.0), follows, tx_hash, outcome }))
    }

    fn first_step(&self, id: OrderId) -> Option<OrderId> {
        self.steps.iter().rfind(|(step, _)| *step == id).map(|&(_, first)| first)
    }

    fn note_step(&mut self, id: OrderId, before: OrderId) {
        let first = self.first_step(before).unwrap_or(before);
        self.steps.drain(..self.steps.len().saturating_sub(STEPS_KEPT - 1));
        self.steps.push_back((id, first));
    }

    fn tick(&mut self, time: Timestamp, decision: &Decision, tracker: &Tracker) -> Tick {
        let mut with_order = |verdict: &Verdict<()>| {
            let claimed = match verdict {
                Verdict::Ordered { id, .. } => {
                    self.unclaimed.iter().position(|(_, order, _)| order.0 == id.0)
                }
                _ => None,
            };
            let order = claimed.map(|place| logged(&self.unclaimed.remove(place).2.kind, tracker.outline()));
            verdict.map(|()| order.expect("an order is recorded before the tick that sent it"))
        };
        let mut recall = decision.recall;
        recall.coverage = recall.coverage.map(|coverage| rounded(coverage, 3));
        Tick {
            time,
            generation: decision.generation,
            phase: decision.phase,
            vitality: rounded(decision.vitality, 3),
            price: tracker.last_bar().map_or(0.0, |bar| bar.close.to_f64()),
            trigger_price: None,
            equity: rounded(decision.equity, 9),
            position: rounded(decision.exposure, 4),
            drawdown: rounded(decision.drawdown, 4),
            readings: readings(decision, tracker),
            terms: decision.terms.iter().map(|&term| term.is_finite().then(|| rounded(term, 8))).collect(),
            recall,
            surprise: decision.surprise.map(|surprise| rounded(surprise, 3)),
            emotion: decision.emotion,
            rules: decision.rules.to_vec(),
            held_back: decision.held_back.first().copied(),
            also_held_back: decision.held_back.iter().skip(1).copied().collect(),
            verdict: with_order(&decision.verdict),
            also: decision.also.iter().map(with_order).collect(),
        }
    }
}

/// What the rules read of liquidity and loans, and each market's price and position if there are several.
fn readings(decision: &Decision, tracker: &Tracker) -> Vec<(Untrusted, f64)> {
    let outline = tracker.outline();
    let mut readings =
        Vec::from_iter(outline.measures.iter().cloned().zip(decision.measures.iter().copied()));
    let traded = Vec::from_iter(outline.instruments.iter().filter(|instrument| !instrument.is_refuge));
    if traded.len() > 1 {
        let valuation = Valuation::of(&tracker.books().portfolio);
        for (place, instrument) in traded.into_iter().enumerate() {
            let (id, token) = (InstrumentId(place), instrument.base());
            readings.push((format!("{token}.price").into(), valuation.price(id)));
            readings.push((format!("{token}.position").into(), valuation.share(valuation.worth(id))));
        }
    }
    readings.retain(|(_, value)| value.is_finite());
    readings.into_iter().map(|(name, value)| (name, rounded(value, 6))).collect()
}

/// `tracker` has booked the liquidation.
fn liquidated(done: &Liquidation, tracker: &Tracker) -> LoggedLiquidation {
    let (portfolio, terms) = (&tracker.books().portfolio, &tracker.outline().simulator.lending);
    let left = portfolio.loan_in(portfolio.holding(done.seized.token()).instrument.market);
    let loan = Loan { collateral: left.collateral + done.seized, debt: left.debt + done.repaid, ..left };
    let cause = format!(
        "It owed {} against {}. Such a loan's health is under 1 below a price of {}, and anyone may then liquidate it.",
        money(loan.debt),
        money(loan.collateral),
        number(1.0 / terms.health(&loan, 1.0))
    );
    let guard = match tracker.outline().setup.live {
        true => {
            format!("Its guard repays under a health of {}, and had not done so in time.", terms.min_health)
        }
        false => format!(
            "Its guard repays under a health of {}, but at the next open. The price fell that far within one bar.",
            terms.min_health
        ),
    };
    LoggedLiquidation {
        time: done.time,
        price: exact(done.price),
        seized: exact(done.seized),
        repaid: exact(done.repaid),
        cost: exact(done.cost),
        words: [cause, guard].into_iter().chain(done.words()).map(Untrusted::from).collect(),
    }
}

fn logged(order: &OrderKind, outline: &Outline) -> LoggedOrder {
    match order {
        OrderKind::Swap(swap) => LoggedOrder::Swap(LoggedSwap {
            side: swap.side,
            asset: (swap.asset() != outline.market().base).then(|| exact(swap.asset())),
            pay: exact(swap.pay),
            expected: exact(swap.expected),
            capped_by: swap.capped_by,
        }),
        OrderKind::Move(moved) => LoggedOrder::Move { r#move: exact(moved) },
    }
}

fn filled(execution: &Execution, outline: &Outline) -> OrderOutcome {
    let fill = match execution.receipt {
        Receipt::Fill(fill) => fill,
        Receipt::Move(moved) => return OrderOutcome::Moved(exact(moved)),
    };
    OrderOutcome::Filled {
        side: Some(fill.side),
        asset: Some(fill.quantity().token()).filter(|&token| token != outline.market().base).map(exact),
        received: exact(fill.received),
        price: exact(fill.price),
        fee: exact(fill.fee),
        slippage: exact(fill.slippage),
        gas: exact(execution.gas.map_or(fill.gas, |payment| payment.worth)),
    }
}
