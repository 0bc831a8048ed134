//! `trades.csv` and `testaments/`: copies of the journal's outputs, for people. They are rewritten at each
//! start, so a crash between a commit and a write leaves nothing missing or doubled.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use golem_results::Trade;
use golem_store::{Output, Store};

use crate::Error;
use crate::state::{Document, TESTAMENT, TRADE, decode};

pub(crate) const TRADES: &str = "trades.csv";

pub(crate) struct Files {
    folder: PathBuf,
    trades: csv::Writer<File>,
}

fn unwritable(folder: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!(
        "cannot write to {}: {cause}. The journal is whole, and the next start writes the files again",
        folder.display()
    ))
}

impl Files {
    pub(crate) fn rewrite(folder: &Path, store: &Store) -> Result<Self, Error> {
        // Written aside first, so that a damaged store does not cost the owner the last good copy.
        let draft = folder.join(".trades.csv.new");
        let trades = csv::Writer::from_path(&draft).map_err(|error| unwritable(folder, error))?;
        let mut files = Self { folder: folder.into(), trades };
        files.trades.write_record(Trade::COLUMNS).map_err(|error| unwritable(folder, error))?;
        let written = store
            .outputs(1..=store.head()?, None, |output| files.write(store, &output))
            .and_then(|()| files.flush());
        let moved = written.and_then(|()| {
            fs::rename(&draft, folder.join(TRADES)).map_err(|error| unwritable(folder, error))
        });
        moved.inspect_err(|_| _ = fs::remove_file(&draft)).map(|()| files)
    }

    pub(crate) fn write(&mut self, store: &Store, output: &Output) -> Result<(), Error> {
        let written = match output.kind.as_str() {
            TRADE => {
                self.trades.write_record(decode::<Trade>(store, &output.body)?.cells()).map_err(Into::into)
            }
            TESTAMENT => {
                let Document { name, text } = decode(store, &output.body)?;
                let folder = self.folder.join("testaments");
                let path = folder.join(Path::new(&name).file_name().unwrap_or_default());
                match fs::read_to_string(&path) {
                    Ok(old) if old == text => Ok(()),
                    _ => fs::create_dir_all(folder).and_then(|()| fs::write(path, text)),
                }
            }
            _ => Ok(()),
        };
        written.map_err(|error| unwritable(&self.folder, error))
    }

    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        self.trades.flush().map_err(|error| unwritable(&self.folder, error))
    }
}
