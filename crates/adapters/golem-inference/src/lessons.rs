//! `dialects.json`: what each model's refusals have taught. It names a model only by a hash, since a URL may hold a key.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use golem_core::{Span, Timestamp};
use golem_evm::{Clock, SystemClock, write_private};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dialect::Quirk;

const FILE: &str = "dialects.json";
const VERSION: u32 = 1;
/// A server is upgraded, or another model takes the same name. Learning again costs one refusal.
const KEPT_FOR: Span = Span::from_seconds(30 * 86_400);
const MOST_MODELS: usize = 2_000;

#[derive(Clone, Serialize, Deserialize)]
struct Lesson {
    learned_at: Timestamp,
    quirks: BTreeSet<Quirk>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    models: BTreeMap<String, Lesson>,
}

impl Stored {
    /// A file that cannot be read counts as empty, since all that is in it can be learnt again.
    fn read(path: &Path) -> Self {
        std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }
}

/// What has been learnt of models' dialects. Its clones share it, and the default keeps it in memory alone.
#[derive(Clone, Default)]
pub struct Lessons {
    path: Option<PathBuf>,
    known: Arc<Mutex<BTreeMap<String, Lesson>>>,
}

impl Lessons {
    /// Those that are kept in this folder. Nothing is written until something is learnt.
    pub fn in_folder(folder: &Path) -> Self {
        let path = folder.join(FILE);
        let stored = Some(Stored::read(&path)).filter(|stored| stored.version == VERSION).unwrap_or_default();
        Self { path: Some(path), known: Arc::new(Mutex::new(stored.models)) }
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<String, Lesson>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn of(&self, model: &str) -> BTreeSet<Quirk> {
        let known = self.known();
        let fresh = known.get(model).filter(|lesson| SystemClock.now() - lesson.learned_at < KEPT_FOR);
        fresh.map(|lesson| lesson.quirks.clone()).unwrap_or_default()
    }

    pub(crate) fn add(&self, model: &str, more: BTreeSet<Quirk>) {
        if more.is_empty() {
            return;
        }
        let lesson = Lesson { learned_at: SystemClock.now(), quirks: &self.of(model) | &more };
        let mut known = self.known();
        // Other programs may share the file, and may have learnt of other models since it was read.
        let stored = self.path.as_deref().map(Stored::read).unwrap_or_default();
        known.extend(stored.models.into_iter().filter(|_| stored.version == VERSION));
        known.insert(model.into(), lesson);
        while known.len() > MOST_MODELS {
            let oldest =
                known.iter().min_by_key(|(_, lesson)| lesson.learned_at).map(|(model, _)| model.clone());
            known.remove(&oldest.unwrap_or_default());
        }
        if let Some(path) = self.path.as_ref().filter(|_| stored.version <= VERSION) {
            // If this fails, the next start only learns it again.
            let _ = write_private(path, &json!({ "version": VERSION, "models": *known }).to_string(), true);
        }
    }
}
