//! Archives of a Golem's folder. They hold no key.

use std::fs;
use std::io;
use std::time::Duration;

use bardo_http::Method;
use golem_runtime::{Error, Status, pack, unpack};
use tempfile::TempDir;

use crate::machine::{GOLEM, Machine, STRATEGY};
use crate::support::{failed, now};

const PATIENCE: Duration = Duration::from_secs(300);

/// An empty folder on the machine's disk, since its memory may be smaller than its journal.
fn scratch(machine: &Machine, name: &str) -> io::Result<TempDir> {
    // A crash may have left one.
    let _ = fs::remove_dir_all(machine.path(name));
    tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(machine.path(""))
}

pub(crate) fn send(machine: &Machine) -> Result<(), Error> {
    let (_turn, folder) =
        (machine.snapshot_lock.lock().expect("no thread has panicked"), machine.path(GOLEM));
    if !Status::exists(&folder) {
        return Ok(());
    }
    let mut testaments = Vec::from_iter(
        fs::read_dir(folder.join("testaments")).into_iter().flatten().flatten().map(|entry| entry.path()),
    );
    testaments.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    let (latest, mut had_died) = (testaments.last().and_then(|path| fs::read_to_string(path).ok()), false);
    machine.announce(|state| {
        (state.report.testament, had_died) = (latest, std::mem::take(&mut state.wants_snapshot))
    });
    let upload = || {
        let name = machine.state().saved.golem.as_ref().map(|golem| golem.name.clone()).unwrap_or_default();
        let archive = pack(&folder, &machine.path(STRATEGY), &name)?;
        machine
            .control_plane
            .ask(|site| site.request(Method::PUT, "/v1/agent/snapshot").timeout(PATIENCE).body(archive))?;
        machine.keep(|saved| saved.snapshot_at = Some(now()))
    };
    upload().inspect_err(|_| machine.state().wants_snapshot |= had_died)
}

/// A folder with the parent's store in it.
pub(crate) fn fetch_parent(machine: &Machine) -> Result<TempDir, Error> {
    let response = machine.control_plane.fetch(|site| site.get("/v1/agent/parent").timeout(PATIENCE))?;
    let folder = scratch(machine, "parent").map_err(failed)?;
    unpack(response, folder.path())
        .map(|()| folder)
        .map_err(|error| failed(format_args!("the parent's snapshot cannot be read: {error}")))
}
