//! Stopping in good order. A shutdown is not a death: the Golem keeps its position, and resumes as it was.

use std::time::Duration;

use golem_context::ModelResponse;

use super::{Host, Mode};
use crate::context::HostContext;
use crate::ending::{Ending, Outcome};
use crate::entry::JournalInput;
use crate::error::Error;
use crate::extension::News;
use crate::journal::summarize;
use crate::shutdown_phase::ShutdownPhase;

impl Host {
    fn enter(&mut self, phase: ShutdownPhase) {
        self.context.extensions.tell(News::Shutdown(phase));
    }

    /// What cannot be settled stays in the journal for the next start.
    fn settle_orders(&mut self) -> Result<(), Error> {
        match &mut self.mode {
            Mode::Replay(replay) => {
                replay.feed.stop_waiting();
                golem_driver::execute(&mut self.context, replay.as_mut())
            }
            Mode::Chain(chain) => {
                chain.stop_observing();
                golem_driver::run(&mut self.context, chain.as_mut()).map(drop)
            }
        }
    }

    fn end_model_requests(&mut self) -> Result<(), Error> {
        let context = &mut self.context;
        while self.until.awaits_model(context.state()) {
            context.listen(Duration::from_millis(50))?;
            context.answer_requests()?;
        }
        while context.state().engine().pending_model_request().is_some() {
            let unsent = context.golem.state.core.outbox.model_request.take();
            let unsent = unsent.map(|request| (request.id, ModelResponse::stopped(0)));
            let ended = unsent
                .or_else(|| context.models.receive(Duration::ZERO))
                .or_else(|| context.models.abandon());
            let Some((id, response)) = ended else { break };
            context.submit(JournalInput::Reported(id, response));
        }
        Ok(())
    }

    pub(super) fn shut_down(mut self, ending: Ending) -> Result<Outcome, Error> {
        self.enter(ShutdownPhase::StopObserving);

        self.enter(ShutdownPhase::SettleOrders);
        self.settle_orders()?;
        self.end_model_requests()?;

        self.enter(ShutdownPhase::AnswerRequests);
        self.context.golem.answer_requests(self.context.now())?;

        self.enter(ShutdownPhase::CommitJournal);
        let unguarded = self.context.announce_end();
        self.context.commit()?;

        self.enter(ShutdownPhase::Snapshot);
        self.context.golem.checkpoint();
        self.context.commit()?;

        self.enter(ShutdownPhase::Summarize);
        let state = self.context.state();
        let summary = summarize(state.tracker(), &state.published())?;
        // A request in the last moments may have ended the Golem, or begun its heir.
        let ending = match (state.is_alive(), ending) {
            (false, _) => Ending::Dead,
            (true, Ending::Dead) => Ending::Stopped,
            (true, ending) => ending,
        };

        self.enter(ShutdownPhase::Checkpoint);
        self.context.golem.store.fold_log()?;

        self.enter(ShutdownPhase::CloseStore);
        let HostContext { golem, files, mut extensions, .. } = self.context;
        drop((golem.store, files));

        extensions.tell(News::Shutdown(ShutdownPhase::ReleaseLock));
        drop(golem.lock);

        extensions.tell(News::Shutdown(ShutdownPhase::StopExtensions));
        Ok(Outcome { ending, summary, unguarded })
    }
}
