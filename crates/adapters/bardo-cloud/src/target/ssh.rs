//! A Linux server, with nothing installed on it but `sh`, `tar` and util-linux.

use std::process::Command;

use super::{Bundle, DeployTarget, LOG_LINES, Occupant, Release, run};
use crate::CloudError;

/// Runs the Golem until it is dead or is told to stop. The lock is held for as long as any of its processes lives.
const SUPERVISOR: &str = r#"cd "$(dirname "$0")" || exit
exec 9>>lock; flock -w 2 9 || exit 0
echo $$ >pid
set -a; . ./env; set +a
[ "$(wc -c <log)" -lt 10000000 ] || mv log log.old
stop=; trap stop=1 TERM
until [ -n "$stop" ] || ./golem --bundled "$BARDO_RELEASE" --data-dir data >>log 2>&1; do [ -n "$stop" ] || sleep 5; done
"#;
const STOP: &str = r#"flock -n lock true || kill -s TERM -- "-$(cat pid)" || true
flock -w 90 lock true || { echo "the Golem has not stopped in 90 seconds, so nothing was changed" >&2; exit 1; }
"#;
const FORGET_CRON: &str = r##"others() { crontab -l 2>/dev/null | grep -vF "# bardo $PWD/" || true; }
"##;
/// The new program is tried before the old one is stopped.
const RECEIVE: &str = r#"rm -rf .new; mkdir .new; tar -xf - -C .new
[ ! -f .new/golem ] || .new/golem --version >/dev/null || { echo "the program does not run on this $(uname -sm) machine" >&2; exit 1; }
"#;
const START: &str = r##"mv .new/* .; rmdir .new; touch log
setsid sh "$PWD/run" </dev/null >/dev/null 2>&1 &
if command -v crontab >/dev/null; then { others; echo "@reboot setsid sh '$PWD/run' # bardo $PWD/"; } | crontab -
else echo "note: this machine has no cron, so after a reboot run: setsid sh $PWD/run" >>log; fi
"##;

pub(super) struct SshHost {
    pub(super) host: String,
    pub(super) options: Vec<String>,
    pub(super) folder: String,
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl SshHost {
    /// Runs a script, in which `$1` is the folder.
    fn run(&self, script: &str, input: &[u8]) -> Result<String, CloudError> {
        let mut ssh = Command::new("ssh");
        ssh.args(self.options.iter().flat_map(|option| ["-o", option])).args([
            "-o",
            "ConnectTimeout=20",
            "-T",
            "--",
            &self.host,
        ]);
        let [output, _] =
            run(ssh.arg(format!("sh -euc {} sh {}", quoted(script), quoted(&self.folder))), input)?;
        Ok(output)
    }
}

impl DeployTarget for SshHost {
    fn inspect(&self) -> Result<Option<Occupant>, CloudError> {
        // A first copy that was cut off leaves only `.new`, which `ls` does not show.
        let script = r#"[ -n "$(ls "$1" 2>/dev/null | grep -vx lock)" ] || exit 0; cd "$1"
            if [ ! -f mark ] || flock -n lock true; then echo "stopped $(cat mark 2>/dev/null)"; else echo "running $(cat mark)"; fi"#;
        let answer = self.run(script, &[])?;
        let last = answer
            .lines()
            .last()
            .and_then(|line| line.split_once(' '))
            .filter(|(state, _)| ["running", "stopped"].contains(state));
        Ok(last.map(|(state, label)| Occupant { is_running: state == "running", label: label.into() }))
    }

    fn is_vacant(&self) -> Result<bool, CloudError> {
        Ok(self.inspect()?.is_none())
    }

    fn deploy(&self, release: &Release) -> Result<(), CloudError> {
        let secrets = release.secrets.iter().map(|(name, value)| (name.as_str(), value.expose()));
        let variables = secrets.chain([(Bundle::VARIABLE, "@bundle"), ("BARDO_RELEASE", &release.id)]);
        let env = String::from_iter(variables.map(|(name, value)| format!("{name}={}\n", quoted(value))));
        let texts =
            [("run", SUPERVISOR), ("env", &env), ("bundle", &release.bundle), ("mark", &release.label)];
        let mut archive = tar::Builder::new(Vec::new());
        for (name, bytes) in texts
            .map(|(name, text)| (name, text.as_bytes()))
            .into_iter()
            .chain(release.program.as_deref().map(|program| ("golem", program)))
        {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            header.set_mode(if name == "golem" { 0o700 } else { 0o600 });
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(1_700_000_000);
            archive.append_data(&mut header, name, bytes)?;
        }
        self.run(
            &format!("umask 077; mkdir -p \"$1\"; cd \"$1\"\n{RECEIVE}{STOP}{FORGET_CRON}{START}"),
            &archive.into_inner()?,
        )
        .map(drop)
    }

    fn logs(&self) -> Result<Vec<String>, CloudError> {
        Ok(self
            .run(&format!("[ ! -f \"$1/log\" ] || tail -n {LOG_LINES} \"$1/log\""), &[])?
            .lines()
            .map(String::from)
            .collect())
    }

    fn ask(&self, words: &[&str]) -> Result<String, CloudError> {
        let words = Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ");
        self.run(&format!("cd \"$1\"; ./golem --data-dir data/golem --ask {words}"), &[])
    }

    /// Only its own files are deleted, in case the folder has others.
    fn destroy(&self) -> Result<(), CloudError> {
        let delete = "! command -v crontab >/dev/null || { left=$(others); printf '%s\\n' \"$left\" | crontab -; }\n\
            rm -rf .new data golem run env bundle log log.old pid lock mark; folder=$PWD; cd /; rmdir \"$folder\" 2>/dev/null || true";
        self.run(&format!("[ -f \"$1/mark\" ] || exit 0; cd \"$1\"\n{STOP}{FORGET_CRON}{delete}"), &[])
            .map(drop)
    }
}
