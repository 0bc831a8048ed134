//! What the owner's own commands have spent on models today. A Golem keeps its own account.

use std::fs::File;
use std::path::PathBuf;

use bardo_user::state_folder;
use golem_core::format::dollars;
use golem_evm::{ChainError, Clock, SystemClock, write_private};
use golem_inference::{Budget, InferenceError};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::SetupError;

const VERSION: u32 = 1;

/// `inference.json`
#[derive(Serialize, Deserialize)]
struct DailySpending {
    version: u32,
    #[serde(default)]
    day: String,
    spent: u64,
}

/// One command's share of the daily cap, in millionths of a dollar. Other commands wait until it is dropped.
pub struct CommandBudget {
    path: PathBuf,
    _lock: File,
    cap: u64,
    /// Today's date in UTC.
    day: String,
    spent_earlier: u64,
    spent: u64,
}

impl CommandBudget {
    pub(crate) fn open(cap: u64) -> Result<Self, SetupError> {
        let folder = state_folder().map_err(|error| SetupError::Input(error.to_string()))?;
        std::fs::create_dir_all(&folder)?;
        let path = folder.join("inference.json");
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let day = SystemClock.now().date();
        let mut spent_earlier = 0;
        if path.exists() {
            let stored = serde_json::from_slice::<DailySpending>(&std::fs::read(&path)?).ok();
            let stored = stored.filter(|stored| stored.version == VERSION).ok_or_else(|| {
                SetupError::Input(format!("{} is damaged, or from a newer Bardo", path.display()))
            })?;
            spent_earlier = if stored.day == day { stored.spent } else { 0 };
        }
        Ok(Self { path, _lock: lock, cap, day, spent_earlier, spent: 0 })
    }

    /// What this command has spent.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    fn spent_today(&self) -> u64 {
        self.spent_earlier.saturating_add(self.spent)
    }

    fn save(&self) -> Result<(), ChainError> {
        let record = DailySpending { version: VERSION, day: self.day.clone(), spent: self.spent_today() };
        write_private(&self.path, &json!(record).to_string(), true)
    }
}

impl Budget for CommandBudget {
    fn left(&self) -> u64 {
        self.cap.saturating_sub(self.spent_today())
    }

    fn reserve(&mut self, most: u64) -> Result<(), InferenceError> {
        let left = self.left();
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
        if reserved != cost {
            // If this fails the file keeps the reservation, which errs on the side of spending less.
            let _ = self.save();
        }
    }
}
