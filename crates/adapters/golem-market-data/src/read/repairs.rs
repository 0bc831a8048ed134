//! Faults that show only when bars are seen side by side. Each is mended where that is safe, and always noted.

use golem_core::format::count;
use golem_core::{Price, Span, Timestamp};
use golem_ta::{Bar, Volume};

use super::columns::VolumeUnit;
use crate::spacing;

/// A price this many times its neighbours on both sides, or this much smaller, was never traded at.
const BAD_TICK: f64 = 8.0;
/// The most bars in a row that are taken for one bad tick.
const LONGEST_BAD_RUN: usize = 3;
/// A thin book can be swept far for an instant, so a high or a low must be further out than that to be cut off.
const BAD_WICK: f64 = 50.0;
/// A close this many times the last, or this much smaller, is more often a slip than a market.
const SUSPICIOUS_JUMP: f64 = 20.0;
const SPLITS: [f64; 17] = [2., 3., 4., 5., 6., 7., 8., 10., 15., 20., 25., 30., 50., 100., 1e3, 1e4, 1e6];
/// No market trades this much of its quote token in a day, so a volume that implies it is already in that token.
const IMPOSSIBLE_TURNOVER: f64 = 5e12;
/// How many splits and jumps are named one by one.
const MOST_NAMED: usize = 5;

/// How many times the larger price is the smaller.
#[inline]
fn apart(one: Price, other: Price) -> f64 {
    let (one, other) = (one.to_f64(), other.to_f64());
    one.max(other) / one.min(other)
}

/// Stretches the range to hold the open and close, and says whether it had to.
pub(super) fn widen(bar: &mut Bar) -> bool {
    let before = (bar.high, bar.low);
    for price in [bar.open, bar.close] {
        let value = price.to_f64();
        bar.high = if value > bar.high.to_f64() { price } else { bar.high };
        bar.low = if value < bar.low.to_f64() { price } else { bar.low };
    }
    (bar.high, bar.low) != before
}

/// Whether `later` is the same candle as `earlier`, fetched again when more had traded.
pub(super) fn completes(later: &Bar, earlier: &Bar) -> bool {
    let volumes = later.volume.get().zip(earlier.volume.get());
    later.open == earlier.open
        && later.high.to_f64() >= earlier.high.to_f64()
        && later.low.to_f64() <= earlier.low.to_f64()
        && volumes.is_none_or(|(later, earlier)| later >= earlier)
}

/// These markets never close, so a bar opens where the last one ended. After a gap that is not known, and
/// the bar keeps its own close as its open.
pub(super) fn open_at_last_close(bars: &mut [Bar], step: Span) {
    for at in 1..bars.len() {
        if (bars[at].time - bars[at - 1].time).over(step) < 1.5 {
            bars[at].open = bars[at - 1].close;
            widen(&mut bars[at]);
        }
    }
}

/// Uniswap's subgraph has given each day's open as its close too. The true close is then the next open.
pub(super) fn close_at_next_open(bars: &mut Vec<Bar>, notes: &mut Vec<String>) {
    if bars.len() < 5 || bars.iter().any(|bar| bar.open != bar.close) {
        return;
    }
    // If so, each bar's range holds the next open, and reaches further on that side.
    let reaches_next = |pair: &&[Bar]| {
        let [open, high, low, next] =
            [pair[0].open, pair[0].high, pair[0].low, pair[1].open].map(Price::to_f64);
        let lean = (high - open) - (open - low);
        (low..=high).contains(&next) && lean.abs() > (high - low) / 20.0 && lean * (next - open) > 0.0
    };
    if bars.windows(2).filter(reaches_next).count() * 5 < (bars.len() - 1) * 3 {
        let has_ranges = bars.iter().filter(|bar| bar.high != bar.low).count() * 2 > bars.len();
        notes.extend(has_ranges.then(|| "every close equals its own open; check the file's source".into()));
        return;
    }
    let step = spacing::interval(bars);
    for at in 1..bars.len() {
        if (bars[at].time - bars[at - 1].time).over(step) < 1.5 {
            bars[at - 1].close = bars[at].open;
            widen(&mut bars[at - 1]);
        }
    }
    bars.pop();
    notes.push(
        "every close equals its own open, so the next bar's open was taken as the true close, and the last row left out"
            .into(),
    );
}

