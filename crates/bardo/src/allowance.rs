//! What the owner's own commands have spent on models today. A Golem keeps its own account.

use std::fs::File;
use std::path::PathBuf;

use golem_core::format::dollars;
use golem_evm::{Clock, SystemClock, write_private};
use golem_inference::{Budget, InferenceError};
use serde_json::{Value, json};

use crate::inputs::BadInput;

/// What this user's commands have spent on models today, in UTC. One command holds it at a time.
pub(crate) struct Allowance {
    path: PathBuf,
    _lock: File,
    cap: u64,
    day: String,
    earlier: u64,
    pub(crate) spent: u64,
}

impl Allowance {
    pub(crate) fn open(cap: u64) -> anyhow::Result<Self> {
        let (path, day) = (crate::inputs::state_folder()?.join("inference.json"), SystemClock.now().date());
        std::fs::create_dir_all(path.parent().expect("it is in a folder"))?;
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let stored: Value = match path.exists() {
            true => serde_json::from_slice(&std::fs::read(&path)?).unwrap_or_default(),
            false => json!({ "version": 1, "spent": 0 }),
        };
        let spent = stored["spent"].as_u64().filter(|_| stored["version"] == 1);
        let spent =
            spent.ok_or_else(|| BadInput(format!("{} is damaged, or from a newer Bardo", path.display())))?;
        Ok(Self {
            path,
            _lock: lock,
            cap,
            earlier: if stored["day"] == day { spent } else { 0 },
            day,
            spent: 0,
        })
    }

    fn save(&self) -> Result<(), golem_evm::ChainError> {
        write_private(
            &self.path,
            &json!({ "version": 1, "day": self.day, "spent": self.earlier.saturating_add(self.spent) })
                .to_string(),
            true,
        )
    }
}

impl Budget for Allowance {
    fn reserve(&mut self, most: u64) -> Result<(), InferenceError> {
        let left = self.cap.saturating_sub(self.earlier.saturating_add(self.spent));
        if most > left {
            let [most, left] = [most, left].map(dollars);
            return Err(InferenceError::OverBudget(format!(
                "the next call could cost {most}, and inference.daily_cap has {left} left today"
            )));
        }
        if most == 0 {
            return Ok(());
        }
        self.spent += most;
        self.save()
            .map_err(|error| InferenceError::OverBudget(format!("what is spent cannot be recorded: {error}")))
    }

    fn settle(&mut self, reserved: u64, cost: u64) {
        self.spent = (self.spent - reserved).saturating_add(cost);
        // If this fails, the reservation stands.
        if reserved != cost {
            let _ = self.save();
        }
    }
}
