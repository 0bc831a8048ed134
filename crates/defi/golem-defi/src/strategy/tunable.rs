//! `[tunable]`: the ranges within which a Golem may change parameters.

use std::fmt;

use golem_core::{Span, Untrusted};
use golem_dreams::Knob;

use super::document::{Document, Entry, unknown};
use super::{Diagnostic, Override, Param, ParamValue, Strategy};
use crate::expr::Term;

const MAX_TUNABLE: usize = 8;
/// A range is tried at this many values, and at the owner's own.
const STEPS: u32 = 12;
/// A range whose ends differ by this factor is stepped by ratios.
const WIDE: f64 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tunable {
    name: String,
    written: ParamValue,
    ends: [ParamValue; 2],
}

impl fmt::Display for Tunable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} between {} and {}", self.name, self.ends[0], self.ends[1])
    }
}

impl Tunable {
    /// `document` holds the owner's own values.
    pub(super) fn read_all(document: &Document) -> Result<Vec<Self>, Diagnostic> {
        if let Some(extra) = document.tunable.entries.get(MAX_TUNABLE) {
            return Err(extra.place.says(format!("at most {MAX_TUNABLE} parameters can be tunable")));
        }
        document.tunable.entries.iter().map(|entry| Self::read(entry, document)).collect()
    }

    fn read(entry: &Entry, document: &Document) -> Result<Self, Diagnostic> {
        let own = document.params.get(&entry.key).ok_or_else(|| {
            let known = Vec::from_iter(document.params.entries.iter().map(|param| param.key.as_str()));
            unknown(&entry.place, "parameter", &entry.key, &known)
        })?;
        let written = Param::read(own)?.0.value;
        let is_duration = |value| matches!(value, ParamValue::Duration(_));
        let end =
            |text: &str| text.trim().parse().ok().filter(|&end| is_duration(end) == is_duration(written));
        let ends = entry.text.split_once("..").and_then(|(low, high)| Some([end(low)?, end(high)?]));
        let rises =
            |[low, high]: &[ParamValue; 2]| low.size().zip(high.size()).is_some_and(|(low, high)| low < high);
        let ends = ends.filter(|ends| rises(ends) && written.size().is_some()).ok_or_else(|| {
            let example = match written {
                ParamValue::Duration(_) => "6h..48h",
                ParamValue::Percent(_) => "10%..50%",
                _ => "0.5..2",
            };
            let complaint = format!("is not a rising range of values like its own, {written}");
            entry
                .wrong(complaint)
                .help(format!("write the lowest, two dots and the highest, with no step: \"{example}\""))
        })?;
        Ok(Self { name: entry.key.clone(), written, ends })
    }

    /// Its values, with durations in whole bars of this length.
    fn knob(&self, interval: Span) -> Knob {
        let [low, high] = self.ends.map(|end| end.size().unwrap_or_default());
        let step = |at: u32| {
            let part = f64::from(at) / f64::from(STEPS - 1);
            let size = if low > 0.0 && high >= WIDE * low {
                low * libm::pow(high / low, part)
            } else {
                low + (high - low) * part
            };
            match self.written {
                ParamValue::Duration(_) => ParamValue::Duration(round_span(size, interval)),
                ParamValue::Percent(_) => {
                    ParamValue::Percent(round_number(size, high - low).clamp(low, high))
                }
                _ => ParamValue::Number(round_number(size, high - low).clamp(low, high)),
            }
        };
        let size = |value: &ParamValue| value.size().unwrap_or_default();
        let inside = (0..STEPS).map(step).filter(|value| (low..=high).contains(&size(value)));
        let mut values = Vec::from_iter([self.written].into_iter().chain(inside));
        values.sort_by(|a, b| size(a).total_cmp(&size(b)));
        values.dedup_by(|a, b| a.to_string() == b.to_string());
        let values = Vec::from_iter(values.iter().map(ToString::to_string));
        let written = values.iter().position(|value| *value == self.written.to_string()).unwrap_or_default();
        Knob { name: Untrusted::new(&self.name), values, written }
    }
}

