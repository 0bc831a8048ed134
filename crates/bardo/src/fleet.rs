//! The Golems that this user has run on this machine: a link to each folder, in the state folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use golem_runtime::Status;

use crate::inputs::state_folder;

const LINKS: &str = "golems";

/// A Golem runs just as well if this fails, and can still be named with `--golem`.
pub(crate) fn enrol(folder: &Path) {
    let link = || {
        let (links, folder, mut name) =
            (state_folder().ok()?.join(LINKS), folder.canonicalize().ok()?, DefaultHasher::new());
        folder.hash(&mut name);
        std::fs::create_dir_all(&links).ok()?;
        std::os::unix::fs::symlink(folder, links.join(format!("{:016x}", name.finish()))).ok()
    };
    link();
}

/// The folders that still hold a Golem, in order.
pub(crate) fn folders() -> Vec<PathBuf> {
    let links = state_folder().ok().and_then(|state| state.join(LINKS).read_dir().ok());
    let targets = links.into_iter().flatten().filter_map(|link| link.ok()?.path().read_link().ok());
    let mut folders = Vec::from_iter(targets.filter(|folder| Status::exists(folder)));
    folders.sort();
    folders.dedup();
    folders
}
