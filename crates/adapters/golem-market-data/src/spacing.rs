//! How long a file's bars are, judged by the steps between them.

use std::collections::BTreeMap;

use golem_core::format::count;
use golem_core::{Span, Timestamp};
use golem_ta::Bar;

use crate::error::ParseError;

const ONE_LENGTH: &str = "a file holds bars of one length";
/// A run of equal gaps that idle spells would give less often than this is bars of another length.
const TOO_UNLIKELY: f64 = 1e-4;

pub(crate) fn day_of_month(time: Timestamp) -> i64 {
    let instant = jiff::Timestamp::from_second(time.unix()).unwrap_or_default();
    jiff::tz::Offset::UTC.to_datetime(instant).day().into()
}

/// The shortest step that is common. The commonest would be wrong for a thin market with many idle bars,
/// and the shortest of all for a file with one stray row.
pub(crate) fn interval(bars: &[Bar]) -> Span {
    let mut steps = BTreeMap::<Span, usize>::new();
    for (step, run) in runs(bars) {
        *steps.entry(step).or_default() += run.len();
    }
    let most = steps.values().copied().max().unwrap_or(0);
    let step = steps.into_iter().find(|&(_, times)| times * 4 >= most).map_or(Span::HOUR, |(step, _)| step);
    let is_monthly =
        step >= Span::days(28) && bars.iter().all(|bar| day_of_month(bar.time) == day_of_month(bars[0].time));
    if is_monthly {
        Span::from_seconds(step.over(Span::MONTH).round() as i64 * Span::MONTH.seconds())
    } else {
        step
    }
}

/// Each run of bars that are followed by the same step.
fn runs(mut bars: &[Bar]) -> impl Iterator<Item = (Span, &[Bar])> {
    std::iter::from_fn(move || {
        let step = bars.get(1)?.time - bars[0].time;
        let length = bars.windows(2).take_while(|pair| pair[1].time - pair[0].time == step).count();
        let (run, rest) = bars.split_at(length);
        bars = rest;
        Some((step, run))
    })
}

/// Refuses bars of more than one length. Returns a note on a few that are off the grid.
pub(crate) fn check(bars: &[Bar], interval: Span) -> Result<Option<String>, ParseError> {
    if interval.seconds() == 1 && bars[0].time.unix() >= 2_000_000_000 {
        return Err(ParseError::new("its times look like YYYYMMDDHH, which cannot be told from Unix times")
            .help("write them like 2024-03-01 14:00"));
    }
    let (mut early, mut first_early) = (0, None);
    for (step, run) in runs(bars) {
        let length = step.over(interval);
        if length < 0.9 {
            early += run.len();
            first_early = first_early.or(Some(run[0].time + step));
        } else if length > 1.5 {
            // However thin a market is, no more of its steps than this have one given length.
            let chance = (1.0 / (std::f64::consts::E * (length - 1.0))).min(0.25);
            if run.len() >= 4 && bars.len() as f64 * libm::pow(chance, run.len() as f64) < TOO_UNLIKELY {
                let (longer, from) = (count(run.len() as u64, "bar"), run[0].time);
                let message = format!(
                    "it has bars of two lengths: {longer} of {step} from {from}, and others of {interval}"
                );
                return Err(ParseError::new(message).help(ONE_LENGTH));
            }
        }
    }
    let Some(time) = first_early else { return Ok(None) };
    let complaint = format!(
        "{} began less than {interval} after the one before, the first at {time}",
        count(early as u64, "bar")
    );
    // An exchange that restarts after an outage can leave a few bars off the grid.
    if early > (bars.len() / 100).max(3) {
        Err(ParseError::new(complaint).help(ONE_LENGTH))
    } else {
        Ok(Some(complaint))
    }
}
