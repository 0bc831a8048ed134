//! Turns rows of text into bars: settles what the file's dates and numbers mean, checks each bar, and puts them in
//! order.

use std::ops::ControlFlow::{Break, Continue};

use golem_core::format::count;
use golem_core::{Price, Span, Timestamp, Untrusted};
use golem_ta::{Bar, Volume};

use super::columns::MAP_THEM;
use super::date::{self, DateError, DateOrder};
use super::number::{self, DecimalMark};
use super::options::ReadOptions;
use super::repairs::{completes, widen};
use super::table::{Row, Table};
use crate::Series;
use crate::error::ParseError;

const NAMES: [&str; 4] = ["open", "high", "low", "close"];
/// Vendors that take a bar's parts from different feeds leave an open or a close outside its range by up
/// to this much. More than that is a broken row, or columns in another order.
const OVERHANG: f64 = 0.02;

struct Reader<'a> {
    rows: &'a Table<'a>,
    order: Option<DateOrder>,
    mark: DecimalMark,
    notes: &'a mut Vec<String>,
    widened: u64,
    bad_volumes: u64,
}

/// Rows with a price of zero. Vendors fill the time before a listing with them, and sometimes an outage.
#[derive(Default)]
struct Zeros {
    rows: u64,
    latest: Timestamp,
    /// The latest of them that has other prices too, with its place and its fault.
    latest_partial: Option<(Timestamp, usize, ParseError)>,
}

impl Zeros {
    /// Takes a row that is no bar, or gives its fault back if that is not a zero.
    fn take(&mut self, time: Timestamp, row: &Row<'_>, fault: ParseError) -> Result<(), ParseError> {
        let mut are_zero = row.prices.iter().flatten().map(|cell| number::value(cell) == Some(0.0));
        if !are_zero.clone().any(|is_zero| is_zero) {
            return Err(fault);
        }
        if !are_zero.all(|is_zero| is_zero)
            && self.latest_partial.as_ref().is_none_or(|(latest, ..)| time > *latest)
        {
            self.latest_partial = Some((time, row.offset, fault));
        }
        self.rows += 1;
        self.latest = self.latest.max(time);
        Ok(())
    }

    /// What to say of them, once the first bar is known.
    fn note(self, first: Option<&Bar>, rows: &Table<'_>) -> Result<Option<String>, ParseError> {
        let is_leading = |time: Timestamp| first.is_some_and(|first| time < first.time);
        if let Some((_, offset, fault)) = self.latest_partial.filter(|(time, ..)| !is_leading(*time)) {
            return Err(fault.on_line(rows.line(offset)));
        }
        let kind = if is_leading(self.latest) { "leading row" } else { "row" };
        Ok((self.rows > 0).then(|| format!("{} left out, having prices of zero", count(self.rows, kind))))
    }
}

/// The table's bars in the order of the times that it gives, with none of those repeated.
pub(super) fn bars(
    rows: &Table<'_>,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Bar>, ParseError> {
    let mark = options.decimal.map_or_else(|| decimal_mark(rows), Ok)?;
    let mut reader = Reader { rows, order: options.date_order, mark, notes, widened: 0, bad_volumes: 0 };
    let (mut bars, mut empty, mut zeros) = (Vec::new(), 0, Zeros::default());
    let ending = rows.each(&mut |row| {
        let time = reader.time(&row)?;
        if row.prices.iter().flatten().all(|cell| number::is_missing(cell)) {
            empty += 1;
        } else if bars.len() == Series::MAX_ROWS {
            return Err(ParseError::new(format!(
                "is too long: the limit is {}",
                count(Series::MAX_ROWS as u64, "row")
            )));
        } else {
            match reader.bar(time, &row) {
                Ok(bar) => bars.push(bar),
                Err(fault) => zeros.take(time, &row, fault).map_err(|fault| rows.place(&row, fault))?,
            }
        }
        Ok(Continue(()))
    })?;
    if reader.widened >= 3 && reader.widened * 5 > bars.len() as u64 {
        return Err(ParseError::new(format!(
            "in {} the high and low do not enclose the open and close",
            count(reader.widened, "row")
        ))
        .help(reader.order_help()));
    }
    let [repeats, unfinished] = reader.put_in_order(&mut bars)?;
    reader.notes.extend(ending.into_iter().chain(zeros.note(bars.first(), rows)?));
    for (rows, what) in [
        (empty, "left out, having no prices"),
        (repeats, "left out as an exact repeat"),
        (unfinished, "left out as unfinished, since another row has the same candle in full"),
        (reader.widened, "given a wider range, to hold an open or close that lay outside it"),
        (reader.bad_volumes, "read without a volume, since it is not a number of zero or more"),
    ] {
        reader.notes.extend((rows > 0).then(|| format!("{} {what}", count(rows, "row"))));
    }
    Ok(bars)
}

