//! Rows of separated values, with whatever a vendor or a spreadsheet put around them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::ControlFlow;

use csv::StringRecord;
use golem_core::Untrusted;
use golem_core::format::count;

use super::columns::{Columns, is_clock};
use super::header::{self, Layout};
use super::number;
use super::options::ReadOptions;
use super::symbol::Selection;
use crate::error::ParseError;

pub(super) const SUMMARIES: [&str; 8] =
    ["total", "sum", "grand", "subtotal", "average", "mean", "highest", "count"];
/// A column with more values than this is not one of symbols.
const MAX_SYMBOLS: usize = 100_000;

pub(super) struct Table<'a> {
    text: Cow<'a, str>,
    separator: char,
    pub(super) columns: Columns,
    /// The header, or else the first row.
    first: StringRecord,
    pub(super) has_header: bool,
    /// The line, from 0, that the rows begin on.
    start_line: usize,
    /// In a table with rows of several markets, the symbol of those that are read.
    wanted: Option<String>,
}

/// One row's cells, as written.
pub(super) struct Row<'a> {
    /// Where it starts in the text.
    pub(super) offset: usize,
    pub(super) time: &'a str,
    /// Open, high, low and close. Only the close is always there.
    pub(super) prices: [Option<&'a str>; 4],
    pub(super) volume: Option<&'a str>,
    symbol: &'a str,
}

type Visit<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, ParseError>;

/// Nearly every cell starts and ends with a digit, which is quicker to see than Unicode's spaces.
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'0'..=b'9', .., b'0'..=b'9'] => cell,
        _ => cell.trim(),
    }
}

impl<'a> Table<'a> {
    pub(super) fn new(
        text: &'a str,
        is_json: bool,
        options: &ReadOptions,
        selection: &mut Selection,
    ) -> Result<Self, ParseError> {
        let Layout { separator, columns, first, has_header, start_line } =
            header::find(text, is_json, options, selection)?;
        let (loose, tight) = header::loose_and_tight_quotes(separator);
        let text = if text.contains(&loose) { text.replace(&loose, &tight).into() } else { text.into() };
        let mut table = Self { text, separator, columns, first, has_header, start_line, wanted: None };
        let symbols = table.symbols()?;
        let symbols = Vec::from_iter(symbols.iter().map(String::as_str));
        if !symbols.is_empty() {
            let at = selection.pick(&symbols, "symbols", options)?;
            table.wanted = (symbols.len() > 1).then(|| symbols[at].into());
        }
        Ok(table)
    }

