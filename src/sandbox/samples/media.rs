//! A picture and a sound.

use super::zip::{longs, shorts};
use super::zlib;

/// Four coloured squares, 128 by 128 pixels in all.
pub fn png() -> Vec<u8> {
    const HALF: usize = 64;
    let rows = |left: [u8; 3], right: [u8; 3]| [vec![0], left.repeat(HALF), right.repeat(HALF)].concat().repeat(HALF);
    let pixels = [rows([200, 60, 60], [60, 160, 90]), rows([50, 100, 200], [240, 240, 240])].concat();
    let side = (2 * HALF as u32).to_be_bytes();
    // Eight bits for each of red, green and blue.
    let header = [&side[..], &side, &[8, 2, 0, 0, 0]].concat();
    [b"\x89PNG\r\n\x1a\n".to_vec(), chunk(b"IHDR", &header), chunk(b"IDAT", &zlib(&pixels)), chunk(b"IEND", &[])]
        .concat()
}

fn chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    let body = [kind, data].concat();
    [&(data.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
}

/// One second of a quiet tone: 16-bit mono PCM.
pub fn wav() -> Vec<u8> {
    const RATE: u32 = 8000;
    const WAVE: [i16; 8] = [0, 707, 1000, 707, 0, -707, -1000, -707];
    let samples = WAVE.map(i16::to_le_bytes).concat().repeat(RATE as usize / WAVE.len());
    let format = [longs(&[16]), shorts(&[1, 1]), longs(&[RATE, RATE * 2]), shorts(&[2, 16])].concat();
    let body = [b"WAVEfmt ", &format[..], b"data", &longs(&[samples.len() as u32]), &samples].concat();
    [b"RIFF", &longs(&[body.len() as u32])[..], &body].concat()
}
