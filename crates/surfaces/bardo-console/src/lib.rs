//! What the two programs, `bardo` and `golem`, share of the command line: printing, prompts, signals, exit codes and
//! some flags.

mod args;
mod exit;
pub mod screen;
mod signals;
mod user;

pub use args::{LastingSetArgs, ReadArgs, SetArgs};
pub use exit::exit_code;
pub use signals::{run_hooks, stop_flag};
pub use user::ConsoleUser;
