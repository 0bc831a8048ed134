//! Feather, which is Arrow's file format.

use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type};
use arrow_array::{Array, downcast_dictionary_array, downcast_primitive_array};
use arrow_ipc::Block;
use arrow_ipc::reader::{FileReader, read_footer_length};
use arrow_schema::DataType;
use golem_market_data::DecodeFailure;

use crate::text::{Table, check_size};

pub(crate) fn table(bytes: &[u8]) -> Result<Vec<u8>, DecodeFailure> {
    let (size, rows) = unpacked_size(bytes).ok_or("it is damaged, or has been cut short")?;
    check_size(size, rows)?;
    let reader = FileReader::try_new(Cursor::new(bytes), None)?;
    let mut table = Table::new();
    reader.schema().fields().iter().try_for_each(|field| table.cell(field.name()))?;
    table.end_row()?;
    for batch in reader {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            batch.columns().iter().try_for_each(|column| write(&mut table, column, row))?;
            table.end_row()?;
        }
    }
    table.finish()
}

/// The bytes and the rows that the file says it holds. The library unpacks a whole batch at once, with no limit.
fn unpacked_size(bytes: &[u8]) -> Option<(u64, u64)> {
    let (body, ending) = bytes.split_last_chunk()?;
    let footer = body.get(body.len().checked_sub(read_footer_length(*ending).ok()?)?..)?;
    let footer = arrow_ipc::root_as_footer(footer).ok()?;
    let measure = |block: &Block| {
        let whole = bytes.get(usize::try_from(block.offset()).ok()?..)?;
        let (head, rest) = whole.split_at_checked(usize::try_from(block.metaDataLength()).ok()?)?;
        let body = rest.get(..usize::try_from(block.bodyLength()).ok()?)?;
        let message =
            arrow_ipc::root_as_message(head.strip_prefix(&[0xff; 4]).unwrap_or(head).get(4..)?).ok()?;
        let batch =
            message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data())?;
        let mut size = body.len() as u64;
        for buffer in
            batch.buffers()?.iter().filter(|buffer| batch.compression().is_some() && buffer.length() > 0)
        {
            let stated = body.get(usize::try_from(buffer.offset()).ok()?..)?.first_chunk()?;
            size = size.saturating_add(i64::from_le_bytes(*stated).unsigned_abs());
        }
        Some((size, batch.length().unsigned_abs()))
    };
    let mut blocks = footer.recordBatches().into_iter().chain(footer.dictionaries()).flatten();
    blocks.try_fold((0u64, 0u64), |total, block| {
        measure(block).map(|(size, rows)| (total.0.saturating_add(size), total.1.saturating_add(rows)))
    })
}

fn write(table: &mut Table, column: &dyn Array, row: usize) -> Result<(), DecodeFailure> {
    match column.data_type() {
        _ if column.is_null(row) => table.cell(""),
        DataType::Utf8 => table.cell(column.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => table.cell(column.as_string::<i64>().value(row)),
        DataType::Utf8View => table.cell(column.as_string_view().value(row)),
        DataType::Date32 => table.day(column.as_primitive::<Date32Type>().value(row)),
        DataType::Decimal128(..) => table.cell(column.as_primitive::<Decimal128Type>().value_as_string(row)),
        // Their bare digits would pass for another number.
        DataType::Decimal32(..) | DataType::Decimal64(..) | DataType::Decimal256(..) => {
            table.cell("a decimal of an unusual width")
        }
        DataType::Dictionary(..) => downcast_dictionary_array!(
            column => write(table, column.values(), column.key(row).unwrap_or_default()),
            _ => table.cell("")
        ),
        _ => downcast_primitive_array!(
            column => table.cell(format_args!("{:?}", column.value(row))),
            _ => table.cell("")
        ),
    }
}
