//! Answers kept in a file, so that a backtest can be run again for nothing and with the same result.
//!
//! This is a stored format: a header, and then a key and a report on each line. A line that a crash cut short is
//! passed over.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use golem_context::{ModelResponse, Task};
use serde_json::{Value, json};

use crate::recent::hash;
use crate::{Effort, InferenceError, Models};

const FORMAT: &str = "bardo-answers";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

/// A file of answers. Each keeps what it cost, which a backtest is charged again.
pub struct Cache {
    file: File,
    reports: HashMap<String, ModelResponse>,
}

impl Cache {
    /// Opens the file, or begins it.
    pub fn open(path: &Path) -> Result<Self, InferenceError> {
        let wrong = |cause: &dyn std::fmt::Display| {
            InferenceError::Input(format!("inference.cache: {}: {cause}", path.display()))
        };
        let mut file =
            File::options().read(true).append(true).create(true).open(path).map_err(|error| wrong(&error))?;
        let mut bytes = Vec::new();
        (&file).take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| wrong(&error))?;
        let mut lines = bytes.split(|&byte| byte == b'\n');
        let header: Value =
            lines.next().and_then(|line| serde_json::from_slice(line).ok()).unwrap_or_default();
        let start = match () {
            () if bytes.is_empty() => format!("{}\n", json!({ "format": FORMAT, "version": VERSION })),
            () if header["format"] != FORMAT => return Err(wrong(&"it is some other file; name a new one")),
            () if header["version"] != VERSION => return Err(wrong(&"it needs a newer Bardo")),
            () if bytes.len() as u64 > MAX_BYTES => return Err(wrong(&"it is over 256 MB; name a new one")),
            () => if bytes.ends_with(b"\n") { "" } else { "\n" }.into(),
        };
        file.write_all(start.as_bytes()).map_err(|error| wrong(&error))?;
        Ok(Self { file, reports: lines.filter_map(|line| serde_json::from_slice(line).ok()).collect() })
    }

    pub(crate) fn key(models: &Models, task: &Task) -> String {
        let prices = Vec::from_iter(models.0.iter().map(|endpoint| endpoint.prices));
        let mut key = vec![json!(models.identity()), json!(prices), json!(task)];
        // Only settings that are given count, so that a file from before there were any still answers.
        let set =
            models.0.iter().filter(|endpoint| endpoint.max_tokens.is_some() || endpoint.effort.is_some());
        key.extend(set.map(|endpoint| json!([endpoint.max_tokens, endpoint.effort.map(Effort::name)])));
        hash(&key.into())
    }

    pub(crate) fn get(&self, key: &str) -> Option<ModelResponse> {
        self.reports.get(key).cloned()
    }

    /// A failure is not kept, so that it is tried again.
    pub(crate) fn put(&mut self, key: String, report: &ModelResponse) {
        if report.result.is_ok() {
            // If this fails, the answer is only asked for again next time.
            let _ = self.file.write_all(format!("{}\n", json!([key, report])).as_bytes());
            self.reports.insert(key, report.clone());
        }
    }
}
