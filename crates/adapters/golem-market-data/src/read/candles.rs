//! From a table to a series: the steps that every file of candles goes through, in order.

use super::document::Document;
use super::options::ReadOptions;
use super::table::Table;
use super::{assemble, repairs, timing};
use crate::Series;
use crate::error::ParseError;

pub(super) fn series(
    name: &str,
    document: Document<'_>,
    options: &ReadOptions,
) -> Result<Series, ParseError> {
    let Document { text, is_json, mut selection } = document;
    let table = Table::new(text, is_json, options, &mut selection)?;
    let (columns, mut notes) = (&table.columns, selection.notes);
    let has_open = columns.prices[0].is_some();

    let mut bars = assemble::bars(&table, options, &mut notes)?;
    timing::settle(&mut bars, columns.stamp, has_open, &mut notes)?;
    if has_open {
        repairs::close_at_next_open(&mut bars, &mut notes);
    }
    repairs::count_volume_in_base(&mut bars, columns.volume_unit, &mut notes);
    // The length of a bar is judged first, since what is left out next becomes a gap.
    let mut series = Series::new(name, bars, notes)?;
    let (bars, notes) = (&mut series.bars, &mut series.notes);
    repairs::drop_bad_ticks(bars, notes);
    repairs::cut_bad_wicks(bars, notes);
    repairs::name_jumps(bars, notes);
    if !has_open {
        notes.push("there is no open column, so each bar opens at the close before it".into());
        repairs::open_at_last_close(bars, series.interval);
    }
    series.is_one_of_several = selection.is_of_several;
    if series.bars.len() < 2 {
        Err(ParseError::new("has fewer than 2 rows that are not bad ticks"))
    } else {
        Ok(series)
    }
}
