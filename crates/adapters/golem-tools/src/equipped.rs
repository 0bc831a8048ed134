//! A Golem's models, with read tools beside them.

use std::fmt;

use golem_context::{Errand, Model, Reply, Report, Task, Terms, Tool};

use crate::{Tier, Toolbox};

/// Runs the errands that are for tools, and passes the rest on.
pub struct Equipped<M>(pub M, pub Toolbox);

impl<M: fmt::Debug> fmt::Debug for Equipped<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<M: Model> Model for Equipped<M> {
    fn terms(&self) -> Terms {
        let mut terms = self.0.terms();
        terms.tools.extend(self.1.tools().iter().filter(|tool| tool.tier == Tier::Read).map(|tool| {
            (
                tool.category,
                Tool {
                    name: tool.name.clone(),
                    description: tool.description.clone(),
                    parameters: tool.input_schema.clone().into(),
                },
            )
        }));
        terms
    }

    fn run(&self, errand: &Errand) -> Report {
        let Task::Use(call) = &errand.task else { return self.0.run(errand) };
        let result =
            self.1.call(&call.name, serde_json::from_str(&call.arguments).unwrap_or_default(), &|_| ());
        Report {
            cost: 0,
            result: result.map(|result| Reply::Answer(result.to_string())).map_err(|error| error.message),
        }
    }
}
