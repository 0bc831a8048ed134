//! Reads a price file: unpacks it, finds its rows, and turns each into a bar.

mod assemble;
mod binary;
mod candles;
mod columns;
mod container;
mod date;
mod document;
mod header;
mod json;
mod lead;
mod logs;
mod markets;
mod names;
mod number;
mod options;
mod peg;
mod pool;
mod rates;
mod repairs;
pub(crate) mod sheet;
mod symbol;
mod table;
mod timing;

use std::path::Path;

pub use binary::{BinaryDecoder, BinaryFormat, DecodeFailure, DecodedTable, install_binary_decoder};
pub use container::{DATA_EXTENSIONS, read_limited};
pub use date::DateOrder;
pub use logs::RawLog;
pub use number::DecimalMark;
pub use options::{ColumnMap, ColumnMapError, ReadOptions};
pub use peg::Peg;
pub use rates::Rates;
use symbol::Selection;

use crate::error::ParseError;
use crate::{DataError, Series};

/// Files that are read elsewhere: a column that marks each, what it holds, and what to do with it.
const OTHER_KINDS: [(&str, &str, &str); 4] = [
    ("topics", "undecoded logs", "`bardo data decode` makes a pool's file of them"),
    ("liquidity_index", "a lender's rates", "give it to a backtest with --rates"),
    ("supply_apr", "a lender's rates", "give it to a backtest with --rates"),
    ("roundId", "a feed's rounds", "give it to a backtest with --peg"),
];

impl Series {
    /// The largest file that is read, and the most that a compressed one may unpack to.
    pub const MAX_BYTES: u64 = 512 << 20;
    /// The most rows that are read.
    pub const MAX_ROWS: usize = 10_000_000;

    /// Reads a file of candles or of a pool, in any format. From a folder, or a table of several markets, it takes
    /// the one that the options name.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, DataError> {
        let mut selection = Selection::default();
        if !path.is_dir() {
            return read_file(path, &options, selection);
        }
        let in_folder = |fault: ParseError| fault.in_file(&path.to_string_lossy());
        let files = container::in_folder(path, &options, &mut selection).map_err(in_folder)?;
        let mut periods = files.iter().map(|file| read_file(file, &options, selection.clone()));
        let first = periods.next().expect("a market in a folder has a file")?;
        let whole = periods.try_fold(first, |whole, next| whole.join(next?).map_err(in_folder))?;
        Ok(whole.named_as_files(files.len()))
    }

    /// Reads the contents of such a file.
    pub fn parse(name: &str, bytes: &[u8], options: ReadOptions) -> Result<Self, DataError> {
        parse(name, bytes, &options, Selection::default()).map_err(|fault| fault.in_file(name))
    }
}

fn read_file(path: &Path, options: &ReadOptions, selection: Selection) -> Result<Series, DataError> {
    let bytes = read_limited(path, Series::MAX_BYTES)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    parse(&name, &bytes, options, selection).map_err(|fault| fault.in_file(&path.to_string_lossy()))
}

fn parse(
    name: &str,
    bytes: &[u8],
    options: &ReadOptions,
    selection: Selection,
) -> Result<Series, ParseError> {
    document::open(bytes, options, selection, |document| {
        let start = &document.text[..document.text.floor_char_boundary(4_096)];
        let other = OTHER_KINDS.iter().find(|(column, ..)| sheet::Sheet::with(column, start).is_some());
        if let Some((_, what, help)) = other {
            return Err(ParseError::new(format!("holds {what}, and not prices")).help(*help));
        }
        let mut series = match pool::series(name, &document, options) {
            Some(series) => series?,
            None => candles::series(name, document, options)?,
        };
        series.simulated = start.starts_with(crate::simulated::LABEL);
        Ok(series)
    })
}
