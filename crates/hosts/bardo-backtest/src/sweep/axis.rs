//! The values to try for one parameter.

use std::collections::BTreeSet;
use std::str::FromStr;

use golem_core::Span;
use golem_defi::{Param, ParamValue};
use golem_reports::rounded;

use super::grid::MAX_CANDIDATES;

/// A range with no step is cut into this many values.
const DEFAULT_VALUES: f64 = 8.0;
const AROUND: [f64; 5] = [0.5, 0.75, 1.0, 1.5, 2.0];

/// A parameter and the values to try, read from `NAME=A,B,C` or `NAME=FROM..TO:STEP`.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(super) name: String,
    values: Vec<ParamValue>,
    /// Whether the values were worked out, and so may be moved to whole bars.
    derived: bool,
}

/// A value of the same kind as `like`.
fn resized(like: ParamValue, size: f64) -> Option<ParamValue> {
    match like {
        ParamValue::Number(_) => Some(ParamValue::Number(rounded(size, 10))),
        ParamValue::Percent(_) => Some(ParamValue::Percent(rounded(size, 10))),
        ParamValue::Duration(_) | ParamValue::Truth(_) => Span::nearest(size).ok().map(ParamValue::Duration),
    }
}

impl Axis {
    /// From half to twice the strategy's own value.
    pub(super) fn around(param: &Param) -> Self {
        let values = match param.value.size() {
            Some(own) => AROUND.iter().filter_map(|factor| resized(param.value, own * factor)).collect(),
            None => vec![ParamValue::Truth(false), ParamValue::Truth(true)],
        };
        Self { name: param.name.clone(), values, derived: true }
    }

    /// The different values, for bars of this length, as they would be written.
    pub(super) fn values(&self, interval: Span) -> Vec<String> {
        let on_bars = |&value: &ParamValue| match value {
            ParamValue::Duration(span) if self.derived => ParamValue::Duration(Span::from_seconds(
                span.over(interval).round().max(1.0) as i64 * interval.seconds(),
            )),
            _ => value,
        };
        let mut seen = BTreeSet::new();
        let values = self.values.iter().map(|value| on_bars(value).to_string());
        values.filter(|value| seen.insert(value.clone())).collect()
    }

    fn add_range(&mut self, from: &str, rest: &str) -> Result<(), String> {
        let (to, step) = rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step)));
        let first: ParamValue = from.parse()?;
        let is_duration = |value| matches!(value, ParamValue::Duration(_));
        let measure = |text: &str| {
            let value: ParamValue = text.parse()?;
            let size = value.size().filter(|_| is_duration(value) == is_duration(first));
            size.ok_or_else(|| "a range's ends and step must be all numbers or all durations".to_owned())
        };
        let (from, to) = (measure(from)?, measure(to)?);
        self.derived |= step.is_none();
        let step = step.map_or(Ok((to - from) / (DEFAULT_VALUES - 1.0)), measure)?;
        if to <= from || step <= 0.0 {
            return Err("a range must rise, by a step above zero".into());
        }
        // The allowance keeps the last value when the step is not exact in binary.
        let steps = ((to - from) / step + 1e-9).floor();
        if steps.is_nan() || steps + self.values.len() as f64 >= MAX_CANDIDATES as f64 {
            return Err(format!(
                "that is too many values: a sweep tries at most {MAX_CANDIDATES} combinations"
            ));
        }
        self.values
            .extend((0..=steps as usize).filter_map(|count| resized(first, from + step * count as f64)));
        Ok(())
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, values) =
            text.split_once('=').ok_or("expected NAME=VALUES, as in fast=12h,24h or fast=6h..48h:6h")?;
        let name = name.trim();
        let mut axis = Self {
            name: name.strip_prefix("params.").unwrap_or(name).into(),
            values: Vec::new(),
            derived: false,
        };
        for part in values.split(',') {
            match part.split_once("..") {
                Some((from, rest)) => axis.add_range(from, rest)?,
                None => axis.values.push(part.parse()?),
            }
        }
        Ok(axis)
    }
}
