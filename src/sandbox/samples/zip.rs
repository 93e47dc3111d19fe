//! A ZIP archive without compression.

/// The world's time, as MS-DOS writes it.
const TIME: u16 = 10 << 11 | 30 << 5;
const DATE: u16 = (2024 - 1980) << 9 | 3 << 5 | 15;
const VERSION: u16 = 20;

pub fn archive<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<u8> {
    let (mut bytes, mut directory, mut count) = (Vec::new(), Vec::new(), 0);
    for (name, text) in files {
        let (offset, length) = (bytes.len() as u32, text.len() as u32);
        let header = [
            shorts(&[VERSION, 0, 0, TIME, DATE]),
            longs(&[crc32fast::hash(text.as_bytes()), length, length]),
            shorts(&[name.len() as u16, 0]),
        ]
        .concat();
        bytes.extend([b"PK\x03\x04", &header[..], name.as_bytes(), text.as_bytes()].concat());
        let location = [shorts(&[0, 0, 0]), longs(&[0, offset])].concat();
        directory.extend([b"PK\x01\x02", &shorts(&[VERSION])[..], &header, &location, name.as_bytes()].concat());
        count += 1;
    }
    let extent = longs(&[directory.len() as u32, bytes.len() as u32]);
    [bytes, directory, b"PK\x05\x06".to_vec(), shorts(&[0, 0, count, count]), extent, shorts(&[0])].concat()
}

pub fn shorts(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn longs(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}
