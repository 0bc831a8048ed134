//! Tells an owner, before they sign, what a Golem does when its grant ends.

use golem_core::format::duration;
use golem_custody::{Grant, GrantKind};
use golem_defi::Strategy;
use golem_runtime::settlement_time;

const FOR_ANY_STRATEGY: &str =
    "it closes any range or loan, and sells its tokens if its strategy has a stop, an exit or a loss limit";

/// What will happen, and when.
pub(crate) fn describe_ending(grant: &Grant, strategy: Option<&Strategy>) -> String {
    let ahead = settlement_time(grant.expiry() - grant.issued());
    let action = strategy.map_or(FOR_ANY_STRATEGY.into(), Strategy::end_of_line);
    let afterwards = match grant.kind() {
        GrantKind::Account => " What it has then stays in your trading account until you revoke or withdraw.",
        GrantKind::Cage => "",
        GrantKind::Float | GrantKind::Permit => " It then sends everything back to you.",
    };
    format!(
        "unless you renew, the Golem stops at {} UTC, {} before the grant ends: {action}.{afterwards} It must be running to do that, and does the same sooner if its credit or its hosting runs out.",
        (grant.expiry() - ahead).minute(),
        duration(ahead)
    )
}
