//! One module for each command.

pub(crate) mod ablate;
pub(crate) mod access;
pub(crate) mod art;
pub(crate) mod ask;
pub(crate) mod audit;
pub(crate) mod backtest;
pub(crate) mod backup;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod compile;
pub(crate) mod compute;
pub(crate) mod configure;
pub(crate) mod data;
pub(crate) mod demo;
pub(crate) mod deploy;
pub(crate) mod dev;
pub(crate) mod doctor;
pub(crate) mod exit;
pub(crate) mod export;
pub(crate) mod fetch;
pub(crate) mod fund;
pub(crate) mod gateway;
pub(crate) mod grant;
pub(crate) mod grimoire;
pub(crate) mod hosted;
mod hosted_status;
pub(crate) mod init;
pub(crate) mod kill;

mod remote_status;
pub(crate) mod report;
pub(crate) mod revoke;
pub(crate) mod run;
pub(crate) mod service;
mod serving;
pub(crate) mod shipping;
pub(crate) mod showing;
pub(crate) mod status;
pub(crate) mod steer;
pub(crate) mod styx;
pub(crate) mod sweep;
pub(crate) mod tools;
pub(crate) mod vault;
pub(crate) mod watch;
pub(crate) mod why;
pub(crate) mod withdraw;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Context;
use golem_runtime::Status;
use golem_store::Store;

use crate::error::BadInput;

/// A backtest's files have the same names as a running Golem's.
fn check_results_folder(folder: &Path) -> Result<(), BadInput> {
    let complaint = || {
        BadInput(format!(
            "{} holds a Golem, whose files the results would replace; choose another --out",
            folder.display()
        ))
    };
    if Status::exists(folder) { Err(complaint()) } else { Ok(()) }
}

fn check_is_not_a_store(path: &Path) -> Result<(), BadInput> {
    let complaint =
        || BadInput(format!("{} is kept for a Golem's journal; name another file", path.display()));
    if Store::is_own_file(path) { Err(complaint()) } else { Ok(()) }
}

fn check_is_new(path: &Path, force: bool) -> anyhow::Result<()> {
    check_is_not_a_store(path)?;
    // Replacing a file renames over it, which must never happen to a device or a pipe.
    let help = match path.exists() {
        true if !path.is_file() || path.parent() == Some(Path::new("/dev")) => "name a file",
        true if !force => "name another file, or pass --force to replace it",
        _ => return Ok(()),
    };
    Err(BadInput(format!("{} already exists; {help}", path.display())).into())
}

/// Writes a whole file or none, and replaces an existing one only with `force`.
fn write_new(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> anyhow::Result<()> {
    check_is_new(path, force)?;
    let attempt = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Made with the usual permissions, and not a temporary file's private ones.
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::new(draft.as_file());
        write(&mut writer).and_then(|()| writer.flush())?;
        drop(writer);
        Ok(draft.persist(path).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
