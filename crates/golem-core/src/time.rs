//! Instants and lengths of time, in whole seconds.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Why text is not a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// Not an instant.
    #[error("is not a time; write it like 2024-03-01 or 2024-03-01T14:00:00Z")]
    Instant,
    /// Not a length of time.
    #[error("is not a duration from 1s to 100 years; write it like 15m, 24h, 2w or 365d")]
    Span,
}

/// An instant in UTC. It prints, and appears in JSON, as RFC 3339.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The instant this many seconds after 1970 began.
    pub const fn from_unix(seconds: i64) -> Self {
        Self(seconds)
    }

    /// Seconds since 1970 began.
    pub const fn unix(self) -> i64 {
        self.0
    }

    /// How many bars of this length have passed since 1970 began.
    #[inline]
    pub fn in_bars(self, interval: Span) -> f64 {
        Span(self.0).over(interval)
    }

    /// The instant this long after, such as the close of a bar that opens now. Months go by the calendar.
    #[inline]
    pub fn after(self, span: Span) -> Self {
        span.months().and_then(|months| self.add_months(months)).unwrap_or(self + span)
    }

    #[cold]
    fn add_months(self, months: i64) -> Option<Self> {
        let utc = jiff::tz::Offset::UTC;
        let civil = utc.to_datetime(jiff::Timestamp::from_second(self.0).ok()?);
        let later = civil.checked_add(jiff::Span::new().try_months(months).ok()?).ok()?;
        Some(Self(utc.to_timestamp(later).ok()?.as_second()))
    }

    /// The day, as `2024-03-01`.
    pub fn date(self) -> String {
        self.to_string().chars().take(10).collect()
    }

    /// The day and second, as `2024-03-01 14:00:30`.
    pub fn second(self) -> String {
        self.to_string().replace('T', " ").chars().take(19).collect()
    }

    /// The day and minute, as `2024-03-01 14:00`.
    pub fn minute(self) -> String {
        self.to_string().replace('T', " ").chars().take(16).collect()
    }
}

impl FromStr for Timestamp {
    type Err = TimeError;

    /// Reads RFC 3339, or a date with an optional time of day, taken as UTC.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
        let instant = text.parse::<jiff::Timestamp>().or_else(|_| civil());
        instant.map(|instant| Self(instant.as_second())).map_err(|_| TimeError::Instant)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match jiff::Timestamp::from_second(self.0) {
            Ok(instant) => write!(f, "{instant}"),
            Err(_) => write!(f, "@{}", self.0),
        }
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self);
        }
        // serde calls its buffer for a flattened field human-readable even in a binary format, where a time is a number.
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a time such as 2024-03-01T14:00:00Z")]
        enum Written {
            Text(String),
            Seconds(i64),
        }
        match Written::deserialize(deserializer)? {
            Written::Text(text) => {
                text.parse().map_err(|error| serde::de::Error::custom(format_args!("{text:?} {error}")))
            }
            Written::Seconds(seconds) => Ok(Self(seconds)),
        }
    }
}

impl Add<Span> for Timestamp {
    type Output = Self;

    #[inline]
    fn add(self, span: Span) -> Self {
        Self(self.0 + span.0)
    }
}

impl Sub<Span> for Timestamp {
    type Output = Self;

    #[inline]
    fn sub(self, span: Span) -> Self {
        Self(self.0 - span.0)
    }
}

impl Sub for Timestamp {
    type Output = Span;

    #[inline]
    fn sub(self, earlier: Self) -> Span {
        Span(self.0 - earlier.0)
    }
}

/// A length of time. It prints as `15m`, `24h` or `7d`, and serializes as seconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Span(i64);

impl Span {
    /// One hour.
    pub const HOUR: Self = Self(3_600);
    /// One day.
    pub const DAY: Self = Self(86_400);
    /// A calendar month, as its mean length. [`Timestamp::after`] takes it by the calendar.
    pub const MONTH: Self = Self(2_629_746);
    /// 365 days: these markets never close.
    pub const YEAR: Self = Self::days(365);

    /// This many seconds.
    pub const fn from_seconds(seconds: i64) -> Self {
        Self(seconds)
    }

    /// This many days.
    pub const fn days(days: i64) -> Self {
        Self(days * Self::DAY.0)
    }

    /// The nearest whole second, if that is from one second to 100 years.
    pub fn nearest(seconds: f64) -> Result<Self, TimeError> {
        let whole = seconds.round();
        let fits = (1.0..=100.0 * Self::YEAR.0 as f64).contains(&whole);
        fits.then_some(Self(whole as i64)).ok_or(TimeError::Span)
    }

    /// The length in seconds.
    pub const fn seconds(self) -> i64 {
        self.0
    }

    /// How many calendar months it is, if it is made of them.
    #[inline]
    pub const fn months(self) -> Option<i64> {
        if self.0.abs() >= Self::MONTH.0 && self.0 % Self::MONTH.0 == 0 {
            Some(self.0 / Self::MONTH.0)
        } else {
            None
        }
    }

    /// How many times `unit` goes into this.
    #[inline]
    pub fn over(self, unit: Self) -> f64 {
        self.0 as f64 / unit.0 as f64
    }
}

impl FromStr for Span {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let text = text.trim();
        let (count, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(TimeError::Span)?);
        let seconds = match unit.to_ascii_lowercase().as_str() {
            // Exchanges write a month as 1M, so that spelling must not pass as a minute.
            _ if unit == "M" => return Err(TimeError::Span),
            "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hour" | "hours" => 3_600.0,
            "d" | "day" | "days" => 86_400.0,
            "w" | "week" | "weeks" => 604_800.0,
            "mo" | "month" | "months" => Self::MONTH.0 as f64,
            _ => return Err(TimeError::Span),
        };
        Self::nearest(count.trim().parse::<f64>().map_err(|_| TimeError::Span)? * seconds)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            _ if let Some(months) = self.months() => write!(f, "{months}mo"),
            seconds if seconds > 86_400 && seconds % 86_400 == 0 => write!(f, "{}d", seconds / 86_400),
            seconds if seconds % 3_600 == 0 => write!(f, "{}h", seconds / 3_600),
            seconds if seconds % 60 == 0 => write!(f, "{}m", seconds / 60),
            seconds => write!(f, "{seconds}s"),
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
