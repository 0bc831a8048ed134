//! Reads a price file: unpacks it, finds its rows, and turns each into a bar.

mod assemble;
mod columns;
mod container;
mod date;
mod json;
mod logs;
mod number;
mod options;
mod peg;
mod pool;
mod rates;
mod rows;
pub(crate) mod sheet;
mod table;

use std::path::Path;

pub use container::read_limited;
pub use date::DateOrder;
pub use logs::RawLog;
pub use number::DecimalMark;
pub use options::ReadOptions;
pub use peg::Peg;
pub use rates::Rates;

use crate::error::ParseError;
use crate::{DataError, Series};

/// Files that are read elsewhere: a column that marks each, what it holds, and what to do with it.
const OTHER_KINDS: [(&str, &str, &str); 3] = [
    ("topics", "undecoded logs", "`bardo data decode` makes a pool's file of them"),
    ("liquidity_index", "a lender's rates", "give it to a backtest with --rates"),
    ("roundId", "a feed's rounds", "give it to a backtest with --peg"),
];

impl Series {
    /// The largest file that is read, and the most that a compressed one may unpack to.
    pub const MAX_BYTES: u64 = 512 << 20;
    /// The most rows that are read.
    pub const MAX_ROWS: usize = 10_000_000;

    /// Reads a file of candles or of a pool: CSV or JSON, plain, zipped or gzipped.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, DataError> {
        let bytes = read_limited(path, Self::MAX_BYTES)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        parse(&name, &bytes, options).map_err(|fault| fault.in_file(&path.to_string_lossy()))
    }

    /// Reads the contents of such a file.
    pub fn parse(name: &str, bytes: &[u8], options: ReadOptions) -> Result<Self, DataError> {
        parse(name, bytes, options).map_err(|fault| fault.in_file(name))
    }
}

fn parse(name: &str, bytes: &[u8], options: ReadOptions) -> Result<Series, ParseError> {
    let bytes = container::unpack(bytes)?;
    let text = golem_core::text::decode(&bytes);
    let start = &text[..text.floor_char_boundary(4_096)];
    if start.contains('\0') {
        return Err(ParseError::new("is not a text file").help("export the prices as CSV or JSON"));
    }
    // Looking past comments gets JSON that has them an error about JSON.
    let content =
        start.lines().skip_while(|line| ["//", "#", "```"].iter().any(|mark| line.starts_with(mark)));
    let opening: String =
        content.flat_map(str::chars).filter(|character| !character.is_whitespace()).take(2).collect();
    let mut series = match opening.as_bytes() {
        [] if text.trim().is_empty() => Err(ParseError::new("is empty")),
        b"[[" | b"[{" | b"[]" | [b'{', ..] => assemble::series(name, &json::Json::new(&text)?, options),
        [b'<', b'!' | b'h' | b'H' | b'?'] => {
            Err(ParseError::new("is a web page, not prices").help("the download may have failed"))
        }
        _ if let Some((_, what, help)) =
            OTHER_KINDS.iter().find(|(column, ..)| sheet::Sheet::with(column, start).is_some()) =>
        {
            Err(ParseError::new(format!("holds {what}, and not prices")).help(*help))
        }
        _ => pool::series(name, &text, options)
            .unwrap_or_else(|| assemble::series(name, &table::Table::new(&text)?, options)),
    }?;
    series.simulated = start.starts_with(crate::simulated::LABEL);
    Ok(series)
}
