//! Other markets' prices beside a series, and whether their clocks agree.

use golem_core::format::count;
use golem_core::{Span, Timestamp};
use golem_ta::{Activity, Bar, Ohlc};

use super::lead::Lead;
use crate::error::ParseError;
use crate::{DataError, Series};

/// How many of the latest bars they are compared over.
const COMPARED: usize = 5_000;

impl Series {
    /// Refuses another market whose bars cannot be set beside these: they have another length, open at other times,
    /// or are dated so that one file shows the other's future.
    pub fn check_alignment(&self, other: &Self) -> Result<(), DataError> {
        let fault = if other.interval != self.interval {
            Some(ParseError::new(format!(
                "it has {} bars, and {} has {}",
                other.interval,
                self.name(),
                self.interval
            )))
        } else {
            self.other_opening_times(other).or_else(|| self.lead_of(other))
        };
        fault.map_or(Ok(()), |fault| Err(fault.in_file(&other.name().to_string())))
    }

    fn bar_at(&self, time: Timestamp) -> Option<usize> {
        self.bars.binary_search_by_key(&time, |bar| bar.time).ok()
    }

    fn other_opening_times(&self, other: &Self) -> Option<ParseError> {
        let period = self.bars[0].time..self.bars[self.bars.len() - 1].time;
        let within =
            Vec::from_iter(other.bars.iter().map(|bar| bar.time).filter(|time| period.contains(time)));
        let before = |time: Timestamp| self.bars[self.bars.partition_point(|bar| bar.time <= time) - 1].time;
        let is_off =
            |time: &&Timestamp| before(**time) != **time && **time < before(**time).after(self.interval);
        let off = Vec::from_iter(within.iter().filter(is_off));
        let theirs = **off.first().filter(|_| off.len() * 4 > within.len())?;
        let (ours, name) = (before(theirs), self.name());
        let message = if self.interval == Span::DAY {
            let [theirs, ours] = [theirs, ours].map(|time| time.minute().split_off(11));
            format!("its days open at {theirs} UTC, and those of {name} at {ours} UTC")
        } else {
            format!("its bars open at other times than those of {name}: at {theirs}, and not {ours}")
        };
        Some(ParseError::new(message).help("export both in UTC, so that their bars cover the same periods"))
    }

    /// The move from the close before to that of the bar at this position, if no bar is missing between them.
    fn move_at(&self, at: usize) -> Option<f64> {
        let (before, bar) = (self.bars[at.checked_sub(1)?], self.bars[at]);
        (before.time.after(self.interval) == bar.time)
            .then(|| libm::log(bar.close.to_f64() / before.close.to_f64()))
    }

    /// Markets move together within a bar. If they do so only a bar apart, one file is dated wrongly.
    fn lead_of(&self, other: &Self) -> Option<ParseError> {
        let end = self.bars.partition_point(|bar| bar.time <= other.bars[other.bars.len() - 1].time);
        let compared = end.saturating_sub(COMPARED)..end;
        let ours = Vec::from_iter(compared.clone().map(|at| self.move_at(at)));
        let theirs = Vec::from_iter(compared.map(|at| other.move_at(other.bar_at(self.bars[at].time)?)));
        let Lead { bars, apart, side_by_side } = Lead::find(&ours, &theirs)?;
        let (early, late) = if bars > 0 { (self.name(), other.name()) } else { (other.name(), self.name()) };
        let lead = count(bars.unsigned_abs() as u64, "bar");
        let message = format!(
            "the moves of {early} lead those of {late} by {lead}, so a rule could see the future: their correlation is \
             {apart:.2} that far apart, and {side_by_side:.2} side by side"
        );
        let help = format!(
            "if the times in {late} are those of its closes, name that column `close_time`; if either has local times, export it in UTC"
        );
        Some(ParseError::new(message).help(help))
    }

    /// Adds the prices of the next of a strategy's other markets, whose bars are as long as these. Returns how many
    /// bars have one.
    pub fn add_market(&mut self, other: &Self) -> usize {
        self.keep_time_through_gaps(other);
        let mut rest = other.bars.iter().peekable();
        self.add_prices(|open, _| {
            while rest.next_if(|bar| bar.time < open).is_some() {}
            rest.next_if(|bar| bar.time == open).map(Bar::prices)
        })
    }

    /// Adds a bar with no price wherever another market traded in one of this one's gaps, so that its stops are read.
    fn keep_time_through_gaps(&mut self, other: &Self) {
        let mut fillers = Vec::new();
        for (place, pair) in self.bars.windows(2).enumerate() {
            let (before, after) = (pair[0], pair[1]);
            if after.time - before.time <= self.interval {
                continue;
            }
            let later = &other.bars[other.bars.partition_point(|bar| bar.time <= before.time)..];
            let inside =
                later.iter().map(|bar| bar.time).take_while(|&time| time + self.interval <= after.time);
            let on_grid =
                inside.filter(|&time| (time - before.time).seconds() % self.interval.seconds() == 0);
            fillers.extend(on_grid.map(|time| (place + 1, Bar::new(time, [before.close; 4]))));
        }
        if fillers.is_empty() {
            return;
        }
        let no_price = Activity { is_first_missing: true, ..Activity::default() };
        self.activity.resize_with(self.bars.len(), Activity::default);
        insert_all(&mut self.activity, fillers.iter().map(|(place, _)| (*place, no_price.clone())));
        for column in &mut self.further {
            insert_all(column, fillers.iter().map(|(place, _)| (*place, None)));
        }
        insert_all(&mut self.bars, fillers.into_iter());
    }

    /// `prices` is given the open and the close time of each bar in turn.
    pub(super) fn add_prices(
        &mut self,
        mut prices: impl FnMut(Timestamp, Timestamp) -> Option<Ohlc>,
    ) -> usize {
        let column =
            Vec::from_iter(self.bars.iter().map(|bar| prices(bar.time, bar.time.after(self.interval))));
        let covered = column.iter().flatten().count();
        self.further.push(column);
        covered
    }
}

/// Puts each new item before the old one at its place. The places must be in order.
fn insert_all<T>(items: &mut Vec<T>, new: impl Iterator<Item = (usize, T)>) {
    let mut new = new.peekable();
    for (place, item) in std::mem::take(items).into_iter().enumerate() {
        while let Some((_, inserted)) = new.next_if(|(before, _)| *before == place) {
            items.push(inserted);
        }
        items.push(item);
    }
}
