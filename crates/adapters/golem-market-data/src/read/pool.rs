//! A Uniswap V3 pool's history, by the minute or swap by swap, as bars with what traded in each.

use std::collections::HashMap;

use golem_core::format::count;
use golem_core::{Price, Span, Timestamp, Token};
use golem_portfolio::Market;
use golem_ta::{Activity, Bar, Leg};

use super::options::ReadOptions;
use super::sheet::Sheet;
use crate::Series;
use crate::error::ParseError;

/// How many swaps the fee is worked out from.
const FEE_SAMPLES: std::ops::RangeInclusive<usize> = 20..=200;
const MINUTE: Span = Span::from_seconds(60);
const TICKS: std::ops::RangeInclusive<f64> = -887_272.0..=887_272.0;
const UNITS: std::ops::RangeInclusive<f64> = 0.0..=1e40;
/// With no word on which token is first, a price in this range is taken to be the right way up.
const PLAUSIBLE: std::ops::Range<f64> = 1e-7..1e7;
/// Ether and bitcoin are known to cost dollars, which tells their pools from those of other tokens.
const PLAUSIBLE_IF_DEAR: std::ops::Range<f64> = 1.0..1e7;
/// A pool's price stands still between swaps. After longer than this, it is likelier that rows are missing.
const LONGEST_IDLE: Span = Span::HOUR;

/// How a pool's own numbers become a market's.
#[derive(Clone, Copy)]
struct Layout {
    market: Market,
    is_base_first: bool,
}

impl Layout {
    fn find(options: ReadOptions, tick: f64, notes: &mut Vec<String>) -> Result<Self, ParseError> {
        let market = options.market.or(Market::parse("ETH/USDC")).expect("it is a market");
        let layout = |token0: Token| Self { market, is_base_first: token0 == market.base };
        let is_dear =
            market.is_in_dollars() && ["ETH", "BTC"].iter().any(|name| market.token_named(name).is_some());
        let plausible = if is_dear { PLAUSIBLE_IF_DEAR } else { PLAUSIBLE };
        let is_plausible = |token0: &Token| plausible.contains(&layout(*token0).price(tick));
        match (
            options.token0,
            &Vec::from_iter([market.base, market.quote].into_iter().filter(is_plausible))[..],
        ) {
            (_, []) if is_dear => Err(ParseError::new(format!(
                "it is not a pool of {market}, which would stand at {:.2e} or {:.2e}",
                layout(market.base).price(tick),
                layout(market.quote).price(tick)
            ))
            .help("give the pool's own tokens, with --set market=BASE/QUOTE")),
            (Some(given), &[other]) if given != other => Err(ParseError::new(format!(
                "with {given} as its first token, {market} would stand at {:.2e}",
                layout(given).price(tick)
            ))
            .help(format!("give --set pool.token0={other}"))),
            (Some(given), _) => Ok(layout(given)),
            (None, &[only]) => {
                notes.push(format!("it is read as a pool of {market} whose first token is {only}"));
                Ok(layout(only))
            }
            _ => Err(ParseError::new(format!(
                "it is a pool's file, and either token of {market} could be its first"
            ))
            .help(format!("give --set pool.token0={} or --set pool.token0={}", market.base, market.quote))),
        }
    }

    fn price(self, tick: f64) -> f64 {
        self.market.price_at(if self.is_base_first { tick } else { -tick })
    }

    /// `paid` is in the smallest units of the pool's first and second token.
    fn leg(self, ticks: [f64; 2], mut paid: [f64; 2], liquidity: f64) -> Leg {
        let ([from, to], Market { base, quote, .. }) =
            (ticks.map(|tick| self.price(tick).sqrt()), self.market);
        paid.rotate_left(usize::from(!self.is_base_first));
        let whole = |units: f64, token: Token| units / 10f64.powi(token.decimals().into());
        Leg {
            roots: [from.min(to), from.max(to)],
            paid: [whole(paid[0], base), whole(paid[1], quote)],
            liquidity: liquidity / self.market.liquidity_unit(),
        }
    }
}

