//! What systemd and launchd have in common.

use std::process::{Command, Stdio};

use golem_core::Untrusted;

use crate::error::DeployError;

/// How long after a crash the Golem is started again.
pub(super) const RESTART_SECONDS: u32 = 5;
/// How long it has to settle its orders and send its alerts when it is stopped.
pub(super) const STOP_SECONDS: u32 = 90;

/// Runs one of the manager's programs, and returns what it prints.
pub(super) fn ask(program: &str, arguments: &[&str]) -> Result<String, DeployError> {
    let failed = |cause: &str| {
        DeployError::Failed(format!(
            "`{program} {}` failed: {}",
            arguments.join(" "),
            Untrusted::cut(cause.trim(), 400)
        ))
    };
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| failed(&error.to_string()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
        false => Err(failed(&String::from_utf8_lossy(&output.stderr))),
    }
}

/// This user's number.
pub(super) fn user_id() -> Result<String, DeployError> {
    ask("id", &["-u"])
}
