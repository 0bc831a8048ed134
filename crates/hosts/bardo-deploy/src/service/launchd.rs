//! A user's agent under launchd.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use super::manager::{RESTART_SECONDS, STOP_SECONDS, ask, user_id};
use crate::error::DeployError;

pub(super) fn plist_path(home: &Path, name: &str) -> PathBuf {
    home.join("Library/LaunchAgents").join(format!("{name}.plist"))
}

fn string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

pub(super) fn plist(name: &str, command: &[&str], log: &str) -> String {
    let arguments: String = command.iter().map(|word| format!("    {}\n", string(word))).collect();
    let (label, log) = (string(name), string(log));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key>
  <array>
{arguments}  </array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>{RESTART_SECONDS}</integer>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    )
}

fn domain() -> Result<String, DeployError> {
    Ok(format!("gui/{}", user_id()?))
}

fn describe(name: &str) -> Result<String, DeployError> {
    ask("launchctl", &["print", &format!("{}/{name}", domain()?)])
}

pub(super) fn start(name: &str, file: &Path) -> Result<(), DeployError> {
    stop(name)?;
    ask("launchctl", &["bootstrap", &domain()?, &file.to_string_lossy()]).map(drop)
}

/// `bootout` may return before the job has gone, and until it has, another of its name cannot be loaded.
pub(super) fn stop(name: &str) -> Result<(), DeployError> {
    if describe(name).is_err() {
        return Ok(());
    }
    let asked = ask("launchctl", &["bootout", &format!("{}/{name}", domain()?)]);
    for _ in 0..STOP_SECONDS {
        if describe(name).is_err() {
            return Ok(());
        }
        sleep(Duration::from_secs(1));
    }
    asked.and(Err(DeployError::Failed(format!("{name} has not stopped in {STOP_SECONDS} seconds"))))
}

pub(super) fn is_active(name: &str) -> bool {
    describe(name).is_ok_and(|description| description.contains("state = running"))
}
