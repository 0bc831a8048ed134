//! `trades.csv`, `positions.csv`, `PLAYBOOK.md` and `testaments/`: copies of what the journal holds, for people. They are rewritten
//! at each start, so a crash between a commit and a write leaves nothing missing or doubled.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use golem_defi::Trading;
use golem_dreams::Playbook;
use golem_heartbeat::Engine;
use golem_results::Movement;
use golem_store::{Output, Store};

use crate::Error;
use crate::lines::{self, Line};
use crate::state::{Document, LINE, TESTAMENT, decode};

pub(crate) const TRADES: &str = "trades.csv";

pub(crate) struct Files {
    folder: PathBuf,
    /// For trades, and for moves.
    tables: [csv::Writer<File>; 2],
    columns: &'static [&'static str],
}

fn unwritable(folder: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!(
        "cannot write to {}: {cause}. The journal is whole, and the next start writes the files again",
        folder.display()
    ))
}

impl Files {
    /// A live Golem's tables have one more column.
    pub(crate) fn rewrite(
        folder: &Path,
        store: &Store,
        columns: &'static [&'static str],
        live: bool,
    ) -> Result<Self, Error> {
        // Written aside first, so that a damaged store does not cost the owner the last good copy.
        let names = [TRADES, Movement::FILE];
        let drafts = names.map(|name| folder.join(format!(".{name}.new")));
        let write = || {
            let [trades, moves] = drafts
                .each_ref()
                .map(|draft| csv::Writer::from_path(draft).map_err(|error| unwritable(folder, error)));
            let mut files = Self { folder: folder.into(), tables: [trades?, moves?], columns };
            for (table, columns) in files.tables.iter_mut().zip([columns, &Movement::COLUMNS]) {
                table
                    .write_record(columns.iter().chain(live.then_some(&"tx_hash")))
                    .map_err(|error| unwritable(folder, error))?;
            }
            lines::each(store, |line| files.write_line(line), |other| write_testament(folder, store, other))?;
            files.flush()?;
            let publish = |(draft, name)| {
                fs::rename(draft, folder.join(name)).map_err(|error| unwritable(folder, error))
            };
            drafts.iter().zip(names).try_for_each(publish).map(|()| files)
        };
        write().inspect_err(|_| drafts.iter().for_each(|draft| _ = fs::remove_file(draft)))
    }

    /// Adds outputs that have just been committed.
    pub(crate) fn append(&mut self, store: &Store, outputs: &[Output]) -> Result<(), Error> {
        for output in outputs {
            write_testament(&self.folder, store, output)?;
            match (output.kind == LINE).then(|| decode(store, &output.body)).transpose()? {
                Some(Line::Struck(_)) => {
                    return Self::rewrite(&self.folder, store, self.columns, true).map(|files| *self = files);
                }
                Some(line) => self.write_line(line)?,
                None => {}
            }
        }
        self.flush()
    }

    /// A file of that name that the owner wrote is left alone.
    pub(crate) fn write_playbook(&self, engine: &Engine<Trading>) -> Result<(), Error> {
        let (path, draft) = (self.folder.join(Playbook::FILE), self.folder.join(".playbook.new"));
        let (old, new) = (fs::read(&path).unwrap_or_default(), engine.playbook().to_markdown());
        if old == new.as_bytes() || !(old.is_empty() || old.starts_with(Playbook::HEADING.as_bytes())) {
            return Ok(());
        }
        fs::write(&draft, new)
            .and_then(|()| fs::rename(draft, path))
            .map_err(|error| unwritable(&self.folder, error))
    }

    fn write_line(&mut self, line: Line) -> Result<(), Error> {
        let (table, cells, paid) = match line {
            Line::Trade(trade, paid) => (0, trade.cells()[..self.columns.len()].to_vec(), paid),
            Line::Move(movement, paid) => (1, movement.cells().to_vec(), paid),
            _ => return Ok(()),
        };
        self.tables[table]
            .write_record(cells.into_iter().chain(paid.map(|paid| paid.hash.to_string())))
            .map_err(|error| unwritable(&self.folder, error))
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.tables
            .iter_mut()
            .try_for_each(csv::Writer::flush)
            .map_err(|error| unwritable(&self.folder, error))
    }
}

/// Writes an output's file, if it is a testament.
pub(crate) fn write_testament(folder: &Path, store: &Store, output: &Output) -> Result<(), Error> {
    if output.kind != TESTAMENT {
        return Ok(());
    }
    let (Document { name, text }, testaments) = (decode(store, &output.body)?, folder.join("testaments"));
    let path = testaments.join(Path::new(&name).file_name().unwrap_or_default());
    match fs::read_to_string(&path) {
        Ok(old) if old == text => Ok(()),
        _ => fs::create_dir_all(testaments)
            .and_then(|()| fs::write(path, text))
            .map_err(|error| unwritable(folder, error)),
    }
}
