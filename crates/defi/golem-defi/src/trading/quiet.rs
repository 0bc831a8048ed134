//! Finds the bars of a history at which no rule can want an order, so that a host need not run a tick there.
//!
//! It decides nothing. Wherever it is in doubt it stops, and the engine reads the rules as it always does.

use std::ops::Range;

use golem_heartbeat::Stance;
use golem_portfolio::InstrumentId;
use golem_safety::Limits;
use smallvec::SmallVec;

use super::Trading;
use super::columns::{PriceColumns, TermColumn};
use super::stance::swap_stance;
use crate::expr::{CHUNK, ColumnInputs, Expr};
use crate::planner::target_tolerance;
use crate::strategy::{Rule, Strategy};

/// So many bars are valued at once. More would be wasted on a strategy that trades often.
const STRIDE: usize = 32;

/// A rule's size at each bar. It is NaN where it depends on the account.
enum Size {
    Fixed(f64),
    Column(Vec<f64>),
}

struct RuleColumn<'a> {
    rule: &'a Rule,
    /// Its place in the strategy.
    index: usize,
    size: Size,
    /// Whether its condition reads the account, so that it may not hold where its bit is set.
    is_doubtful: bool,
}

/// One market's rules.
struct MarketColumns<'a> {
    /// By slot.
    rules: Vec<RuleColumn<'a>>,
    /// For each bar, a bit for the slot of each rule whose condition may hold.
    may_hold: Vec<u32>,
}

/// A strategy's conditions, worked out for a stretch of history.
pub struct RuleColumns<'a> {
    prices: &'a PriceColumns,
    /// By instrument.
    markets: Vec<MarketColumns<'a>>,
    /// The bar that the columns start at.
    first: usize,
}

impl Strategy {
    /// Whether [`RuleColumns`] can be made for it. Liquidity, loans, a refuge and forecasts change with every bar.
    pub fn fits_columns(&self) -> bool {
        self.only_swaps() && self.refuge().is_none() && !self.uses_forecasts()
    }
}

impl<'a> RuleColumns<'a> {
    /// Works out the conditions of a strategy that [fits](Strategy::fits_columns), at these bars.
    pub fn new(
        strategy: &'a Strategy,
        prices: &'a PriceColumns,
        terms: &[&TermColumn],
        bars: Range<usize>,
    ) -> Self {
        let values = Vec::from_iter(terms.iter().map(|term| &term.values[..]));
        let inputs = ColumnInputs { closes: &prices.closes, terms: &values };
        let empty = |_| MarketColumns { rules: Vec::new(), may_hold: vec![0; bars.len()] };
        let mut markets = Vec::from_iter(strategy.instruments.iter().map(empty));
        for (index, rule) in strategy.rules.iter().enumerate() {
            let listed = prices.closes[rule.market.id.0].partition_point(|close| close.is_nan());
            let ready_from = rule.terms.iter().map(|&term| terms[term].ready_from).fold(listed, usize::max);
            let ready = ready_from.clamp(bars.start, bars.end)..bars.end;
            let market = &mut markets[rule.market.id.0];
            let when = rule.when.as_ref().unwrap_or(&Expr::Truth(true));
            let is_doubtful = when.reads_account();
            let mut chunks = market.may_hold[ready.start - bars.start..].chunks_mut(CHUNK);
            each_chunk(when, &inputs, ready, |values| {
                for (bits, &value) in chunks.next().unwrap_or_default().iter_mut().zip(values) {
                    *bits |= u32::from((value == 1.0) | (is_doubtful & value.is_nan())) << rule.slot;
                }
            });
            let size = rule.size.constant().map(Size::Fixed).unwrap_or_else(|| {
                let mut sizes = Vec::with_capacity(bars.len());
                each_chunk(&rule.size, &inputs, bars.clone(), |values| sizes.extend_from_slice(values));
                Size::Column(sizes)
            });
            market.rules.push(RuleColumn { rule, index, size, is_doubtful });
        }
        Self { prices, markets, first: bars.start }
    }

