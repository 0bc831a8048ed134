//! Finds the bars of a history at which no rule can want an order, so that a host need not run a tick there.
//!
//! It decides nothing. Wherever it is in doubt it stops, and the engine reads the rules as it always does.

use std::ops::Range;

use golem_heartbeat::Stance;
use golem_safety::Limits;
use smallvec::SmallVec;

use super::Trading;
use super::columns::{PriceColumns, TermColumn, extremes};
use super::stance::swap_stance;
use crate::expr::{ColumnInputs, Expr};
use crate::planner::target_tolerance;
use crate::strategy::{Rule, Strategy};

/// So many bars are valued at once. More would be wasted on a strategy that trades often.
const STRIDE: usize = 64;
/// Expressions are worked out for so many bars together, which keeps each step's values in the processor's cache.
const CHUNK: usize = 1_024;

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
    /// For each bar, 1 if its condition may hold.
    may_hold: Vec<u8>,
    /// Whether its condition reads the account, so that it is not sure to hold at those bars.
    is_doubtful: bool,
}

/// A strategy's conditions, worked out for a stretch of history.
pub struct RuleColumns<'a> {
    prices: &'a PriceColumns,
    /// Each instrument's rules, in the order in which they are read.
    markets: Vec<Vec<RuleColumn<'a>>>,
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
        let mut markets = Vec::from_iter(strategy.instruments.iter().map(|_| Vec::new()));
        for (index, rule) in strategy.rules.iter().enumerate() {
            let listed = prices.closes[rule.market.id.0].partition_point(|close| close.is_nan());
            let ready_from = rule.terms.iter().map(|&term| terms[term].ready_from).fold(listed, usize::max);
            let ready = ready_from.clamp(bars.start, bars.end)..bars.end;
            let when = rule.when.as_ref().unwrap_or(&Expr::Truth(true));
            let mut may_hold = Vec::with_capacity(bars.len());
            may_hold.resize(ready.start - bars.start, 0);
            chunks(ready).for_each(|chunk| may_hold.extend(when.may_hold(&inputs, chunk)));
            let size = rule.size.constant().map(Size::Fixed).unwrap_or_else(|| {
                let mut sizes = Vec::with_capacity(bars.len());
                chunks(bars.clone()).for_each(|chunk| sizes.extend(&*rule.size.column(&inputs, chunk)));
                Size::Column(sizes)
            });
            let column = RuleColumn { rule, index, size, may_hold, is_doubtful: when.reads_account() };
            markets[rule.market.id.0].push(column);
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
            // A position is a share of equity, and means nothing without any.
            if extremes(&totals[..to - from])[0] <= 0.0 {
                return from;
            }
            let stride_end = to;
            if limits.max_position.is_some() {
                let is_within = |&(at_risk, total): &(&f64, &f64)| !limits.calls_for_trim(at_risk / total);
                to = from + at_risk.iter().zip(&totals).take(to - from).take_while(is_within).count();
            }
            for (rules, &quantity) in self.markets.iter().zip(&held) {
                let account = Account { trading, limits, quantity, equity: &totals, from };
                to = self.first_wish(rules, &account, from..to).unwrap_or(to);
            }
            equity.extend_from_slice(&totals[..to - from]);
            if to < stride_end {
                return to;
            }
            from = to;
        }
        end
    }

    /// The first of these bars at which one of these rules may want an order. A rule is read only where those before it
    /// may be passed over.
    fn first_wish(
        &self,
        rules: &[RuleColumn<'_>],
        account: &Account<'_>,
        bars: Range<usize>,
    ) -> Option<usize> {
        let (rule, later) = rules.split_first().filter(|_| !bars.is_empty())?;
        let mut passed_over_from = bars.start;
        let mut from = self.end_of_wait(rule, account.trading, bars.clone());
        loop {
            let start = self.first_with(rule, 1, from..bars.end);
            let wish = self.first_wish(later, account, passed_over_from..start);
            if wish.is_some() || start == bars.end {
                return wish;
            }
            let end = self.first_with(rule, 0, start..bars.end);
            let wish = self.first_wish_of(rule, account, start..end);
            if rule.is_doubtful
                && let Some(sooner) = self.first_wish(later, account, start..wish.unwrap_or(end))
            {
                return Some(sooner);
            }
            if wish.is_some() || end == bars.end {
                return wish;
            }
            (passed_over_from, from) = (end, end);
        }
    }

    /// The first of these bars at which a rule's `may_hold` has this value, or else their end.
    #[inline]
    fn first_with(&self, rule: &RuleColumn<'_>, value: u8, bars: Range<usize>) -> usize {
        let flags = &rule.may_hold[bars.start - self.first..bars.end - self.first];
        memchr::memchr(value, flags).map_or(bars.end, |place| bars.start + place)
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
        let wishes = |size: f64, position: f64| {
            let stance = swap_stance(column.rule, size, position, tolerance, false, account.limits);
            !(size.is_finite() && matches!(stance, Stance::Content))
        };
        let closes = &self.prices.closes[column.rule.market.id.0][bars.clone()];
        let equity = &account.equity[bars.start - account.from..];
        let positions = &mut [0.0; STRIDE][..bars.len()];
        if account.quantity != 0.0 {
            for (position, (close, equity)) in positions.iter_mut().zip(closes.iter().zip(equity)) {
                *position = account.quantity * close / equity;
            }
        }
        let found = match column.size {
            // A rule that is content with two positions is content with any between them.
            Size::Fixed(size) if !extremes(positions).into_iter().any(|position| wishes(size, position)) => {
                None
            }
            Size::Fixed(size) => positions.iter().position(|&position| wishes(size, position)),
            Size::Column(ref sizes) => {
                let mut rows = sizes[bars.start - self.first..].iter().zip(positions);
                rows.position(|(&size, &mut position)| wishes(size, position))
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

fn chunks(bars: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    bars.clone().step_by(CHUNK).map(move |start| start..bars.end.min(start + CHUNK))
}
