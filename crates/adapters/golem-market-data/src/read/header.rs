//! Finds where a table begins, what separates its cells, and what its header says.

use csv::{ReaderBuilder, StringRecord};
use golem_core::Untrusted;

use super::columns::{self, Columns, MAP_THEM};
use super::date::{self, DateError};
use super::names::Label;
use super::number;
use super::options::ReadOptions;
use super::symbol::{self, Selection};
use crate::error::ParseError;

/// The comma is last, because in a file that has one of the others it may be a decimal mark.
const SEPARATORS: [char; 4] = [';', '\t', '|', ','];
/// The header, or else the first row, must come within this many lines.
const MAX_PREAMBLE: usize = 200;
const MAX_LINE: usize = 65_536;

/// How a table is laid out.
pub(super) struct Layout {
    pub(super) separator: char,
    pub(super) columns: Columns,
    /// The header, or else the first row.
    pub(super) first: StringRecord,
    pub(super) has_header: bool,
    /// The line, from 0, that the rows begin on.
    pub(super) start_line: usize,
}

pub(super) fn reader(text: &str, separator: char) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// A quote only counts at the very start of a cell. These are a quote after a space, and the same without the space.
pub(super) fn loose_and_tight_quotes(separator: char) -> (String, String) {
    (format!("{separator} \""), format!("{separator}\""))
}

/// The first lines of a file, cut at one separator.
struct Search<'a> {
    lines: &'a [&'a str],
    separator: char,
    is_json: bool,
    options: &'a ReadOptions,
}

/// `is_json` says that the text was made from JSON, whose rows may be in any exchange's order.
pub(super) fn find(
    text: &str,
    is_json: bool,
    options: &ReadOptions,
    selection: &mut Selection,
) -> Result<Layout, ParseError> {
    let lines = Vec::from_iter(text.lines().take(MAX_PREAMBLE));
    for (index, line) in lines.iter().enumerate() {
        if line.len() > MAX_LINE {
            let message = format!("the line is over the limit of {} KiB", MAX_LINE >> 10);
            return Err(ParseError::new(message).on_line(index + 1));
        }
        for separator in SEPARATORS.into_iter().filter(|&separator| line.contains(separator)) {
            if let Some(layout) =
                (Search { lines: &lines, separator, is_json, options }).at(index, selection)?
            {
                return Ok(layout);
            }
        }
    }
    let (line, first) =
        text.lines().enumerate().find(|(_, line)| !line.trim().is_empty()).unwrap_or_default();
    Err(ParseError::new(format!("found no candles; the file begins `{}`", Untrusted::excerpt(first)))
        .on_line(line + 1)
        .help(
            "it needs a header that names a date and a close, or else rows of time, open, high, low, close",
        ))
}

fn is_time(cell: &str) -> bool {
    matches!(date::parse(cell.trim(), None), Ok(_) | Err(DateError::NeedsOrder))
}

/// Whether it has a time and, in another cell, a number.
fn has_data(row: &StringRecord) -> bool {
    let has_number =
        |time: usize| row.iter().enumerate().any(|(at, cell)| at != time && number::is_numeric(cell));
    row.iter().position(is_time).is_some_and(has_number)
}

/// Whether it begins as a candle does, whatever its time is worth.
fn is_candle(row: &StringRecord) -> bool {
    let cells = row.iter().skip(usize::from(row.get(1).is_some_and(columns::is_clock))).take(5);
    cells.clone().count() == 5 && cells.filter(|cell| number::is_numeric(cell)).count() >= 4
}

/// Whether it is `0,1,2,…`, as pandas heads columns that have no names.
fn is_numbering(row: &StringRecord) -> bool {
    row.iter().skip_while(|cell| cell.is_empty()).enumerate().all(|(at, cell)| cell.parse() == Ok(at))
}

fn labels(header: &StringRecord) -> Vec<Label> {
    header.iter().map(Label::new).collect()
}

/// The headings of a header with a line of fields and a line of symbols, in either order, as yfinance writes.
fn stacked(upper: &StringRecord, lower: &StringRecord) -> Option<Vec<Label>> {
    if upper.len() != lower.len() || upper.iter().chain(lower).any(is_time) {
        return None;
    }
    let (mut labels, mut above, mut has_level) = (Vec::new(), "", false);
    for (at, (upper, lower)) in upper.iter().zip(lower).enumerate() {
        let (upper, lower) = (upper.trim(), lower.trim());
        if at == 0 && !Label::new(upper).is_time() {
            // The first column holds the times, and is headed by the names of the levels.
            has_level = [upper, lower].iter().any(|name| ["Ticker", "Symbols"].contains(name));
            labels.push(Label::new(""));
            continue;
        }
        // A workbook merges the cells of a heading that spans several columns.
        above = if upper.is_empty() && !lower.is_empty() { above } else { upper };
        labels.push(Label::of_levels(above, lower));
    }
    let closes = labels.iter().filter(|label| label.plain == "close");
    let mut symbols = Vec::from_iter(closes.filter_map(|label| label.symbol.as_deref()));
    symbols.dedup();
    (symbols.len() > usize::from(!has_level)
        && !symbols.iter().any(|symbol| symbol.contains('.') && number::is_numeric(symbol)))
    .then_some(labels)
}

