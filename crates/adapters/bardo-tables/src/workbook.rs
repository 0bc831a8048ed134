//! Excel and OpenDocument workbooks.

use std::io::Cursor;

use calamine::{Data, Range, Reader, SheetType, SheetVisible};
use golem_market_data::{DecodeFailure, DecodedTable};

use crate::text::{Table, check_size};

/// The sheets that can be seen and are not empty.
pub(crate) fn sheets(bytes: &[u8]) -> Result<Vec<DecodedTable>, DecodeFailure> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let (mut tables, mut size) = (Vec::new(), 0);
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        let cells = workbook.worksheet_range(&sheet.name)?;
        if !cells.is_empty() {
            let text = table(&cells)?;
            size += text.len() as u64;
            check_size(size, 0)?;
            tables.push(DecodedTable { name: sheet.name, text });
        }
    }
    Ok(tables)
}

fn table(cells: &Range<Data>) -> Result<Vec<u8>, DecodeFailure> {
    let mut table = Table::new();
    // Blank rows at the top are kept, so that a line's number is the sheet's.
    for _ in 0..cells.start().map_or(0, |(row, _)| row) {
        (0..cells.width()).try_for_each(|_| table.cell(""))?;
        table.end_row()?;
    }
    for row in cells.rows() {
        row.iter().try_for_each(|cell| write(&mut table, cell))?;
        table.end_row()?;
    }
    table.finish()
}

fn write(table: &mut Table, cell: &Data) -> Result<(), DecodeFailure> {
    let Data::DateTime(time) = cell else { return table.cell(cell) };
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    // A date and a time of day may be in two columns, which the reader joins.
    let date = if time.as_f64() < 1.0 { String::new() } else { format!("{year}-{month:02}-{day:02} ") };
    let is_date_alone = !date.is_empty() && (hour, minute, second) == (0, 0, 0);
    let clock = if is_date_alone { String::new() } else { format!("{hour:02}:{minute:02}:{second:02}") };
    table.cell((date + &clock).trim_end())
}
