//! Reading the journal.

use std::ops::{ControlFlow, RangeInclusive};

use crate::error::StoreError;
use crate::store::Store;

const SELECT: &str = "SELECT seq, journal.body, journal.checksum, translations.body, translations.checksum";

/// A row of the journal, which has passed its checksum.
#[derive(Clone, Copy, Debug)]
pub struct JournalRow<'a> {
    /// Its number.
    pub seq: u64,
    /// Its bytes as they were first written. These are what the audit log hashes.
    pub original: &'a [u8],
    /// Its present form, if an older version wrote it.
    pub translation: Option<&'a [u8]>,
}

impl<'a> JournalRow<'a> {
    /// The bytes to read.
    pub fn body(&self) -> &'a [u8] {
        self.translation.unwrap_or(self.original)
    }
}

impl Store {
    /// The number of the last row, or 0 if there is none.
    pub fn head(&self) -> Result<u64, StoreError> {
        let head =
            self.connection.query_row("SELECT coalesce(max(seq), 0) FROM journal", [], |row| row.get(0));
        head.map(i64::unsigned_abs).map_err(|error| self.failed(error))
    }

    /// Visits every row in the range, in order. A missing one is damage.
    pub fn rows<E: From<StoreError>>(
        &self,
        range: RangeInclusive<u64>,
        mut visit: impl FnMut(JournalRow<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut next = *range.start();
        self.select::<E>("journal", "ASC", &range, |row| {
            if row.seq != next {
                return Ok(ControlFlow::Break(()));
            }
            next += 1;
            visit(row).map(ControlFlow::Continue)
        })?;
        if next <= *range.end() {
            Err(self.damaged(format_args!("input {next} is missing")).into())
        } else {
            Ok(())
        }
    }

    /// Visits the rows in the range that were written as notable, in order.
    pub fn notable_rows<E: From<StoreError>>(
        &self,
        range: RangeInclusive<u64>,
        mut visit: impl FnMut(JournalRow<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.select("notable LEFT JOIN journal USING (seq)", "ASC", &range, |row| {
            visit(row).map(ControlFlow::Continue)
        })
    }

    /// Visits rows from the newest back, until told to stop.
    pub fn rows_backward<E: From<StoreError>>(
        &self,
        visit: impl FnMut(JournalRow<'_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        self.select("journal", "DESC", &(1..=self.head()?), visit)
    }

    fn select<E: From<StoreError>>(
        &self,
        tables: &str,
        order: &str,
        range: &RangeInclusive<u64>,
        mut visit: impl FnMut(JournalRow<'_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let query = format!(
            "{SELECT} FROM {tables} LEFT JOIN translations USING (seq) WHERE seq BETWEEN ? AND ? ORDER BY seq {order}"
        );
        let failed = |error| self.failed(error);
        let mut statement = self.connection.prepare_cached(&query).map_err(failed)?;
        let mut rows = statement.query([*range.start() as i64, *range.end() as i64]).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            let (row, original_sum, translation_sum) = read(row).map_err(failed)?;
            self.verify(row.seq, "input", row.original, original_sum)?;
            if let Some(translation) = row.translation {
                self.verify(row.seq, "translation", translation, translation_sum.unwrap_or_default())?;
            }
            if visit(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn read<'a>(row: &'a rusqlite::Row<'_>) -> rusqlite::Result<(JournalRow<'a>, i64, Option<i64>)> {
    let seq = row.get::<_, i64>(0)? as u64;
    let (original, translation) = (row.get_ref(1)?.as_blob()?, row.get_ref(3)?.as_blob_or_null()?);
    Ok((JournalRow { seq, original, translation }, row.get(2)?, row.get(4)?))
}
