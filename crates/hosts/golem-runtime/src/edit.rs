//! Saves an owner's edit of a strategy, for a screen.

use std::path::Path;

use crate::error::Error;
use crate::reload::StrategyFile;
use crate::status::Status;

impl StrategyFile {
    /// Saves a text if the Golem in a folder would take it. Returns what to tell its owner: when it takes effect, and
    /// which of its settings are overridden.
    pub fn save_for(&self, folder: &Path, text: &str) -> Result<String, Error> {
        let (strategy, earlier) = (self.check_for(folder, text)?, self.read().unwrap_or_default());
        let scene = Status::read(folder)?.scene;
        self.write(text)?;
        let lift = |key: &str| {
            let key = shlex::try_quote(key).unwrap_or_default();
            format!("To end that, restart it with `bardo run --dir {} --unset {key}`.", scene.commands.golem)
        };
        let when = match scene.vitals {
            None => "The Golem is dead, and its heir will run it.".into(),
            Some(_) => scene
                .reminder_to_run()
                .unwrap_or_else(|| "It is in force once the heartbeat shows it.".into()),
        };
        let saved = strategy.describe_saving(&earlier, lift);
        Ok(format!("{saved}{}{when}", if saved.contains('\n') { '\n' } else { ' ' }))
    }
}
