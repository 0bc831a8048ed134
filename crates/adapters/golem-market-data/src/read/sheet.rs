//! A table of numbers whose columns are known by name, as the files of pools and lenders are.

use csv::{ReaderBuilder, StringRecord};
use golem_core::format::count;
use golem_core::{Timestamp, Untrusted};

use super::date::{self, DateError, DateOrder};
use super::number::{self, DecimalMark};
use super::options::ReadOptions;
use super::table::SUMMARIES;
use crate::Series;
use crate::error::ParseError;

const MAX_PREAMBLE: usize = 200;
const TIMES: [&str; 7] =
    ["blocktimestamp", "timestamp", "updatedat", "time", "datetime", "date", "indexlevel0"];

/// Letters and digits alone, in lower case: `closeTick` and `close_tick` are one name.
fn plain(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(crate) struct Sheet<'a> {
    /// From the header on.
    text: &'a str,
    lines_before: usize,
    separator: char,
    names: Vec<String>,
}

/// One row of a [`Sheet`].
pub(crate) struct Cells<'a> {
    mark: DecimalMark,
    record: &'a StringRecord,
}

/// A column's position, and its name for messages.
#[derive(Clone, Copy)]
pub(crate) struct Column(usize, &'static str);

impl<'a> Sheet<'a> {
    /// The table whose header has this column, if there is one.
    pub(crate) fn with(column: &str, text: &'a str) -> Option<Self> {
        let (wanted, mut start) = (plain(column), 0);
        for (lines_before, line) in text.split_inclusive('\n').take(MAX_PREAMBLE).enumerate() {
            let is_header = line.len() < 4_096 && !line.starts_with(|first: char| first.is_ascii_digit());
            for separator in
                [';', '\t', '|', ','].into_iter().filter(|&mark| is_header && line.contains(mark))
            {
                let names = Vec::from_iter(line.split(separator).map(plain));
                if names.contains(&wanted) {
                    return Some(Self { text: &text[start..], lines_before, separator, names });
                }
            }
            start += line.len();
        }
        None
    }

    pub(crate) fn column(&self, name: &'static str) -> Result<Column, ParseError> {
        let found = self.names.iter().position(|known| *known == plain(name));
        let missing =
            || ParseError::new(format!("the header has no `{name}` column")).on_line(self.lines_before + 1);
        found.map(|at| Column(at, name)).ok_or_else(missing)
    }

    pub(crate) fn columns<const N: usize>(
        &self,
        names: [&'static str; N],
    ) -> Result<[Column; N], ParseError> {
        let found: Result<Vec<Column>, ParseError> =
            names.into_iter().map(|name| self.column(name)).collect();
        found.map(|found| std::array::from_fn(|at| found[at]))
    }

    /// Reads each row, and returns them oldest first. Rows of one time keep their order.
    pub(crate) fn rows<T>(
        &self,
        options: &ReadOptions,
        mut read: impl FnMut(&Cells<'_>) -> Result<Option<T>, ParseError>,
    ) -> Result<Vec<(Timestamp, T)>, ParseError> {
        let time = TIMES
            .into_iter()
            .find_map(|name| self.column(name).ok())
            .map_or_else(|| self.column("timestamp"), Ok)?;
        let (mut reader, mut order, mark) =
            (self.reader(), options.date_order, options.decimal.unwrap_or_else(|| self.mark(time)));
        let (mut record, mut rows) = (StringRecord::new(), Vec::new());
        while reader.read_record(&mut record).map_err(|error| ParseError::new(error.to_string()))? {
            let written = record.get(time.0).unwrap_or_default().trim();
            let mut when = date::parse(written, order);
            if when == Err(DateError::NeedsOrder) {
                order = self.date_order(time);
                when = date::parse(written, order);
            } else if when.is_err() && self.is_remark(&record, time) {
                continue;
            }
            let row = self
                .check(&record, written, when)
                .and_then(|time| Ok(read(&Cells { mark, record: &record })?.map(|row| (time, row))));
            let start = record.position().map_or(0, |position| position.byte() as usize);
            rows.extend(row.map_err(|fault| fault.on_line(self.line(start)))?);
            if rows.len() > Series::MAX_ROWS {
                return Err(ParseError::new(format!(
                    "is too long: the limit is {}",
                    count(Series::MAX_ROWS as u64, "row")
                )));
            }
        }
        if rows.first().map(|row| row.0) > rows.last().map(|row| row.0) {
            rows.reverse();
        }
        rows.sort_by_key(|row| row.0);
        Ok(rows)
    }

    fn reader(&self) -> csv::Reader<&[u8]> {
        ReaderBuilder::new().delimiter(self.separator as u8).flexible(true).from_reader(self.text.as_bytes())
    }

    /// The decimal mark that one of the first numbers shows, or else a point.
    fn mark(&self, time: Column) -> DecimalMark {
        let is_number = |cell: &&str| {
            cell.contains(|digit: char| digit.is_ascii_digit()) && !cell.contains([':', '/', 'x'])
        };
        let shown = |record: StringRecord| {
            let cells = record.iter().enumerate().filter(|(at, _)| *at != time.0).map(|(_, cell)| cell);
            cells.filter(is_number).find_map(number::evidence)
        };
        self.reader().records().take(MAX_PREAMBLE).flatten().find_map(shown).unwrap_or(DecimalMark::Point)
    }

    /// That of the first date which can be read only one way.
    fn date_order(&self, time: Column) -> Option<DateOrder> {
        self.reader().records().flatten().find_map(|record| {
            let reads = |order: &DateOrder| {
                date::parse(record.get(time.0).unwrap_or_default().trim(), Some(*order)).is_ok()
            };
            let orders =
                Vec::from_iter([DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().filter(reads));
            (orders.len() == 1).then(|| orders[0])
        })
    }

    /// Whether a row with no time is blank, a comment, the header again, a row of units or a total.
    fn is_remark(&self, record: &StringRecord, time: Column) -> bool {
        let label = record.as_slice().trim().to_lowercase();
        label.starts_with('#')
            || SUMMARIES.iter().any(|word| label.starts_with(word))
            || !record.iter().any(|cell| number::is_numeric(cell.trim()))
                && !record.get(time.0).is_some_and(|cell| cell.contains(|digit: char| digit.is_ascii_digit()))
    }

    /// A row's offset may point at the line ends before it.
    fn line(&self, offset: usize) -> usize {
        let blank = self.text[offset..].len() - self.text[offset..].trim_start_matches(['\r', '\n']).len();
        self.lines_before + self.text[..offset + blank].matches('\n').count() + 1
    }

    fn check(
        &self,
        record: &StringRecord,
        written: &str,
        when: Result<Timestamp, DateError>,
    ) -> Result<Timestamp, ParseError> {
        let width = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if record.len() < width || record.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty()) {
            let fault = ParseError::new(format!(
                "the row has {} where {width} are expected",
                count(record.len() as u64, "cell")
            ));
            return Err(fault.help("the file may have been cut short"));
        }
        when.map_err(|error| {
            let shown = Untrusted::excerpt(written);
            match error {
                DateError::NeedsOrder => {
                    ParseError::new(format!("`{shown}` could have the day or the month first"))
                        .help("give --date-order dmy or --date-order mdy")
                }
                _ => ParseError::new(format!("`{shown}` is not a time")),
            }
        })
    }
}

impl Cells<'_> {
    pub(crate) fn text(&self, Column(at, _): Column) -> &str {
        self.record.get(at).unwrap_or_default().trim()
    }

    pub(crate) fn is_missing(&self, column: Column) -> bool {
        number::is_missing(self.text(column))
    }

    pub(crate) fn wrong(&self, column: Column, complaint: &str) -> ParseError {
        ParseError::new(format!(
            "{} is `{}`, which {complaint}",
            column.1,
            Untrusted::excerpt(self.text(column))
        ))
    }

    /// A number within these bounds.
    pub(crate) fn number(
        &self,
        column: Column,
        bounds: std::ops::RangeInclusive<f64>,
    ) -> Result<f64, ParseError> {
        let text = self.text(column).trim_end_matches('%').trim_end();
        let (sign, size) = text.strip_prefix(['-', '−']).map_or((1.0, text), |size| (-1.0, size));
        let number =
            number::plain(size, self.mark).and_then(|size| size.parse::<f64>().ok()).map(|size| sign * size);
        match number {
            Some(number) if bounds.contains(&number) => Ok(number),
            Some(_) => Err(self.wrong(column, "is out of range")),
            None => Err(self.wrong(column, "is not a number")),
        }
    }
}
