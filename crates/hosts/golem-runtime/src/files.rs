//! `trades.csv`, `positions.csv`, `PLAYBOOK.md` and `testaments/`: copies of what the journal holds, for people. They are rewritten
//! at each start, so a crash between a commit and a write leaves nothing missing or doubled.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use golem_core::Timestamp;
use golem_defi::Trading;
use golem_dreams::Playbook;
use golem_facts::{Fact, Outline};
use golem_heartbeat::Engine;
use golem_portfolio::Receipt;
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
            for (table, columns) in files.tables.iter_mut().zip([columns, &Movement::COLUMNS]) {
                table
                    .write_record(columns.iter().chain(live.then_some(&"tx_hash")))
                    .map_err(|error| unwritable(folder, error))?;
            }
            each_standing_fact(store, |_, fact| files.write(fact))?;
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
        facts.iter().try_for_each(|(_, fact)| self.write(fact))?;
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

    fn write(&mut self, fact: &Fact) -> Result<(), Error> {
        let Some((update, execution)) = fact.execution() else { return write_testament(&self.folder, fact) };
        let (time, rule) = (execution.time, update.sender.clone());
        let [trades, moves] = &mut self.tables;
        let (table, cells) = match execution.receipt {
            Receipt::Fill(fill) => {
                (trades, Trade { time, rule, fill }.cells()[..self.columns.len()].to_vec())
            }
            Receipt::Move(moved) => (moves, Movement { time, rule, moved }.cells().to_vec()),
        };
        // A fill that only the balances showed has no transaction.
        let hash =
            self.is_live.then(|| execution.gas.map(|payment| payment.hash.to_string()).unwrap_or_default());
        table.write_record(cells.into_iter().chain(hash)).map_err(|error| unwritable(&self.folder, error))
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
