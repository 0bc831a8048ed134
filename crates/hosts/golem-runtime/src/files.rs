//! `trades.csv`, `positions.csv`, `PLAYBOOK.md` and `testaments/`: copies of what the journal holds, for people. They are rewritten
//! at each start, so a crash between a commit and a write leaves nothing missing or doubled.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use golem_core::Timestamp;
use golem_defi::Trading;
use golem_dreams::Playbook;
use golem_facts::{Fact, Outline};
use golem_heartbeat::Engine;
use golem_portfolio::{Execution, Receipt};
use golem_results::{Movement, Trade};
use golem_store::Store;

use crate::error::Error;
use crate::journal::{each_standing_fact, undone_transaction};

pub(crate) const TRADES: &str = "trades.csv";

pub(crate) struct Files {
    folder: PathBuf,
    /// For trades, and for moves.
    tables: [csv::Writer<File>; 2],
    columns: &'static [&'static str],
    is_live: bool,
}

fn unwritable(folder: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!(
        "cannot write to {}: {cause}. The journal is whole, and the next start writes the files again",
        folder.display()
    ))
}

/// A row of `positions.csv`. A live Golem's hash comes before the cost, so that scripts find it where it has always been.
fn with_hash<T>([cells @ .., cost]: [T; 11], hash: Option<T>) -> Vec<T> {
    cells.into_iter().chain(hash).chain([cost]).collect()
}

impl Files {
    /// A live Golem's tables have one more column.
    pub(crate) fn rewrite(folder: &Path, store: &Store, outline: &Outline) -> Result<Self, Error> {
        let (columns, live) = (Trade::columns(outline), outline.setup.live);
        // Written aside first, so that a damaged store does not cost the owner the last good copy.
        let names = [TRADES, Movement::FILE];
        let drafts = names.map(|name| folder.join(format!(".{name}.new")));
        let write = || {
            let [trades, moves] = drafts
                .each_ref()
                .map(|draft| csv::Writer::from_path(draft).map_err(|error| unwritable(folder, error)));
            let mut files = Self { folder: folder.into(), tables: [trades?, moves?], columns, is_live: live };
            let hash = live.then_some("tx_hash");
            let headers = [columns.iter().copied().chain(hash).collect(), with_hash(Movement::COLUMNS, hash)];
            for (table, header) in files.tables.iter_mut().zip(headers) {
                table.write_record(header).map_err(|error| unwritable(folder, error))?;
            }
            each_standing_fact(store, |time, fact| files.write(time, fact))?;
            files.flush()?;
            let publish = |(draft, name)| {
                fs::rename(draft, folder.join(name)).map_err(|error| unwritable(folder, error))
            };
            drafts.iter().zip(names).try_for_each(publish).map(|()| files)
        };
        write().inspect_err(|_| drafts.iter().for_each(|draft| _ = fs::remove_file(draft)))
    }

    /// Adds facts that have just been committed.
    pub(crate) fn append(
        &mut self,
        store: &Store,
        outline: &Outline,
        facts: &[(Timestamp, Fact)],
    ) -> Result<(), Error> {
        if facts.iter().any(|(_, fact)| undone_transaction(fact).is_some()) {
            return Self::rewrite(&self.folder, store, outline).map(|files| *self = files);
        }
        facts.iter().try_for_each(|(time, fact)| self.write(*time, fact))?;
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

    fn write(&mut self, time: Timestamp, fact: &Fact) -> Result<(), Error> {
        let execution = fact.execution();
        // A liquidation has no transaction of the Golem's, and nor has a fill that only the balances showed.
        let hash = execution.and_then(|(_, execution)| execution.gas).map(|payment| payment.hash.to_string());
        let hash = self.is_live.then(|| hash.unwrap_or_default());
        let [trades, moves] = &mut self.tables;
        let written = if let Some(movement) = Movement::of(time, fact) {
            moves.write_record(with_hash(movement.cells(), hash))
        } else if let Some((update, &Execution { time, receipt: Receipt::Fill(fill), .. })) = execution {
            let cells = Trade { time, rule: update.sender.clone(), fill }.cells();
            trades.write_record(cells.into_iter().take(self.columns.len()).chain(hash))
        } else {
            return write_testament(&self.folder, fact);
        };
        written.map_err(|error| unwritable(&self.folder, error))
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.tables
            .iter_mut()
            .try_for_each(csv::Writer::flush)
            .map_err(|error| unwritable(&self.folder, error))
    }
}

/// Writes a testament's file, if the fact is of a death.
pub(crate) fn write_testament(folder: &Path, fact: &Fact) -> Result<(), Error> {
    let Fact::Life(event) = fact else { return Ok(()) };
    let Some((name, text)) = event.testament_file() else { return Ok(()) };
    let testaments = folder.join("testaments");
    let path = testaments.join(name);
    match fs::read_to_string(&path) {
        Ok(old) if old == text => Ok(()),
        _ => fs::create_dir_all(testaments)
            .and_then(|()| fs::write(path, text))
            .map_err(|error| unwritable(folder, error)),
    }
}
