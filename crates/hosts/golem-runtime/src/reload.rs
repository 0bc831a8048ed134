//! Notices edits to a running Golem's strategy.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use golem_core::text;
use golem_defi::{Override, Strategy, Trading};
use golem_market_data::read_limited;

use crate::error::Error;
use crate::journal::Journal;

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

    /// Reads it for the Golem in a folder to start with. If that Golem would refuse it, this gives the strategy that
    /// it last ran, under the same settings, and the reason. A mistake in an edit must not leave a position unwatched.
    pub fn load_for(&self, folder: &Path) -> Result<(Strategy, Option<String>), Error> {
        let Some(running) = running_in(folder) else { return Ok((self.load()?, None)) };
        let refusal = match self.load().and_then(|strategy| fit(strategy, &running)) {
            Ok(strategy) => return Ok((strategy, None)),
            Err(refusal) => refusal,
        };
        // If the old text fails too, the fault is in the settings, which the owner has just given.
        let last_good = running.strategy().with_only(&self.overrides)?;
        Ok((fit(last_good, &running)?, Some(refusal.to_string())))
    }

    /// Checks a new text as the Golem in a folder would, with the settings that are laid over it.
    pub fn check_for(&self, folder: &Path, text: &str) -> Result<Strategy, Error> {
        let strategy = self.parse(&Ok(text.into()))?;
        match running_in(folder) {
            Some(running) => fit(strategy, &running),
            None => Ok(strategy),
        }
    }

    /// The settings that are laid over it.
    pub fn overrides(&self) -> &[Override] {
        &self.overrides
    }

    /// The settings that are laid over the strategy of the Golem in a folder, as its journal has them.
    pub fn overrides_in(folder: &Path) -> Vec<Override> {
        running_in(folder).map_or(Vec::new(), |running| running.strategy().overrides().to_vec())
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

/// `None` if the folder has no Golem that can be read. A host that starts there says why.
fn running_in(folder: &Path) -> Option<Trading> {
    Some(Journal::open(folder).ok()?.recover().ok()?.trading().clone())
}

fn fit(strategy: Strategy, running: &Trading) -> Result<Strategy, Error> {
    running.revision(strategy.clone(), |_, _| Ok::<_, Error>(Vec::new())).map(|_| strategy)
}

pub(crate) struct Watcher {
    file: StrategyFile,
    last_look: Instant,
    /// What the last look found, and whether that has been reported.
    seen: Option<(Contents, bool)>,
}

impl Watcher {
    /// `None` for a pipe or the like, which can be read only once. A file that is missing may come back.
    pub(crate) fn new(file: StrategyFile) -> Option<Self> {
        let is_stream = file.path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        (!is_stream).then(|| Self { file, last_look: Instant::now(), seen: None })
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
