//! A lender's history: its indices, from which interest is exact, or its yearly rates.

use std::path::Path;

use golem_core::{Span, Timestamp};
use golem_ta::Interest;

use super::container::read_limited;
use super::document;
use super::options::ReadOptions;
use super::sheet::Sheet;
use super::symbol::Selection;
use crate::error::ParseError;
use crate::{DataError, Series};

/// One token's history in Aave: what a unit lent, and a unit owed, had grown to.
#[derive(Clone, Debug)]
pub struct Rates(Vec<(Timestamp, [f64; 2])>);

impl Rates {
    /// Reads a table with a time, a `liquidity_index` and a `variable_borrow_index`, or with a time, a
    /// `supply_apr` and a `borrow_apr` in percent.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, DataError> {
        let bytes = read_limited(path, Series::MAX_BYTES)?;
        document::open(&bytes, &options, Selection::default(), |document| {
            Self::parse(document.text, &options)
        })
        .map_err(|fault| fault.in_file(&path.to_string_lossy()))
    }

    fn parse(text: &str, options: &ReadOptions) -> Result<Self, ParseError> {
        match (Sheet::with("liquidity_index", text), Sheet::with("supply_apr", text)) {
            (Some(sheet), _) => Self::of_indices(&sheet, options),
            (None, Some(sheet)) => Self::of_yearly_rates(&sheet, options),
            (None, None) => Err(ParseError::new("is not a lender's history").help(
                "it needs a time, with supply_apr and borrow_apr in percent, or with liquidity_index and variable_borrow_index",
            )),
        }
    }

    /// Each row's rates stand until the next row, and the last row's for as long as the one before it.
    fn of_yearly_rates(sheet: &Sheet<'_>, options: &ReadOptions) -> Result<Self, ParseError> {
        let [lent, owed] = sheet.columns(["supply_apr", "borrow_apr"])?;
        let mut rows = sheet.rows(options, |cells| {
            if cells.is_missing(lent) && cells.is_missing(owed) {
                return Ok(None);
            }
            Ok(Some([cells.number(lent, 0.0..=1e3)?, cells.number(owed, 0.0..=1e3)?]))
        })?;
        rows.dedup();
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(ParseError::new(format!("it has two different rows for {}", pair[0].0))
                .help("a file holds one token at one lender"));
        }
        let [.., (before, _), (last, _)] = rows[..] else {
            return Err(ParseError::new("has fewer than 2 rows"));
        };
        let ends = rows.iter().skip(1).map(|row| row.0).chain([last + (last - before)]);
        let (mut grown, mut indices) = ([1.0; 2], vec![(rows[0].0, [1.0; 2])]);
        for (&(from, percent), to) in rows.iter().zip(ends) {
            grown =
                [0, 1].map(|at| grown[at] * libm::exp(percent[at] / 100.0 * (to - from).over(Span::YEAR)));
            indices.push((to, grown));
        }
        Ok(Self(indices))
    }

    fn of_indices(sheet: &Sheet<'_>, options: &ReadOptions) -> Result<Self, ParseError> {
        let [lent, owed] = sheet.columns(["liquidity_index", "variable_borrow_index"])?;
        let rows = sheet.rows(options, |cells| {
            Ok(Some([cells.number(lent, 0.5..=1e30)?, cells.number(owed, 0.5..=1e30)?]))
        })?;
        let is_wrong = |pair: &&[(Timestamp, [f64; 2])]| {
            (0..2).any(|at| !(1.0..2.0).contains(&(pair[1].1[at] / pair[0].1[at])))
        };
        match rows.windows(2).find(is_wrong) {
            Some(pair) => Err(ParseError::new(format!("an index falls or leaps at {}", pair[1].0))
                .help("a file holds one token at one lender")),
            None if rows.len() < 2 => Err(ParseError::new("has fewer than 2 rows")),
            None => Ok(Self(rows)),
        }
    }

    /// Between two rows an index grows evenly. A row stands for its minute.
    fn at(&self, time: Timestamp) -> Option<[f64; 2]> {
        let after = self.0.partition_point(|row| row.0 <= time);
        let (from, first) = self.0[after.checked_sub(1)?];
        match self.0.get(after) {
            Some(&(to, second)) => {
                Some([0, 1].map(|at| first[at] + (second[at] - first[at]) * (time - from).over(to - from)))
            }
            None => (time - from <= Span::from_seconds(60)).then_some(first),
        }
    }

    fn growth(&self, from: Timestamp, to: Timestamp) -> Option<[f64; 2]> {
        let (first, second) = self.at(from).zip(self.at(to))?;
        Some([0, 1].map(|at| second[at] / first[at] - 1.0))
    }
}

impl Series {
    /// Adds the interest of the quote token, and of the base token if that is given, to each bar that their files
    /// cover. Returns how many those are.
    pub fn add_interest(&mut self, quote: &Rates, base: Option<&Rates>) -> usize {
        let (mut before, mut covered) = (self.bars[0].time, 0);
        self.activity.resize_with(self.bars.len(), Default::default);
        for (bar, activity) in self.bars.iter().zip(&mut self.activity) {
            let close = bar.time.after(self.interval);
            let collateral = base.and_then(|base| base.growth(before, close)).map_or(0.0, |[lent, _]| lent);
            activity.interest =
                quote.growth(before, close).map(|[lent, debt]| Interest { lent, debt, collateral });
            (before, covered) = (close, covered + usize::from(activity.interest.is_some()));
        }
        covered
    }
}
