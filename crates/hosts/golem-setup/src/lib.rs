//! From settings to a Golem: its chain, key, grant, models, tools, relay and prices, and then running it.
//!
//! [`GolemSetup`] opens each part only when it is asked for, so a command needs only the settings that it uses. This
//! crate also keeps the list of the Golems that have been run on this machine.

mod alerts;
mod backup;
mod budget;
pub mod bundled;
mod chain;
mod diagnose;
mod error;
mod extra_data;
mod inference;
mod keys;
mod launch;
mod metrics;
mod present;
mod prices;
mod record;
pub mod registry;
mod restart;
mod simulated_grant;
mod starting;
mod status;
mod steer;
mod strategy;
mod styx;
mod tools;
mod watch;

use std::path::Path;
use std::sync::Arc;

use bardo_user::User;
use golem_defi::Override;
use golem_settings::GolemSettings;

pub use alerts::Outbox;
pub use backup::{RestoredGolem, pack_backup, restore_backup};
pub use budget::CommandBudget;
pub use error::SetupError;
pub use extra_data::ExtraData;
pub use keys::{PASSPHRASE_VARIABLE, read_key};
pub use launch::{FinishedRun, Launch, RunHooks};
pub use present::{read_status, reader_context, revoked_grant, send_request, with_reminder};
pub use prices::{PriceReader, days, describe_gaps};
pub use record::LaunchRecord;
pub use restart::StartOptions;
pub use status::describe_state;
pub use steer::steer_message;
pub use strategy::strategy_text;
pub use watch::WatchOptions;

/// A Golem's settings, and the user to report to while they are put to use.
#[derive(Clone)]
pub struct GolemSetup {
    /// Its `golem.toml`, with any overrides.
    pub settings: GolemSettings,
    /// Hears notes and warnings, and is asked for passphrases and consent.
    pub user: Arc<dyn User>,
}

impl GolemSetup {
    /// Reads the file if there is one. Also returns the overrides that are the strategy's.
    pub fn load(
        path: Option<&Path>,
        overrides: &[Override],
        user: Arc<dyn User>,
    ) -> Result<(Self, Vec<Override>), SetupError> {
        let (settings, for_strategy) = GolemSettings::load(path, overrides)?;
        Ok((Self { settings, user }, for_strategy))
    }

    /// Reads a file that has no overrides.
    pub fn from_file(path: &Path, user: Arc<dyn User>) -> Result<Self, SetupError> {
        Ok(Self::load(Some(path), &[], user)?.0)
    }
}
