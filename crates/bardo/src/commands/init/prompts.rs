//! Asking at a terminal, and running another of `bardo`'s commands there.

use std::io::Write;
use std::process::Command;

use bardo_console::screen::{self, heading};

/// Asks until `read` takes the answer. An empty one stands for `usual`.
pub(super) fn ask<T>(
    question: &str,
    usual: &str,
    read: impl Fn(&str) -> Result<T, String>,
) -> anyhow::Result<T> {
    loop {
        let mut answer = String::new();
        write!(std::io::stderr(), "{question} [{usual}] ")?;
        anyhow::ensure!(std::io::stdin().read_line(&mut answer)? > 0, "there was no answer");
        match read(Some(answer.trim()).filter(|answer| !answer.is_empty()).unwrap_or(usual)) {
            Ok(value) => return Ok(value),
            Err(complaint) => screen::warn(format_args!("that {}", complaint.trim_start_matches("it "))),
        }
    }
}

/// Asks a question whose answer may be `none`.
pub(super) fn offer<T>(
    question: &str,
    read: impl Fn(&str) -> Result<T, String>,
) -> anyhow::Result<Option<T>> {
    ask(question, "none", |answer| (!answer.eq_ignore_ascii_case("none")).then(|| read(answer)).transpose())
}

pub(super) fn yes_or_no(answer: &str) -> Result<bool, String> {
    match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err("is neither yes nor no".into()),
    }
}

pub(super) fn explain(title: &str, words: String) -> anyhow::Result<()> {
    Ok(write!(std::io::stderr(), "\n{}{words}", heading(title))?)
}

/// This program, with these words as its first arguments.
pub(super) fn bardo(words: &str) -> anyhow::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(words.split(' '));
    Ok(command)
}
