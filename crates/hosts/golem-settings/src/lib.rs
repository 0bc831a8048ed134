//! `golem.toml`: what a Golem runs on, as opposed to how it trades.
//!
//! A file and any `--set` flags are first flattened into [`SettingEntry`] values, each of which knows where it was
//! written. Serde then reads those into [`GolemSettings`], whose structs are the only list of the keys. An error names
//! its file and line, and never quotes a value that may be a secret.
//!
//! ```
//! use golem_defi::Override;
//! use golem_settings::GolemSettings;
//!
//! let flags = [Override::new("chain.confirmations", "3"), Override::new("params.fast", "12h")];
//! let (settings, for_strategy) = GolemSettings::load(None, &flags)?;
//! assert_eq!(settings.chain.confirmations, Some(3));
//! assert_eq!(for_strategy[0].key(), "params.fast");
//! # Ok::<(), golem_settings::SettingsError>(())
//! ```

mod entry;
mod error;
mod keys;
mod load;
mod models;
mod remembered;
mod schema;
mod tree;
mod value;
mod write;

pub use entry::{SettingEntry, read_entries};
pub use error::SettingsError;
pub use keys::is_model_key;
pub use models::{ArchetypeChoice, InferenceSettings, ModelSettings};
pub use remembered::{is_own_flag, is_secret};
pub use schema::{
    AlertSettings, ChainSettings, ComputeSettings, CustodySettings, GolemSettings, MetricsSettings,
    PrivySettings, ReplaySettings, StyxSettings,
};
pub use value::{
    TradingMode, UniswapVersion, check_url, parse_chat, parse_custody, parse_dollars, parse_ether,
    parse_pace, parse_url, resolve_variable,
};
pub use write::{StarterSettings, set_in_file};
