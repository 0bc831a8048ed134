//! Parquet, by the row. That needs none of the library's Arrow features, which are slow to build.

use golem_market_data::DecodeFailure;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use crate::text::{Table, check_size};

pub(crate) fn table(bytes: &[u8]) -> Result<Vec<u8>, DecodeFailure> {
    let reader = SerializedFileReader::new(bytes::Bytes::copy_from_slice(bytes))?;
    let file = reader.metadata().file_metadata();
    let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    let size = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs()).fold(0, u64::saturating_add);
    check_size(size, file.num_rows().unsigned_abs())?;

    let mut table = Table::new();
    file.schema().get_fields().iter().try_for_each(|field| table.cell(field.name()))?;
    table.end_row()?;
    for row in reader.get_row_iter(None)? {
        row?.get_column_iter().try_for_each(|(_, field)| write(&mut table, field))?;
        table.end_row()?;
    }
    table.finish()
}

fn write(table: &mut Table, field: &Field) -> Result<(), DecodeFailure> {
    match field {
        Field::Null | Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => table.cell(""),
        Field::Str(text) => table.cell(text),
        Field::Bytes(bytes) => table.cell(bytes.as_utf8().unwrap_or_default()),
        Field::Float(number) => table.cell(number),
        Field::Double(number) => table.cell(number),
        Field::Date(days) => table.day(*days),
        Field::TimestampMillis(count) | Field::TimestampMicros(count) => table.cell(count),
        other => table.cell(other),
    }
}
