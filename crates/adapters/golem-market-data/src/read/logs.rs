//! One contract's undecoded logs, as a node or a warehouse exports them.

use std::path::Path;

use golem_core::Timestamp;

use super::container::read_limited;
use super::document;
use super::options::ReadOptions;
use super::sheet::{Cells, Column, Sheet};
use super::symbol::Selection;
use crate::error::ParseError;
use crate::{DataError, Series};

/// One row.
#[derive(Clone, Debug)]
pub struct RawLog {
    /// Its block, and its position in that.
    pub place: (u64, u64),
    /// The time of its block.
    pub time: Timestamp,
    /// The hash of its transaction.
    pub transaction: [u8; 32],
    /// Its topics.
    pub topics: Vec<[u8; 32]>,
    /// Its data.
    pub data: Vec<u8>,
}

fn word(cells: &Cells<'_>, column: Column, text: &str) -> Result<[u8; 32], ParseError> {
    const_hex::decode_to_array(text)
        .map_err(|_| cells.wrong(column, "is not made of 32-byte words in hexadecimal"))
}

impl RawLog {
    /// Reads a file of them, in the chain's order and with no repeats.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Vec<Self>, DataError> {
        let bytes = read_limited(path, Series::MAX_BYTES)?;
        document::open(&bytes, &options, Selection::default(), |document| {
            Self::parse(document.text, &options)
        })
        .map_err(|fault| fault.in_file(&path.to_string_lossy()))
    }

    fn parse(text: &str, options: &ReadOptions) -> Result<Vec<Self>, ParseError> {
        let sheet = Sheet::with("topics", text).ok_or_else(|| {
            ParseError::new("is not a file of logs").help("it needs the columns block_number, block_timestamp, transaction_hash, log_index, topics and data")
        })?;
        let [block, index, transaction, topics, data] =
            sheet.columns(["block_number", "log_index", "transaction_hash", "topics", "data"])?;
        let rows = sheet.rows(options, |cells| {
            let whole = |column| cells.number(column, 0.0..=1e14).map(|number| number as u64);
            // A list may be written as JSON, as Python prints it, or with bare commas.
            let words = cells
                .text(topics)
                .split(|mark: char| !mark.is_alphanumeric())
                .filter(|word| !word.is_empty());
            let bytes = const_hex::decode(cells.text(data)).ok().filter(|bytes| bytes.len() % 32 == 0);
            Ok(Some(Self {
                place: (whole(block)?, whole(index)?),
                time: Timestamp::default(),
                transaction: word(cells, transaction, cells.text(transaction))?,
                topics: words.map(|text| word(cells, topics, text)).collect::<Result<_, _>>()?,
                data: bytes
                    .ok_or_else(|| cells.wrong(data, "is not made of 32-byte words in hexadecimal"))?,
            }))
        })?;
        let mut logs = Vec::from_iter(rows.into_iter().map(|(time, log)| Self { time, ..log }));
        logs.sort_by_key(|log| log.place);
        logs.dedup_by(|a, b| (a.place, &a.topics, &a.data) == (b.place, &b.topics, &b.data));
        match logs.windows(2).find(|pair| pair[0].place == pair[1].place || pair[0].time > pair[1].time) {
            Some([_, Self { place: (block, index), .. }]) => Err(ParseError::new(format!(
                "log {index} of block {block} is there twice, or is dated before the one ahead of it"
            ))),
            _ if logs.is_empty() => Err(ParseError::new("has no logs")),
            _ => Ok(logs),
        }
    }
}
