//! Finds one decision, and what came of it.

mod words;

use std::collections::VecDeque;
use std::rc::Rc;

use golem_context::Advice;
use golem_core::format::money;
use golem_core::{Timestamp, Untrusted};
use golem_facts::{Fact, OrderUpdate, Outline, source_named};
use golem_heartbeat::{EffectId, Verdict};
use golem_mortality::Cause;
use golem_portfolio::{Fill, OrderEvent, Receipt};
use golem_results::Tracker;
use serde::Serialize;

use crate::decision_log::{DecisionLog, header};
use crate::decisions::{Entry, Header, LoggedLiquidation, OrderOutcome, Settled, Tick};

/// How many of the latest ticks with orders are kept, for news of those orders that comes later.
const RECENT: usize = 64;

/// Why no decision could be explained. Each is a fault in what the user asked for.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ExplainError {
    #[error(
        "{name} cannot be read: {cause}\n  = help: give a Golem's folder, or the one that `bardo backtest --out` wrote"
    )]
    NoFile { name: String, cause: std::io::Error },
    #[error("{name}, line {line}: {cause}; run the backtest again to rewrite it")]
    Damaged { name: String, line: usize, cause: Untrusted },
    #[error("{name} has format version {version}, which needs a newer Bardo")]
    TooNew { name: String, version: u32 },
    #[error("there are no decisions yet")]
    NoDecisions,
    #[error("nothing was decided then: the decisions run from {first} to {last}")]
    OutOfRange { first: Timestamp, last: Timestamp },
}

/// One tick's decision with everything behind it. It prints as plain words, and serializes as the record.
#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(rename = "strategy")]
    header: Header,
    tick: Tick,
    /// How its first order ended.
    settled: Option<Settled>,
    /// How the steps that followed from that order ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sequel: Vec<OrderOutcome>,
    /// Everything that happened to any of its orders and their later steps, oldest first.
    orders: Vec<Settled>,
    /// The liquidation that was asked about, or that came just before this tick.
    #[serde(skip_serializing_if = "Option::is_none")]
    liquidation: Option<LoggedLiquidation>,
    /// What a Golem died of at this time.
    death: Option<Cause>,
    /// The last thing that a model had said by then, and when.
    advice: Option<(Timestamp, Result<Advice, Untrusted>)>,
    previous_order: Option<Timestamp>,
    next_order: Option<Timestamp>,
    /// The trade that was asked about, if no decision led to it. The tick is then an earlier one.
    #[serde(skip_serializing_if = "Option::is_none")]
    later_trade: Option<UndecidedTrade>,
    /// Whether its orders went to a chain, and not to the next bar's open.
    #[serde(skip)]
    is_on_chain: bool,
}

/// A trade in a Golem's books that neither a rule nor a limit sent, such as its owner's `bardo exit`.
#[derive(Debug, Serialize)]
struct UndecidedTrade {
    time: Timestamp,
    /// Who sent it, as `trades.csv` names them.
    sender: Untrusted,
    /// What was traded, in words.
    words: String,
}

impl UndecidedTrade {
    fn new(time: Timestamp, sender: &Untrusted, fill: &Fill) -> Self {
        let words = format!("{} for {}", money(fill.paid), money(fill.received));
        Self { time, sender: sender.clone(), words }
    }
}

/// A tick that may be the one to explain.
#[derive(Clone)]
struct Candidate {
    /// How many ticks came before it.
    number: u64,
    header: Rc<Header>,
    tick: Tick,
    orders: Vec<Settled>,
    previous_order: Option<Timestamp>,
    next_order: Option<Timestamp>,
    /// Any liquidation since the tick before.
    liquidation: Option<LoggedLiquidation>,
}

impl Candidate {
    fn sent(&self, wanted: EffectId) -> bool {
        self.tick.verdicts().any(|verdict| matches!(verdict, Verdict::Ordered { id, .. } if *id == wanted))
    }
}

/// Looks for a decision in one pass over a run.
pub struct Search {
    wanted: Option<Timestamp>,
    log: DecisionLog,
    header: Rc<Header>,
    is_on_chain: bool,
    ticks: u64,
    /// The times of the first tick and the last.
    period: Option<(Timestamp, Timestamp)>,
    best: Option<Candidate>,
    /// Whether the best so far has an order, a refusal or a liquidation.
    is_notable: bool,
    /// Whether one of its orders filled at exactly the wanted time.
    is_exact: bool,
    recent: VecDeque<Candidate>,
    undecided: Option<UndecidedTrade>,
    /// A liquidation that no tick has followed yet.
    new_liquidation: Option<LoggedLiquidation>,
    /// One at exactly the wanted time, which on a chain is between two ticks.
    wanted_liquidation: Option<LoggedLiquidation>,
    deaths: Vec<(Timestamp, Cause)>,
    advice: Vec<(Timestamp, Result<Advice, Untrusted>)>,
}

impl Search {
    /// A search for the decision behind a fill at exactly `time`, or else the last decision by then. With no time, it
    /// is for the last order, refusal or liquidation.
    pub fn new(first: &Outline, is_on_chain: bool, time: Option<Timestamp>) -> Self {
        Self { is_on_chain, ..Self::with_header(header(first), time) }
    }

    pub(crate) fn with_header(header: Header, wanted: Option<Timestamp>) -> Self {
        Self {
            wanted,
            log: DecisionLog::default(),
            header: Rc::new(header),
            is_on_chain: false,
            ticks: 0,
            period: None,
            best: None,
            is_notable: false,
            is_exact: false,
            recent: VecDeque::new(),
            undecided: None,
            new_liquidation: None,
            wanted_liquidation: None,
            deaths: Vec::new(),
            advice: Vec::new(),
        }
    }

