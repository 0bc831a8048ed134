//! An archive of a Golem's folder. It holds no key.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use golem_store::{Store, StoreError};
use tempfile::TempDir;

use crate::error::Error;
use crate::files;
use crate::journal::Journal;

const STRATEGY: &str = "STRATEGY.md";
/// How its owner starts it.
const LAUNCH: &str = "launch.json";
const SCRATCH: &str = ".packing";

/// A `.tar.gz` of a folder called `name`, with the Golem's store, trades, testaments and strategy in it. The Golem may
/// be running. It fails if the journal is damaged, so that no good backup is replaced by one that cannot be restored.
pub fn pack(folder: &Path, strategy: &Path, name: &str) -> Result<File, Error> {
    pack_with_launch(folder, strategy, name, None)
}

/// The same with this text as its `launch.json`. That names its owner's files, so a snapshot for a service has none.
pub fn pack_with_launch(
    folder: &Path,
    strategy: &Path,
    name: &str,
    launch: Option<&str>,
) -> Result<File, Error> {
    let failed = |error: io::Error| Error::Failed(format!("cannot pack {}: {error}", folder.display()));
    let store = Store::open(folder)?;
    let (_turn, scratch) = scratch_for(folder).map_err(failed)?;
    store.copy_to(&scratch.path().join(Store::FILE))?;
    check(scratch.path()).map_err(|error| match error {
        Error::Store(StoreError::Damaged(_, cause)) => store.damaged(cause).into(),
        other => other,
    })?;
    let write = || {
        let (mut out, inner) = (tempfile::tempfile_in(scratch.path())?, Path::new(name));
        let mut archive = tar::Builder::new(GzEncoder::new(&mut out, Compression::fast()));
        // A copy, since the file may grow while it is packed. It is written again at a start, so it may be missing.
        let has_trades = fs::copy(folder.join(files::TRADES), scratch.path().join(files::TRADES)).is_ok();
        launch.map(|text| fs::write(scratch.path().join(LAUNCH), text)).transpose()?;
        let extras = has_trades.then_some(files::TRADES).into_iter().chain(launch.map(|_| LAUNCH));
        for file in [Store::FILE].into_iter().chain(extras) {
            archive.append_path_with_name(scratch.path().join(file), inner.join(file))?;
        }
        strategy
            .is_file()
            .then(|| archive.append_path_with_name(strategy, inner.join(STRATEGY)))
            .transpose()?;
        for testament in fs::read_dir(folder.join("testaments")).into_iter().flatten().flatten() {
            archive.append_path_with_name(
                testament.path(),
                inner.join("testaments").join(testament.file_name()),
            )?;
        }
        archive.into_inner()?.finish()?;
        out.rewind().map(|()| out)
    };
    write().map_err(failed)
}

/// An empty folder, and the lock on it. It is on the Golem's own disk, since a machine's memory may be smaller than its
/// journal, unless that cannot be written to.
fn scratch_for(folder: &Path) -> io::Result<(Option<File>, TempDir)> {
    let scratch = folder.join(SCRATCH);
    let beside_store = || {
        let turn = File::create(scratch.with_extension("lock"))?;
        turn.lock()?;
        // A crash may have left one.
        let _ = fs::remove_dir_all(&scratch);
        io::Result::Ok((
            Some(turn),
            tempfile::Builder::new().prefix(SCRATCH).rand_bytes(0).tempdir_in(folder)?,
        ))
    };
    beside_store().or_else(|_| Ok((None, tempfile::tempdir()?)))
}

/// Reads every row of a copy, and then opens it as a restore would.
fn check(copy: &Path) -> Result<(), Error> {
    let journal = Journal::open(copy)?;
    journal.store.check_rows()?;
    journal.present().map(drop)
}

/// Puts what [`pack`] made into an empty folder. Nothing else in an archive is taken, and no link is followed.
pub fn unpack(archive: impl Read, folder: &Path) -> Result<(), Error> {
    let read = || {
        let mut archive = tar::Archive::new(GzDecoder::new(archive));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let place = match Vec::from_iter(path.iter().skip(1).map(|part| part.to_str().unwrap_or("")))[..]
            {
                [name @ (Store::FILE | files::TRADES | STRATEGY | LAUNCH)] => folder.join(name),
                ["testaments", name] if name.ends_with(".md") => folder.join("testaments").join(name),
                _ => continue,
            };
            let mut file = fs::create_dir_all(place.with_file_name("")).and_then(|()| File::create(place))?;
            io::copy(&mut entry, &mut file).and_then(|_| file.sync_all())?;
        }
        // The checksum comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink())
    };
    match read() {
        Err(error) => Err(Error::Input(format!("it is not a Golem's backup, or it is damaged: {error}"))),
        Ok(_) if !folder.join(Store::FILE).exists() => Err(Error::Input("it holds no Golem".into())),
        Ok(_) => Store::open_to_write(folder)?.share().map_err(Error::from),
    }
}
