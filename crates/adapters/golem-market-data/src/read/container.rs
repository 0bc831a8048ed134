//! Gets the bytes out of a file, an archive or a compressed stream, within a limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use golem_core::Untrusted;

use crate::error::ParseError;
use crate::{DataError, Series};

/// Reads a whole file, or refuses one over `limit` bytes without reading it.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>, DataError> {
    let read = || {
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        take(file, size, limit)
    };
    read().map_err(|fault| fault.in_file(&path.to_string_lossy()))
}

fn unreadable(error: impl std::fmt::Display) -> ParseError {
    ParseError::new(format!("cannot be read: {error}"))
}

/// `size` is what the source claims. Pipes claim nothing and archives can lie, so the limit holds anyway.
fn take(source: impl Read, size: u64, limit: u64) -> Result<Vec<u8>, ParseError> {
    let too_large = || ParseError::new(format!("is too large: the limit is {} MiB", limit >> 20));
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    source.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

pub(super) fn unpack(bytes: &[u8]) -> Result<Cow<'_, [u8]>, ParseError> {
    match bytes {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => unzip(bytes).map(Cow::Owned),
        [0x1f, 0x8b, ..] => {
            take(flate2::read::MultiGzDecoder::new(bytes), 0, Series::MAX_BYTES).map(Cow::Owned)
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(workbook()),
        [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [b'P', b'A', b'R', b'1', ..] => {
            Err(ParseError::new("is a Feather or Parquet file")
                .help("convert it to CSV or JSON; freqtrade's `convert-data` can"))
        }
        _ => Ok(Cow::Borrowed(bytes)),
    }
}

fn workbook() -> ParseError {
    ParseError::new("is a spreadsheet workbook").help("save the sheet as CSV")
}

fn unzip(bytes: &[u8]) -> Result<Vec<u8>, ParseError> {
    let damaged = |error| ParseError::new(format!("is a zip archive that cannot be opened: {error}"));
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let names: Vec<String> = archive.file_names().filter_map(|name| name.ok().map(String::from)).collect();
    if names.iter().any(|name| ["[Content_Types].xml", "content.xml"].contains(&name.as_str())) {
        return Err(workbook());
    }
    let with_ending = |endings: &[&str]| -> Vec<&String> {
        let fits = |name: &&String| endings.iter().any(|ending| name.to_lowercase().ends_with(ending));
        names.iter().filter(|name| !name.starts_with("__MACOSX/")).filter(fits).collect()
    };
    let found = Some(with_ending(&[".csv", ".tsv", ".json"])).filter(|found| !found.is_empty());
    match found.unwrap_or_else(|| with_ending(&[".txt"]))[..] {
        [] => Err(ParseError::new("is a zip archive with no CSV or JSON file in it")),
        [name] => {
            let entry = archive.by_name(name).map_err(damaged)?;
            let size = entry.size();
            take(entry, size, Series::MAX_BYTES)
        }
        [first, second, ..] => {
            let (first, second) = (Untrusted::excerpt(first), Untrusted::excerpt(second));
            Err(ParseError::new(format!("holds more than one file of data: {first} and {second}"))
                .help("unpack it, and pass one of them; files of one market can be joined end to end"))
        }
    }
}
