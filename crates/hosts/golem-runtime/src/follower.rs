//! Follows a Golem from outside its host. It steps an engine of its own through the journal, which gives the very
//! events that the host had. So the host does nothing for a viewer, and no viewer can slow it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use golem_core::format::{count, money};
use golem_core::{Amount, Untrusted};
use golem_heartbeat::Command;
use golem_scene::{Mode, Scene, Scribe};
use golem_store::{Lock, Store, StoreError};

use crate::Error;
use crate::live::Step;
use crate::state::{Entry, State, decode};

/// How much of the past one look reads, so that a long journal does not keep the present from being shown.
const INPUTS_A_LOOK: u64 = 16_384;

struct Reader {
    state: State,
    scribe: Scribe,
}

impl Reader {
    fn new(state: State) -> Self {
        Self { state, scribe: Scribe::default() }
    }

    fn read_to(&mut self, store: &Store, last: u64) -> Result<(), Error> {
        let Self { state, scribe } = self;
        store.inputs(state.seq + 1..=last, |seq, bytes| {
            let (time, entry) = decode(store, bytes)?;
            news(&entry).iter().for_each(|news| scribe.note(seq, time, news));
            state.apply(time, entry, bytes);
            state.out.model_request = None;
            for (time, event) in state.out.events.drain(..) {
                scribe.see(seq, time, &event, state.engine.domain(), &state.tracker);
            }
            Ok(())
        })
    }
}

/// What an input tells that no event does.
fn news(entry: &Entry) -> Option<String> {
    Some(match entry {
        Entry::Command(Command::Pause) => "its owner pauses it".into(),
        Entry::Command(Command::Resume) => "its owner lets it resume".into(),
        Entry::Steer(steer) => format!("its owner says: “{}”", steer.text),
        Entry::Chain(step) => match **step {
            Step::Reorged(lost) => format!("a reorg undoes {}", count(lost as u64, "transaction")),
            Step::Transfer(amount, _) if amount.is_positive() => format!("{} comes in", money(amount)),
            Step::Transfer(amount, _) => {
                format!("{} is taken out", money(Amount::zero(amount.token()) - amount))
            }
            Step::Granted(ends) => format!("its grant lasts until {} UTC", ends.minute()),
            _ => return None,
        },
        _ => return None,
    })
}

fn inode(folder: &Path) -> Option<u64> {
    folder.join(Store::FILE).metadata().ok().map(|file| file.ino())
}

/// A reader of a Golem's folder, whether the Golem is running, stopped or dead.
pub struct Follower {
    folder: PathBuf,
    store: Store,
    /// Which file that is. A store that has been deleted or replaced can still be read, and never changes.
    inode: Option<u64>,
    /// It starts from the snapshot.
    present: Reader,
    /// It starts from the first input, and takes over once it has caught up.
    past: Option<Reader>,
    /// The input, whether it was running and whether the past was read, in the last scene.
    shown: Option<(u64, bool, bool)>,
    has_failed: bool,
}

impl Follower {
    /// Opens the folder without disturbing a host that is running there.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let (inode, store) = (inode(folder), Store::open(folder)?);
        let first = State::at_genesis(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        let (present, past) = match store.snapshot()? {
            Some((_, bytes)) => (decode(&store, &bytes)?, Some(Reader::new(first))),
            None => (first, None),
        };
        Ok(Self {
            folder: folder.into(),
            store,
            inode,
            present: Reader::new(present),
            past,
            shown: None,
            has_failed: false,
        })
    }

    /// The scene, if it has changed since the last look. The look after an error opens the folder afresh.
    pub fn look(&mut self) -> Result<Option<Scene>, Error> {
        if self.has_failed {
            *self = Self::open(&self.folder)?;
        }
        self.catch_up().inspect_err(|_| self.has_failed = true)
    }

    fn catch_up(&mut self) -> Result<Option<Scene>, Error> {
        if inode(&self.folder) != self.inode {
            return Err(StoreError::Missing(self.folder.clone()).into());
        }
        // Asked first, so that a host that has just stopped is seen with all that it wrote.
        let (running, head) = (Lock::is_held(&self.folder), self.store.head()?);
        self.present.read_to(&self.store, head)?;
        // Damage before the snapshot costs only the history, as it does not stop the host either.
        self.past
            .take_if(|past| past.read_to(&self.store, head.min(past.state.seq + INPUTS_A_LOOK)).is_err());
        let hash = |reader: &Reader| reader.state.engine.decision_hash();
        // Another version of the engine may have written the past. The snapshot is what the host goes by.
        if let Some(past) = self.past.take_if(|past| past.state.seq == head)
            && hash(&past) == hash(&self.present)
        {
            self.present = past;
        }
        let now = Some((head, running, self.past.is_none()));
        if std::mem::replace(&mut self.shown, now) == now {
            return Ok(None);
        }
        let Reader { state, scribe } = &mut self.present;
        let summary = state.summary()?;
        let mut scene = scribe.scene(&state.engine, &summary, state.now);
        (scene.seq, scene.running, scene.whole) = (head, running, self.past.is_none());
        scene.alerts = state.alerts.values().map(|alert| Untrusted::new(alert)).collect();
        if let Some(record) = &state.chain {
            scene.mode = if state.tracker.setup().live { Mode::Live } else { Mode::Paper };
            scene.grant_ends = record.grant_ends;
        }
        Ok(Some(scene))
    }
}
