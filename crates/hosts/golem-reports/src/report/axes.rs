//! Where values fall on a chart, and which of them get a label.

use golem_core::format::{grouped, setting};
use golem_core::{Span, Timestamp};

pub(super) const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// Values that span more than this ratio are drawn on a log scale, where equal gains look equal.
const LOG_FROM: f64 = 8.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Number,
    Percent,
}

pub(super) struct Scale {
    low: f64,
    high: f64,
    pub(super) log: bool,
}

impl Scale {
    pub(super) fn fitting(values: impl Iterator<Item = f64>, unit: Unit) -> Self {
        let (low, high) = values
            .filter(|value| value.is_finite())
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low <= high { (low, high) } else { (0.0, 1.0) };
        let log = unit == Unit::Number && low > 0.0 && high / low > LOG_FROM;
        let (low, high) = if log { (low.log10(), high.log10()) } else { (low, high) };
        let margin =
            if high - low > high.abs() * 1e-9 { (high - low) * 0.05 } else { (high.abs() * 0.01).max(0.01) };
        Self { low: low - margin, high: high + margin, log }
    }

    /// From 0 at the top to 1 at the bottom.
    pub(super) fn place(&self, value: f64) -> f64 {
        let value = if self.log { value.log10() } else { value };
        ((self.high - value) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    pub(super) fn ticks(&self, unit: Unit, most: usize) -> Vec<(f64, String)> {
        let (values, finest) = if self.log { (self.log_ticks(most), None) } else { self.even_ticks(most) };
        let label = |value: f64| match unit {
            Unit::Percent => setting(value + 0.0),
            Unit::Number if value != 0.0 && !(1e-6..1e9).contains(&value.abs()) => {
                format!("{value:.3e}").replace(".000", "")
            }
            Unit::Number => {
                grouped(value, (-(finest.unwrap_or(value) * 1.001).log10().floor()).max(0.0) as usize)
            }
        };
        values.into_iter().map(|value| (self.place(value), label(value))).collect()
    }

    fn even_ticks(&self, most: usize) -> (Vec<f64>, Option<f64>) {
        let rough = (self.high - self.low) / most as f64;
        let decade = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|digit| digit * decade)
            .into_iter()
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * decade);
        let first = (self.low / step).ceil();
        (
            (0..=most).map(|at| (first + at as f64) * step).filter(|&value| value <= self.high).collect(),
            Some(step),
        )
    }

    fn log_ticks(&self, most: usize) -> Vec<f64> {
        let decades = self.high - self.low;
        let digits: &[f64] = if decades * 3.0 <= most as f64 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let every = (decades / most as f64).ceil() as i32;
        let powers = (self.low.floor() as i32..=self.high.floor() as i32).filter(|power| power % every == 0);
        let values = powers.flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
        values.filter(|value| (self.low..=self.high).contains(&value.log10())).collect()
    }
}

/// At most `most` round times within the period, each with its label.
pub(super) fn time_ticks(start: Timestamp, end: Timestamp, most: usize) -> Vec<(Timestamp, String)> {
    let length = (end - start).seconds();
    let short = [60, 600, 3_600, 10_800, 21_600, 43_200, 86_400, 172_800, 345_600, 604_800, 1_209_600];
    let step = short.into_iter().find(|step| length / step < most as i64);
    let months = [1, 2, 3, 6, 12, 24, 60, 240]
        .into_iter()
        .find(|months| length / (months * 2_629_800) < most as i64)
        .unwrap_or(240);
    let stride = step.unwrap_or(Span::DAY.seconds());
    let times = (start.unix().div_euclid(stride) + 1..=end.unix().div_euclid(stride))
        .map(|count| Timestamp::from_unix(count * stride));
    let labelled = |time: Timestamp| {
        let text = time.minute();
        let part = |at: std::ops::Range<usize>| text.get(at)?.parse::<i64>().ok();
        let (year, month, day) = (part(0..4)?, part(5..7)? - 1, part(8..10)?);
        let name = MONTHS[month as usize];
        let label = match step {
            Some(_) if !text.ends_with("00:00") => text[11..].to_owned(),
            Some(_) => format!("{day} {name}"),
            None if day != 1 || (year * 12 + month) % months != 0 => return None,
            None if months >= 12 => year.to_string(),
            None => format!("{name} {year}"),
        };
        Some((time, label))
    };
    times.filter_map(labelled).collect()
}
