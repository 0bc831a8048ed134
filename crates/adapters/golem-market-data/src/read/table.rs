//! Rows of separated values, with whatever a vendor or a spreadsheet put around them.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};
use golem_core::Untrusted;
use golem_core::format::count;

use super::columns::Columns;
use super::number;
use super::rows::{Row, Rows, Visit};
use crate::error::ParseError;

/// The comma is last, because in a file that has one of the others it may be a decimal mark.
const SEPARATORS: [char; 4] = [';', '\t', '|', ','];
/// The header, or else the first row, must come within this many lines.
const MAX_PREAMBLE: usize = 200;
const MAX_LINE: usize = 65_536;
pub(super) const SUMMARIES: [&str; 8] =
    ["total", "sum", "grand", "subtotal", "average", "mean", "highest", "count"];

pub(super) struct Table<'a> {
    text: Cow<'a, str>,
    separator: u8,
    columns: Columns,
    /// The header, or else the first row.
    first: StringRecord,
    has_header: bool,
    /// The line, from 0, that the rows begin on.
    start_line: usize,
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Nearly every cell starts and ends with a digit, which is quicker to see than Unicode's spaces.
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'0'..=b'9', .., b'0'..=b'9'] => cell,
        _ => cell.trim(),
    }
}

fn is_clock(cell: &str) -> bool {
    cell.trim().split_once(':').is_some_and(|(hour, _)| hour.len() <= 2)
}

impl<'a> Table<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, ParseError> {
        for (index, line) in text.lines().enumerate().take(MAX_PREAMBLE) {
            if line.len() > MAX_LINE {
                return Err(ParseError::new(format!("the line is over the limit of {} KiB", MAX_LINE >> 10))
                    .on_line(index + 1));
            }
            for separator in SEPARATORS.into_iter().filter(|&separator| line.contains(separator)) {
                // A quote only counts at the very start of a cell.
                let (loose, tight) = (format!("{separator} \""), format!("{separator}\""));
                let line = line.replace(&loose, &tight);
                let Some(Ok(first)) = reader(&line, separator as u8).records().next() else { continue };
                let header = Columns::named(first.iter()).map_err(|fault| fault.on_line(index + 1))?;
                let has_clock = first.get(1).is_some_and(is_clock);
                let cells = first.iter().skip(usize::from(has_clock)).take(5);
                let is_row =
                    cells.clone().count() == 5 && cells.filter(|cell| number::is_numeric(cell)).count() >= 4;
                if header.is_none() && !is_row {
                    continue;
                }
                let text =
                    if text.contains(&loose) { text.replace(&loose, &tight).into() } else { text.into() };
                let has_header = header.is_some();
                let columns = header.unwrap_or_else(if has_clock {
                    Columns::unnamed_with_clock
                } else {
                    Columns::unnamed
                });
                return Ok(Self {
                    text,
                    separator: separator as u8,
                    columns,
                    first,
                    has_header,
                    start_line: index + usize::from(has_header),
                });
            }
        }
        let (line, first) =
            text.lines().enumerate().find(|(_, line)| !line.trim().is_empty()).unwrap_or_default();
        Err(ParseError::new(format!("found no candles; the file begins `{}`", Untrusted::excerpt(first)))
            .on_line(line + 1)
            .help("it needs a header that names a date and a close, or else rows of time, open, high, low, close"))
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
        if record
            .iter()
            .any(|cell| cell.contains('\n') && cell.matches(char::from(self.separator)).count() + 1 >= needed)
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
}

impl Rows for Table<'_> {
    fn text(&self) -> &str {
        &self.text
    }

    fn each(&self, visit: Visit<'_>) -> Result<Option<String>, ParseError> {
        let start: usize = self.text.split_inclusive('\n').take(self.start_line).map(str::len).sum();
        let mut reader = reader(&self.text[start..], self.separator);
        let (mut record, mut joined) = (StringRecord::new(), String::new());
        // Known from the first row of prices on.
        let mut layout = None;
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
            let zone = self.columns.zone.as_deref().filter(|_| !number::is_numeric(time_text));
            if clock.is_some() || zone.is_some() {
                joined.clear();
                joined.extend([time_text, " ", clock.map_or("", cell), " ", zone.unwrap_or_default()]);
                time_text = joined.trim_end();
            }
            let prices = self.columns.prices.map(|column| column.map(cell));
            if visit(Row { offset, element: None, time: time_text, prices })?.is_break() {
                break;
            }
        }
        Ok(remark.map(|(offset, words)| {
            format!("left out the end from line {}, which begins `{words}`", self.line(offset))
        }))
    }

    fn points_are_decimal(&self) -> bool {
        self.separator == b','
    }

    fn is_snapshots(&self) -> bool {
        self.columns.snapshots
    }
}
