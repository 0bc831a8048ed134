//! Makes the scenes that a Golem sends to its owner's screens.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use golem_runtime::Follower;
use serde_json::Value;

const REST: Duration = Duration::from_secs(2);
/// A message that is too large would be refused whole.
const MAX_BYTES: usize = 512 << 10;

/// A follower of a folder, which is opened when it is first needed.
pub struct SceneReader {
    folder: PathBuf,
    follower: Option<Follower>,
    painted: Option<Instant>,
}

impl SceneReader {
    /// One for this folder.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, follower: None, painted: None }
    }

    /// A new scene, if one is due. A failure costs only the picture, and is tried again.
    pub fn paint(&mut self, is_last: bool) -> Option<Value> {
        if !is_last && self.painted.is_some_and(|last| last.elapsed() < REST) {
            return None;
        }
        if self.follower.is_none() {
            self.follower = Follower::open(&self.folder).ok();
        }
        let scene = self.follower.as_mut()?.look().ok()?;
        let text = serde_json::to_vec(&scene?).ok().filter(|text| text.len() <= MAX_BYTES)?;
        self.painted = Some(Instant::now());
        serde_json::from_slice(&text).ok()
    }
}
