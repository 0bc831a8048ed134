//! Turns the times that a file gives into the times at which its bars open.

use std::f64::consts::TAU;

use golem_core::format::count;
use golem_core::{Span, Timestamp};
use golem_ta::Bar;

use crate::error::ParseError;
use crate::spacing::{self, day_of_month};

const HOUR: i64 = Span::HOUR.seconds();
const DAY: i64 = Span::DAY.seconds();
/// The lengths, in seconds, that people take snapshots at.
const USUAL_STEPS: [i64; 18] = [
    5,
    10,
    15,
    30,
    60,
    120,
    180,
    300,
    600,
    900,
    1_800,
    HOUR,
    2 * HOUR,
    4 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    7 * DAY,
];
/// No time zone is further ahead of UTC.
const FURTHEST_ZONE: Span = Span::from_seconds(14 * HOUR);

/// What a row's time marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stamp {
    #[default]
    Open,
    Close,
    /// The instant at which a single price was taken. That is the close of the period before, give or take a delay.
    Snapshot,
}

/// The bars must be in order, with no time repeated, and stay so.
pub(super) fn settle(
    bars: &mut Vec<Bar>,
    mut stamp: Stamp,
    has_open: bool,
    notes: &mut Vec<String>,
) -> Result<(), ParseError> {
    if bars.len() < 2 {
        return Ok(());
    }
    if stamp != Stamp::Snapshot && round_up_last_instants(bars, notes) {
        stamp = Stamp::Close;
    }
    if !align_months(bars, &mut stamp, notes) {
        drop_unfinished(bars, notes);
        let step = regular_step(bars);
        if step.is_none() || stamp == Stamp::Snapshot {
            let is_snapped = snap(bars, step, has_open, notes)?;
            stamp = if is_snapped && !has_open { Stamp::Snapshot } else { stamp };
        }
    }
    notes.push(match stamp {
        Stamp::Open => return Ok(()),
        Stamp::Close => {
            "its times are those at which the bars close, so each bar opens one bar earlier".into()
        }
        Stamp::Snapshot => {
            "each price was taken at an instant, so it is the close of the bar before that".into()
        }
    });
    let back = Span::from_seconds(-spacing::interval(bars).seconds());
    bars.iter_mut().for_each(|bar| bar.time = bar.time.after(back));
    Ok(())
}

fn leave_out_last(bars: &mut Vec<Bar>, notes: &mut Vec<String>) {
    notes.extend(
        bars.pop().map(|last| format!("left out the last row, of {}, whose bar had not ended", last.time)),
    );
}

/// All but the last row, which may be of a bar that had not ended, if enough are left to judge by.
fn finished(bars: &[Bar]) -> &[Bar] {
    &bars[..bars.len() - usize::from(bars.len() > 3)]
}

/// Moves times such as 23:59:59 or 23:59 on to the boundary. Returns whether the file's are such.
fn round_up_last_instants(bars: &mut Vec<Bar>, notes: &mut Vec<String>) -> bool {
    for (short, unit) in [(1, 60), (60, HOUR)] {
        let is_short = |bar: &Bar| (bar.time.unix() + short) % unit == 0;
        if finished(bars).iter().all(is_short) {
            if !bars.last().is_some_and(is_short) {
                leave_out_last(bars, notes);
            }
            bars.iter_mut().for_each(|bar| bar.time = bar.time + Span::from_seconds(short));
            return true;
        }
    }
    false
}

/// Moves monthly bars to the first of their month. Returns whether the bars are monthly.
fn align_months(bars: &mut Vec<Bar>, stamp: &mut Stamp, notes: &mut Vec<String>) -> bool {
    if finished(bars).windows(2).any(|pair| pair[1].time - pair[0].time < Span::days(25)) {
        return false;
    }
    // A month is labelled by its first day in some zone, by its first trading day, or by its last.
    let labellings = [(FURTHEST_ZONE, 1..=1), (Span::default(), 1..=4), (Span::default(), 26..=31)];
    for (ahead, days) in labellings {
        let fits = |bar: &Bar| days.contains(&day_of_month(bar.time + ahead));
        if !finished(bars).iter().all(fits) {
            continue;
        }
        let first_of_month = |time: Timestamp| {
            Timestamp::from_unix(((time + ahead).unix() / DAY - day_of_month(time + ahead) + 1) * DAY)
        };
        let (before, last) = (bars[bars.len() - 2], bars[bars.len() - 1]);
        if !fits(&last) || first_of_month(last.time) == first_of_month(before.time) {
            leave_out_last(bars, notes);
        }
        if bars.iter().any(|bar| bar.time != first_of_month(bar.time)) {
            notes.push("each monthly bar was dated the first of its month".into());
        }
        bars.iter_mut().for_each(|bar| bar.time = first_of_month(bar.time));
        bars.dedup_by_key(|bar| bar.time);
        *stamp = if days.contains(&1) { *stamp } else { Stamp::Open };
        return true;
    }
    spacing::interval(bars).months().is_some()
}