/// Bars and their swaps, as they are built.
struct Builder {
    layout: Layout,
    bars: Vec<Bar>,
    activity: Vec<Activity>,
    /// Few ticks are ever visited, and rounding one to a decimal is slow.
    prices: HashMap<u64, Price>,
    /// The share of what was paid in that each of the first swaps seems to have lost as a fee.
    fees: Vec<f64>,
}

impl Builder {
    fn new(layout: Layout) -> Self {
        Self { layout, bars: Vec::new(), activity: Vec::new(), prices: HashMap::new(), fees: Vec::new() }
    }

    /// `ticks` are the first, the lowest, the highest and the last.
    fn push(&mut self, time: Timestamp, ticks: [f64; 4], legs: Vec<Leg>) -> Result<(), ParseError> {
        let mut price = |tick: f64| match self.prices.get(&tick.to_bits()) {
            Some(&price) => Ok(price),
            None => Price::nearest(self.layout.price(tick), 10)
                .inspect(|&price| _ = self.prices.insert(tick.to_bits(), price))
                .map_err(|error| ParseError::new(format!("the price at {time} {error}"))),
        };
        let [open, one, other, close] =
            [price(ticks[0])?, price(ticks[1])?, price(ticks[2])?, price(ticks[3])?];
        let [high, low] = if self.layout.is_base_first { [other, one] } else { [one, other] };
        let activity = Activity { legs: Some(legs), ..Activity::default() };
        self.bars.push(Bar::new(time, [open, high, low, close]));
        self.activity.push(activity);
        Ok(())
    }

    /// Takes the net tokens of a move one way between two ticks, whose mean price is known.
    fn note_fee(&mut self, [first, second]: [f64; 2], ticks: [f64; 2]) {
        if self.fees.len() < *FEE_SAMPLES.end() && first * second < 0.0 {
            let kept = -second / first / libm::pow(1.0001, ticks[0].midpoint(ticks[1]));
            self.fees.push(1.0 - if first > 0.0 { kept } else { 1.0 / kept });
        }
    }

    fn finish(mut self, name: &str, notes: Vec<String>) -> Result<Series, ParseError> {
        self.fees.sort_by(f64::total_cmp);
        let median = self.fees.get(self.fees.len() / 2).filter(|_| FEE_SAMPLES.contains(&self.fees.len()));
        let mut series = Series::new(name, self.bars, notes)?.with_activity(self.activity);
        series.pool_fee = median.and_then(|median| {
            [1e-4, 5e-4, 3e-3, 1e-2].into_iter().find(|tier| (0.6..1.6).contains(&(median / tier)))
        });
        Ok(series)
    }
}

/// The series, if the text is a pool's.
pub(super) fn series(name: &str, text: &str, options: ReadOptions) -> Option<Result<Series, ParseError>> {
    let by_minute = Sheet::with("closeTick", text).map(|sheet| minutes(name, &sheet, options));
    by_minute.or_else(|| Sheet::with("sqrtPriceX96", text).map(|sheet| swaps(name, &sheet, options)))
}

