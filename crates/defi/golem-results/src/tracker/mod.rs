//! Folds facts into the running totals behind a [`Summary`](crate::Summary).

mod summarizing;

use std::sync::Arc;

use golem_context::ModelTier;
use golem_core::{Timestamp, Untrusted};
use golem_facts::{
    Books, Decision, Fact, GradedForecast, LifeEvent, MindEvent, OrderUpdate, Outline, OutlineChange,
    RuleOutline, source_named,
};
use golem_heartbeat::{Source, Verdict};
use golem_oracle::{AttentionTier, Scorecard};
use golem_portfolio::{Candles, GrantUsage, InstrumentId, OrderEvent, Receipt};
use golem_ta::Bar;
use serde::{Deserialize, Serialize};

use crate::comparison::Comparison;
use crate::curve::Curve;
use crate::feasibility::Feasibility;
use crate::interventions::Interventions;
use crate::markets::{Flow, Markets};
use crate::positions::PositionHistory;
use crate::round_trips::RoundTrip;
use crate::summary::{ExitResult, LifeSpan, Tiers};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct RuleTotals {
    fills: u64,
    ticks_held_back: u64,
    /// The tick count at which its gate opened, if it is open.
    open_since: Option<u64>,
    /// The ticks on which its gate was open before that.
    ticks_open: u64,
}

/// The books of a run, and the statistics of its ticks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    outline: Arc<Outline>,
    books: Books,
    last_bar: Option<Bar>,
    /// The time of the last tick.
    end: Timestamp,
    ticks: u64,
    tiers: Tiers,
    gaps: usize,
    refusals: u64,
    /// Whose orders the last tick refused.
    refused: Vec<Source>,
    /// Whose orders have failed since the last tick, and whose had in the period before it.
    failed: Vec<Untrusted>,
    failed_before: Vec<Untrusted>,
    exposure_sum: f64,
    comparison: Comparison,
    markets: Markets,
    /// The market in which the last fact closed a round trip.
    #[serde(skip)]
    closed_in: Option<InstrumentId>,
    /// See [`Self::keep_only_books`].
    #[serde(skip)]
    keeps_only_books: bool,
    interventions: Interventions,
    positions: PositionHistory,
    feasibility: Feasibility,
    lives: Vec<LifeSpan>,
    /// By rule.
    rules: Vec<RuleTotals>,
    /// Whatever is no rule and has had an order carried out.
    exits: Vec<ExitResult>,
    /// By category.
    forecasts: Vec<Scorecard>,
    /// By watched market: its tier, and the ticks spent in each.
    attention: Vec<(AttentionTier, [u64; 3])>,
}

impl Tracker {
    /// A tracker for a line that begins with this strategy.
    pub fn new(outline: Outline) -> Self {
        let books = Books::new(outline.capital, &outline.instruments);
        Self {
            markets: Markets::new(&books.portfolio),
            books,
            last_bar: None,
            end: Timestamp::default(),
            ticks: 0,
            tiers: Tiers::default(),
            gaps: 0,
            refusals: 0,
            refused: Vec::new(),
            failed: Vec::new(),
            failed_before: Vec::new(),
            exposure_sum: 0.0,
            comparison: Comparison::new(&outline),
            closed_in: None,
            keeps_only_books: false,
            interventions: Interventions::default(),
            positions: PositionHistory::default(),
            feasibility: Feasibility::new(&outline),
            lives: Vec::new(),
            rules: vec![RuleTotals::default(); outline.rules.len()],
            exits: Vec::new(),
            forecasts: vec![Scorecard::default(); outline.categories.len()],
            attention: vec![(AttentionTier::Scanned, [0; 3]); outline.watched.len()],
            outline: Arc::new(outline),
        }
    }

    /// The strategy that is running.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// The portfolio and the open orders.
    #[inline]
    pub fn books(&self) -> &Books {
        &self.books
    }

    /// The last bar that closed, in the market that is listed first.
    pub fn last_bar(&self) -> Option<Bar> {
        self.last_bar
    }

    /// How many ticks have been lived.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// The course of its equity.
    pub fn curve(&self) -> &Curve {
        &self.comparison.own
    }

    /// The course of buying and holding.
    pub fn hold_curve(&self) -> &Curve {
        &self.comparison.hold
    }

    /// The round trip that the last fact closed, if it closed one. After a reorg the same trip may close again.
    #[inline]
    pub fn closed_trip(&self) -> Option<RoundTrip> {
        self.markets.last_trip(self.closed_in?)
    }

