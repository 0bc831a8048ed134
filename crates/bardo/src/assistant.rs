//! The programs that a screen starts for the owner: `bardo ask`, and their editor.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bardo_console::ConsoleUser;
use golem_links::{Assistant, Workstation};
use golem_settings::GolemSettings;

use crate::args::default_max_price;

struct Subprocesses {
    config: Option<PathBuf>,
}

/// This machine, with the model and the folder of `bardo watch` that a `golem.toml` names.
pub(crate) fn workstation(config: Option<PathBuf>) -> anyhow::Result<Workstation> {
    let watch = GolemSettings::load(config.as_deref(), &[])?.0.watch;
    Ok(Workstation {
        watch,
        max_price: default_max_price(),
        user: ConsoleUser::asking(),
        assistant: Box::new(Subprocesses { config }),
    })
}

impl Assistant for Subprocesses {
    /// It has a process of its own, since its warnings would spoil the screen. That has no input, so a message that
    /// a model drafts is never agreed to.
    fn ask(&self, question: &str, only: Option<&Path>) -> Result<String, String> {
        let mut command = Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
        command.arg("ask").stdin(Stdio::null());
        for (flag, path) in [("--config", self.config.as_deref()), ("--golem", only)] {
            if let Some(path) = path {
                command.arg(flag).arg(path);
            }
        }
        let output = command.args(["--", question]).output().map_err(|error| error.to_string())?;
        let [answer, notes] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if output.status.success() {
            Ok(format!("{answer}{notes}"))
        } else {
            Err(notes.trim_start_matches("error: ").into())
        }
    }

    fn edit(&self, file: &Path) -> Result<(), String> {
        let named = ["VISUAL", "EDITOR"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
        let editor = named.unwrap_or_else(|| "vi".into());
        // By custom the variable is a shell command, such as `code --wait`.
        match Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => Err(format!("`{editor}` failed; set EDITOR to your editor")),
            Err(error) => Err(format!("cannot start a shell: {error}")),
        }
    }
}
