//! A SQLite database in which each table fits one page.

use super::ROWS;

const PAGE_SIZE: usize = 4096;
const TABLE_LEAF: u8 = 13;

enum Field<'a> {
    /// An `INTEGER PRIMARY KEY` is stored as the row's id, and as null in the record.
    RowId,
    Integer(u8),
    Real(f64),
    Text(&'a str),
}

pub fn database() -> Vec<u8> {
    use Field::{Integer, Real, RowId, Text};
    let table = |name, page, sql| record(&[Text("table"), Text(name), Text(name), Integer(page), Text(sql)]);
    let schema = [
        table("sample", 2, "CREATE TABLE sample(id INTEGER PRIMARY KEY, name TEXT, value REAL)"),
        table("notes", 3, "CREATE TABLE notes(id INTEGER PRIMARY KEY, sample_id INTEGER, body TEXT)"),
    ];
    let samples = ROWS.map(|(_, name, value)| record(&[RowId, Text(name), Real(value)]));
    let notes = [(1, "sample text"), (2, "second line")].map(|(id, body)| record(&[RowId, Integer(id), Text(body)]));
    [leaf(file_header(3), &schema), leaf(Vec::new(), &samples), leaf(Vec::new(), &notes)].concat()
}

fn file_header(pages: u32) -> Vec<u8> {
    let mut header = b"SQLite format 3\0".to_vec();
    header.extend((PAGE_SIZE as u16).to_be_bytes());
    // A rollback journal, no reserved bytes, and the payload fractions that the format fixes.
    header.extend([1, 1, 0, 64, 32, 32]);
    let (changes, schema_cookie, schema_format, utf8, library) = (1, 1, 4, 1, 3_045_000_u32);
    header.extend([changes, pages, 0, 0, schema_cookie, schema_format, 0, 0, utf8].map(u32::to_be_bytes).concat());
    header.resize(92, 0);
    header.extend([changes, library].map(u32::to_be_bytes).concat());
    header
}

/// A page that begins with `page` and holds the records as rows 1, 2 and so on. Cells fill it from the end.
fn leaf(mut page: Vec<u8>, records: &[Vec<u8>]) -> Vec<u8> {
    let (mut pointers, mut cells) = (Vec::new(), Vec::new());
    for (id, record) in (1..).zip(records) {
        cells = [&varint(record.len()), &varint(id), record, &cells].map(Vec::as_slice).concat();
        pointers.extend(((PAGE_SIZE - cells.len()) as u16).to_be_bytes());
    }
    let start = PAGE_SIZE - cells.len();
    page.push(TABLE_LEAF);
    page.extend([0, records.len() as u16, start as u16].map(u16::to_be_bytes).concat());
    page.push(0);
    page.extend(pointers);
    page.resize(start, 0);
    [page, cells].concat()
}

fn record(fields: &[Field]) -> Vec<u8> {
    let (mut types, mut body) = (Vec::new(), Vec::new());
    for field in fields {
        let (serial_type, bytes) = match field {
            Field::RowId => (0, Vec::new()),
            Field::Integer(number) => (1, vec![*number]),
            Field::Real(number) => (7, number.to_be_bytes().to_vec()),
            Field::Text(text) => (13 + 2 * text.len(), text.as_bytes().to_vec()),
        };
        types.extend(varint(serial_type));
        body.extend(bytes);
    }
    [varint(types.len() + 1), types, body].concat()
}

/// Two bytes are enough for anything that fits a page.
fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { vec![0x80 | (number >> 7) as u8, number as u8 & 0x7f] }
}
