//! Errors and warnings that point at the text that caused them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use golem_core::Untrusted;

/// How much of a long line is shown on each side of the mark.
const CONTEXT: usize = 70;

/// Text that settings are read from: a strategy's block, or one command-line flag.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) name: Untrusted,
    pub(crate) text: String,
    /// The file's line number for the text's first line. A flag has none.
    pub(crate) first_line: Option<usize>,
}

/// A stretch of an [`Origin`].
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) origin: Arc<Origin>,
    pub(crate) at: Range<usize>,
}

impl Place {
    pub(crate) fn with(&self, at: Range<usize>) -> Self {
        Self { origin: self.origin.clone(), at }
    }

    pub(crate) fn text(&self) -> &str {
        self.origin.text.get(self.at.clone()).unwrap_or_default()
    }

    pub(crate) fn says(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Details { place: self.clone(), message: message.into(), help: None }))
    }
}

#[derive(Clone, Debug)]
struct Details {
    place: Place,
    message: String,
    help: Option<String>,
}

/// Something wrong with a strategy. It prints with the file, the line, a mark under the cause, and a fix.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

impl Diagnostic {
    pub(crate) fn help(mut self, help: impl Into<Option<String>>) -> Self {
        self.0.help = help.into();
        self
    }

    pub(crate) fn hint(self, help: &str) -> Self {
        self.help(help.to_owned())
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line of the file, unless the cause is in a flag.
    pub fn line(&self) -> Option<usize> {
        let (before, _) = self.halves();
        Some(self.0.place.origin.first_line? + before.matches('\n').count())
    }

    fn halves(&self) -> (&str, &str) {
        let Place { origin, at } = &self.0.place;
        origin.text.split_at(origin.text.floor_char_boundary(at.start))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { place, message, help } = &*self.0;
        let (name, message) = (&place.origin.name, Untrusted::new(message));
        let number = self.line().map_or(String::new(), |line| line.to_string());
        match self.line() {
            Some(line) => write!(f, "{name}, line {line}: {message}")?,
            None => write!(f, "{name}: {message}")?,
        }
        let (before, after) = self.halves();
        let before: Vec<char> = before.rsplit('\n').next().unwrap_or_default().chars().collect();
        let before = &before[before.len().saturating_sub(CONTEXT)..];
        let after: String = after.lines().next().unwrap_or_default().chars().take(CONTEXT).collect();
        let margin = " ".repeat(number.len());
        if !(before.is_empty() && after.is_empty()) {
            let width = place.text().chars().count().min(after.chars().count()).max(1);
            let line = Untrusted::from(String::from_iter(before) + &after);
            write!(
                f,
                "\n  {number} | {line}\n  {margin} | {}{}",
                " ".repeat(before.len()),
                "^".repeat(width)
            )?;
        }
        help.iter().try_for_each(|help| write!(f, "\n  {margin} = help: {}", Untrusted::new(help)))
    }
}

impl std::error::Error for Diagnostic {}
