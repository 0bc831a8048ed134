//! What the two programs, `bardo` and `golem`, share of the command line: printing, prompts, signals, exit codes and
//! some flags.

mod args;
mod exit;
mod outlet;
pub mod screen;
mod signals;
mod user;

pub use args::{ReadArgs, SetArgs, StartArgs};
pub use exit::exit_code;
pub use outlet::flush;
pub use signals::{on_interrupt, run_hooks, stop_flag};
pub use user::ConsoleUser;
