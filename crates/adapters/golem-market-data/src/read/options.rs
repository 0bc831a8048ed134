//! What a user can say about a file that could be read in two ways.

use std::str::FromStr;

use golem_core::Untrusted;

use super::date::DateOrder;
use super::number::DecimalMark;

/// How to read a file that could mean two things. Left unset, each is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// What `01/02/2024` means.
    pub date_order: Option<DateOrder>,
    /// What `1,234` means.
    pub decimal: Option<DecimalMark>,
    /// The market that is wanted of a folder or a table of several, and the tokens of a pool's file. For a pool, the
    /// default is ETH/USDC.
    pub market: Option<golem_portfolio::Market>,
    /// Which of them that pool counts first.
    pub token0: Option<golem_core::Token>,
    /// The symbol that is wanted, where that is not the market's own.
    pub symbol: Option<String>,
    /// Whether this is one of a strategy's further markets, which `--symbol` cannot choose.
    pub is_further_market: bool,
    /// Which column is which, where the header does not say.
    pub columns: ColumnMap,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    OpenTime,
    CloseTime,
    /// Open, high, low or close, by its place in that order.
    Price(usize),
    Volume,
    QuoteVolume,
    Symbol,
}

impl Field {
    pub(super) const CLOSE: Self = Self::Price(3);
}

const FIELDS: [(&str, Field); 9] = [
    ("time", Field::OpenTime),
    ("close_time", Field::CloseTime),
    ("open", Field::Price(0)),
    ("high", Field::Price(1)),
    ("low", Field::Price(2)),
    ("close", Field::CLOSE),
    ("volume", Field::Volume),
    ("quote_volume", Field::QuoteVolume),
    ("symbol", Field::Symbol),
];

/// Which column is which, written like `time=Datum,close=5`. A column is given by its name, or by its place from 1.
#[derive(Clone, Debug, Default)]
pub struct ColumnMap(pub(super) Vec<(Field, String)>);

/// Why text is not a [`ColumnMap`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{0}` is not FIELD=COLUMN, or repeats a field; the fields are {fields}", fields = FIELDS.map(|(name, _)| name).join(", "))]
pub struct ColumnMapError(Untrusted);

impl ColumnMap {
    /// Whether it gives no column.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it gives any column by name, and so fits only a header with that name.
    pub fn has_names(&self) -> bool {
        self.0.iter().any(|(_, column)| column.parse::<usize>().is_err())
    }
}

impl FromStr for ColumnMap {
    type Err = ColumnMapError;

    fn from_str(text: &str) -> Result<Self, ColumnMapError> {
        let mut map = Vec::new();
        for pair in text.split(',') {
            let (name, column) = pair.split_once('=').unwrap_or_default();
            let known = FIELDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
            match known {
                Some(&(_, field))
                    if !column.trim().is_empty() && map.iter().all(|(other, _)| *other != field) =>
                {
                    map.push((field, column.trim().to_owned()));
                }
                _ => return Err(ColumnMapError(Untrusted::excerpt(pair))),
            }
        }
        Ok(Self(map))
    }
}