/// How many seconds a step is from a whole number of bars. A change of the clocks counts as none.
fn misfit(pair: &[Bar], interval: i64) -> i64 {
    let step = (pair[1].time - pair[0].time).seconds();
    let misfit = if step == interval { 0 } else { (step % interval).min(interval - step % interval) };
    if interval >= DAY && misfit == HOUR && step > HOUR { 0 } else { misfit }
}

/// The length of a bar in seconds, if nearly every step is a whole number of them.
fn regular_step(bars: &[Bar]) -> Option<i64> {
    let interval = spacing::interval(bars).seconds();
    let off = bars.windows(2).filter(|pair| misfit(pair, interval) > 0).count();
    (off * 5 < bars.len()).then_some(interval)
}

/// Vendors end an export with the price of the moment, under the time of the moment.
fn drop_unfinished(bars: &mut Vec<Bar>, notes: &mut Vec<String>) {
    let recent = &bars[bars.len().saturating_sub(200)..];
    let (earlier, ending) = (&recent[..recent.len() - 1], &recent[recent.len() - 2..]);
    let step = Some(earlier).filter(|earlier| earlier.len() >= 2).and_then(regular_step);
    let is_off = |step: i64| {
        misfit(ending, step) * 100 > step || (ending[1].time - ending[0].time).seconds() * 2 < step
    };
    // In a short file of a thin market, a time on the hour is likelier a bar than a moment.
    let is_doubtful = earlier.len() < 5 && ending[1].time.unix() % HOUR == 0;
    if !is_doubtful && step.is_some_and(|step| USUAL_STEPS.contains(&step) && is_off(step)) {
        leave_out_last(bars, notes);
    }
}

/// How many seconds past the epoch's own boundaries the rows are meant to fall, as where a day starts at 16:00.
fn phase(bars: &[Bar], step: i64) -> i64 {
    let angles = bars.iter().map(|bar| TAU * (bar.time.unix() % step) as f64 / step as f64);
    let (sine, cosine) =
        angles.fold((0.0, 0.0), |sum, angle| (sum.0 + libm::sin(angle), sum.1 + libm::cos(angle)));
    if libm::hypot(sine, cosine) < bars.len() as f64 / 2.0 {
        return 0;
    }
    let unit = [DAY, HOUR].into_iter().find(|unit| step >= 6 * unit).unwrap_or((step / 2).max(1));
    (libm::atan2(sine, cosine) / TAU * step as f64 / unit as f64).round() as i64 * unit
}

/// The usual step that rows at uneven times were meant to have.
fn intended_step(bars: &[Bar]) -> Option<i64> {
    let mut steps = Vec::from_iter(bars.windows(2).map(|pair| (pair[1].time - pair[0].time).seconds()));
    let middle = steps.len() / 2;
    let median = *steps.select_nth_unstable(middle).1;
    USUAL_STEPS.into_iter().find(|step| (median - step).abs() * 10 <= *step)
}

/// Moves each row to the nearest boundary of its step. Returns whether there is such a step.
fn snap(
    bars: &mut Vec<Bar>,
    step: Option<i64>,
    has_open: bool,
    notes: &mut Vec<String>,
) -> Result<bool, ParseError> {
    let uneven = || {
        ParseError::new("its rows are not evenly spaced in time")
            .help("a file holds bars of one length; resample trades or ticks into bars first")
    };
    // Candles on whole minutes are where their vendor meant them to be, and a few rows show no pattern.
    if (has_open || (step.is_none() && bars.len() < 10)) && bars.iter().all(|bar| bar.time.unix() % 60 == 0) {
        return Ok(false);
    }
    let Some(step) = step.filter(|step| step % 60 == 0).or_else(|| intended_step(bars)) else {
        return if step.is_none() && bars.len() >= 10 { Err(uneven()) } else { Ok(false) };
    };
    let phase = phase(bars, step);
    let slot = |bar: &Bar| (bar.time.unix() - phase + step / 2).div_euclid(step) * step + phase;
    let delay = |bar: &Bar| (bar.time.unix() - slot(bar)).abs();
    let longest_delay = |bars: &[Bar]| bars.iter().map(delay).max().unwrap_or(0);
    if bars.len() > 2 && delay(&bars[bars.len() - 1]) > longest_delay(&bars[..bars.len() - 1]) + step / 20 {
        leave_out_last(bars, notes);
    }
    let nearest = |rows: &[Bar]| rows.iter().copied().min_by_key(delay);
    let kept = Vec::from_iter(bars.chunk_by(|one, other| slot(one) == slot(other)).filter_map(nearest));
    let surplus = bars.len() - kept.len();
    if surplus > 1 + bars.len() / 20 {
        return Err(uneven());
    }
    let (length, moved) = (Span::from_seconds(step), Span::from_seconds(longest_delay(&kept)));
    if moved.seconds() > 0 {
        notes.push(format!("its times were rounded to bars of {length}, by up to {moved}"));
    }
    if surplus > 0 {
        notes.push(format!("{} left out, since another is nearer to its time", count(surplus as u64, "row")));
    }
    *bars = kept.iter().map(|bar| Bar { time: Timestamp::from_unix(slot(bar)), ..*bar }).collect();
    Ok(true)
}
