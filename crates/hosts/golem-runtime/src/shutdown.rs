//! Stopping in good order. A shutdown is not a death: the Golem keeps its position, and resumes as it was.

use crate::{Ending, Error, Host, News, Outcome};

/// The ten phases of a shutdown, in order. The process can be killed in any of them without harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ShutdownPhase {
    /// No more observations are taken, so no new order is decided.
    StopObserving,
    /// The order in flight is settled.
    SettleOrders,
    /// Requests that have arrived are answered.
    AnswerRequests,
    /// The journal is committed, and then its files and events go out.
    CommitJournal,
    /// A snapshot is taken, so that the next start replays nothing.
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

impl Host<'_> {
    fn enter(&mut self, phase: ShutdownPhase) {
        self.extensions.tell(News::Shutdown(phase));
    }

    pub(crate) fn shut_down(mut self, ending: Ending) -> Result<Outcome, Error> {
        self.enter(ShutdownPhase::StopObserving);

        self.enter(ShutdownPhase::SettleOrders);
        self.paper.settle(&mut self.golem);

        self.enter(ShutdownPhase::AnswerRequests);
        self.golem.answer_requests()?;

        self.enter(ShutdownPhase::CommitJournal);
        self.commit()?;

        self.enter(ShutdownPhase::Snapshot);
        self.golem.snapshot();
        self.commit()?;

        self.enter(ShutdownPhase::Summarize);
        let summary = self.golem.state.summary()?;
        let ending = if self.golem.state.is_alive() { ending } else { Ending::Dead };

        self.enter(ShutdownPhase::Checkpoint);
        self.golem.store.checkpoint()?;

        self.enter(ShutdownPhase::CloseStore);
        let Host { golem, files, mut extensions, .. } = self;
        drop((golem.store, files));

        extensions.tell(News::Shutdown(ShutdownPhase::ReleaseLock));
        drop(golem.lock);

        extensions.tell(News::Shutdown(ShutdownPhase::StopExtensions));
        Ok(Outcome { ending, summary })
    }
}
