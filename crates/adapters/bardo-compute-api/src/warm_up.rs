//! How much history a service gives a Golem, and so which tick suits a strategy's windows.

use golem_core::Span;

/// The most bars of one market that a machine is given.
pub const MOST_HISTORY_BARS: usize = 40_000;

/// The lengths of bar that history is kept in, in seconds.
const BAR_LENGTHS: [i64; 6] = [1, 60, 300, 900, 3_600, 86_400];

/// The longest bars of history that make up a tick, and how many of them do.
pub fn history_bars_for(tick: Span) -> (Span, usize) {
    let length = BAR_LENGTHS.into_iter().rfind(|length| tick.seconds() % length == 0).unwrap_or(1);
    (Span::from_seconds(length), (tick.seconds() / length) as usize)
}

/// The shortest tick, from `usual` up, at which history can fill a strategy's windows. `longest_window` gives the
/// ticks in its longest, or `None` if it cannot run at that tick.
pub fn fitting_tick(usual: Span, longest_window: impl Fn(Span) -> Option<usize>) -> Option<Span> {
    let longer = BAR_LENGTHS.into_iter().map(Span::from_seconds).filter(|tick| *tick > usual);
    let fits = |tick: &Span| {
        longest_window(*tick)
            .is_some_and(|ticks| ticks.saturating_mul(history_bars_for(*tick).1) < MOST_HISTORY_BARS)
    };
    std::iter::once(usual).chain(longer).find(fits)
}
