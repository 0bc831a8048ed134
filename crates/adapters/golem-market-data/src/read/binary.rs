//! The seam to Parquet, Feather and workbooks, whose libraries are too large for the lean `golem` program.

use std::fmt;
use std::sync::OnceLock;

use crate::error::ParseError;

/// A format that needs a [`BinaryDecoder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryFormat {
    /// Apache Parquet.
    Parquet,
    /// Feather, which is Arrow's file format.
    Feather,
    /// An Excel or OpenDocument workbook.
    Workbook,
    /// Text that is compressed with Zstandard.
    Zstandard,
}

/// A table as text.
#[derive(Clone, Debug)]
pub struct DecodedTable {
    /// The name of its sheet, or nothing.
    pub name: String,
    /// Its rows as CSV, or the text that was compressed.
    pub text: Vec<u8>,
}

/// Why a decoder cannot read a file.
pub type DecodeFailure = Box<dyn std::error::Error + Send + Sync>;

/// Turns a file into its tables, which together are no larger than [`Series::MAX_BYTES`](crate::Series::MAX_BYTES).
pub type BinaryDecoder = fn(BinaryFormat, &[u8]) -> Result<Vec<DecodedTable>, DecodeFailure>;

static DECODER: OnceLock<BinaryDecoder> = OnceLock::new();

/// Lets every reader in this process take the binary formats. A program calls it once, as it starts.
pub fn install_binary_decoder(decoder: BinaryDecoder) {
    DECODER.get_or_init(|| decoder);
}

impl BinaryFormat {
    /// The format of a file that is no archive of other files.
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        let marks: [(&[u8], Self); 5] = [
            (b"PAR1", Self::Parquet),
            (b"ARROW1", Self::Feather),
            (b"PK\x03\x04", Self::Workbook),
            (b"\xd0\xcf\x11\xe0", Self::Workbook),
            (b"\x28\xb5\x2f\xfd", Self::Zstandard),
        ];
        marks.into_iter().find(|(mark, _)| bytes.starts_with(mark)).map(|(_, format)| format)
    }

    pub(super) fn decode(self, bytes: &[u8]) -> Result<Vec<DecodedTable>, ParseError> {
        let decoder = DECODER.get().ok_or_else(|| {
            ParseError::new(format!("is {self}, which `bardo` reads and this program does not"))
                .help("save it as CSV")
        })?;
        decoder(self, bytes)
            .map_err(|cause| ParseError::new(format!("is {self} that cannot be read: {cause}")))
    }
}

impl fmt::Display for BinaryFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Parquet => "a Parquet file",
            Self::Feather => "a Feather file",
            Self::Workbook => "a workbook",
            Self::Zstandard => "a Zstandard file",
        })
    }
}
