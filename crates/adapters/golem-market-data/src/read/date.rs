//! Times as vendors and spreadsheets write them. Those with no offset are UTC.

use golem_core::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::number;

/// From 1990 to 2100. Over this range no count of one unit is also a count of another.
const PLAUSIBLE: std::ops::Range<i64> = 631_152_000..4_102_444_800;
/// The day of a spreadsheet's calendar on which 1970 began.
const SERIAL_1970: f64 = 25_569.0;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Which comes first in a date like `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 1 February.
    DayFirst,
    /// 2 January.
    MonthFirst,
    /// A two-digit year comes first: `24-02-01` is 1 February 2024.
    YearFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DateError {
    Unreadable,
    Absurd,
    /// A Unix time that a spreadsheet has cut to a few digits.
    Rounded,
    /// It has a day and a month as bare numbers, and no order was given.
    NeedsOrder,
}

pub(super) fn is_date(cell: &str) -> bool {
    parse(cell, None) != Err(DateError::Unreadable)
}

pub(super) fn parse(cell: &str, order: Option<DateOrder>) -> Result<Timestamp, DateError> {
    let seconds = match cell.parse::<i64>() {
        Ok(day @ 19_000_101..=21_001_231) => {
            calendar(&format!("{}-{}-{}", day / 10_000, day / 100 % 100, day % 100), None)?
        }
        Ok(count) if count >= PLAUSIBLE.start => unix(count),
        _ if cell.contains(['/', ':']) => calendar(cell, order)?,
        _ => match number::value(cell) {
            Some(number) => counted(number, cell)?,
            None => calendar(cell, order)?,
        },
    };
    PLAUSIBLE.contains(&seconds).then(|| Timestamp::from_unix(seconds)).ok_or(DateError::Absurd)
}

/// Each row is judged alone, because vendors have changed unit in the middle of a file.
fn unix(count: i64) -> i64 {
    [count, count / 1_000, count / 1_000_000, count / 1_000_000_000]
        .into_iter()
        .find(|seconds| PLAUSIBLE.contains(seconds))
        .unwrap_or(0)
}

fn counted(number: f64, cell: &str) -> Result<i64, DateError> {
    if number < PLAUSIBLE.start as f64 {
        // Days with few decimals are off by some seconds, and bars open on whole minutes.
        return Ok((((number - SERIAL_1970) * 1_440.0).round() * 60.0) as i64);
    }
    let seconds = unix(number as i64);
    // A spreadsheet shows six digits, which can land on a whole minute by chance, but seldom on an hour.
    let grid = cell.find(['e', 'E']).map_or(1, |digits| if digits <= 7 { 3_600 } else { 60 });
    if seconds % grid != 0 { Err(DateError::Rounded) } else { Ok(seconds) }
}

/// The parts of a written date.
#[derive(Default)]
struct Parts {
    /// The date's numbers, each with its count of digits.
    numbers: Vec<(i16, usize)>,
    month: Option<i16>,
    clock: Vec<i16>,
    afternoon: Option<bool>,
    offset_minutes: i32,
}

fn calendar(cell: &str, order: Option<DateOrder>) -> Result<i64, DateError> {
    let parts = split(cell).ok_or(DateError::Unreadable)?;
    let (year, month, day) = match (parts.month, &parts.numbers[..]) {
        (Some(month), &[year @ (_, 4), (day, _)] | &[(day, _), year]) => (year, month, day),
        (None, &[year @ (_, 4), (month, _), (day, _)]) => (year, month, day),
        (None, &[(first, _), (second, _), year]) => match order.ok_or(DateError::NeedsOrder)? {
            DateOrder::DayFirst => (year, second, first),
            DateOrder::MonthFirst => (year, first, second),
            DateOrder::YearFirst => ((first, 2), second, year.0),
        },
        _ => return Err(DateError::Unreadable),
    };
    let year = match year {
        (year @ ..90, 2) => year + 2_000,
        (year, 2) => year + 1_900,
        (year, _) => year,
    };
    let clock = |part: usize| parts.clock.get(part).copied().unwrap_or(0);
    let hour = match parts.afternoon {
        Some(afternoon) if clock(0) <= 12 => clock(0) % 12 + 12 * i16::from(afternoon),
        _ => clock(0),
    };
    let [month, day, hour, minute, second] =
        [month, day, hour, clock(1), clock(2)].map(|part| i8::try_from(part).unwrap_or(-1));
    let civil =
        DateTime::new(year, month, day, hour, minute, second, 0).map_err(|_| DateError::Unreadable)?;
    let instant = Offset::UTC.to_timestamp(civil).map_err(|_| DateError::Absurd)?;
    Ok(instant.as_second() - i64::from(parts.offset_minutes) * 60)
}

fn split(cell: &str) -> Option<Parts> {
    let mut parts = Parts::default();
    let (mut rest, mut mark, mut zoned) = (cell, ' ', false);
    while let Some(first) = rest.chars().next() {
        let run = |belongs: fn(&char) -> bool| rest.find(|next| !belongs(&next)).unwrap_or(rest.len());
        let has_date = parts.numbers.len() + usize::from(parts.month.is_some()) == 3;
        let mut length = first.len_utf8();
        match first {
            '0'..='9' => {
                length = run(char::is_ascii_digit);
                let in_clock = has_date || mark == ':' || rest[length..].starts_with(':');
                let pairs =
                    |from: usize| (from..length).step_by(2).map(|at| rest[at..at + 2].parse().unwrap_or(-1));
                match parts.clock.len() {
                    // Run together, as in `20240301 140000`.
                    0 if length == 8 && parts.numbers.is_empty() => {
                        parts.numbers.push((rest[..4].parse().ok()?, 4));
                        parts.numbers.extend(pairs(4).map(|number| (number, 2)));
                    }
                    0 if has_date && matches!(length, 4 | 6) => parts.clock.extend(pairs(0)),
                    3 if mark == '.' || mark == ',' => {}
                    0..3 if in_clock => parts.clock.push(rest[..length].parse().ok()?),
                    _ if !has_date => parts.numbers.push((rest[..length].parse().ok()?, length)),
                    _ => return None,
                }
            }
            '+' | '-'
                if has_date
                    && (zoned || !parts.clock.is_empty())
                    && !rest[1..].starts_with(char::is_alphabetic) =>
            {
                parts.offset_minutes = offset(&rest[1..])? * if first == '+' { 1 } else { -1 };
                break;
            }
            'a'..='z' | 'A'..='Z' => {
                length = run(char::is_ascii_alphabetic);
                let word = rest[..length].to_ascii_lowercase();
                let among =
                    |names: &[&str]| names.iter().position(|name| word.len() >= 3 && name.starts_with(&word));
                match word.as_str() {
                    "am" | "pm" => parts.afternoon = Some(word == "pm"),
                    "z" | "utc" | "gmt" => zoned = true,
                    "t" | "at" | "st" | "nd" | "rd" | "th" => {}
                    _ if among(&WEEKDAYS).is_some() => {}
                    _ => parts.month = Some(among(&MONTHS).filter(|_| parts.month.is_none())? as i16 + 1),
                }
            }
            '-' | '/' | '.' | ',' | ':' | '年' | '月' | '日' => {}
            _ if first.is_whitespace() => {}
            _ => return None,
        }
        (mark, rest) = (first, &rest[length..]);
    }
    Some(parts)
}

/// Minutes from `02`, `0200`, `02:00` or `2:00`.
fn offset(text: &str) -> Option<i32> {
    // A zone from the header may follow the cell's own offset, which stands.
    let text = text.split_whitespace().next()?.trim_end_matches("UTC");
    let (hours, minutes) =
        text.split_once(':').or(text.split_at_checked(2).filter(|_| text.len() == 4)).unwrap_or((text, "0"));
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    (hours <= 14 && minutes < 60).then_some(i32::from(hours) * 60 + i32::from(minutes))
}
