//! Returns by calendar month, in UTC.

use golem_core::Timestamp;
use jiff::tz::Offset;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

/// What one month brought. A bar belongs to the month in which it opens, and a month with no bar has no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MonthResult {
    /// The year.
    pub year: i16,
    /// From 1 to 12.
    pub month: i8,
    /// The change in equity, net of every cost.
    pub net_return: f64,
    /// The same for holding.
    pub hold_return: f64,
}

impl Serialize for MonthResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("MonthResult", 3)?;
        fields.serialize_field("month", &format!("{:04}-{:02}", self.year, self.month))?;
        fields.serialize_field("net_return", &self.net_return)?;
        fields.serialize_field("hold_return", &self.hold_return)?;
        fields.end()
    }
}

/// The equity of the strategy and of holding as each month began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Months {
    openings: Vec<(i16, i8, [f64; 2])>,
    /// When the latest of them ends.
    end: Option<Timestamp>,
}

impl Months {
    /// Takes the time at which a bar opens, and the two equities before it.
    #[inline]
    pub(crate) fn open_bar(&mut self, time: Timestamp, equities: [f64; 2]) {
        if self.end.is_none_or(|end| time >= end) {
            self.begin(time, equities);
        }
    }

    fn begin(&mut self, time: Timestamp, equities: [f64; 2]) {
        let Ok(instant) = jiff::Timestamp::from_second(time.unix()) else { return };
        let day = Offset::UTC.to_datetime(instant).date();
        let next = day.last_of_month().tomorrow().and_then(|next| Offset::UTC.to_timestamp(next.into()));
        self.end = Some(Timestamp::from_unix(next.map_or(i64::MAX, |next| next.as_second())));
        self.openings.push((day.year(), day.month(), equities));
    }

    /// Each month in turn, given the two equities now.
    pub(crate) fn results(&self, now: [f64; 2]) -> Vec<MonthResult> {
        let closings = self.openings.iter().skip(1).map(|&(.., equities)| equities).chain([now]);
        let results = self.openings.iter().zip(closings).map(|(&(year, month, opening), closing)| {
            // Hosting can take equity below zero, where a return has no meaning.
            let change = |at: usize| if opening[at] > 0.0 { closing[at] / opening[at] - 1.0 } else { 0.0 };
            MonthResult { year, month, net_return: change(0), hold_return: change(1) }
        });
        results.collect()
    }
}
