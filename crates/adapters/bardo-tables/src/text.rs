//! Text that cannot outgrow the limit on a file.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use golem_market_data::{DecodeFailure, Series};

/// Refuses what would unpack to more than the limits.
pub(crate) fn check_size(bytes: u64, rows: u64) -> io::Result<()> {
    if bytes > Series::MAX_BYTES || rows > Series::MAX_ROWS as u64 {
        let (size, rows) = (Series::MAX_BYTES >> 20, Series::MAX_ROWS / 1_000_000);
        return Err(io::Error::other(format!(
            "it is too large: the limit is {size} MiB unpacked, and {rows} million rows"
        )));
    }
    Ok(())
}

#[derive(Default)]
pub(crate) struct Bounded(pub(crate) Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (length, needed) = (self.0.len(), self.0.len() + bytes.len());
        check_size(needed as u64, 0)?;
        if needed > self.0.capacity() {
            // Doubling could take twice the limit.
            self.0.try_reserve_exact((needed + length / 2).min(Series::MAX_BYTES as usize) - length)?;
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A table that is being written as CSV.
pub(crate) struct Table {
    writer: csv::Writer<Bounded>,
    cell: String,
}

impl Table {
    pub(crate) fn new() -> Self {
        Self { writer: csv::Writer::from_writer(Bounded::default()), cell: String::new() }
    }

    /// Each row is one line, so that a line's number is a row's.
    pub(crate) fn cell(&mut self, value: impl Display) -> Result<(), DecodeFailure> {
        self.cell.clear();
        write!(self.cell, "{value}")?;
        if self.cell.contains(['\r', '\n']) {
            self.cell = self.cell.replace(['\r', '\n'], " ");
        }
        Ok(self.writer.write_field(&self.cell)?)
    }

    /// A day that is counted from 1970, as a Unix time. The reader tells the unit of any other time by its size.
    pub(crate) fn day(&mut self, days: i32) -> Result<(), DecodeFailure> {
        self.cell(i64::from(days) * 86_400)
    }

    pub(crate) fn end_row(&mut self) -> Result<(), DecodeFailure> {
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }

    pub(crate) fn finish(self) -> Result<Vec<u8>, DecodeFailure> {
        Ok(self.writer.into_inner().map_err(csv::IntoInnerError::into_error)?.0)
    }
}
