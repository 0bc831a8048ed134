//! A Uniswap V3 pool's history, by the minute, swap by swap or in snapshots, as bars with what traded in each.

use std::collections::HashMap;

use golem_core::format::count;
use golem_core::{Price, Span, Timestamp, Token};
use golem_portfolio::Market;
use golem_ta::{Activity, Bar, Leg, Volume};

use super::document::Document;
use super::options::ReadOptions;
use super::repairs;
use super::sheet::Sheet;
use super::timing::{self, Stamp};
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
    fn find(options: &ReadOptions, tick: f64, notes: &mut Vec<String>) -> Result<Self, ParseError> {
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

    /// What the amounts of the first and the second token must be multiplied by to count smallest units. Only
    /// whole tokens have fractions.
    fn scales(
        self,
        amounts: impl Iterator<Item = [f64; 2]> + Clone,
        tick: f64,
        notes: &mut Vec<String>,
    ) -> Result<[f64; 2], ParseError> {
        let mut tokens = [self.market.base, self.market.quote];
        tokens.rotate_left(usize::from(!self.is_base_first));
        let column =
            |at: usize| amounts.clone().map(move |amounts| amounts[at].abs()).filter(|amount| *amount > 0.0);
        let scales = [0, 1].map(|at| {
            if column(at).all(|amount| amount.fract() == 0.0) {
                return 1.0;
            }
            notes
                .push(format!("its amounts of {} have fractions, and were read as whole tokens", tokens[at]));
            10f64.powi(tokens[at].decimals().into())
        });
        // Over many swaps, about as much is paid in of one token as of the other.
        let [first, second] = [0, 1].map(|at| column(at).sum::<f64>() * scales[at]);
        let ratio = first * libm::pow(1.0001, tick) / second;
        if (0..2).all(|at| column(at).count() >= 10) && !(1e-4..1e4).contains(&ratio) {
            return Err(ParseError::new("its two tokens' amounts are not in the same kind of unit")
                .help("give each in the token's smallest unit, such as wei"));
        }
        Ok(scales)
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
    /// The last liquidity above zero that a bar closed with, in whole tokens.
    liquidity: Option<f64>,
    /// Few ticks are ever visited, and rounding one to a decimal is slow.
    prices: HashMap<u64, Price>,
    /// The share of what was paid in that each of the first swaps seems to have lost as a fee.
    fees: Vec<f64>,
}

impl Builder {
    fn new(layout: Layout) -> Self {
        Self {
            layout,
            bars: Vec::new(),
            activity: Vec::new(),
            liquidity: None,
            prices: HashMap::new(),
            fees: Vec::new(),
        }
    }

    /// `ticks` are the first, the lowest, the highest and the last. `liquidity` is the pool's own number at the close.
    fn push(
        &mut self,
        time: Timestamp,
        ticks: [f64; 4],
        legs: Vec<Leg>,
        liquidity: f64,
    ) -> Result<(), ParseError> {
        let mut price = |tick: f64| match self.prices.get(&tick.to_bits()) {
            Some(&price) => Ok(price),
            None => Price::nearest(self.layout.price(tick), 10)
                .inspect(|&price| _ = self.prices.insert(tick.to_bits(), price))
                .map_err(|error| ParseError::new(format!("the price at {time} {error}"))),
        };
        let [open, one, other, close] =
            [price(ticks[0])?, price(ticks[1])?, price(ticks[2])?, price(ticks[3])?];
        let [high, low] = if self.layout.is_base_first { [other, one] } else { [one, other] };
        let volume = legs.iter().fold(0.0, |sum, leg| sum + leg.paid[0] + leg.paid[1] / close.to_f64());
        let at_close =
            Some(liquidity / self.layout.market.liquidity_unit()).filter(|liquidity| *liquidity > 0.0);
        let liquidity = self.liquidity.or(at_close);
        self.liquidity = at_close.or(self.liquidity);
        self.bars.push(Bar::new(time, [open, high, low, close]).with_volume(Volume::new(volume)));
        self.activity.push(Activity { legs: Some(legs), liquidity, ..Activity::default() });
        Ok(())
    }

    /// Takes the net tokens of a move one way between two ticks, whose mean price is known.
    fn note_fee(&mut self, [first, second]: [f64; 2], ticks: [f64; 2]) {
        if self.fees.len() < *FEE_SAMPLES.end() && first * second < 0.0 {
            let kept = -second / first / libm::pow(1.0001, ticks[0].midpoint(ticks[1]));
            self.fees.push(1.0 - if first > 0.0 { kept } else { 1.0 / kept });
        }
    }

    fn finish(mut self, name: &str, mut notes: Vec<String>) -> Result<Series, ParseError> {
        repairs::name_jumps(&self.bars, &mut notes);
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
pub(super) fn series(
    name: &str,
    document: &Document<'_>,
    options: &ReadOptions,
) -> Option<Result<Series, ParseError>> {
    let read = match Sheet::with("closeTick", document.text) {
        Some(sheet) => minutes(name, &sheet, options),
        None => match Sheet::with("sqrtPriceX96", document.text)? {
            sheet if sheet.column("amount0").is_ok() => swaps(name, &sheet, options),
            sheet => snapshots(name, &sheet, options),
        },
    };
    Some(read.map(|mut series| {
        series.notes.extend(document.selection.notes.iter().cloned());
        series.is_one_of_several = document.selection.is_of_several;
        series
    }))
}

/// The tick of the square root of a price in the pool's own units.
fn tick(root: f64) -> f64 {
    2.0 * libm::log(root) / libm::log1p(0.0001)
}

fn whole_liquidity(liquidity: f64) -> Result<f64, ParseError> {
    if liquidity.fract() != 0.0 {
        return Err(ParseError::new(format!("the liquidity {liquidity} is not in the pool's own unit"))
            .help("give the whole number that the pool's `liquidity()` returns"));
    }
    Ok(liquidity)
}

/// A pool's price and liquidity, read from time to time. It says nothing of what was traded.
fn snapshots(name: &str, sheet: &Sheet<'_>, options: &ReadOptions) -> Result<Series, ParseError> {
    let [root, liquidity] = sheet.columns(["sqrtPriceX96", "liquidity"])?;
    let mut rows = sheet.rows(options, |cells| {
        let root = cells.number(root, 4e9..=1.5e48)? / 2f64.powi(96);
        Ok(Some((tick(root), whole_liquidity(cells.number(liquidity, UNITS)?)?)))
    })?;
    rows.dedup_by_key(|row| row.0);
    let mut notes = Vec::new();
    let first = rows.first().ok_or_else(|| ParseError::new("has no rows of prices"))?;
    let mut builder = Builder::new(Layout::find(options, first.1.0, &mut notes)?);
    for &(time, (tick, liquidity)) in &rows {
        builder.push(time, [tick; 4], Vec::new(), liquidity)?;
    }
    let mut bars = Vec::from_iter(builder.bars.iter().map(|bar| bar.with_volume(Volume::UNKNOWN)));
    timing::settle(&mut bars, Stamp::Snapshot, false, &mut notes)?;
    repairs::name_jumps(&bars, &mut notes);
    let mut series = Series::new(name, bars, notes)?;
    repairs::open_at_last_close(&mut series.bars, series.interval);
    let half = Span::from_seconds(series.interval.seconds() / 2);
    let activity = series.bars.iter().map(|bar| {
        // The first snapshot after the open is the bar's close, and has the liquidity of the one before it.
        let close = rows.partition_point(|row| row.0 < bar.time + half).min(rows.len() - 1);
        Activity { liquidity: builder.activity[close].liquidity, ..Activity::default() }
    });
    let activity = activity.collect();
    Ok(series.with_activity(activity))
}

fn minutes(name: &str, sheet: &Sheet<'_>, options: &ReadOptions) -> Result<Series, ParseError> {
    let ticks = sheet.columns(["openTick", "lowestTick", "highestTick", "closeTick"])?;
    let amounts = sheet.columns(["inAmount0", "inAmount1", "currentLiquidity"])?;
    let (nets, mut one_way) = (sheet.columns(["netAmount0", "netAmount1"]).ok(), Vec::new());
    let mut rows = sheet.rows(options, |cells| {
        // A minute with no swap may have no ticks.
        if cells.is_missing(ticks[3]) {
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
        Ok(Some(Some((ticks, paid, whole_liquidity(liquidity?)?))))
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
    let amounts = rows.iter().filter_map(|(_, row)| row.map(|(_, paid, _)| paid));
    let scales = builder.layout.scales(amounts, first.0[3], &mut notes)?;
    one_way.into_iter().for_each(|(nets, ticks)| builder.note_fee(nets, ticks));
    for (time, row) in rows {
        let Some(([first, low, high, close], paid, liquidity)) =
            row.or(last.map(|(_, tick)| ([tick; 4], [0.0; 2], 0.0)))
        else {
            continue;
        };
        // A row's first tick is the one after its first swap, so the minute opened where the last had closed.
        let open = last.filter(|&(before, _)| time - before == MINUTE).map_or(first, |(_, tick)| tick);
        let paid = [0, 1].map(|at| paid[at] * scales[at]);
        let (low, high) = (low.min(open).min(close), high.max(open).max(close));
        let leg = (paid != [0.0; 2]).then(|| builder.layout.leg([low, high + 1.0], paid, liquidity));
        builder.push(time, [open, low, high, close], Vec::from_iter(leg), liquidity)?;
        last = Some((time, close));
    }
    builder.finish(name, notes)
}

fn swaps(name: &str, sheet: &Sheet<'_>, options: &ReadOptions) -> Result<Series, ParseError> {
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
            whole_liquidity(cells.number(liquidity, UNITS)?)?,
        )))
    })?;
    let (mut notes, mut before) =
        (Vec::new(), rows.first().ok_or_else(|| ParseError::new("has no swaps"))?.1.0);
    let mut builder = Builder::new(Layout::find(options, tick(before), &mut notes)?);
    let scales = builder.layout.scales(rows.iter().map(|(_, swap)| swap.1), tick(before), &mut notes)?;
    let minute = |time: Timestamp| Timestamp::from_unix(time.unix().div_euclid(60) * 60);
    for swaps in rows.chunk_by(|a, b| minute(a.0) == minute(b.0)) {
        let (time, open) = (minute(swaps[0].0), tick(before));
        while let Some(idle) = builder
            .bars
            .last()
            .map(|bar| bar.time + MINUTE)
            .filter(|&idle| idle < time && time - idle <= LONGEST_IDLE)
        {
            builder.push(idle, [open; 4], Vec::new(), 0.0)?;
        }
        let (mut ticks, mut legs) = ([open; 4], Vec::new());
        for &(_, (after, amounts, last_liquidity)) in swaps {
            let amounts = [0, 1].map(|at| amounts[at] * scales[at]);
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
        builder.push(time, ticks, legs, swaps[swaps.len() - 1].1.2)?;
    }
    builder.finish(name, notes)
}
