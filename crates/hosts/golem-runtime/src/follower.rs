//! Follows a Golem from outside its host, by folding its facts into scenes. No viewer can slow the host.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use golem_core::Timestamp;
use golem_scene::{Scene, Scribe};
use golem_store::{Lock, Store, StoreError};

use crate::error::Error;
use crate::journal::{Fold, Journal};
use crate::present::{FolderReading, ReaderContext};

/// How much of the past one look reads, so that a long journal does not keep the present from being shown.
const INPUTS_A_LOOK: u64 = 16_384;
/// Copying a journal of an older format afresh may take at most one part in this many of the time.
const COPYING_SHARE: u32 = 10;
/// Between inputs a host publishes only new prices, and no more often than this.
const PRICES_EVERY: Duration = Duration::from_secs(1);

/// What a scene was made from.
#[derive(Clone, Copy, PartialEq)]
struct Shown {
    seq: u64,
    running: bool,
    is_whole: bool,
    priced_at: Option<Timestamp>,
}

struct SceneFold {
    fold: Fold,
    scribe: Scribe,
}

impl SceneFold {
    fn new(fold: Fold) -> Self {
        Self { fold, scribe: Scribe::default() }
    }

    fn read_to(&mut self, journal: &Journal, last: u64) -> Result<(), Error> {
        journal.advance(&mut self.fold, last, |seq, time, fact, tracker| {
            self.scribe.see(seq, time, fact, tracker)
        })
    }
}

fn inode(folder: &Path) -> Option<u64> {
    folder.join(Store::FILE).metadata().ok().map(|file| file.ino())
}

/// A reader of a Golem's folder, whether the Golem is running, stopped or dead.
pub struct Follower {
    folder: PathBuf,
    journal: Journal,
    /// Which file that is. A store that has been deleted or replaced can still be read, and never changes.
    inode: Option<u64>,
    /// For a copy: how many inputs the Golem's own journal had, and when it may next be copied.
    copied: Option<(u64, Instant)>,
    /// It starts from the fold that the host last saved.
    present: SceneFold,
    /// It starts from the first input, and takes over once it has caught up.
    past: Option<SceneFold>,
    context: ReaderContext,
    shown: Option<Shown>,
    /// When it last read what the host had published.
    read_at: Instant,
    has_failed: bool,
}

impl Follower {
    /// Opens the folder without disturbing a host that is running there.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let (began, inode, head) = (Instant::now(), inode(folder), Store::open(folder)?.head()?);
        let journal = Journal::open(folder)?;
        // A copy has just been read from end to end, so its past costs no more than that did.
        let present = if journal.is_copy() { journal.beginning()? } else { journal.saved_fold()? };
        let past = (present.seq > 0).then(|| journal.beginning()).transpose()?;
        Ok(Self {
            folder: folder.into(),
            inode,
            copied: journal.is_copy().then(|| (head, began + began.elapsed() * COPYING_SHARE)),
            journal,
            present: SceneFold::new(present),
            past: past.map(SceneFold::new),
            context: ReaderContext::of(folder),
            shown: None,
            read_at: began,
            has_failed: false,
        })
    }

    /// Gives it what the folder does not say. The next look shows that.
    pub fn set_context(&mut self, context: ReaderContext) {
        (self.context, self.shown) = (context, None);
    }

    /// The scene, if it has changed since the last look. The look after an error opens the folder afresh.
    pub fn look(&mut self) -> Result<Option<Scene>, Error> {
        if self.has_failed || self.has_outgrown_copy() || self.journal.store.is_outdated() {
            *self = Self { context: self.context.clone(), ..Self::open(&self.folder)? };
        }
        self.catch_up().inspect_err(|_| self.has_failed = true)
    }

    fn has_outgrown_copy(&self) -> bool {
        let Some((copied, _)) = self.copied.filter(|(_, next)| Instant::now() >= *next) else { return false };
        Store::open(&self.folder).and_then(|store| store.head()).is_ok_and(|head| head != copied)
    }

    fn catch_up(&mut self) -> Result<Option<Scene>, Error> {
        if inode(&self.folder) != self.inode {
            return Err(StoreError::Missing(self.folder.clone()).into());
        }
        // Asked first, so that a host that has just stopped is seen with all that it wrote.
        let running = Lock::is_held(&self.folder);
        let seq = self.journal.store.head()?;
        let is_shown = |shown: Shown| (shown.seq, shown.running, shown.is_whole) == (seq, running, true);
        if self.shown.is_some_and(is_shown) && !(running && self.read_at.elapsed() >= PRICES_EVERY) {
            return Ok(None);
        }
        self.read_at = Instant::now();
        let (head, published) = self.journal.published()?;
        self.present.read_to(&self.journal, head)?;
        // Damage before the checkpoint costs only the history, as it does not stop the host either.
        self.past
            .take_if(|past| past.read_to(&self.journal, head.min(past.fold.seq + INPUTS_A_LOOK)).is_err());
        if let Some(past) = self.past.take_if(|past| past.fold.seq == head) {
            self.present = past;
        }
        let (whole, priced_at) = (self.past.is_none(), published.outlook.priced_at);
        let now = Some(Shown { seq: head, running, is_whole: whole, priced_at });
        if std::mem::replace(&mut self.shown, now) == now {
            return Ok(None);
        }
        let SceneFold { fold: Fold { tracker, now, .. }, scribe } = &self.present;
        let reading =
            FolderReading { tracker, published: &published, time: *now, running, context: &self.context };
        Ok(Some(Scene { seq: head, whole, ..reading.present(scribe)?.scene }))
    }
}
