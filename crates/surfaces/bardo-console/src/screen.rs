//! Printing. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bardo_user::{ProposalPart, keeping_commands_whole};
use console::{Alignment, Term, measure_text_width, pad_str, style};
use golem_core::Untrusted;
use golem_evm::{Clock, SystemClock};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use crate::outlet;

const WIDEST: usize = 100;

/// Standard output, for a command's result.
#[derive(Clone, Copy)]
pub struct Screen {
    json: bool,
}

impl Screen {
    /// With `json`, a result is printed as one JSON document.
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Whether a result is printed as JSON.
    pub fn is_json(self) -> bool {
        self.json
    }

    /// Prints a command's one result, as JSON or as text.
    pub fn print(self, value: &impl Serialize, text: impl FnOnce() -> String) -> io::Result<()> {
        let text = if self.json { serde_json::to_string_pretty(value)? } else { text() };
        match outlet::to_stdout(format!("{}\n", text.trim_end())) {
            // The reader, such as `head`, has all that it wants.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(io::Error::new(error.kind(), format!("cannot print the result: {error}"))),
            Ok(()) => Ok(()),
        }
    }

    /// Like [`Self::print`], as the last step of a command that has its own type of error.
    pub fn show<E: From<io::Error>>(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), E> {
        Ok(self.print(value, text)?)
    }
}

/// With `BARDO_LOG=json`, each line is an object for a log collector. `time` is when it happened, if that is not now.
fn write((label, level): (impl Display, &str), time: Option<&str>, message: impl Display) {
    static IS_JSON: LazyLock<bool> =
        LazyLock::new(|| std::env::var("BARDO_LOG").is_ok_and(|form| form.eq_ignore_ascii_case("json")));
    static LEFT_OUT: AtomicU64 = AtomicU64::new(0);
    let message = match LEFT_OUT.load(Relaxed) {
        0 => message.to_string(),
        lines => format!("{message} ({lines} lines were left out before this one, since nothing read them)"),
    };
    let line = match *IS_JSON {
        true => json!({ "time": time.map_or_else(|| SystemClock.now().to_string(), String::from), "level": level, "message": message }).to_string(),
        false => format!("{label}: {message}"),
    };
    if outlet::to_stderr(line + "\n") {
        LEFT_OUT.store(0, Relaxed);
    } else {
        LEFT_OUT.fetch_add(1, Relaxed);
    }
}

/// Prints a message after a label.
pub fn tell(label: impl Display, message: impl Display) {
    write((label, "info"), None, message);
}

/// Prints an error.
pub fn error(message: impl Display) {
    write((style("error").for_stderr().red().bold(), "error"), None, message);
}

/// Prints a warning.
pub fn warn(message: impl Display) {
    write((style("warning").for_stderr().yellow().bold(), "warning"), None, message);
}

/// Prints a note.
pub fn note(message: impl Display) {
    tell(style("note").for_stderr().bold(), message);
}

/// A line of a Golem's log.
pub fn log(label: &str, line: &str) {
    match label {
        "note" => note(line),
        "alert" => write((style(label).for_stderr().yellow().bold(), "warning"), None, line),
        time => write((time, "info"), Some(time), line),
    }
}

/// A line of a service's log. It says nothing while all is well.
pub fn service_warning(line: &str) {
    write((SystemClock.now(), "warning"), None, Untrusted::new(line));
}

/// A bar on standard error, which stays hidden unless that is a terminal.
pub fn progress(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left  {msg}")
        .expect("the template is valid");
    ProgressBar::new(length).with_style(style)
}

/// A line in bold.
pub fn heading(text: impl Display) -> String {
    format!("{}\n", style(text).bold())
}

/// Rows in columns under a dim header. The first `labels` columns are set left, and the rest right.
pub fn table(labels: usize, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header = header.iter().map(|cell| style(cell).dim().to_string()).collect();
    let rows: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max().unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        let side = |column| if column < labels { Alignment::Left } else { Alignment::Right };
        let cells: Vec<_> = row
            .iter()
            .enumerate()
            .map(|(column, cell)| pad_str(cell, width(column), side(column), None))
            .collect();
        format!("  {}\n", cells.join("   ").trim_end())
    };
    rows.iter().map(line).collect()
}

fn wrapped(text: &str, first: &str, indent: &str) -> String {
    let columns =
        Term::stdout().size_checked().map_or(WIDEST, |(_, columns)| usize::from(columns).min(WIDEST));
    let options = textwrap::Options::new(columns.max(indent.len() + 20))
        .initial_indent(first)
        .subsequent_indent(indent);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    keeping_commands_whole(text, |text| textwrap::fill(text, options)) + "\n"
}

/// Breaks lines between words for a terminal, and leaves them whole for a pipe.
pub fn fitted(text: &str) -> String {
    let fit = |line: &str| wrapped(line, "", if line.starts_with(' ') { "     " } else { "" });
    if Term::stdout().is_term() { text.lines().map(fit).collect() } else { text.into() }
}

/// Labels down the left, each with its text wrapped to the terminal beside it.
pub fn facts<L: Display>(facts: impl IntoIterator<Item = (L, String)>) -> String {
    let facts: Vec<(String, String)> =
        facts.into_iter().map(|(label, text)| (label.to_string(), text)).collect();
    let margin = facts.iter().map(|(label, _)| measure_text_width(label)).max().unwrap_or(0).min(24) + 4;
    let indent = " ".repeat(margin);
    let fact = |(label, text): &(String, String)| {
        let first = format!("  {}  ", pad_str(label, margin - 4, Alignment::Left, None));
        wrapped(text, &first, &indent)
    };
    facts.iter().map(fact).collect()
}

/// A part of a proposal, ending in a line break.
pub fn render_section(section: &ProposalPart) -> String {
    match section {
        ProposalPart::Text(text) => format!("{text}\n"),
        ProposalPart::Facts(title, lines) => heading(title) + &facts(lines.iter().cloned()),
    }
}

/// Whether there is a person at a terminal that can show a full screen.
pub fn is_interactive(screen: Screen) -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && !screen.is_json()
        && std::env::var("TERM").as_deref() != Ok("dumb")
}