    /// Goes through these bars for as long as the account, left as it stands, would be content at each close. It adds the
    /// equity at each such close to `equity`, and returns the first bar that needs a tick, or else the end.
    pub fn skip_quiet(
        &self,
        trading: &Trading,
        limits: &Limits,
        bars: Range<usize>,
        equity: &mut Vec<f64>,
    ) -> usize {
        let portfolio = trading.portfolio();
        let cash = portfolio.cash().to_f64();
        let held: SmallVec<[f64; 4]> =
            portfolio.holdings().iter().map(|holding| holding.position.quantity.to_f64()).collect();
        let (mut from, end) = (bars.start, self.prices.next_pause(bars));
        while from < end {
            let mut to = end.min(from + STRIDE);
            let mut at_risk = [0.0; STRIDE];
            for (&quantity, closes) in held.iter().zip(&self.prices.closes).filter(|(held, _)| **held != 0.0)
            {
                for (sum, close) in at_risk.iter_mut().zip(&closes[from..to]) {
                    *sum += quantity * close;
                }
            }
            let totals = at_risk.map(|at_risk| cash + at_risk);
            let stride_end = to;
            if limits.max_position.is_some() {
                let is_within = |&(at_risk, total): &(&f64, &f64)| !limits.calls_for_trim(at_risk / total);
                to = from + at_risk.iter().zip(&totals).take(to - from).take_while(is_within).count();
            }
            for (market, &quantity) in held.iter().enumerate() {
                let account = Account { trading, limits, quantity, equity: &totals[..to - from], from };
                to = self.first_wish(InstrumentId(market), &account);
            }
            equity.extend_from_slice(&totals[..to - from]);
            if to < stride_end {
                return to;
            }
            from = to;
        }
        end
    }

    /// The first of the account's bars at which one of a market's rules may want an order, or else their end.
    fn first_wish(&self, market: InstrumentId, account: &Account<'_>) -> usize {
        let MarketColumns { rules, may_hold } = &self.markets[market.0];
        let mut start = account.from;
        for alike in may_hold[start - self.first..][..account.equity.len()].chunk_by(u32::eq) {
            // The bars at which every earlier rule is passed over, so that this one is read.
            let mut read = start..start + alike.len();
            let (mut bits, mut wish) = (alike[0], None);
            while bits != 0 && !read.is_empty() {
                let column = &rules[bits.trailing_zeros() as usize];
                bits &= bits - 1;
                let awake = self.end_of_wait(column, account.trading, read.clone());
                if let Some(bar) = self.first_wish_of(column, account, awake..read.end) {
                    (wish, read.end) = (Some(bar), bar);
                }
                if !column.is_doubtful {
                    read.end = awake;
                }
            }
            if let Some(bar) = wish {
                return bar;
            }
            start += alike.len();
        }
        start
    }

    /// The first of these bars at which a rule no longer waits on its `every`, or else their end.
    #[inline]
    fn end_of_wait(&self, column: &RuleColumn<'_>, trading: &Trading, bars: Range<usize>) -> usize {
        let Some((every, last)) = column.rule.every.zip(trading.real.last_order[column.index]) else {
            return bars.start;
        };
        bars.start + self.prices.periods()[bars].partition_point(|&(close, _)| close - last < every)
    }

    /// The first of these bars at which a rule that holds is not known to be content.
    #[inline]
    fn first_wish_of(
        &self,
        column: &RuleColumn<'_>,
        account: &Account<'_>,
        bars: Range<usize>,
    ) -> Option<usize> {
        let tolerance = target_tolerance(self.markets.len());
        let wishes = |size: f64, (&close, &equity): (&f64, &f64)| {
            let position = account.quantity * close / equity;
            let stance = swap_stance(column.rule, size, position, tolerance, false, account.limits);
            !(size.is_finite() && equity > 0.0 && matches!(stance, Stance::Content))
        };
        let closes = &self.prices.closes[column.rule.market.id.0][bars.clone()];
        let mut rows = closes.iter().zip(&account.equity[bars.start - account.from..]);
        let found = match &column.size {
            Size::Fixed(size) => rows.position(|row| wishes(*size, row)),
            Size::Column(sizes) => {
                rows.zip(&sizes[bars.start - self.first..]).position(|(row, &size)| wishes(size, row))
            }
        };
        found.map(|place| bars.start + place)
    }
}

/// One market's part of an account that does not trade, over a few bars.
struct Account<'a> {
    trading: &'a Trading,
    limits: &'a Limits,
    quantity: f64,
    /// The whole account's, at each close from the bar `from` on.
    equity: &'a [f64],
    from: usize,
}

fn each_chunk(expr: &Expr, inputs: &ColumnInputs<'_>, bars: Range<usize>, mut each: impl FnMut(&[f64])) {
    let mut buffer = [0.0; CHUNK];
    for start in bars.clone().step_by(CHUNK) {
        each(expr.column(inputs, start..bars.end.min(start + CHUNK), &mut buffer));
    }
}
