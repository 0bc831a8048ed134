//! The groups of flags that several commands share.

mod golem;
mod grant;
mod history;
mod owned;
mod owner;
mod remote;
mod settings;

pub(crate) use golem::{FolderArg, GolemArg};
pub(crate) use grant::GrantTermsArgs;
pub(crate) use history::{ExtraDataArgs, HistoryArgs, StrategyArgs};
pub(crate) use owned::OwnedGolemArgs;
pub(crate) use owner::{OwnerArgs, read_owner_key};
pub(crate) use remote::{PayArgs, RemoteArgs, default_max_price};
pub(crate) use settings::{ConfigArgs, load_models};
