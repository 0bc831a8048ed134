//! Writes and reads a backtest's `decisions.jsonl`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use golem_core::{Timestamp, Untrusted};
use golem_facts::{Fact, Outline};
use golem_results::Tracker;
use serde::{Deserialize, Serialize};

use crate::decision_log::{DecisionLog, header};
use crate::decisions::{FORMAT, Header, VERSION};
use crate::why::{ExplainError, Explanation, Search};

const MAX_LINE: u64 = 1 << 20;

/// A `decisions.jsonl` that is being written.
pub struct DecisionsFile {
    file: BufWriter<File>,
    log: DecisionLog,
}

fn write_line(file: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *file, value)?;
    file.write_all(b"\n")
}

impl DecisionsFile {
    /// Its name in a folder of results.
    pub const NAME: &str = "decisions.jsonl";

    /// Starts one in this folder, for a run of this strategy.
    pub fn create(folder: &Path, outline: &Outline) -> io::Result<Self> {
        let mut file = BufWriter::with_capacity(1 << 16, File::create(folder.join(Self::NAME))?);
        write_line(&mut file, &header(outline))?;
        Ok(Self { file, log: DecisionLog::default() })
    }

    /// Takes a fact, and the tracker that has just taken it.
    pub fn see(&mut self, time: Timestamp, fact: &Fact, tracker: &Tracker) -> io::Result<()> {
        let mut written = Ok(());
        self.log.see(time, fact, tracker, |entry| {
            if written.is_ok() {
                written = write_line(&mut self.file, &entry);
            }
        });
        written
    }

    /// Writes out what is buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.file.flush()
    }

    /// Explains a decision from the file in this folder. See [`Search::new`] for which.
    pub fn explain(folder: &Path, time: Option<Timestamp>) -> Result<Explanation, ExplainError> {
        let path = folder.join(Self::NAME);
        let name = path.display().to_string();
        let file = File::open(&path).map_err(|cause| ExplainError::NoFile { name: name.clone(), cause })?;
        let mut lines = Lines { reader: BufReader::new(file), name, line: String::new(), number: 0 };
        let mut search = Search::with_header(lines.header()?, time);
        while lines.advance()? {
            search.take(lines.parse()?);
        }
        search.conclude()
    }
}

struct Lines {
    reader: BufReader<File>,
    name: String,
    line: String,
    number: usize,
}

impl Lines {
    fn damaged(&self, cause: impl std::fmt::Display) -> ExplainError {
        ExplainError::Damaged {
            name: self.name.clone(),
            line: self.number,
            cause: Untrusted::from(cause.to_string()),
        }
    }

    fn advance(&mut self) -> Result<bool, ExplainError> {
        self.line.clear();
        self.number += 1;
        let read = self.reader.by_ref().take(MAX_LINE).read_line(&mut self.line);
        Ok(read.map_err(|error| self.damaged(error))? > 0)
    }

    fn parse<T: for<'de> Deserialize<'de>>(&self) -> Result<T, ExplainError> {
        serde_json::from_str(&self.line)
            .map_err(|error| self.damaged(format_args!("not a decision record ({error})")))
    }

    fn header(&mut self) -> Result<Header, ExplainError> {
        #[derive(Deserialize)]
        struct Stamp {
            format: String,
            version: u32,
        }
        self.advance()?;
        match self.parse()? {
            Stamp { format, .. } if format != FORMAT => Err(self.damaged("not a decision record")),
            Stamp { version: VERSION, .. } => self.parse(),
            Stamp { version, .. } => Err(ExplainError::TooNew { name: self.name.clone(), version }),
        }
    }
}