    /// The round trips that are still open, valued at the last close.
    pub fn open_trips(&self) -> Vec<RoundTrip> {
        self.markets.open_trips(self.end, &self.books.portfolio)
    }

    /// The grant that simulated fills are held to, and how much of it they have used.
    #[inline]
    pub fn applied_grant(&self) -> Option<&GrantUsage> {
        self.feasibility.grant().filter(|_| self.outline.setup.grant.is_some())
    }

    /// The Golems so far, oldest first.
    #[inline]
    pub fn lives(&self) -> &[LifeSpan] {
        &self.lives
    }

    /// Whether a Golem is alive.
    pub fn is_alive(&self) -> bool {
        self.lives.last().is_some_and(|life| life.died.is_none())
    }

    /// Keeps only what executors read from here on, for a host that will ask for no summary. A grant's use is part of that.
    pub fn keep_only_books(&mut self) {
        self.keeps_only_books = self.outline.setup.grant.is_none();
    }

    /// Takes the next fact.
    #[inline]
    pub fn see(&mut self, time: Timestamp, fact: &Fact) {
        if self.keeps_only_books && matches!(fact, Fact::Market(_) | Fact::Order(_)) {
            return self.books.apply(time, fact);
        }
        match fact {
            Fact::Market(candles) => self.see_prices(candles),
            Fact::Decided(decision) => self.count_tick(time, decision),
            Fact::Graded(graded) => self.score(graded),
            Fact::Order(update) => self.count_order(update),
            Fact::Strategy(outline) => self.follow(outline),
            Fact::Life(event) => self.note_life(time, event),
            Fact::Mind(event) => self.note_mind(event),
            Fact::Posted(posting) => {
                if let Some(liquidation) = posting.liquidation(time) {
                    self.positions.see_liquidation(
                        liquidation,
                        &self.books.portfolio,
                        &self.outline.simulator.lending,
                    );
                }
            }
            Fact::Epoch(_) | Fact::Note(_) => {}
        }
        let equity = self.curve().equity;
        self.feasibility.see(time, fact, &self.outline, &self.books.portfolio, equity);
        let flow = Flow::of(time, fact, &self.books.portfolio);
        self.books.apply(time, fact);
        self.closed_in = flow.and_then(|flow| self.markets.book(&flow, &self.books.portfolio));
    }

    /// Values everything at prices from between two closes, for a reader's own copy. Buy-and-hold is valued at them too.
    pub fn see_present(&mut self, time: Timestamp, candles: Candles) {
        if let Some(last) = self.last_bar.filter(|_| self.ticks > 0) {
            let since_close = Candles { bar: Bar { open: last.close, ..candles.bar }, ..candles.clone() };
            self.comparison.see_present(&since_close);
        }
        self.see(time, &Fact::Market(candles));
    }

    #[inline]
    fn see_prices(&mut self, candles: &Candles) {
        self.last_bar = Some(candles.bar);
        // Holding decides at the first tick, so a warm-up's prices are nothing to it.
        if self.ticks > 0 {
            self.comparison.holding.advance(candles);
        }
        self.markets.see_prices(candles, &self.books.portfolio);
    }

    #[inline]
    fn count_tick(&mut self, time: Timestamp, decision: &Decision) {
        self.ticks += 1;
        if !(self.failed.is_empty() && self.failed_before.is_empty()) {
            self.failed_before = std::mem::take(&mut self.failed);
        }
        *match decision.tier {
            ModelTier::T0 => &mut self.tiers.t0,
            ModelTier::T1 => &mut self.tiers.t1,
            ModelTier::T2 => &mut self.tiers.t2,
        } += 1;
        self.exposure_sum += decision.exposure;
        if self.books.portfolio.has_liquidity_or_loans() {
            self.positions.see(&self.books.portfolio, &self.outline.simulator.lending);
        }
        let since_last = time - std::mem::replace(&mut self.end, time);
        let elapsed = if self.ticks > 1 { since_last } else { self.outline.interval };
        let opened = self.last_bar.map_or(time, |bar| bar.time);
        self.comparison.push(opened, time, elapsed, decision.equity);
        self.gaps +=
            usize::from(self.ticks > 1 && 2 * since_last.seconds() >= 3 * self.outline.interval.seconds());
        if !(self.refused.is_empty() && decision.also.is_empty())
            || matches!(decision.verdict, Verdict::Refused { .. })
        {
            self.count_refusals(decision);
        }
        for held in &decision.held_back {
            self.rules[held.rule].ticks_held_back += 1;
            self.interventions.count_hold(held.hold);
        }
        self.attention.iter_mut().for_each(|(tier, ticks)| ticks[*tier as usize] += 1);
    }