fn minutes(name: &str, sheet: &Sheet<'_>, options: ReadOptions) -> Result<Series, ParseError> {
    let ticks = sheet.columns(["openTick", "lowestTick", "highestTick", "closeTick"])?;
    let amounts = sheet.columns(["inAmount0", "inAmount1", "currentLiquidity"])?;
    let (nets, mut one_way) = (sheet.columns(["netAmount0", "netAmount1"]).ok(), Vec::new());
    let mut rows = sheet.rows(options, |cells| {
        // A minute with no swap may have no ticks.
        if cells.text(ticks[3]).is_empty() {
            return Ok(Some(None));
        }
        let ([open, low, high, close], [first, second, liquidity]) =
            (ticks.map(|tick| cells.number(tick, TICKS)), amounts.map(|amount| cells.number(amount, UNITS)));
        let (ticks, paid) = ([open?, low?, high?, close?], [first?, second?]);
        if let Some(nets) = nets.filter(|_| {
            one_way.len() < *FEE_SAMPLES.end() && (paid[0] == 0.0) != (paid[1] == 0.0) && ticks[1] == ticks[2]
        }) {
            one_way
                .push((nets.map(|net| cells.number(net, -1e40..=1e40).unwrap_or(0.0)), [ticks[3] + 0.5; 2]));
        }
        Ok(Some(Some((ticks, paid, liquidity?))))
    })?;
    let (whole, mut notes) = (rows.len(), Vec::new());
    rows.dedup();
    notes.extend(
        (rows.len() < whole)
            .then(|| format!("{} left out as an exact repeat", count((whole - rows.len()) as u64, "row"))),
    );
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(ParseError::new(format!("it has two different rows for {}", pair[0].0)));
    }
    let first =
        rows.iter().find_map(|(_, row)| *row).ok_or_else(|| ParseError::new("has no rows of prices"))?;
    let (mut builder, mut last) = (Builder::new(Layout::find(options, first.0[3], &mut notes)?), None);
    one_way.into_iter().for_each(|(nets, ticks)| builder.note_fee(nets, ticks));
    for (time, row) in rows {
        let Some(([first, low, high, close], paid, liquidity)) =
            row.or(last.map(|(_, tick)| ([tick; 4], [0.0; 2], 0.0)))
        else {
            continue;
        };
        // A row's first tick is the one after its first swap, so the minute opened where the last had closed.
        let open = last.filter(|&(before, _)| time - before == MINUTE).map_or(first, |(_, tick)| tick);
        let (low, high) = (low.min(open).min(close), high.max(open).max(close));
        let leg = (paid != [0.0; 2]).then(|| builder.layout.leg([low, high + 1.0], paid, liquidity));
        builder.push(time, [open, low, high, close], Vec::from_iter(leg))?;
        last = Some((time, close));
    }
    builder.finish(name, notes)
}

fn swaps(name: &str, sheet: &Sheet<'_>, options: ReadOptions) -> Result<Series, ParseError> {
    let [kind, root, liquidity, first, second] =
        sheet.columns(["tx_type", "sqrtPriceX96", "total_liquidity", "amount0", "amount1"])?;
    let rows = sheet.rows(options, |cells| {
        if !cells.text(kind).eq_ignore_ascii_case("swap") {
            return Ok(None);
        }
        let [first, second] = [first, second].map(|amount| cells.number(amount, -1e40..=1e40));
        Ok(Some((
            cells.number(root, 4e9..=1.5e48)? / 2f64.powi(96),
            [first?, second?],
            cells.number(liquidity, UNITS)?,
        )))
    })?;
    let tick = |root: f64| 2.0 * libm::log(root) / libm::log1p(0.0001);
    let (mut notes, mut before) =
        (Vec::new(), rows.first().ok_or_else(|| ParseError::new("has no swaps"))?.1.0);
    let mut builder = Builder::new(Layout::find(options, tick(before), &mut notes)?);
    let minute = |time: Timestamp| Timestamp::from_unix(time.unix().div_euclid(60) * 60);
    for swaps in rows.chunk_by(|a, b| minute(a.0) == minute(b.0)) {
        let (time, open) = (minute(swaps[0].0), tick(before));
        while let Some(idle) = builder
            .bars
            .last()
            .map(|bar| bar.time + MINUTE)
            .filter(|&idle| idle < time && time - idle <= LONGEST_IDLE)
        {
            builder.push(idle, [open; 4], Vec::new())?;
        }
        let (mut ticks, mut legs) = ([open; 4], Vec::new());
        for &(_, (after, amounts, last_liquidity)) in swaps {
            // What came out bears no fee, so with the move it gives the mean liquidity over all the ticks crossed.
            let met = if amounts[1] < 0.0 {
                -amounts[1] / (before - after)
            } else {
                -amounts[0] / (1.0 / before - 1.0 / after)
            };
            let met = if met.is_finite() && met > 0.0 { met } else { last_liquidity };
            builder.note_fee(amounts, [ticks[3], tick(after)]);
            legs.push(builder.layout.leg(
                [ticks[3], tick(after)],
                amounts.map(|amount| amount.max(0.0)),
                met,
            ));
            (before, ticks) =
                (after, [open, ticks[1].min(tick(after)), ticks[2].max(tick(after)), tick(after)]);
        }
        builder.push(time, ticks, legs)?;
    }
    builder.finish(name, notes)
}
