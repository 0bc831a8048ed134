//! Why a file cannot be read.

use std::fmt;

use golem_core::Untrusted;

/// A fault in a file that a user brought. It prints with the file, the line, the cause and any fix.
#[derive(Clone, Debug)]
pub struct DataError {
    pub(crate) file: Untrusted,
    pub(crate) fault: ParseError,
}

/// A [`DataError`] that does not know its file yet. Boxed, so that a row's result stays small.
#[derive(Clone, Debug)]
pub(crate) struct ParseError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    line: Option<usize>,
    message: String,
    /// Another line that is part of the fault.
    other_line: Option<usize>,
    help: Option<String>,
}

impl ParseError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { line: None, message: message.into(), other_line: None, help: None }))
    }

    pub(crate) fn on_line(mut self, line: usize) -> Self {
        self.0.line = Some(line);
        self
    }

    pub(crate) fn also_on_line(mut self, line: usize) -> Self {
        self.0.other_line = Some(line);
        self
    }

    /// Counts in rows, for a fault in a table that was made from another format. `line_of` gives the line that a
    /// row, from 1, is on in that format.
    pub(crate) fn by_row(mut self, has_header: bool, line_of: impl Fn(usize) -> Option<usize>) -> Self {
        let row =
            |line: Option<usize>| line.map(|line| line - usize::from(has_header)).filter(|&row| row > 0);
        if let Some(other) = row(self.0.other_line.take()) {
            self.0.message += &format!(", and is also in row {other}");
        }
        if let Some(row) = row(self.0.line.take()) {
            self.0.message = format!("in row {row}, {}", self.0.message);
            self.0.line = line_of(row);
        }
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn in_file(self, file: &str) -> DataError {
        DataError { file: Untrusted::new(file), fault: self }
    }
}

impl DataError {
    /// The line that the fault is on, if it is on one.
    pub fn line(&self) -> Option<usize> {
        self.fault.0.line
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { line, message, other_line, help } = &*self.fault.0;
        write!(f, "{}", self.file)?;
        line.iter().try_for_each(|line| write!(f, ", line {line}"))?;
        write!(f, ": {}", Untrusted::new(message))?;
        other_line.iter().try_for_each(|line| write!(f, ", and is also on line {line}"))?;
        help.iter().try_for_each(|help| write!(f, "\n  = help: {}", Untrusted::new(help)))
    }
}

impl std::error::Error for DataError {}
