//! Opening a link to a Golem.

use std::path::PathBuf;

use bardo_client::{ComputeClient, RelayClient};
use golem_scene::Scene;
use golem_views::{Feed, Link};

use crate::error::LinkError;
use crate::folder::FolderLink;
use crate::hosted::HostedLink;
use crate::relayed::RelayedLink;
use crate::workstation::{Workstation, folder_name};

/// A Golem, with what is needed to reach it.
pub enum GolemSource {
    /// Its folder, and the file that edits go to if that is not the one that it was last run from.
    Folder(PathBuf, Option<PathBuf>),
    /// Its service, and its name there.
    Hosted(ComputeClient, String),
    /// Its relay, and its name there.
    Relayed(RelayClient, String),
}

impl GolemSource {
    fn open(self, workstation: Workstation) -> Result<(String, Box<dyn Link>), LinkError> {
        Ok(match self {
            Self::Folder(path, strategy) => {
                let link = FolderLink::open(&path, strategy, workstation)?;
                (folder_name(&path.canonicalize()?), Box::new(link))
            }
            Self::Hosted(compute, name) => {
                (name.clone(), Box::new(HostedLink::open(compute, name, workstation)?))
            }
            Self::Relayed(relay, name) => {
                (name.clone(), Box::new(RelayedLink::open(relay, name, workstation)?))
            }
        })
    }

    /// Starts to follow the Golem. It fails if the Golem cannot be found. Later failures are shown, and tried again.
    pub fn feed(self, workstation: Workstation) -> Result<Feed, LinkError> {
        let (name, link) = self.open(workstation)?;
        Ok(Feed::start(&name, link))
    }

    /// The Golem's name, and its scene once all of its past has been read.
    pub fn whole_scene(self, workstation: Workstation) -> Result<(String, Scene), LinkError> {
        let is_remote = !matches!(self, Self::Folder(..));
        let (name, link) = self.open(workstation)?;
        loop {
            match link.look().map_err(LinkError::Failed)? {
                Some(scene) if scene.whole || is_remote => return Ok((name, scene)),
                None if is_remote => {
                    return Err(LinkError::Failed(format!("{name} has not been heard from yet")));
                }
                _ => {}
            }
        }
    }
}
