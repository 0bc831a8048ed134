//! The commands that an owner is told to type.

use golem_core::Untrusted;
use serde::{Deserialize, Serialize};

/// What a Golem is called on its owner's command line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// Its folder, or its hosted name, quoted for a shell.
    pub golem: Untrusted,
    /// Whether it is on Bardo Compute, where its owner does not start it.
    pub is_hosted: bool,
}

impl Commands {
    /// Those of a hosted Golem.
    pub fn hosted(name: &str) -> Self {
        Self { golem: Untrusted::new(name), is_hosted: true }
    }

    /// A command that takes only the Golem, such as `exit`, in backquotes.
    pub fn of(&self, verb: &str) -> String {
        format!("`bardo {verb} {}`", self.name())
    }

    /// The command that starts a Golem on a chain again.
    pub fn run(&self) -> String {
        format!("`bardo run --dir {}`", self.name())
    }

    /// The command that buys a hosted Golem another day.
    pub fn extend(&self) -> String {
        format!("`bardo extend {} --hours 24`", self.name())
    }

    /// A scene from an older Golem does not name it.
    fn name(&self) -> String {
        if self.golem.is("") { "GOLEM".into() } else { self.golem.to_string() }
    }
}
