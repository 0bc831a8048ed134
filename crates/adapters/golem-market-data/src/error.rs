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
    help: Option<String>,
}

impl ParseError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { line: None, message: message.into(), help: None }))
    }

    pub(crate) fn on_line(mut self, line: usize) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Adds which element of a JSON array is meant, since all may share one line.
    pub(crate) fn in_row(mut self, row: usize) -> Self {
        self.0.message = format!("in row {row}, {}", self.0.message);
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
        let Details { line, message, help } = &*self.fault.0;
        write!(f, "{}", self.file)?;
        line.iter().try_for_each(|line| write!(f, ", line {line}"))?;
        write!(f, ": {}", Untrusted::new(message))?;
        help.iter().try_for_each(|help| write!(f, "\n  = help: {}", Untrusted::new(help)))
    }
}

impl std::error::Error for DataError {}
