//! What its owner finds when they come in by SSH.

use std::sync::Arc;
use std::time::Duration;

use bardo_ssh::{Console, SshServer};
use golem_core::Untrusted;
use golem_runtime::{Audit, Request};

use crate::machine::{GOLEM, Machine, STRATEGY};
use crate::{Assignment, snapshot};

/// Behind one URL there may be several instances, and only one has the owner waiting.
const TRIES: usize = 40;
const LINES: usize = 200;
const HELP: &str = "status     how it stands now, in JSON
trades     its last 200 fills, in CSV
strategy   the STRATEGY.md that is on its disk
machine    its lease, and the room that its files take
replay     make its decisions again from the journal, and check them
snapshot   send Compute a snapshot now
pause, resume, kill, dissolve
exit";

struct ConsoleSession(Arc<Machine>);

fn words(error: impl ToString) -> String {
    error.to_string()
}

impl ConsoleSession {
    fn about(&self) -> Result<String, String> {
        let (lease, trouble) = Some(self.0.state())
            .map(|state| (state.saved.lease, state.report.trouble.clone()))
            .expect("it is there");
        let files = std::fs::read_dir(self.0.path(GOLEM)).into_iter().flatten().flatten();
        let bytes: u64 = files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        let about = serde_json::json!({ "version": env!("CARGO_PKG_VERSION"), "lease_ends": lease.ends(), "is_ending": lease.is_closed(), "trouble": trouble, "bytes": bytes });
        serde_json::to_string_pretty(&about).map_err(words)
    }
}

impl Console for ConsoleSession {
    fn greet(&self, holder: &str) {
        self.0.log("note", &format!("{} came in by SSH", Untrusted::excerpt(holder)));
    }

    fn run(&self, line: &str) -> Result<String, String> {
        let folder = self.0.path(GOLEM);
        let text = match (line, Request::named(line)) {
            ("help", _) => HELP.into(),
            ("status", _) => serde_json::to_string_pretty(&self.0.status().map_err(words)?).map_err(words)?,
            ("trades", _) => {
                let all = std::fs::read_to_string(folder.join("trades.csv")).map_err(words)?;
                let older = all.lines().count().saturating_sub(LINES + 1);
                Vec::from_iter(all.lines().take(1).chain(all.lines().skip(1 + older))).join("\n")
            }
            ("strategy", _) => std::fs::read_to_string(self.0.path(STRATEGY)).map_err(words)?,
            ("machine", _) => self.about()?,
            ("replay", _) => {
                format!("All {} inputs came out as recorded.", Audit::run(&folder).map_err(words)?.inputs)
            }
            ("snapshot", _) => snapshot::send(&self.0).map(|()| "Sent.".into()).map_err(words)?,
            ("pause" | "resume" | "kill" | "dissolve", Some(request)) => {
                request.send(&folder).map_err(words)?.message
            }
            _ => {
                return Err(format!("there is no command `{}`; `help` lists them", Untrusted::excerpt(line)));
            }
        };
        Ok(text.lines().map(|line| format!("{}\n", Untrusted::new(line))).collect())
    }
}

/// Opens a tunnel to the instance where an owner is waiting, and serves it.
pub(crate) fn answer(machine: &Arc<Machine>, golem: &Assignment, call: &str) {
    let door = SshServer::new(
        machine.host_key.clone(),
        (&golem.ssh_authority, &golem.name),
        Arc::new(ConsoleSession(machine.clone())),
    );
    let (machine, path) = (machine.clone(), format!("/v1/agent/calls/{call}"));
    std::thread::spawn(move || {
        let reach = |turn| {
            machine
                .control_plane
                .tunnel(turn, &path)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .ok()
        };
        (0..TRIES).find_map(reach).map(|tunnel| door.attend(tunnel))
    });
}
