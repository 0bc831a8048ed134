//! When a hosted Golem settles, and how long its grant has to last for that.

use golem_core::Span;

/// The time that a live Golem with a position has to settle: before its hosting ends, or after it is destroyed.
pub const SETTLEMENT_TIME: Span = Span::from_seconds(300);

/// By how much a grant outlasts the hosting that it is given for. The paid time starts only after the grant is signed.
const GRANT_MARGIN: Span = Span::HOUR;

/// How long a grant lasts that is to end with this much hosting.
pub fn grant_length(hosting: Span) -> Span {
    Span::from_seconds(hosting.seconds().saturating_add(GRANT_MARGIN.seconds()))
}
