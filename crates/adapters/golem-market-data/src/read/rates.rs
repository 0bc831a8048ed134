//! A lender's indices over time, from which interest is exact.

use std::path::Path;

use golem_core::{Span, Timestamp, text};
use golem_ta::Interest;

use super::container;
use super::container::read_limited;
use super::options::ReadOptions;
use super::sheet::Sheet;
use crate::error::ParseError;
use crate::{DataError, Series};

/// One token's history in Aave: what a unit lent, and a unit owed, had grown to.
#[derive(Clone, Debug)]
pub struct Rates(Vec<(Timestamp, [f64; 2])>);

impl Rates {
    /// Reads a table with a time, a `liquidity_index` and a `variable_borrow_index`.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, DataError> {
        let bytes = read_limited(path, Series::MAX_BYTES)?;
        Self::parse(&bytes, options).map_err(|fault| fault.in_file(&path.to_string_lossy()))
    }

    fn parse(bytes: &[u8], options: ReadOptions) -> Result<Self, ParseError> {
        let bytes = container::unpack(bytes)?;
        let text = text::decode(&bytes);
        let sheet = Sheet::with("liquidity_index", &text).ok_or_else(|| {
            ParseError::new("is not a lender's history")
                .help("it needs the columns timestamp, liquidity_index and variable_borrow_index")
        })?;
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
            let close = bar.time + self.interval;
            let collateral = base.and_then(|base| base.growth(before, close)).map_or(0.0, |[lent, _]| lent);
            activity.interest =
                quote.growth(before, close).map(|[lent, debt]| Interest { lent, debt, collateral });
            (before, covered) = (close, covered + usize::from(activity.interest.is_some()));
        }
        covered
    }
}
