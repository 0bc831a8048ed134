//! When a grant ends, and when a Golem settles ahead of that.

use golem_core::{Span, Timestamp};
use golem_custody::Grant;

/// How long before the end of a grant of this length a Golem settles: a tenth of it, from a minute to half an hour. One
/// of under two minutes is settled halfway through.
pub fn settlement_time(length: Span) -> Span {
    Span::from_seconds((length.seconds() / 10).clamp(60, 1_800).min(length.seconds() / 2))
}

/// What a grant's file says of its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GrantOnFile {
    pub(crate) ends: Timestamp,
    pub(crate) settles_at: Timestamp,
    pub(crate) is_marked_revoked: bool,
}

impl From<&Grant> for GrantOnFile {
    fn from(grant: &Grant) -> Self {
        let ends = grant.expiry();
        let settles_at = ends - settlement_time(ends - grant.issued());
        Self { ends, settles_at, is_marked_revoked: grant.is_marked_revoked() }
    }
}
