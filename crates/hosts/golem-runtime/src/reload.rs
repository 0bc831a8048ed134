//! Notices edits to a running Golem's strategy.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use golem_core::text;
use golem_defi::{Override, Strategy};
use golem_market_data::read_limited;

use crate::error::Error;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// A strategy on disk, and the settings that are laid over it.
#[derive(Clone, Debug)]
pub struct StrategyFile {
    path: PathBuf,
    overrides: Vec<Override>,
}

type Contents = Result<Vec<u8>, String>;

impl StrategyFile {
    /// The file at this path.
    pub fn new(path: PathBuf, overrides: Vec<Override>) -> Self {
        Self { path, overrides }
    }

    /// Reads and checks it.
    pub fn load(&self) -> Result<Strategy, Error> {
        self.parse(&self.contents())
    }

    /// Its text.
    pub fn read(&self) -> Result<String, Error> {
        Ok(text::decode(&self.contents().map_err(Error::Input)?).into())
    }

    /// Replaces its text with a valid strategy, whole or not at all.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        self.parse(&Ok(text.into()))?;
        let replace = || {
            let path = self.path.canonicalize()?;
            let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().set_permissions(path.metadata()?.permissions())?;
            std::io::Result::Ok(draft.persist(&path).map(drop)?)
        };
        replace().map_err(|error| Error::Failed(format!("cannot write {}: {error}", self.path.display())))
    }

    fn contents(&self) -> Contents {
        read_limited(&self.path, Strategy::MAX_BYTES).map_err(|error| error.to_string())
    }

    fn parse(&self, contents: &Contents) -> Result<Strategy, Error> {
        let bytes = contents.as_ref().map_err(|error| Error::Input(error.clone()))?;
        Ok(Strategy::parse(&self.path.to_string_lossy(), &text::decode(bytes), &self.overrides)?)
    }
}

pub(crate) struct Watcher {
    file: StrategyFile,
    last_look: Instant,
    /// What the last look found, and whether that has been reported.
    seen: Option<(Contents, bool)>,
}

impl Watcher {
    /// `None` for a pipe or the like, which can be read only once.
    pub(crate) fn new(file: StrategyFile) -> Option<Self> {
        file.path.is_file().then(|| Self { file, last_look: Instant::now(), seen: None })
    }

    /// The file's strategy or fault, once for each edit. Contents count only after two looks have agreed,
    /// because an editor's save passes through states that are missing, empty or half written.
    pub(crate) fn look(&mut self) -> Option<Result<Strategy, Error>> {
        if self.last_look.elapsed() < LOOK_EVERY {
            return None;
        }
        self.last_look = Instant::now();
        let contents = self.file.contents();
        match &mut self.seen {
            Some((seen, reported)) if *seen == contents => {
                (!std::mem::replace(reported, true)).then(|| self.file.parse(&contents))
            }
            other => {
                *other = Some((contents, false));
                None
            }
        }
    }
}
