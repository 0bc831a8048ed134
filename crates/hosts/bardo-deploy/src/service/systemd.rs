//! A user's unit under systemd.

use std::path::{Path, PathBuf};

use bardo_user::User;

use super::manager::{RESTART_SECONDS, STOP_SECONDS, ask, user_id};
use crate::error::DeployError;

pub(super) fn unit_path(home: &Path, name: &str) -> PathBuf {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.unwrap_or_else(|| home.join(".config")).join("systemd/user").join(format!("{name}.service"))
}

/// `%` begins one of systemd's specifiers, and `$` a variable, also inside quotes.
fn quote(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', r#"\""#).replace('%', "%%").replace('$', "$$");
    format!("\"{escaped}\"")
}

pub(super) fn unit(name: &str, command: &[&str]) -> String {
    let command = Vec::from_iter(command.iter().map(|word| quote(word))).join(" ");
    format!(
        "# Written by `bardo service install`, which replaces it.
[Unit]
Description=The Golem {name}
# It is started again however often it fails, since its position has no stop meanwhile.
StartLimitIntervalSec=0

[Service]
ExecStart={command}
SyslogIdentifier={name}
# A Golem whose line has ended exits with 0, and stays stopped.
Restart=on-failure
RestartSec={RESTART_SECONDS}
TimeoutStopSec={STOP_SECONDS}
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"
    )
}

fn systemctl(arguments: &[&str]) -> Result<String, DeployError> {
    ask("systemctl", &[&["--user"], arguments].concat())
}

pub(super) fn start(name: &str, user: &dyn User) -> Result<(), DeployError> {
    // A user's services otherwise end at logout, and wait for a login after a reboot. This also starts their manager.
    let id = user_id()?;
    let lingering = if lingers() { Ok(()) } else { ask("loginctl", &["enable-linger", &id]).map(drop) };
    for arguments in [&["daemon-reload"][..], &["enable", name], &["restart", name]] {
        systemctl(arguments).map_err(|error| {
            DeployError::context(
                error,
                "a service needs systemd, and a login of this user's own and not `su`",
            )
        })?;
    }
    if let Err(error) = lingering {
        user.warn(&format!(
            "it will stop when you log out, and not start at a reboot, until you run: sudo loginctl enable-linger {id} ({error})"
        ));
    }
    Ok(())
}

pub(super) fn stop(name: &str) -> Result<(), DeployError> {
    systemctl(&["disable", "--now", name]).map(drop)
}

pub(super) fn is_active(name: &str) -> bool {
    systemctl(&["is-active", name]).is_ok()
}

pub(super) fn starts_at_boot(name: &str) -> bool {
    systemctl(&["is-enabled", name]).is_ok() && lingers()
}

fn lingers() -> bool {
    let answer =
        user_id().and_then(|id| ask("loginctl", &["show-user", &id, "--property=Linger", "--value"]));
    answer.is_ok_and(|answer| answer == "yes")
}
