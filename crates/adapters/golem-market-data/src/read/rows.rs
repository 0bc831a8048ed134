//! The rows of a price file, whatever its format.

use std::ops::ControlFlow;

use crate::error::ParseError;

/// One row's cells, as written.
pub(super) struct Row<'a> {
    /// Where it starts in the text.
    pub(super) offset: usize,
    /// Which element of a JSON array it is.
    pub(super) element: Option<usize>,
    pub(super) time: &'a str,
    /// Open, high, low and close. Only the close is always there.
    pub(super) prices: [Option<&'a str>; 4],
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, ParseError>;

/// A file whose rows can be gone through, as often as needed.
pub(super) trait Rows {
    fn text(&self) -> &str;

    /// Visits each row of prices. Returns a note on anything at the end that was left out.
    fn each(&self, visit: Visit<'_>) -> Result<Option<String>, ParseError>;

    /// Whether a point can only be a decimal point.
    fn points_are_decimal(&self) -> bool;

    /// Whether each row is a price at an instant, and so the close of the period before it.
    fn is_snapshots(&self) -> bool;

    fn line(&self, offset: usize) -> usize {
        // A row's offset may point at the line ends before it.
        let (before, after) = self.text().as_bytes().split_at(offset);
        let blank = after.iter().take_while(|byte| b"\r\n".contains(byte));
        before.iter().chain(blank).filter(|&&byte| byte == b'\n').count() + 1
    }

    fn place(&self, row: &Row<'_>, fault: ParseError) -> ParseError {
        let fault = fault.on_line(self.line(row.offset));
        if let Some(element) = row.element { fault.in_row(element) } else { fault }
    }
}
