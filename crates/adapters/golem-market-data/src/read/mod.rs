//! Reads a price file: unpacks it, finds its rows, and turns each into a bar.

mod assemble;
mod columns;
mod container;
mod date;
mod json;
mod logs;
mod number;
mod peg;
mod pool;
mod rates;
pub(crate) mod sheet;
mod table;

use std::ops::ControlFlow;
use std::path::Path;

pub use container::read_limited;
pub use date::DateOrder;
pub use logs::RawLog;
pub use number::DecimalMark;
pub use peg::Peg;
pub use rates::Rates;

use crate::error::Fault;
use crate::{DataError, Series};

/// Files that are read elsewhere: a column that marks each, what it holds, and what to do with it.
const OTHER_KINDS: [(&str, &str, &str); 3] = [
    ("topics", "undecoded logs", "`bardo data decode` makes a pool's file of them"),
    ("liquidity_index", "a lender's rates", "give it to a backtest with --rates"),
    ("roundId", "a feed's rounds", "give it to a backtest with --peg"),
];

/// How to read a file that could mean two things. Left unset, each is worked out from the file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// What `01/02/2024` means.
    pub date_order: Option<DateOrder>,
    /// What `1,234` means.
    pub decimal: Option<DecimalMark>,
    /// The tokens of a pool's file. The default is ETH/USDC.
    pub market: Option<golem_defi::Market>,
    /// Which of them that pool counts first.
    pub token0: Option<golem_core::Token>,
}

/// One row's cells, as written.
struct Row<'a> {
    /// Where it starts in the text.
    offset: usize,
    /// Which element of a JSON array it is.
    element: Option<usize>,
    time: &'a str,
    /// Open, high, low and close. Only the close is always there.
    prices: [Option<&'a str>; 4],
}

type Visit<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, Fault>;

/// A file whose rows can be gone through, as often as needed.
trait Rows {
    fn text(&self) -> &str;

    /// Visits each row of prices. Returns a note on anything at the end that was left out.
    fn each(&self, visit: Visit<'_>) -> Result<Option<String>, Fault>;

    /// Whether a point can only be a decimal point.
    fn points_are_decimal(&self) -> bool;

    /// Whether each row is a price at an instant, and so the close of the period before it.
    fn is_snapshots(&self) -> bool;

    fn line(&self, offset: usize) -> usize {
        // A row's offset may point at the line ends before it.
        let (before, after) = self.text().as_bytes().split_at(offset);
        let blank = after.iter().take_while(|byte| b"\r\n".contains(byte));
        before.iter().chain(blank).filter(|&&byte| byte == b'\n').count() + 1
    }

    fn place(&self, row: &Row<'_>, fault: Fault) -> Fault {
        let fault = fault.on_line(self.line(row.offset));
        if let Some(element) = row.element { fault.in_row(element) } else { fault }
    }
}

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

fn parse(name: &str, bytes: &[u8], options: ReadOptions) -> Result<Series, Fault> {
    let bytes = container::unpack(bytes)?;
    let text = golem_core::text::decode(&bytes);
    let start = &text[..text.floor_char_boundary(4_096)];
    if start.contains('\0') {
        return Err(Fault::new("is not a text file").help("export the prices as CSV or JSON"));
    }
    // Looking past comments gets JSON that has them an error about JSON.
    let content =
        start.lines().skip_while(|line| ["//", "#", "```"].iter().any(|mark| line.starts_with(mark)));
    let opening: String =
        content.flat_map(str::chars).filter(|character| !character.is_whitespace()).take(2).collect();
    let mut series = match opening.as_bytes() {
        [] if text.trim().is_empty() => Err(Fault::new("is empty")),
        b"[[" | b"[{" | b"[]" | [b'{', ..] => assemble::series(name, &json::Json::new(&text)?, options),
        [b'<', b'!' | b'h' | b'H' | b'?'] => {
            Err(Fault::new("is a web page, not prices").help("the download may have failed"))
        }
        _ if let Some((_, what, help)) =
            OTHER_KINDS.iter().find(|(column, ..)| sheet::Sheet::with(column, start).is_some()) =>
        {
            Err(Fault::new(format!("holds {what}, and not prices")).help(*help))
        }
        _ => pool::series(name, &text, options)
            .unwrap_or_else(|| assemble::series(name, &table::Table::new(&text)?, options)),
    }?;
    series.simulated = start.starts_with(crate::simulated::LABEL);
    Ok(series)
}