/// Leaves out bars at a price that the next ones take back. A fall that lasts is a market's own, and stays.
pub(super) fn drop_bad_ticks(bars: &mut Vec<Bar>, notes: &mut Vec<String>) {
    let mut first: Option<(Timestamp, Price, Price)> = None;
    let (rows, mut kept) = (bars.len(), 1);
    for at in 1..rows {
        let (bar, level) = (bars[at], bars[kept - 1].close);
        let is_back = |bar: &Bar| apart(bar.close, level) < 2.0;
        let wild = [bar.close, bar.open].into_iter().find(|&price| apart(price, level) >= BAD_TICK);
        match wild.filter(|_| bars[at..].iter().take(LONGEST_BAD_RUN + 1).any(is_back)) {
            Some(price) => first = first.or(Some((bar.time, price, level))),
            None => {
                bars[kept] = bar;
                kept += 1;
            }
        }
    }
    bars.truncate(kept);
    notes.extend(first.map(|(time, price, level)| {
        let rows = count((rows - kept) as u64, "row");
        format!("{rows} left out as a bad tick: at {time} the price jumps from {level} to {price}, and comes straight back")
    }));
}

/// Cuts off a high or a low that is out of all proportion to its bar.
pub(super) fn cut_bad_wicks(bars: &mut [Bar], notes: &mut Vec<String>) {
    let (mut first, mut cut) = (None, 0);
    for bar in bars.iter_mut().filter(|bar| bar.high.to_f64() >= BAD_WICK * bar.low.to_f64()) {
        let body = golem_ta::Ohlc::between(bar.open, bar.close);
        for (wick, end) in [(&mut bar.high, body.high), (&mut bar.low, body.low)] {
            if apart(*wick, end) >= BAD_WICK {
                first = first.or(Some((bar.time, *wick, end)));
                *wick = end;
                cut += 1;
            }
        }
    }
    notes.extend(first.map(|(time, wick, end)| {
        format!("{} cut off as a bad tick: at {time} a bar at {end} reaches {wick}", count(cut, "wick"))
    }));
}

/// Names each lasting jump that looks like a split or a change of unit. The prices cannot tell one from a crash.
pub(super) fn name_jumps(bars: &[Bar], notes: &mut Vec<String>) {
    let describe = |pair: &[Bar]| {
        let (before, after) = (pair[0].close, pair[1]);
        // Within a bar, only a larger jump is worth naming: real markets have halved in one.
        let is_lasting_gap = apart(before, after.open) >= 1.9 && apart(after.open, after.close) < 1.3;
        let (price, least) = if is_lasting_gap { (after.open, 1.9) } else { (after.close, 4.5) };
        let times = apart(before, price);
        let is_near = |split: &f64| (times / split - 1.0).abs() < 0.04;
        let split = if times < least { None } else { SPLITS.into_iter().find(is_near) };
        let Some(split) = split else {
            return (apart(before, after.close) >= SUSPICIOUS_JUMP).then(|| {
                format!("the close jumps from {before} to {} at {}; check that row", after.close, after.time)
            });
        };
        let kind = match price.to_f64() < before.to_f64() {
            true => format!("split of {split} for 1"),
            false => format!("reverse split of 1 for {split}"),
        };
        Some(format!(
            "the price jumps from {before} to {price} at {}, as in a {kind}; if it was one, the result is wrong, so use adjusted prices",
            after.time
        ))
    };
    notes.extend(bars.windows(2).filter_map(describe).take(MOST_NAMED));
}

/// Puts each volume in base tokens.
pub(super) fn count_volume_in_base(bars: &mut [Bar], mut unit: VolumeUnit, notes: &mut Vec<String>) {
    if !bars.iter().any(|bar| bar.volume.get() > Some(0.0)) {
        // Vendors that have no volume write zeros.
        bars.iter_mut().for_each(|bar| bar.volume = Volume::UNKNOWN);
        return;
    }
    let recent = &bars[bars.len().saturating_sub(100)..];
    let days = spacing::interval(recent).over(Span::DAY);
    let is_impossible = |bar: &&Bar| {
        bar.volume.get().is_some_and(|volume| volume * bar.close.to_f64() > IMPOSSIBLE_TURNOVER * days)
    };
    if unit == VolumeUnit::Base && recent.iter().filter(is_impossible).count() * 2 > recent.len() {
        notes.push("its volume is too large to count tokens, and was taken to count money".into());
        unit = VolumeUnit::Quote;
    }
    let share = match unit {
        VolumeUnit::Base => return,
        VolumeUnit::Quote => 1.0,
        VolumeUnit::QuoteInADay => days,
    };
    for bar in bars {
        bar.volume = bar.volume.get().map(|money| money * share / bar.close.to_f64()).into();
    }
}
