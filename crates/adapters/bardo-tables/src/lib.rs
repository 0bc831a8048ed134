//! Parquet, Feather, workbooks and Zstandard, turned into text for `golem-market-data` to read.
//!
//! It knows nothing of prices, so every format is read by the same rules. It is a crate of its own so that its
//! libraries stay out of the lean `golem` program.
//!
//! ```
//! bardo_tables::install();
//! let error = golem_market_data::Series::parse("eth.parquet", b"PAR1", Default::default()).unwrap_err();
//! assert!(error.to_string().contains("a Parquet file that cannot be read"));
//! ```

mod feather_file;
mod parquet_file;
mod text;
mod workbook;

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use golem_market_data::{BinaryFormat, DecodeFailure, DecodedTable};

use crate::text::Bounded;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Lets every reader of market data in this process take these formats.
pub fn install() {
    golem_market_data::install_binary_decoder(decode_or_refuse);
}

/// The libraries panic on some damaged files, which is bad input and no fault of the program.
fn decode_or_refuse(format: BinaryFormat, bytes: &[u8]) -> Result<Vec<DecodedTable>, DecodeFailure> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let tables = panic::catch_unwind(|| decode(format, bytes));
    IS_DECODING.set(false);
    tables.unwrap_or_else(|_| Err("it is damaged".into()))
}

fn decode(format: BinaryFormat, bytes: &[u8]) -> Result<Vec<DecodedTable>, DecodeFailure> {
    let text = match format {
        BinaryFormat::Workbook => return workbook::sheets(bytes),
        BinaryFormat::Parquet => parquet_file::table(bytes)?,
        BinaryFormat::Feather => feather_file::table(bytes)?,
        BinaryFormat::Zstandard => {
            let mut text = Bounded::default();
            zstd::stream::copy_decode(bytes, &mut text)?;
            text.0
        }
    };
    Ok(vec![DecodedTable { name: String::new(), text }])
}