/// The first price that can be read only one way settles it for the file.
fn decimal_mark(rows: &Table<'_>) -> Result<DecimalMark, ParseError> {
    let (mut found, mut doubt) = (None, None);
    rows.each(&mut |row| {
        let mut cells = row.prices.into_iter().flatten().filter(|cell| number::is_numeric(cell));
        found = cells.clone().find_map(number::evidence);
        let doubtful = |cell: &&str| cell.contains(',') || (cell.contains('.') && !rows.points_are_decimal());
        if let Some(cell) = cells.find(doubtful).filter(|_| doubt.is_none()) {
            let fault = ParseError::new(format!(
                "`{}` is ambiguous: its mark could be a decimal or group thousands",
                Untrusted::excerpt(cell)
            ));
            doubt = Some(rows.place(&row, fault.help("pass --decimal point or --decimal comma")));
        }
        Ok(if found.is_some() { Break(()) } else { Continue(()) })
    })?;
    found.map_or_else(|| doubt.map_or(Ok(DecimalMark::Point), Err), Ok)
}

impl Reader<'_> {
    fn time(&mut self, row: &Row<'_>) -> Result<Timestamp, ParseError> {
        let says =
            |what: &str| ParseError::new(format!("the time `{}` {what}", Untrusted::excerpt(row.time)));
        let fault = match (date::parse(row.time, self.order), self.order) {
            (Ok(time), _) => return Ok(time),
            (Err(DateError::NeedsOrder), _) => {
                self.order = Some(self.date_order()?);
                return self.time(row);
            }
            (Err(DateError::Absurd), _) => says("is not a date between 1990 and 2100")
                .help("Unix times can count seconds, milliseconds, microseconds or nanoseconds"),
            (Err(DateError::Rounded), _) => says("was rounded by a spreadsheet, and its digits are lost")
                .help("use the original file, or format the column as a number before saving"),
            (Err(DateError::Unreadable), Some(DateOrder::DayFirst)) => {
                says("is not a date, read with the day first")
            }
            (Err(DateError::Unreadable), Some(DateOrder::MonthFirst)) => {
                says("is not a date, read with the month first")
            }
            (Err(DateError::Unreadable), Some(DateOrder::YearFirst)) => {
                says("is not a date, read with the year first")
            }
            (Err(DateError::Unreadable), None) => {
                says("is not a date").help("write it like 2024-03-01 14:00, in UTC or with an offset")
            }
        };
        Err(self.rows.place(row, fault))
    }

    /// With two-digit years, `24-03-01` reads either way. The first two dates tell: rows are not years apart.
    fn years_come_first(&self) -> Result<bool, ParseError> {
        let (mut first, mut verdict) = (None, false);
        self.rows.each(&mut |row| {
            let day =
                |order| date::parse(row.time, Some(order)).ok().map(|time| time.unix() / Span::DAY.seconds());
            let Some(by_year) = day(DateOrder::YearFirst) else { return Ok(Break(())) };
            let otherwise = day(DateOrder::DayFirst).or(day(DateOrder::MonthFirst));
            let (first_by_year, first_otherwise) = *first.get_or_insert((by_year, otherwise));
            let far = otherwise.zip(first_otherwise).is_none_or(|(day, first)| day.abs_diff(first) > 300);
            verdict = far && (1..=31).contains(&by_year.abs_diff(first_by_year));
            Ok(if by_year == first_by_year { Continue(()) } else { Break(()) })
        })?;
        Ok(verdict)
    }

    /// The first date that can be read only one way settles it for the file.
    fn date_order(&mut self) -> Result<DateOrder, ParseError> {
        if self.years_come_first()? {
            self.notes.push("dates were read year first, since the last number steps like a day".into());
            return Ok(DateOrder::YearFirst);
        }
        let (mut found, mut doubt, mut dotted) = (None, None, false);
        self.rows.each(&mut |row| {
            match [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| date::parse(row.time, Some(order))) {
                [Ok(_), Err(_)] => found = Some(DateOrder::DayFirst),
                [Err(_), Ok(_)] => found = Some(DateOrder::MonthFirst),
                [Ok(one), Ok(other)] if one != other && doubt.is_none() => {
                    let (written, one, other) = (Untrusted::excerpt(row.time), one.date(), other.date());
                    let fault = ParseError::new(format!("the date `{written}` is ambiguous: it is {one} with the day first, and {other} with the month first"));
                    doubt = Some(self.rows.place(&row, fault.help("pass --date-order dmy or --date-order mdy")));
                    dotted = row.time.split(' ').next().is_some_and(|day| day.matches('.').count() == 2);
                }
                _ => {}
            }
            Ok(if found.is_some() { Break(()) } else { Continue(()) })
        })?;
        match (found, doubt) {
            (Some(order), _) => Ok(order),
            (None, Some(fault)) if !dotted => Err(fault),
            (None, doubt) => {
                self.notes.extend(doubt.map(|_| {
                    "dates with dots were read day first, as is usual; --date-order mdy changes that".into()
                }));
                Ok(DateOrder::DayFirst)
            }
        }
    }

    #[inline(always)]
    fn price(&self, column: usize, cell: &str) -> Result<Price, ParseError> {
        let as_written = (self.mark == DecimalMark::Point).then(|| cell.parse().ok()).flatten();
        as_written.map_or_else(|| self.dressed_price(column, cell), Ok)
    }

    /// A price with grouping, a decimal comma or a currency sign, or else a fault.
    #[inline(never)]
    fn dressed_price(&self, column: usize, cell: &str) -> Result<Price, ParseError> {
        let says = |what: &dyn std::fmt::Display| {
            ParseError::new(format!("the {} `{}` {what}", NAMES[column], Untrusted::excerpt(cell)))
        };
        match number::plain(cell, self.mark).map(|plain| plain.parse()) {
            Some(Ok(price)) => Ok(price),
            _ if number::is_missing(cell) => {
                Err(ParseError::new(format!("the {} is missing", NAMES[column]))
                    .help("fill it in, or delete the row"))
            }
            Some(Err(golem_core::MoneyError::NotANumber)) => Err(says(&"is not a number")),
            Some(Err(error)) => Err(says(&error)),
            None if self.mark == DecimalMark::Point => {
                Err(says(&"is not a number with a decimal point, as the others are"))
            }
            None => Err(says(&"is not a number with a decimal comma, as the others are")),
        }
    }

    fn bar(&mut self, time: Timestamp, row: &Row<'_>) -> Result<Bar, ParseError> {
        let price = |column: usize| row.prices[column].map(|cell| self.price(column, cell)).transpose();
        let (open, high, low) = (price(0)?, price(1)?, price(2)?);
        let close = self.price(3, row.prices[3].unwrap_or_default())?;
        let mut bar = Bar::new(time, [open, high, low, Some(close)].map(|price| price.unwrap_or(close)));
        let (stated_high, stated_low) = (bar.high.to_f64(), bar.low.to_f64());
        let widened = widen(&mut bar);
        if let Some((high, low)) = high.zip(low).filter(|_| widened) {
            let far = bar.high.to_f64() > stated_high * (1.0 + OVERHANG)
                || bar.low.to_f64() < stated_low * (1.0 - OVERHANG);
            if far || stated_high < stated_low {
                let message = format!(
                    "the high {high} and low {low} do not enclose the open {} and close {close}",
                    bar.open
                );
                return Err(ParseError::new(message).help(self.order_help()));
            }
            self.widened += 1;
        }
        if let Some(cell) = row.volume {
            bar.volume = number::volume(cell, self.mark).map_or(Volume::UNKNOWN, Volume::new);
            self.bad_volumes += u64::from(bar.volume.is_unknown() && !number::is_missing(cell));
        }
        Ok(bar)
    }

    fn order_help(&self) -> String {
        match self.rows.has_header {
            true => format!("mend the row, or {MAP_THEM}"),
            false => {
                format!("unnamed columns must be time, open, high, low, close; for another order, {MAP_THEM}")
            }
        }
    }

    /// Sorts the bars, and drops exact repeats and unfinished forms of a candle. Returns how many there were of each.
    fn put_in_order(&mut self, bars: &mut Vec<Bar>) -> Result<[u64; 2], ParseError> {
        let newest_first = bars.first().zip(bars.last()).is_some_and(|(first, last)| first.time > last.time);
        if let Some(pair) = bars
            .windows(2)
            .find(|pair| pair[0].time != pair[1].time && (pair[0].time > pair[1].time) != newest_first)
        {
            self.notes.push(format!("the rows were sorted: {} came after {}", pair[1].time, pair[0].time));
        }
        if newest_first {
            bars.reverse();
        }
        if !bars.is_sorted_by_key(|bar| bar.time) {
            bars.sort_by_key(|bar| bar.time);
        }
        let (mut dropped, is_candle) = ([0; 2], !self.rows.columns.prices.contains(&None));
        bars.dedup_by(|later, kept| {
            if later.time != kept.time {
                return false;
            }
            let is_repeat = later.prices() == kept.prices();
            if !(is_repeat || is_candle && (completes(later, kept) || completes(kept, later))) {
                return false;
            }
            dropped[usize::from(!is_repeat)] += 1;
            if completes(later, kept) {
                *kept = *later;
            }
            true
        });
        let Some(time) = bars.windows(2).find(|pair| pair[0].time == pair[1].time).map(|pair| pair[0].time)
        else {
            return Ok(dropped);
        };
        let (rows, mut first) = (self.rows, None);
        rows.each(&mut |row| {
            if let Some(bar) = (self.time(&row)? == time).then(|| self.bar(time, &row).ok()).flatten() {
                let (line, earlier) = *first.get_or_insert_with(|| (rows.line(row.offset), bar));
                if earlier.prices() != bar.prices() {
                    let fault =
                        ParseError::new(format!("the time {time} has other prices here")).also_on_line(line);
                    return Err(
                        rows.place(&row, fault.help("if the table holds several markets, name their column with --columns symbol=NAME; local times repeat when clocks go back, so use UTC"))
                    );
                }
            }
            Ok(Continue(()))
        })?;
        Err(ParseError::new(format!("the time {time} appears twice, with different prices")))
    }
}