    /// Takes a fact, and the tracker that has just taken it.
    pub fn see(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) {
        let mut log = std::mem::take(&mut self.log);
        log.see(time, fact, tracker, |entry| self.take(entry));
        self.log = log;
        if let Fact::Order(OrderUpdate { id, sender, event: OrderEvent::Filled(execution) }) = fact
            && let Receipt::Fill(fill) = &execution.receipt
            && !self.recent.iter().any(|candidate| candidate.sent(EffectId(id.0)))
            && source_named(sender, &tracker.outline().rules).is_none()
            && self.wanted.is_none_or(|wanted| execution.time <= wanted)
        {
            self.undecided = Some(UndecidedTrade::new(execution.time, sender, fill));
        }
    }

    /// Ends the search, given the tracker after the last fact.
    pub fn finish(mut self, tracker: &Tracker) -> Result<Explanation, ExplainError> {
        std::mem::take(&mut self.log).flush(tracker, &mut |entry| self.take(entry));
        self.conclude()
    }

    pub(crate) fn take(&mut self, entry: Entry) {
        match entry {
            Entry::Tick(tick) => self.take_tick(tick),
            Entry::Settled(news) => self.take_order_news(news),
            Entry::Liquidated(liquidation) => {
                if self.wanted == Some(liquidation.time) {
                    self.wanted_liquidation = Some(liquidation.clone());
                }
                self.new_liquidation = Some(liquidation);
            }
            Entry::Died { time, cause, .. } => self.deaths.push((time, cause)),
            Entry::Advised { time, advice } => self.advice.push((time, advice)),
            Entry::Tuned { params, terms, .. } => {
                self.header = Rc::new(Header { tuned: params, terms, ..Header::clone(&self.header) });
            }
            Entry::Strategy(header) => self.header = Rc::new(header),
        }
    }

    fn take_tick(&mut self, tick: Tick) {
        let (time, has_orders) = (tick.time, matches!(tick.verdict, Verdict::Ordered { .. }));
        let liquidation = self.new_liquidation.take();
        let is_refused = tick.held_back.is_some() || matches!(tick.verdict, Verdict::Refused { .. });
        let is_notable = has_orders || is_refused || liquidation.is_some();
        self.ticks += 1;
        self.period = Some((self.period.map_or(time, |(first, _)| first), time));
        let candidate = Candidate {
            number: self.ticks,
            header: self.header.clone(),
            tick,
            orders: Vec::new(),
            previous_order: self.recent.back().map(|last| last.tick.time),
            next_order: None,
            liquidation,
        };
        if has_orders {
            for earlier in self.recent.back_mut().into_iter().chain(&mut self.best) {
                earlier.next_order.get_or_insert(time);
            }
            self.recent.drain(..self.recent.len().saturating_sub(RECENT - 1));
            self.recent.push_back(candidate.clone());
        }
        if !self.is_exact && self.wanted.map_or(is_notable || !self.is_notable, |wanted| time <= wanted) {
            (self.best, self.is_notable) = (Some(candidate), is_notable);
        }
    }

    fn take_order_news(&mut self, mut news: Settled) {
        let first_step = news.follows.unwrap_or(news.id);
        let owner = match self.recent.iter().rposition(|candidate| candidate.sent(first_step)) {
            Some(place) => &mut self.recent[place],
            // A file may not say which order a step follows. It is then the latest, if that ended at the same open.
            None => {
                let at_same_open =
                    |last: &&mut Candidate| last.orders.first().is_some_and(|first| first.time == news.time);
                let Some(last) = self.recent.back_mut().filter(at_same_open) else { return };
                news.follows = last.orders.first().map(|first| first.id);
                last
            }
        };
        let is_wanted_fill = !self.is_exact && Some(news.time) == self.wanted && news.outcome.is_execution();
        owner.orders.push(news);
        self.is_exact |= is_wanted_fill;
        if is_wanted_fill || self.best.as_ref().is_some_and(|best| best.number == owner.number) {
            self.best = Some(owner.clone());
        }
    }

    pub(crate) fn conclude(self) -> Result<Explanation, ExplainError> {
        let (first, last) = self.period.ok_or(ExplainError::NoDecisions)?;
        let is_undecided = self.undecided.as_ref().is_some_and(|trade| Some(trade.time) == self.wanted);
        let is_known = self.is_exact || is_undecided || self.wanted_liquidation.is_some();
        let is_in_range = is_known || self.wanted.is_none_or(|wanted| wanted <= last);
        let Candidate { header, tick, orders, previous_order, next_order, liquidation, .. } =
            self.best.filter(|_| is_in_range).ok_or(ExplainError::OutOfRange { first, last })?;
        let first_order = if let Verdict::Ordered { id, .. } = tick.verdict { Some(id) } else { None };
        let endings = || orders.iter().filter(|news| !matches!(news.outcome, OrderOutcome::Held(_)));
        let steps = endings().filter(|news| news.follows.is_some() && news.follows == first_order);
        Ok(Explanation {
            header: Rc::unwrap_or_clone(header),
            settled: endings().rfind(|news| Some(news.id) == first_order).cloned(),
            sequel: steps.map(|news| news.outcome.clone()).collect(),
            liquidation: self
                .wanted_liquidation
                .or(self.new_liquidation.filter(|_| self.wanted.is_none()))
                .or(liquidation),
            death: self.deaths.into_iter().find(|&(time, _)| time == tick.time).map(|(_, cause)| cause),
            advice: self.advice.into_iter().rfind(|(time, _)| *time <= tick.time),
            later_trade: self
                .undecided
                .filter(|trade| is_undecided || (self.wanted.is_none() && trade.time >= tick.time)),
            tick,
            orders,
            previous_order,
            next_order,
            is_on_chain: self.is_on_chain,
        })
    }
}
