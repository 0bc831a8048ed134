//! Brings any file to one form, a table as text, so that every format is read by the same rules.

use std::borrow::Cow;

use golem_core::text::decode;

use super::binary::{BinaryFormat, DecodedTable};
use super::options::ReadOptions;
use super::symbol::Selection;
use super::{container, header, json};
use crate::error::ParseError;

/// A table as text.
pub(super) struct Document<'a> {
    pub(super) text: &'a str,
    pub(super) is_json: bool,
    pub(super) selection: Selection,
}

/// Gives `read` the table in a file. A fault that it finds on a line is placed in the file as its owner sees it.
pub(super) fn open<T>(
    bytes: &[u8],
    options: &ReadOptions,
    mut selection: Selection,
    read: impl FnOnce(Document<'_>) -> Result<T, ParseError>,
) -> Result<T, ParseError> {
    let mut bytes = container::unpack(bytes, options, &mut selection)?;
    // An archive may hold a compressed file or a workbook.
    if let Cow::Owned(outer) = &bytes
        && let Cow::Owned(inner) = container::unpack(outer, options, &mut selection)?
    {
        bytes = inner.into();
    }
    let format = BinaryFormat::of(&bytes);
    if let Some(format) = format {
        bytes = pick_sheet(format.decode(&bytes)?, options, &mut selection)?.into();
    }
    let text = decode(&bytes);
    let start = &text[..text.floor_char_boundary(4_096)];
    if start.contains('\0') || [&b"BZh9"[..], b"\xfd7zXZ"].iter().any(|mark| bytes.starts_with(mark)) {
        return Err(ParseError::new("is not a text file, or is in a format that is not known")
            .help("export the prices as CSV in UTF-8, or as JSON or Parquet"));
    }
    // Looking past comments gets JSON that has them an error about JSON.
    let content =
        start.lines().skip_while(|line| ["//", "#", "```"].iter().any(|mark| line.starts_with(mark)));
    let opening: String =
        content.flat_map(str::chars).filter(|character| !character.is_whitespace()).take(2).collect();
    match opening.as_bytes() {
        [] if text.trim().is_empty() => Err(ParseError::new("is empty")),
        [b'<', b'!' | b'h' | b'H' | b'?'] if !start.starts_with("<HIGH>") => {
            Err(ParseError::new("is a web page, not prices").help("the download may have failed"))
        }
        b"[[" | b"[{" | b"[]" | [b'{', ..] => {
            let table = json::table(&text, options, &mut selection)?;
            let line_of = |row: usize| Some(text[..*table.offsets.get(row - 1)?].matches('\n').count() + 1);
            read(Document { text: &table.csv, is_json: true, selection })
                .map_err(|fault| fault.by_row(table.has_header, line_of))
        }
        _ => read(Document { text: &text, is_json: false, selection }).map_err(|fault| match format {
            Some(BinaryFormat::Parquet | BinaryFormat::Feather) => fault.by_row(true, |_| None),
            Some(BinaryFormat::Workbook | BinaryFormat::Zstandard) | None => fault,
        }),
    }
}

/// The only sheet with prices, or the one that is wanted.
fn pick_sheet(
    mut sheets: Vec<DecodedTable>,
    options: &ReadOptions,
    selection: &mut Selection,
) -> Result<Vec<u8>, ParseError> {
    let has_prices = |sheet: &DecodedTable| {
        header::find(&String::from_utf8_lossy(&sheet.text), false, options, &mut Selection::default()).is_ok()
    };
    if sheets.len() > 1 && sheets.iter().any(has_prices) {
        sheets.retain(has_prices);
    }
    let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.as_str()));
    let at = match names.len() {
        0 => return Err(ParseError::new("is empty")),
        1 => 0,
        _ => selection.pick(&names, "sheets", options)?,
    };
    Ok(sheets.swap_remove(at).text)
}
