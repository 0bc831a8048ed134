//! Gets the bytes out of a file, a folder, an archive or a compressed stream, within a limit.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use super::options::ReadOptions;
use super::symbol::{self, Selection};
use crate::error::ParseError;
use crate::{DataError, Series};

/// How the names of data files end.
pub const DATA_EXTENSIONS: [&str; 17] = [
    "csv", "tsv", "json", "jsonl", "ndjson", "zip", "gz", "zst", "parquet", "pq", "feather", "arrow", "xlsx",
    "xlsm", "xlsb", "xls", "ods",
];
/// A workbook takes about three times its unpacked size to read.
const MAX_WORKBOOK_BYTES: u64 = 256 << 20;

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

fn too_large(limit: u64) -> ParseError {
    ParseError::new(format!("is too large: the limit is {} MiB", limit >> 20))
}

/// `size` is what the source claims. Pipes claim nothing and archives can lie, so the limit holds anyway.
fn take(mut source: impl Read, size: u64, limit: u64) -> Result<Vec<u8>, ParseError> {
    if size > limit {
        return Err(too_large(limit));
    }
    let (mut bytes, mut room) = (Vec::new(), size + 1);
    // Left to grow by itself, the buffer would double to twice the limit before it was found to be full.
    loop {
        bytes.try_reserve_exact(room as usize).map_err(unreadable)?;
        let read = source.by_ref().take(room).read_to_end(&mut bytes).map_err(unreadable)?;
        let length = bytes.len() as u64;
        if length > limit {
            return Err(too_large(limit));
        } else if (read as u64) < room {
            return Ok(bytes);
        }
        room = (length / 2).max(1 << 16).min(limit + 1 - length);
    }
}

/// The names of data files, or else of text files. Hidden ones are no data.
fn data_files(names: impl Iterator<Item = String>) -> Vec<String> {
    let is_hidden =
        |name: &String| name.split('/').any(|part| part.starts_with(['.', '~']) || part == "__MACOSX");
    let mut names = Vec::from_iter(names.filter(|name| !is_hidden(name)));
    let ends_in = |name: &str, endings: &[&str]| {
        name.rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending.to_lowercase().as_str()))
    };
    let has_data = names.iter().any(|name| ends_in(name, &DATA_EXTENSIONS));
    names.retain(|name| ends_in(name, if has_data { &DATA_EXTENSIONS } else { &["txt"] }));
    names.sort();
    names
}

/// The place of the file that is wanted, among several.
fn pick(names: &[String], options: &ReadOptions, selection: &mut Selection) -> Result<usize, ParseError> {
    let files = Vec::from_iter(names.iter().map(|name| name.rsplit('/').next().unwrap_or_default()));
    let stems = Vec::from_iter(files.iter().map(|file| file.split('.').next().unwrap_or_default()));
    // Where two files differ only in their endings, only the whole name tells them apart.
    let is_named_whole = files.iter().any(|file| options.symbol.as_deref() == Some(file));
    selection.pick(if is_named_whole { &files } else { &stems }, "files", options)
}

/// A file's name up to the date that it ends in, as `ETHUSDT-1h-2024-01.zip` does.
fn before_date(name: &str) -> Option<&str> {
    let stem = name.split('.').next()?;
    let ending = stem.trim_end_matches(|mark: char| mark.is_ascii_digit() || "-_ ".contains(mark)).len();
    let is_year = |&at: &usize| {
        let year = stem.get(at..at + 4).and_then(|digits| digits.parse::<u16>().ok());
        !stem[..at].ends_with(|mark: char| mark.is_ascii_digit())
            && year.is_some_and(|year| (1990..=2100).contains(&year))
    };
    (ending..stem.len()).find(is_year).map(|at| stem[..at].trim_end_matches(['-', '_', ' ']))
}

/// The files that are wanted, in a folder with one for each symbol, or with one for each of a symbol's periods.
pub(super) fn in_folder(
    folder: &Path,
    options: &ReadOptions,
    selection: &mut Selection,
) -> Result<Vec<PathBuf>, ParseError> {
    let entries =
        std::fs::read_dir(folder).map_err(unreadable)?.flatten().filter(|entry| entry.path().is_file());
    let names = data_files(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    if names.is_empty() {
        return Err(ParseError::new("is a folder with no file of prices in it")
            .help("name each file for its symbol, as in ETH.csv"));
    }
    // Even a folder's only file must be named for the market.
    let options = ReadOptions { symbol: symbol::wanted(options), ..options.clone() };
    // One period can still be asked for by its own name.
    let is_named = |name: &String| {
        options
            .symbol
            .as_deref()
            .is_some_and(|symbol| before_date(symbol).is_some() && name.starts_with(symbol))
    };
    let joins_periods = !names.iter().any(is_named);
    let market = |name: &String| {
        before_date(name).filter(|market| joins_periods && !market.is_empty()).unwrap_or(name).to_owned()
    };
    let markets = Vec::from_iter(names.iter().map(market).collect::<BTreeSet<String>>());
    let wanted = &markets[pick(&markets, &options, selection)?];
    Ok(names.iter().filter(|name| market(name) == *wanted).map(|name| folder.join(name)).collect())
}

/// What is in a gzipped or zipped file. Anything else, a workbook included, is returned as it is.
pub(super) fn unpack<'a>(
    bytes: &'a [u8],
    options: &ReadOptions,
    selection: &mut Selection,
) -> Result<Cow<'a, [u8]>, ParseError> {
    match bytes {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => {
            Ok(unzip(bytes, options, selection)?.map_or(bytes.into(), Cow::Owned))
        }
        [0x1f, 0x8b, ..] => {
            take(flate2::read::MultiGzDecoder::new(bytes), 0, Series::MAX_BYTES).map(Cow::Owned)
        }
        _ => Ok(bytes.into()),
    }
}

/// Returns `None` for a workbook, once it is known to be within the limit.
fn unzip(
    bytes: &[u8],
    options: &ReadOptions,
    selection: &mut Selection,
) -> Result<Option<Vec<u8>>, ParseError> {
    let damaged = |error| ParseError::new(format!("is a zip archive that cannot be opened: {error}"));
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let names: Vec<String> = archive.file_names().filter_map(|name| name.ok().map(String::from)).collect();
    if names.iter().any(|name| ["[Content_Types].xml", "content.xml"].contains(&name.as_str())) {
        let mut room = MAX_WORKBOOK_BYTES;
        for name in &names {
            let entry = archive.by_name(name).map_err(damaged)?;
            let size = io::copy(&mut entry.take(room + 1), &mut io::sink()).map_err(unreadable)?;
            room = room.checked_sub(size).ok_or_else(|| too_large(MAX_WORKBOOK_BYTES))?;
        }
        return Ok(None);
    }
    let names = data_files(names.into_iter());
    let name = match &names[..] {
        [] => return Err(ParseError::new("is a zip archive with no CSV or JSON file in it")),
        [only] => only,
        _ => &names[pick(&names, options, selection)?],
    };
    let entry = archive.by_name(name).map_err(damaged)?;
    let size = entry.size();
    take(entry, size, Series::MAX_BYTES).map(Some)
}
