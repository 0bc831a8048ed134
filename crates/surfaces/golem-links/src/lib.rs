//! The ways from a screen to a Golem: in a folder, on Bardo Compute, or through Styx. Each is a
//! [`Link`](golem_views::Link), so the terminal and the dashboard treat all three alike.

mod error;
mod folder;
mod hosted;
mod locate;
mod relayed;
mod revise;
mod scene;
mod source;
mod workstation;

pub use error::LinkError;
pub use hosted::{describe_extension, describe_time_left, time_left};
pub use locate::{GolemLocation, check_records_are_local};
pub use source::GolemSource;
pub use workstation::{Assistant, Workstation};
