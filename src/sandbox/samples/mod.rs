//! The files that tools find in scratch and on the decoy: one of each common kind, the same on every run.

pub mod git;
mod media;
mod office;
mod pdf;
mod sheet;
mod slides;
mod sqlite;
pub mod text;
mod word;
mod zip;

use std::sync::LazyLock;

/// 2024-03-15T10:30:00Z, when everything here was made.
pub const TIME: u32 = 1_710_498_600;
pub const FOLDERS: [&str; 2] = ["docs", "empty"];
pub const DATABASE: &str = "store.db";

/// The table that the workbook, the document and the database share.
const COLUMNS: [&str; 3] = ["id", "name", "value"];
const ROWS: [(u8, &str, f64); 3] = [(1, "sample", 1.5), (2, "second", 2.5), (3, "third", 4.25)];

pub struct File {
    pub name: &'static str,
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

pub fn files() -> &'static [File] {
    static FILES: LazyLock<Vec<File>> = LazyLock::new(|| {
        let texts = text::FILES.map(|(name, media_type, text)| (name, media_type, text.as_bytes().to_vec()));
        let others = [
            ("image.png", "image/png", media::png()),
            ("sound.wav", "audio/wav", media::wav()),
            ("archive.zip", "application/zip", zip::archive([("notes.txt", text::NOTES), ("table.csv", text::TABLE)])),
            ("document.pdf", "application/pdf", pdf::document()),
            ("book.xlsx", sheet::MEDIA_TYPE, sheet::workbook()),
            ("letter.docx", word::MEDIA_TYPE, word::document()),
            ("slides.pptx", slides::MEDIA_TYPE, slides::presentation()),
            (DATABASE, "application/vnd.sqlite3", sqlite::database()),
        ];
        texts.into_iter().chain(others).map(|(name, media_type, bytes)| File { name, media_type, bytes }).collect()
    });
    &FILES
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1)
}
