//! Asking several models in turn.

use golem_context::{ModelReply, Prompt, Usage};
use golem_core::Untrusted;

use crate::call::Call;
use crate::{Budget, Endpoint, InferenceError};

/// A whole answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The model that gave it.
    pub model: String,
    /// What it said.
    pub reply: ModelReply,
    /// `None` if the provider did not say.
    pub usage: Option<Usage>,
}

/// Models in order of preference.
#[derive(Clone, Default)]
pub struct Models(pub Vec<Endpoint>);

impl Models {
    /// Which they are. A name alone does not say, since every local server may call its model the same.
    pub(crate) fn identity(&self) -> String {
        self.0.iter().map(|endpoint| format!("{} at {}\n", endpoint.model, endpoint.site.origin())).collect()
    }

    /// The first whole answer. Each model is tried up to three times, and again in its own dialect if it refuses.
    pub fn ask(&self, prompt: &Prompt, budget: &mut dyn Budget) -> Result<Completion, InferenceError> {
        self.first(|endpoint| Call::new(endpoint, budget).answer(prompt))
    }

    /// An embedding of each text, in the same way.
    pub fn embed(&self, texts: &[String], budget: &mut dyn Budget) -> Result<Completion, InferenceError> {
        self.first(|endpoint| Call::new(endpoint, budget).embed(texts))
    }

    fn first(
        &self,
        mut call: impl FnMut(&Endpoint) -> Result<(ModelReply, Option<Usage>), InferenceError>,
    ) -> Result<Completion, InferenceError> {
        let (mut failures, mut refusal) = (Vec::new(), None);
        for endpoint in &self.0 {
            match call(endpoint) {
                Ok((reply, usage)) => return Ok(Completion { model: endpoint.model.clone(), reply, usage }),
                Err(InferenceError::Failed(cause)) => failures.push(format!(
                    "{}: {}",
                    endpoint.site.origin(),
                    Untrusted::from(endpoint.redact(&cause))
                )),
                // A later one may be cheaper.
                Err(error) => refusal = Some(error),
            }
        }
        Err(refusal
            .filter(|_| failures.is_empty())
            .unwrap_or_else(|| InferenceError::Failed(failures.join("; "))))
    }
}
