//! Runs the engine's model requests on another thread, so that no tick, order or command waits for a model.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use golem_context::{Model, ModelRequest, ModelRequestId, ModelResponse};

pub(crate) struct ModelRunner {
    model: Option<Arc<dyn Model>>,
    /// The model request that is out, and its allowance.
    out: Option<(ModelRequestId, u64, Receiver<ModelResponse>)>,
}

impl ModelRunner {
    pub(crate) fn new(model: Option<Arc<dyn Model>>) -> Self {
        Self { model, out: None }
    }

    /// The input that caused the model request must have been committed, since that is what reserves its cost.
    pub(crate) fn send(&mut self, model_request: ModelRequest) {
        let ((sender, receiver), model) = (channel(), self.model.clone());
        self.out = Some((model_request.id, model_request.allowance, receiver));
        // If no thread can be had, the sender is dropped, which reads as a failure.
        let _ = std::thread::Builder::new()
            .spawn(move || model.map(|model| sender.send(model.run(&model_request)).is_ok()));
    }

    /// The report, if it comes within this long. With no model request out, it returns at once.
    pub(crate) fn receive(&mut self, wait: Duration) -> Option<(ModelRequestId, ModelResponse)> {
        match self.out.as_ref()?.2.recv_timeout(wait) {
            Ok(report) => self.out.take().map(|(id, ..)| (id, report)),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => self.abandon(),
        }
    }

    /// Gives up on the model request that is out. Nothing shows that it cost less than it could have.
    pub(crate) fn abandon(&mut self) -> Option<(ModelRequestId, ModelResponse)> {
        self.out.take().map(|(id, cost, _)| (id, ModelResponse::stopped(cost)))
    }
}