    /// The different values in its column of symbols, if it has one.
    fn symbols(&self) -> Result<BTreeSet<String>, ParseError> {
        let (mut symbols, mut last) = (BTreeSet::new(), String::new());
        if self.columns.symbol.is_some() {
            self.each(&mut |row| {
                if row.symbol != last && !row.symbol.is_empty() {
                    symbols.insert(row.symbol.to_ascii_uppercase());
                    row.symbol.clone_into(&mut last);
                }
                Ok(if symbols.len() < MAX_SYMBOLS {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
        }
        Ok(symbols)
    }

    /// Blank rows, comments, rules, and the header again where files were joined.
    fn is_filler(&self, record: &StringRecord) -> bool {
        let all = record.as_slice().trim_start();
        all.starts_with('#')
            || all.chars().all(|character| character.is_whitespace() || "-=_*:\u{1a}".contains(character))
            || (self.has_header && *record == self.first)
    }

    /// Whether a row with no date in it is a label, a units row or a total.
    fn is_remark(&self, record: &StringRecord) -> bool {
        let mut prices = self.columns.prices.iter().flatten().filter_map(|&column| record.get(column));
        let label =
            record.iter().map(str::trim).find(|cell| !cell.is_empty()).unwrap_or_default().to_lowercase();
        SUMMARIES.iter().any(|word| label.starts_with(word)) || !prices.any(number::is_numeric)
    }

    fn check_shape(&self, record: &StringRecord, is_last: bool) -> Result<(), ParseError> {
        let width =
            self.first.len() - self.first.iter().rev().take_while(|cell| cell.trim().is_empty()).count();
        let needed = self
            .columns
            .prices
            .iter()
            .flatten()
            .chain(&self.columns.times[..1])
            .max()
            .map_or(0, |last| last + 1);
        let shape = format!("{} where {width} are expected", count(record.len() as u64, "cell"));
        if record.iter().any(|cell| cell.contains('\n') && cell.matches(self.separator).count() + 1 >= needed)
        {
            Err(ParseError::new("a quote opens here and is not closed"))
        } else if record.len() < needed || (is_last && record.len() < width) {
            Err(ParseError::new(format!("the row has {shape}")).help("the file may have been cut short"))
        } else if record.iter().skip(self.first.len()).any(|cell| !cell.trim().is_empty()) {
            Err(ParseError::new(format!("the row has {shape}"))
                .help("a number with a comma in it needs quotes, or another separator"))
        } else {
            Ok(())
        }
    }

    /// The best time column that is usable. A spreadsheet turns long Unix times into `1.6E+12`.
    fn time_columns(&self, record: &StringRecord) -> (usize, Option<usize>) {
        let cell = |column: usize| record.get(column).unwrap_or_default().trim();
        let is_clock = |column: usize| is_clock(cell(column));
        let usable = |&column: &usize| !is_clock(column) && !cell(column).to_uppercase().contains("E+");
        let time = self.columns.times.iter().copied().find(usable).unwrap_or(self.columns.times[0]);
        let is_day = !cell(time).contains(':') && (cell(time).len() <= 8 || !number::is_numeric(cell(time)));
        (time, self.columns.clock.filter(|&clock| is_day && is_clock(clock)))
    }

    /// Visits each row of prices. Returns a note on anything at the end that was left out.
    pub(super) fn each(&self, visit: Visit<'_>) -> Result<Option<String>, ParseError> {
        let start: usize = self.text.split_inclusive('\n').take(self.start_line).map(str::len).sum();
        let mut reader = header::reader(&self.text[start..], self.separator);
        let (mut record, mut joined, mut time_above) = (StringRecord::new(), String::new(), String::new());
        // Known from the first row of prices on.
        let mut layout = None;
        let mut is_wanted = self.wanted.is_none();
        let mut remark: Option<(usize, Untrusted)> = None;
        // Only a quoted cell can hold a line break, and most files have none.
        let has_quotes = memchr::memchr(b'"', self.text.as_bytes()).is_some();
        while reader.read_record(&mut record).map_err(|error| ParseError::new(error.to_string()))? {
            let offset = start + record.position().map_or(0, |position| position.byte() as usize);
            let (time, clock) = layout.unwrap_or_else(|| self.time_columns(&record));
            let cell = |column: usize| trim(record.get(column).unwrap_or_default());
            let mut time_text = cell(time);
            if !time_text.starts_with(|first: char| first.is_ascii_digit()) {
                if self.is_filler(&record) {
                    continue;
                }
                if self.is_remark(&record) && !super::date::is_date(time_text) {
                    let words =
                        record.iter().map(str::trim).find(|cell| !cell.is_empty()).unwrap_or_default();
                    remark = remark.or(layout.map(|_| (offset, Untrusted::excerpt(words))));
                    continue;
                }
            }
            if let Some((offset, words)) = remark {
                return Err(
                    ParseError::new(format!("`{words}` is not a row of prices")).on_line(self.line(offset))
                );
            }
            if record.len() != self.first.len() || (has_quotes && record.as_slice().contains('\n')) {
                let is_last = self.text[start + reader.position().byte() as usize..].is_empty()
                    && !self.text.ends_with('\n');
                self.check_shape(&record, is_last).map_err(|fault| fault.on_line(self.line(offset)))?;
            }
            layout = Some((time, clock));
            let symbol =
                self.columns.symbol.map(cell).filter(|cell| !number::is_missing(cell)).unwrap_or_default();
            // A workbook gives the symbol only in the first of its rows.
            if let Some(wanted) = self.wanted.as_ref().filter(|_| !symbol.is_empty()) {
                is_wanted = symbol.eq_ignore_ascii_case(wanted);
            }
            // Or it gives the time only in the first of its symbols.
            if self.wanted.is_some() && time_text.is_empty() && !symbol.is_empty() {
                time_text = &time_above;
            } else if self.wanted.is_some() {
                time_text.clone_into(&mut time_above);
            }
            if !is_wanted {
                continue;
            }
            let zone = self.columns.zone.as_deref().filter(|_| !number::is_numeric(time_text));
            if clock.is_some() || zone.is_some() {
                joined.clear();
                joined.extend([time_text, " ", clock.map_or("", cell), " ", zone.unwrap_or_default()]);
                time_text = joined.trim_end();
            }
            let prices = self.columns.prices.map(|column| column.map(cell));
            let volume = self.columns.volume.map(cell);
            if visit(Row { offset, time: time_text, prices, volume, symbol })?.is_break() {
                break;
            }
        }
        Ok(remark.map(|(offset, words)| {
            format!("left out the end from line {}, which begins `{words}`", self.line(offset))
        }))
    }

    /// Whether a point can only be a decimal point.
    pub(super) fn points_are_decimal(&self) -> bool {
        self.separator == ','
    }

    pub(super) fn line(&self, offset: usize) -> usize {
        // A row's offset may point at the line ends before it.
        let (before, after) = self.text.as_bytes().split_at(offset);
        let blank = after.iter().take_while(|byte| b"\r\n".contains(byte));
        before.iter().chain(blank).filter(|&&byte| byte == b'\n').count() + 1
    }

    pub(super) fn place(&self, row: &Row<'_>, fault: ParseError) -> ParseError {
        fault.on_line(self.line(row.offset))
    }
}