impl Search<'_> {
    fn record(&self, index: usize) -> Option<StringRecord> {
        let (loose, tight) = loose_and_tight_quotes(self.separator);
        let line = self.lines.get(index).filter(|line| line.len() <= MAX_LINE)?.replace(&loose, &tight);
        reader(&line, self.separator).records().next()?.ok()
    }

    /// The layout, if this line is a known header or the first row.
    fn at(&self, index: usize, selection: &mut Selection) -> Result<Option<Layout>, ParseError> {
        let Some(record) = self.record(index).filter(|record| !is_numbering(record)) else { return Ok(None) };
        let next = self.record(index + 1).unwrap_or_default();
        if let Some(labels) = stacked(&record, &next) {
            return self.under_header(index + 1, &labels, &StringRecord::new(), selection).map(Some);
        }
        let labels = labels(&record);
        let columns = Columns::named(&labels);
        let is_mapped = self.options.columns.has_names() && columns::fits(&self.options.columns, &labels);
        if is_mapped || columns.is_whole() || columns.prices.iter().flatten().count() >= 3 {
            return self.under_header(index, &labels, &next, selection).map(Some);
        }
        let following = || (index + 1..self.lines.len()).filter_map(|index| self.record(index));
        let is_row = is_candle(&record)
            || (has_data(&record) && following().next().is_some_and(|next| has_data(&next)));
        if !is_row {
            return Ok(None);
        }
        if let Some((line, labels)) = self.header_above(index, record.len()) {
            return self.under_header(line, &labels, &record, selection).map(Some);
        }
        let rows = Vec::from_iter([record.clone()].into_iter().chain(following()));
        let mut columns = Columns::unnamed(&rows);
        if !self.options.columns.is_empty() {
            (columns.prices, columns.volume) = ([None; 4], None);
            columns.follow(&self.options.columns, &[], record.len())?;
        } else if self.is_json {
            columns.find_order(&rows, &mut selection.notes);
        }
        if !columns.is_whole() {
            let message =
                format!("it has no header to say which of its {} columns is the close", record.len());
            return Err(ParseError::new(message).on_line(index + 1).help(MAP_THEM));
        }
        Ok(Some(Layout {
            separator: self.separator,
            columns,
            first: record,
            has_header: false,
            start_line: index,
        }))
    }

    /// The line of words over the first row that is as wide as it. One that names a time goes before a line of units.
    fn header_above(&self, row: usize, width: usize) -> Option<(usize, Vec<Label>)> {
        let is_header = |record: &StringRecord| {
            let words = record.iter().filter(|cell| cell.contains(char::is_alphabetic) && !is_time(cell));
            record.len() == width && words.count() * 2 >= width && !record.as_slice().starts_with('#')
        };
        let above = (0..row).rev().filter_map(|index| Some((index, self.record(index).filter(is_header)?)));
        let candidates = Vec::from_iter(above.take(3).map(|(index, record)| (index, labels(&record))));
        let timed = candidates.iter().find(|(_, labels)| labels.iter().any(Label::is_time));
        timed.or(candidates.first()).cloned()
    }

    /// The layout of a table whose header ends on this line. `row` is one of its rows.
    fn under_header(
        &self,
        index: usize,
        labels: &[Label],
        row: &StringRecord,
        selection: &mut Selection,
    ) -> Result<Layout, ParseError> {
        let columns = self.columns(labels, row, selection).map_err(|fault| fault.on_line(index + 1))?;
        let first = self.record(index).unwrap_or_default();
        Ok(Layout { separator: self.separator, columns, first, has_header: true, start_line: index + 1 })
    }

    fn columns(
        &self,
        labels: &[Label],
        row: &StringRecord,
        selection: &mut Selection,
    ) -> Result<Columns, ParseError> {
        let mut columns = Columns::named(labels);
        let found_close = columns.prices[3];
        let has_several = columns.has_several_closes(labels);
        columns.prices[3] = None;
        columns.follow(&self.options.columns, labels, labels.len())?;
        if columns.prices[3].is_none() {
            if found_close.is_some() && !has_several && !columns::has_wanted_close(labels, self.options) {
                columns.prices[3] = found_close;
            } else if columns.take_symbol(labels, selection, self.options)? {
                columns.follow(&self.options.columns, labels, labels.len())?;
                if let Some(close) = columns.prices[3].filter(|_| found_close.is_some() && !has_several) {
                    let heading = Untrusted::excerpt(&labels[close].written);
                    selection
                        .notes
                        .push(format!("`{heading}` was taken as the close, since it names the market"));
                }
            } else if has_several {
                return Err(ParseError::new("the header has several columns of closes").help(MAP_THEM));
            } else {
                columns.take_bare_column(labels, row, selection, self.options)?;
            }
        }
        let lacks = match (columns.times.is_empty(), columns.prices[3].is_none()) {
            (false, false) => return Ok(columns),
            (true, false) => "no `date`, `time` or `timestamp` column",
            (false, true) => "no `close` column",
            (true, true) => "no `date` or `close` column",
        };
        let names = symbol::list(labels.iter().map(|label| label.written.as_str()));
        Err(ParseError::new(format!("the header is not known: it has {lacks}, among {names}")).help(MAP_THEM))
    }
}
