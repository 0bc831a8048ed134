//! How a program ends after an error.

use std::process::ExitCode;

use crate::screen;

/// Prints an error, and returns 2 if it was the user's input that was wrong, and otherwise 1.
pub fn exit_code(message: &str, is_bad_input: bool) -> ExitCode {
    let lacks_strategy = message.starts_with("STRATEGY.md: cannot be read: No such");
    let help = if lacks_strategy { "; name your strategy, or write one with `bardo init`" } else { "" };
    screen::error(format_args!("{message}{help}"));
    ExitCode::from(if is_bad_input { 2 } else { 1 })
}
