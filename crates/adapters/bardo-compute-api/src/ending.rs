//! When a hosted Golem settles, and how long its grant has to last for that.

use golem_core::Span;
use golem_core::format::duration;

/// The time that a live Golem with a position has to settle: before its hosting ends, or after it is destroyed.
pub const SETTLEMENT_TIME: Span = Span::from_seconds(300);

/// By how much a grant outlasts the hosting that it is given for. The paid time starts only after the grant is signed.
const GRANT_MARGIN: Span = Span::HOUR;

/// What happens when the paid time runs out. `fate` is a clause that says what its strategy does at the end of its line.
pub fn describe_hosting_end(fate: &str, is_live: bool) -> String {
    let when = match is_live {
        true => format!("{} before its paid time ends", duration(SETTLEMENT_TIME)),
        false => "as its paid time ends".into(),
    };
    format!("unless it is extended, {when} {fate}. It dies with no successor, and its machine goes.")
}

/// How long a grant lasts that is to end with this much hosting.
pub fn grant_length(hosting: Span) -> Span {
    Span::from_seconds(hosting.seconds().saturating_add(GRANT_MARGIN.seconds()))
}
