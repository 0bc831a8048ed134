//! A Golem's models, with read tools beside them.

use std::fmt;

use golem_context::{Model, ModelReply, ModelRequest, ModelResponse, ModelTerms, Task, ToolSpec};

use crate::{ToolTier, Toolbox};

/// Runs the model requests that are for tools, and passes the rest on.
pub struct ModelWithTools<M>(pub M, pub Toolbox);

impl<M: fmt::Debug> fmt::Debug for ModelWithTools<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<M: Model> Model for ModelWithTools<M> {
    fn terms(&self) -> ModelTerms {
        let mut terms = self.0.terms();
        terms.tools.extend(self.1.tools().iter().filter(|tool| tool.tier == ToolTier::Read).map(|tool| {
            (
                tool.category,
                ToolSpec {
                    name: tool.name.clone(),
                    description: tool.description.clone(),
                    parameters: tool.input_schema.clone().into(),
                },
            )
        }));
        terms
    }

    fn run(&self, request: &ModelRequest) -> ModelResponse {
        let Task::Use(call) = &request.task else { return self.0.run(request) };
        let result =
            self.1.call(&call.name, serde_json::from_str(&call.arguments).unwrap_or_default(), &|_| ());
        ModelResponse {
            cost: 0,
            result: result
                .map(|result| ModelReply::Answer(result.to_string()))
                .map_err(|error| error.message),
        }
    }
}
