//! A market's history, checked and in order.

use golem_core::format::count;
use golem_core::{Span, Timestamp, Untrusted};
use golem_ta::{Activity, Bar, Ohlc};

use crate::error::ParseError;
use crate::spacing;

/// A stretch with no bars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// When the first missing bar would have opened.
    pub from: Timestamp,
    /// How many bars are missing.
    pub bars: u64,
}

/// Two or more bars of one length, oldest first.
#[derive(Clone, Debug)]
pub struct Series {
    name: Untrusted,
    pub(crate) bars: Vec<Bar>,
    /// By bar, or empty.
    pub(crate) activity: Vec<Activity>,
    /// For each further instrument, its prices by bar. Columns take no more room than they need.
    pub(crate) further: Vec<Vec<Option<Ohlc>>>,
    pub(crate) interval: Span,
    pub(crate) notes: Vec<String>,
    pub(crate) is_one_of_several: bool,
    pub(crate) simulated: bool,
    pub(crate) pool_fee: Option<f64>,
}

impl Series {
    /// The bars must be in order with no time repeated.
    pub(crate) fn new(name: &str, bars: Vec<Bar>, mut notes: Vec<String>) -> Result<Self, ParseError> {
        if bars.len() < 2 {
            return Err(ParseError::new(format!(
                "has {} of prices, and at least 2 are needed",
                count(bars.len() as u64, "row")
            )));
        }
        let interval = spacing::interval(&bars);
        notes.extend(spacing::check(&bars, interval)?);
        Ok(Self {
            name: Untrusted::new(name),
            bars,
            activity: Vec::new(),
            further: Vec::new(),
            interval,
            notes,
            is_one_of_several: false,
            simulated: false,
            pool_fee: None,
        })
    }

    /// Adds the next period of the same market. An export often ends with the bar that the next begins with.
    pub(crate) fn join(mut self, next: Self) -> Result<Self, ParseError> {
        let refused = |why: &str| {
            let message = format!("{} cannot be joined to the files before it: {why}", next.name);
            Err(ParseError::new(message).help("name the one to read with --symbol"))
        };
        let first_repeated = self.bars.partition_point(|bar| bar.time < next.bars[0].time);
        let repeated = &self.bars[first_repeated..];
        // The last may have been saved before its bar had ended.
        let is_same = next.bars.len() >= repeated.len()
            && next.bars.starts_with(&repeated[..repeated.len().saturating_sub(1)]);
        if next.interval != self.interval {
            return refused(&format!("it has {} bars, and they have {}", next.interval, self.interval));
        } else if !is_same {
            return refused("they have other prices for the same times");
        } else if self.activity.is_empty() != next.activity.is_empty() {
            return refused("only one of them is a pool's");
        } else if first_repeated + next.bars.len() > Self::MAX_ROWS {
            return refused("together they have too many rows");
        }
        self.bars.truncate(first_repeated);
        self.activity.truncate(first_repeated);
        self.bars.extend(next.bars);
        self.activity.extend(next.activity);
        let new_notes = Vec::from_iter(next.notes.into_iter().filter(|note| !self.notes.contains(note)));
        self.notes.extend(new_notes);
        self.simulated |= next.simulated;
        Ok(self)
    }

    /// Says in its name how many files it was joined from.
    pub(crate) fn named_as_files(mut self, files: usize) -> Self {
        if files > 1 {
            self.name =
                Untrusted::new(&format!("{} and {}", self.name, count(files as u64 - 1, "later file")));
        }
        self
    }

    pub(crate) fn with_activity(self, activity: Vec<Activity>) -> Self {
        Self { activity, ..self }
    }

    /// What is on record of a pool, a lender and the further instruments in the bar at this position.
    #[inline]
    pub fn activity(&self, bar: usize) -> Option<Box<Activity>> {
        if self.activity.is_empty() && self.further.is_empty() {
            return None;
        }
        let others = self.further.iter().map(|prices| prices[bar]).collect();
        Some(Box::new(Activity { others, ..self.activity.get(bar).cloned().unwrap_or_default() }))
    }

    /// For a pool's file with enough swaps, the fee tier that they seem to have paid.
    pub fn pool_fee(&self) -> Option<f64> {
        self.pool_fee
    }

    /// What it is called: the name of its file, without the folder.
    pub fn name(&self) -> &Untrusted {
        &self.name
    }

    /// The bars, oldest first.
    pub fn bars(&self) -> &[Bar] {
        &self.bars
    }

    /// Its last bars, of which it keeps at least two.
    pub fn last(mut self, bars: usize) -> Self {
        let surplus = self.bars.len().saturating_sub(bars.max(2));
        self.bars.drain(..surplus);
        self.activity.drain(..surplus.min(self.activity.len()));
        self.further.iter_mut().for_each(|prices| _ = prices.drain(..surplus));
        self
    }

    /// The length of a bar.
    pub fn interval(&self) -> Span {
        self.interval
    }

    /// Whether it was made up. Anything that shows such a series says so.
    pub fn is_simulated(&self) -> bool {
        self.simulated
    }

    /// Whether it was picked from a folder or a table that holds other markets too.
    pub fn is_one_of_several(&self) -> bool {
        self.is_one_of_several
    }

    /// Every warning about it: what was skipped, mended or assumed in reading it and the files that go with it.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Adds a warning, which every result that is made from it will carry.
    pub fn add_note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Where bars are missing.
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.bars.windows(2).filter(|pair| pair[1].time - pair[0].time > self.interval).filter_map(|pair| {
            // Rounded, so that a day of 25 hours or a month of 31 days is no gap.
            let steps = ((pair[1].time - pair[0].time).over(self.interval) + 0.5) as u64;
            (steps > 1).then(|| Gap { from: pair[0].time.after(self.interval), bars: steps - 1 })
        })
    }
}
