//! A watch's folder: one file, replaced whole.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::{WatchError, WatchView};

const FILE: &str = "watch.cbor";
const LOCK: &str = "watch.lock";
const VERSION: u32 = 1;

/// What follows the version and the view, which a reader of views need not decode.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub(crate) chain_id: u64,
    pub(crate) reorgs: u64,
    pub(crate) state: State,
    /// Earlier states to go back to after a reorg, the oldest first.
    pub(crate) checkpoints: Vec<State>,
}

fn open<T>(
    folder: &Path,
    rest: impl FnOnce(WatchView, &mut BufReader<File>) -> Option<T>,
) -> Result<T, WatchError> {
    let path = folder.join(FILE);
    let wrong = |complaint: &str| WatchError::Input(format!("{} {complaint}", path.display()));
    let mut file =
        BufReader::new(File::open(&path).map_err(|_| wrong("is not there; `bardo watch` makes it"))?);
    let read = match ciborium::from_reader::<u32, _>(&mut file) {
        Ok(VERSION) => ciborium::from_reader(&mut file).ok().and_then(|view| rest(view, &mut file)),
        Ok(version) if version > VERSION => {
            return Err(wrong(&format!("has format version {version}, which needs a newer Bardo")));
        }
        _ => None,
    };
    read.ok_or_else(|| wrong("is damaged; move it away to start afresh"))
}

impl WatchView {
    /// What the watch in a folder last saved, whether or not it is running.
    pub fn read(folder: &Path) -> Result<Self, WatchError> {
        open(folder, |view, _| Some(view))
    }
}

impl Saved {
    /// Takes the folder for as long as the returned file is open.
    pub(crate) fn claim(folder: &Path) -> Result<(File, Option<Self>), WatchError> {
        let lock = std::fs::create_dir_all(folder).and_then(|()| File::create(folder.join(LOCK)));
        let lock = lock.map_err(|error| {
            WatchError::Input(format!("cannot use {} as a folder: {error}", folder.display()))
        })?;
        lock.try_lock()
            .map_err(|_| WatchError::Input(format!("a watch is already running in {}", folder.display())))?;
        let saved =
            folder.join(FILE).exists().then(|| open(folder, |_, file| ciborium::from_reader(file).ok()));
        Ok((lock, saved.transpose()?))
    }

    pub(crate) fn write(&self, folder: &Path, view: &WatchView) -> std::io::Result<()> {
        let draft = folder.join(FILE).with_extension("new");
        let mut file = BufWriter::new(File::create(&draft)?);
        ciborium::into_writer(&VERSION, &mut file)
            .and_then(|()| ciborium::into_writer(view, &mut file))
            .and_then(|()| ciborium::into_writer(self, &mut file))
            .map_err(std::io::Error::other)?;
        file.flush().and_then(|()| file.get_ref().sync_all())?;
        std::fs::rename(draft, folder.join(FILE))
    }
}
