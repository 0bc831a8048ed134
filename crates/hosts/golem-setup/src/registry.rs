//! The Golems that this user has run on this machine: a link to each folder and its strategy, in the state folder. A
//! hosted Golem that was deployed from here has a link to its settings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use bardo_compute_api::parse_hosted_name;
use bardo_user::state_folder;
use golem_runtime::Status;

const LINKS: &str = "golems";
const HOSTED_LINKS: &str = "hosted";
const STRATEGY: &str = "strategy";

fn link_to(folder: &Path) -> Option<PathBuf> {
    let mut name = DefaultHasher::new();
    folder.canonicalize().ok()?.hash(&mut name);
    Some(state_folder().ok()?.join(LINKS).join(format!("{:016x}", name.finish())))
}

/// A Golem runs just as well if this fails, and can still be named with `--golem`.
pub(crate) fn add(folder: &Path, strategy: &Path) {
    let Some(link) = link_to(folder) else { return };
    for (link, target) in [(link.with_extension(STRATEGY), strategy), (link, folder)] {
        point(&link, target);
    }
}

fn point(link: &Path, target: &Path) {
    let _ = std::fs::remove_file(link);
    let _ = link.parent().map(std::fs::create_dir_all);
    let _ = target.canonicalize().and_then(|target| std::os::unix::fs::symlink(target, link));
}

fn hosted_link(name: &str) -> Option<PathBuf> {
    Some(state_folder().ok()?.join(HOSTED_LINKS).join(parse_hosted_name(name).ok()?))
}

/// Remembers where a hosted Golem's `golem.toml` is. If this fails, that can still be named with `--config`.
pub fn add_hosted(name: &str, settings: &Path) {
    if let Some(link) = hosted_link(name) {
        point(&link, settings);
    }
}

/// The `golem.toml` that `bardo deploy` left for a hosted Golem. The file may since have become another's.
pub fn hosted_settings(name: &str) -> Option<PathBuf> {
    hosted_link(name)?.read_link().ok().filter(|path| path.is_file())
}

/// The file that the folder's Golem was last run from.
pub fn strategy_of(folder: &Path) -> Option<PathBuf> {
    link_to(folder)?.with_extension(STRATEGY).read_link().ok().filter(|path| path.is_file())
}

/// The folders that still hold a Golem, in order.
pub fn folders() -> Vec<PathBuf> {
    let links = state_folder().ok().and_then(|state| state.join(LINKS).read_dir().ok());
    let targets = links.into_iter().flatten().filter_map(|link| link.ok()?.path().read_link().ok());
    let mut folders = Vec::from_iter(targets.filter(|folder| Status::exists(folder)));
    folders.sort();
    folders.dedup();
    folders
}