    /// An order that is tried again on every tick is one order.
    fn count_refusals(&mut self, decision: &Decision) {
        let refused = decision.verdicts().filter(|verdict| matches!(verdict, Verdict::Refused { .. }));
        let refused = Vec::from_iter(refused.filter_map(Verdict::source));
        self.refusals += refused.iter().filter(|by| !self.refused.contains(by)).count() as u64;
        self.refused = refused;
        self.interventions.count_refusals(decision);
    }

    #[inline]
    fn score(&mut self, graded: &GradedForecast) {
        let scorecard = &mut self.forecasts[graded.category];
        match graded.actual {
            Some(_) => scorecard.add_graded(graded.upper - graded.lower, graded.hits, graded.scores),
            None => scorecard.add_void(),
        }
    }

    fn count_order(&mut self, update: &OrderUpdate) {
        let (execution, fills) = match &update.event {
            OrderEvent::Filled(execution) => (execution, 1),
            OrderEvent::Reorged(execution, _) => (execution, -1),
            OrderEvent::Failed(_) => {
                self.refusals += u64::from(!self.failed_before.contains(&update.sender));
                return self.failed.push(update.sender.clone());
            }
            OrderEvent::Approved(_)
            | OrderEvent::Rested(_)
            | OrderEvent::Held(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_) => return,
        };
        // The strategy may have been edited since an order ended, so then its rule is found by name.
        let named = || self.outline.rules.iter().position(|rule: &RuleOutline| rule.name == update.sender);
        let rule = self.books.orders.get(update.id).map_or_else(named, |open| open.order.rule);
        let total = match rule {
            Some(rule) => &mut self.rules[rule].fills,
            None => self.fills_of_exit(&update.sender),
        };
        if let Receipt::Fill(_) = execution.receipt {
            *total = total.saturating_add_signed(fills);
        }
        if let Some(by) = rule.map(Source::Rule).or_else(|| source_named(&update.sender, &[])) {
            self.interventions.count_order(by);
        }
    }

    fn fills_of_exit(&mut self, name: &Untrusted) -> &mut u64 {
        let place = self.exits.iter().position(|exit| exit.name == *name).unwrap_or_else(|| {
            self.exits.push(ExitResult { name: name.clone(), trades: 0 });
            self.exits.len() - 1
        });
        &mut self.exits[place].trades
    }

    /// Keeps the totals of each rule that is unchanged, and starts the others from nothing.
    fn follow(&mut self, outline: &Outline) {
        // The first outline has the costs that the line began under, which a later version's defaults may not be.
        if self.lives.is_empty() && self.ticks == 0 {
            self.comparison = Comparison::new(outline);
            self.feasibility = Feasibility::new(outline);
        }
        if let OutlineChange::Edited(kept) = &outline.change {
            self.rules = kept.iter().map(|was| was.map(|was| self.rules[was]).unwrap_or_default()).collect();
        }
        self.interventions.tunings += u64::from(matches!(outline.change, OutlineChange::Tuned));
        if outline.risk_free_rate() != self.outline.risk_free_rate() {
            self.comparison.set_risk_free_rate(outline.risk_free_rate());
        }
        self.forecasts.resize(outline.categories.len(), Scorecard::default());
        self.outline = Arc::new(outline.clone());
    }

    fn note_life(&mut self, time: Timestamp, event: &LifeEvent) {
        match (event, self.lives.last_mut()) {
            (&LifeEvent::Born { generation }, _) => {
                self.lives.push(LifeSpan { generation, born: time, died: None, cause: None });
            }
            (LifeEvent::Died { testament, .. }, Some(life)) => {
                life.died = Some(time);
                life.cause = Some(testament.cause);
            }
            (LifeEvent::Phase(_) | LifeEvent::Died { .. }, _) => {}
        }
    }

    fn note_mind(&mut self, event: &MindEvent) {
        if let MindEvent::Gate { rule, open, .. } = *event {
            let totals = &mut self.rules[rule];
            totals.ticks_open += totals.open_since.map_or(0, |since| self.ticks - since);
            totals.open_since = open.then_some(self.ticks);
        } else if let MindEvent::Attention { market, tier } = *event {
            self.attention[market].0 = tier;
        }
    }
}
