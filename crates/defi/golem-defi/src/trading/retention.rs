//! How many past bars a tunable strategy keeps, so that a dream can fill other windows from them.

use golem_core::Span;
use golem_core::format::count;

use crate::strategy::{Diagnostic, Strategy};

/// Kept beyond the longest window, to judge a tuning on.
pub(super) const JUDGED: usize = 2_000;
/// Bars are kept in memory and in each checkpoint.
const LONGEST_WINDOW: usize = 50_000;

pub(super) fn bars_to_keep(strategy: &Strategy, interval: Span) -> Result<usize, Diagnostic> {
    if let Some(knob) = strategy.knobs(interval).iter().find(|knob| knob.values.len() < 2) {
        let complaint =
            format!("the range of `{}` holds no other whole number of {interval} bars", knob.name);
        return Err(strategy.about_ranges(complaint, "widen it, or use data with shorter bars"));
    }
    match strategy.longest.over(interval).ceil() as usize {
        _ if !strategy.is_tunable() => Ok(0),
        window @ ..=LONGEST_WINDOW => Ok(window + 1 + JUDGED),
        _ => {
            let (most, longest) = (count(LONGEST_WINDOW as u64, "bar"), strategy.longest);
            let complaint = format!(
                "a tunable strategy's windows may have {most} of {interval}, and one could be {longest}"
            );
            Err(strategy.about_ranges(complaint, "use shorter windows or longer bars, or remove [tunable]"))
        }
    }
}