/// To whole bars, and to whole hours or days where those are fine enough.
fn round_span(seconds: f64, interval: Span) -> Span {
    let suits =
        |unit: &Span| unit.seconds() % interval.seconds() == 0 && seconds >= 6.0 * unit.seconds() as f64;
    let unit = [Span::DAY, Span::HOUR].into_iter().find(suits).unwrap_or(interval).seconds();
    Span::from_seconds((seconds / unit as f64).round().max(1.0) as i64 * unit)
}

/// To about a thousandth of its range.
fn round_number(number: f64, range: f64) -> f64 {
    let scale = libm::exp10((3.0 - libm::log10(range).ceil()).clamp(-15.0, 15.0));
    // Adding zero turns a negative zero into one that prints without its sign.
    (number * scale).round() / scale + 0.0
}

impl Strategy {
    /// Checks that each end of each range would make a sound strategy, and returns the longest window of any.
    pub(super) fn check_ranges(&self) -> Result<Span, Diagnostic> {
        let forecasts =
            |terms: &[Term]| Vec::from_iter(terms.iter().copied().filter(|term| term.is_forecast()));
        let mut longest = self.terms.iter().map(|term| term.span).max();
        for (range, entry) in self.tunable.iter().zip(&self.document.tunable.entries) {
            if self.unused.iter().any(|(name, _)| *name == range.name) {
                return Err(entry.wrong("is a range for a parameter that no rule uses"));
            }
            for end in range.ends {
                let variant = self.tuned([(range.name.as_str(), end.to_string().as_str())]);
                let variant = variant
                    .map_err(|error| entry.wrong(format_args!("cannot be {end}: {}", error.message())))?;
                if forecasts(&variant.terms) != forecasts(&self.terms) {
                    return Err(
                        entry.wrong("would change how far ahead a forecast looks, which cannot be tuned")
                    );
                }
                longest = longest.max(variant.terms.iter().map(|term| term.span).max());
            }
        }
        Ok(longest.unwrap_or_default())
    }

    /// Whether the owner has marked any parameter as tunable.
    pub fn is_tunable(&self) -> bool {
        !self.tunable.is_empty()
    }

    /// The values that a Golem may give each tunable parameter, on bars of this length.
    pub(crate) fn knobs(&self, interval: Span) -> Vec<Knob> {
        self.tunable.iter().map(|range| range.knob(interval)).collect()
    }

    /// The owner's strategy with these parameters in place of those written, and of any tuning that it had.
    pub fn tuned<'a>(
        &self,
        values: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Diagnostic> {
        let tuning = values.into_iter().map(|(name, value)| Override::new(&format!("params.{name}"), value));
        let source = super::Source { tuning: tuning.collect(), ..self.source.clone() };
        Ok(Self { longest: self.longest, ..Self::build(self.words.clone(), self.document.clone(), source)? })
    }

    /// The parameters that a Golem has tuned, with their values.
    pub fn tuning(&self) -> impl Iterator<Item = (&str, &str)> {
        self.source.tuning.iter().filter_map(|set| Some((set.key().strip_prefix("params.")?, set.value())))
    }

    /// The same with the tuning of `old`, if both were written with the same rules and ranges.
    pub fn tuned_like(self, old: &Self) -> Self {
        let carried = || {
            let written = old
                .tuned([])
                .ok()
                .filter(|_| !old.source.tuning.is_empty() && self.tunable == old.tunable)?;
            let is_same = self.kept_from(&written).into_iter().eq((0..old.rules.len()).map(Some));
            self.tuned(old.tuning()).ok().filter(|_| is_same)
        };
        carried().unwrap_or(self)
    }

    /// A diagnostic that points at the ranges.
    pub(crate) fn about_ranges(&self, complaint: String, help: &str) -> Diagnostic {
        self.document.tunable.entries[0].place.says(complaint).hint(help)
    }
}
