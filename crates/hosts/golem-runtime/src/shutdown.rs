//! Stopping in good order. A shutdown is not a death: the Golem keeps its position, and resumes as it was.

use std::time::Duration;

use golem_context::ModelResponse;

use crate::desk::Desk;
use crate::host::Market;
use crate::state::Entry;
use crate::{Ending, Error, Host, News, Outcome};

/// The ten phases of a shutdown, in order. The process can be killed in any of them without harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ShutdownPhase {
    /// No more observations are taken, so no new order is decided.
    StopObserving,
    /// The order in flight is settled. A question to a model is seen through too, unless the Golem was told to stop.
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

impl Host {
    fn enter(&mut self, phase: ShutdownPhase) {
        self.desk.extensions.tell(News::Shutdown(phase));
    }

    fn end_model_requests(&mut self) -> Result<(), Error> {
        let desk = &mut self.desk;
        while desk.is_awaiting_model(&self.until) {
            desk.listen(Duration::from_millis(50))?;
            desk.answer_requests()?;
        }
        while desk.golem.state.engine.pending_model_request().is_some() {
            let unsent = desk
                .golem
                .state
                .out
                .model_request
                .take()
                .map(|model_request| (model_request.id, ModelResponse::stopped(0)));
            let ended =
                unsent.or_else(|| desk.courier.receive(Duration::ZERO)).or_else(|| desk.courier.abandon());
            let Some((id, report)) = ended else { break };
            desk.submit(Entry::Reported(id, report));
        }
        Ok(())
    }

    pub(crate) fn shut_down(mut self, ending: Ending) -> Result<Outcome, Error> {
        self.enter(ShutdownPhase::StopObserving);

        self.enter(ShutdownPhase::SettleOrders);
        match &mut self.market {
            Market::Replay(paper) => paper.settle(&mut self.desk.golem),
            Market::Chain(live) => live.settle(&mut self.desk, &self.until)?,
        }

        self.end_model_requests()?;

        self.enter(ShutdownPhase::AnswerRequests);
        self.desk.golem.answer_requests(self.desk.now())?;

        self.enter(ShutdownPhase::CommitJournal);
        self.desk.commit()?;

        self.enter(ShutdownPhase::Snapshot);
        self.desk.golem.snapshot();
        self.desk.commit()?;

        self.enter(ShutdownPhase::Summarize);
        let summary = self.desk.golem.state.summary()?;
        // A request in the last moments may have ended the Golem, or begun its heir.
        let ending = match (self.desk.golem.state.is_alive(), ending) {
            (false, _) => Ending::Dead,
            (true, Ending::Dead) => Ending::Stopped,
            (true, ending) => ending,
        };

        self.enter(ShutdownPhase::Checkpoint);
        self.desk.golem.store.checkpoint()?;

        self.enter(ShutdownPhase::CloseStore);
        let Desk { golem, files, mut extensions, .. } = self.desk;
        drop((golem.store, files));

        extensions.tell(News::Shutdown(ShutdownPhase::ReleaseLock));
        drop(golem.lock);

        extensions.tell(News::Shutdown(ShutdownPhase::StopExtensions));
        Ok(Outcome { ending, summary })
    }
}
