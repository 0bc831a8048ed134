//! Makes the scenes that a Golem sends to its owner's screens.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use golem_runtime::{Follower, ReaderContext};
use serde_json::Value;

const SCENE_INTERVAL: Duration = Duration::from_secs(2);
/// A message that is too large would be refused whole.
const MAX_BYTES: usize = 512 << 10;

/// Reads scenes from a Golem's folder, which it opens when the first is needed.
pub struct SceneReader {
    folder: PathBuf,
    context: ReaderContext,
    follower: Option<Follower>,
    last_read: Option<Instant>,
}

impl SceneReader {
    /// A reader of this folder.
    pub fn new(folder: PathBuf, context: ReaderContext) -> Self {
        Self { folder, context, follower: None, last_read: None }
    }

    /// A new scene, if one is due or it cannot wait. A failure gives `None`, and the next call tries again.
    pub fn next_scene(&mut self, is_urgent: bool) -> Option<Value> {
        if !is_urgent && self.last_read.is_some_and(|last| last.elapsed() < SCENE_INTERVAL) {
            return None;
        }
        if self.follower.is_none() {
            self.follower = Follower::open(&self.folder).ok();
            self.follower.as_mut()?.set_context(self.context.clone());
        }
        let scene = self.follower.as_mut()?.look().ok()?;
        let text = serde_json::to_vec(&scene?).ok().filter(|text| text.len() <= MAX_BYTES)?;
        self.last_read = Some(Instant::now());
        serde_json::from_slice(&text).ok()
    }
}
