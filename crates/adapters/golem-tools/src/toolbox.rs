//! The tools that one caller has.

use std::panic::{AssertUnwindSafe, catch_unwind};

use golem_core::{Untrusted, text};
use serde_json::Value;

use crate::{Progress, Tool, ToolError, ToolErrorKind, ToolTier};

/// Tools up to one tier, in the order that they were added.
#[derive(Clone)]
pub struct Toolbox {
    highest: ToolTier,
    tools: Vec<Tool>,
    /// The names of those that were left out, with their tiers.
    withheld: Vec<(String, ToolTier)>,
}

impl Extend<Tool> for Toolbox {
    fn extend<T: IntoIterator<Item = Tool>>(&mut self, tools: T) {
        for tool in tools {
            if tool.tier <= self.highest {
                self.tools.push(tool)
            } else {
                self.withheld.push((tool.name, tool.tier))
            }
        }
    }
}

impl Toolbox {
    /// An empty one, which will leave out any tool above this tier.
    pub fn up_to(highest: ToolTier) -> Self {
        Self { highest, tools: Vec::new(), withheld: Vec::new() }
    }

    /// Keeps only some.
    pub fn retain(&mut self, is_kept: impl FnMut(&Tool) -> bool) {
        self.tools.retain(is_kept);
    }

    /// Its tools.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The one with this name.
    pub fn find(&self, name: &str) -> Result<&Tool, ToolError> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let like = text::suggest(name, self.tools.iter().map(|tool| tool.name.as_str()));
            let help = match self.withheld.iter().find(|(withheld, _)| withheld == name) {
                Some((_, ToolTier::Write)) => "; the owner can give --allow write".into(),
                Some(_) => "; the owner can give --allow privileged".into(),
                None => like.map_or(String::new(), |like| format!("; did you mean `{like}`?")),
            };
            ToolErrorKind::NotFound
                .because(format!("no tool `{}` is allowed here{help}", Untrusted::excerpt(name)))
        })
    }

    /// Runs one, and waits for it.
    pub fn call(&self, name: &str, arguments: Value, progress: Progress<'_>) -> Result<Value, ToolError> {
        let tool = self.find(name)?;
        // Money that overflows stops its work, and that must not be the caller's end.
        catch_unwind(AssertUnwindSafe(|| tool.call(arguments, progress)))
            .unwrap_or_else(|_| Err(ToolErrorKind::Refused.because("the tool failed")))
    }
}
