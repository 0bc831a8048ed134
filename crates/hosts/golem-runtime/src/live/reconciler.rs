//! The state of a reconciliation. None of it is journalled.

use golem_core::Timestamp;
use golem_custody::HistorySearch;
use golem_evm::BlockHeader;

/// What a reconciliation keeps between rounds.
#[derive(Default)]
pub(super) struct Reconciler {
    /// Whether the last look found the books safe to decide on. A Golem that has just started does not know.
    pub(super) is_sure: bool,
    /// The last block, deep enough to book from, at which nothing had drifted.
    pub(super) balanced_at: Option<u64>,
    /// A later block at which nothing had drifted, which takes that one's place once it is deep enough.
    pub(super) balanced_unconfirmed: Option<BlockHeader>,
    /// When the journal was last told of such a block.
    pub(super) checkpoint_at: Timestamp,
    /// Whether the last look's prices call for an exit.
    pub(super) is_exit_due: bool,
    pub(super) search: Option<Search>,
    /// When the owner's wallet was last seen to cover the Golem's cash.
    pub(super) covered_at: Timestamp,
}

impl Reconciler {
    /// Drops what it has read from blocks that may be gone.
    pub(super) fn forget(&mut self) {
        (self.balanced_at, self.balanced_unconfirmed, self.search) = (None, None, None);
    }
}

pub(super) struct Search {
    pub(super) history: HistorySearch,
    pub(super) began: Timestamp,
    /// The most progress that it has made, and when.
    pub(super) furthest: (u64, Timestamp),
}
