//! The phases of a shutdown, as extensions hear them.

/// The ten phases of a shutdown, in order. The process can be killed in any of them without harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ShutdownPhase {
    /// No more observations are taken, so no new order is decided.
    StopObserving,
    /// The open orders are settled. A question to a model is seen through too, unless the Golem was told to stop.
    SettleOrders,
    /// Requests that have arrived are answered.
    AnswerRequests,
    /// The journal is committed, and then its files and events go out.
    CommitJournal,
    /// A checkpoint is taken, so that the next start has no input to go through again.
    Snapshot,
    /// The result is worked out.
    Summarize,
    /// The store's log is folded into its one file.
    Checkpoint,
    /// The store and the files are closed.
    CloseStore,
    /// The folder is given up.
    ReleaseLock,
    /// The last thing that an extension hears.
    StopExtensions,
}
