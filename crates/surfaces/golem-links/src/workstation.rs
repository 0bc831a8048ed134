//! What the owner has on the machine that shows the screen.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_user::{User, shell_path};
use golem_core::Amount;
use golem_runtime::Status;
use golem_setup::{describe_state, registry};
use golem_views::{Member, Surroundings};

/// What a screen needs from the program around it. Errors are in words, ready to show.
pub trait Assistant: Send + Sync {
    /// Answers a question about the owner's Golems, or only about the one in a folder.
    fn ask(&self, question: &str, only: Option<&Path>) -> Result<String, String>;

    /// Lets the owner edit a file, and returns when they have finished.
    fn edit(&self, file: &Path) -> Result<(), String>;
}

/// The owner's side of a link.
pub struct Workstation {
    /// The folder of `bardo watch`.
    pub watch: PathBuf,
    /// The most that extending a hosted Golem may cost.
    pub max_price: Amount,
    /// Agrees to payments and to edits.
    pub user: Arc<dyn User>,
    /// Answers questions, and opens an editor.
    pub assistant: Box<dyn Assistant>,
}

pub(crate) fn folder_name(folder: &Path) -> String {
    shell_path(Path::new(folder.file_name().unwrap_or_default()))
}

impl Workstation {
    /// The Golems that have been run here, and what has been seen of the chain.
    pub(crate) fn surroundings(&self) -> Surroundings {
        let member = |folder: &PathBuf| {
            let status = Status::read(folder);
            let state = status.as_ref().map_or_else(ToString::to_string, describe_state);
            let money = status.ok().map(|Status { present, .. }| {
                [present.final_equity.to_f64(), present.net_return, present.costs.total().to_f64()]
            });
            Member { name: folder_name(folder), state, money }
        };
        Surroundings {
            fleet: registry::folders().iter().map(member).collect(),
            chain: golem_watch::WatchView::read(&self.watch).ok(),
        }
    }
}
