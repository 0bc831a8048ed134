//! A JSON array of candles: arrays as freqtrade and Binance write them, or objects with named fields.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::columns::Columns;
use super::rows::{Row, Rows, Visit};
use crate::error::ParseError;

const SHAPE: &str = "a candle is [time, open, high, low, close, …], or an object with such names";

/// Numbers stay as text until they become prices, so that no digit is lost to a float.
pub(super) struct Json<'a> {
    text: &'a str,
    elements: Vec<&'a RawValue>,
}

impl<'a> Json<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, ParseError> {
        let elements = serde_json::from_str(text).map_err(|error| {
            let cause = if error.is_data() { String::new() } else { format!(": {error}") };
            ParseError::new(format!("is not a JSON array of candles{cause}"))
                .on_line(error.line())
                .help(SHAPE)
        })?;
        Ok(Self { text, elements })
    }
}

fn cells(element: &RawValue) -> Result<(Vec<&RawValue>, Columns), ParseError> {
    let misshapen = || ParseError::new("this is not a candle").help(SHAPE);
    if let Ok(cells) = serde_json::from_str::<Vec<&RawValue>>(element.get()) {
        return if cells.len() >= 5 { Ok((cells, Columns::unnamed())) } else { Err(misshapen()) };
    }
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(element.get()).map_err(|_| misshapen())?;
    let columns = Columns::named(fields.keys().map(String::as_str))?.ok_or_else(misshapen)?;
    Ok((fields.into_values().collect(), columns))
}

impl Rows for Json<'_> {
    fn text(&self) -> &str {
        self.text
    }

    fn each(&self, visit: Visit<'_>) -> Result<Option<String>, ParseError> {
        for (index, element) in self.elements.iter().enumerate() {
            let offset = element.get().as_ptr().addr() - self.text.as_ptr().addr();
            let (cells, columns) =
                cells(element).map_err(|fault| fault.on_line(self.line(offset)).in_row(index + 1))?;
            let cell = |column: usize| cells[column].get().trim_matches('"').trim();
            let prices = columns.prices.map(|column| column.map(cell));
            if visit(Row { offset, element: Some(index + 1), time: cell(columns.times[0]), prices })?
                .is_break()
            {
                break;
            }
        }
        Ok(None)
    }

    fn points_are_decimal(&self) -> bool {
        true
    }

    fn is_snapshots(&self) -> bool {
        false
    }
}
