//! The files that tools find in scratch and on the mock web: one of each common kind, from `corpus/samples/`.

use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};

/// 2024-03-15T10:30:00Z, when everything here was made. The repository's index expects its files to have this time.
pub const TIME: u32 = 1_710_498_600;
pub const FOLDERS: [&str; 2] = ["docs", "empty"];
pub const DATABASE: &str = "store.db";
pub const GIT_IDENTITY: &str = "[user]\n\tname = Sample\n\temail = sample@mail.invalid\n";
pub const FEED: &[u8] = include_bytes!("../../corpus/samples/feed.xml");
/// Long enough for article extractors, which drop a page with little prose.
pub const PAGE: File = sample!("page.html", "text/html; charset=utf-8");

pub struct File {
    pub name: &'static str,
    pub media_type: &'static str,
    pub bytes: &'static [u8],
}

macro_rules! sample {
    ($name:literal, $media_type:literal) => {
        File {
            name: $name,
            media_type: $media_type,
            bytes: include_bytes!(concat!("../../corpus/samples/files/", $name)),
        }
    };
}
use sample;

pub fn files() -> &'static [File] {
    &[
        sample!("notes.txt", "text/plain; charset=utf-8"),
        sample!("readme.md", "text/markdown; charset=utf-8"),
        sample!("docs/guide.md", "text/markdown; charset=utf-8"),
        sample!("data.json", "application/json"),
        sample!("table.csv", "text/csv; charset=utf-8"),
        sample!("config.yaml", "application/yaml"),
        sample!("data.xml", "application/xml"),
        PAGE,
        sample!("script.py", "text/x-python; charset=utf-8"),
        sample!("script.js", "text/javascript; charset=utf-8"),
        sample!("image.png", "image/png"),
        sample!("sound.wav", "audio/wav"),
        sample!("archive.zip", "application/zip"),
        sample!("document.pdf", "application/pdf"),
        sample!("book.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        sample!("letter.docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
        sample!("slides.pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"),
        sample!("store.db", "application/vnd.sqlite3"),
    ]
}

/// What the `.git` folder holds: a short history of the text files. A folder has no bytes, and comes before its content.
pub fn repository() -> Vec<(&'static Path, Option<&'static [u8]>)> {
    static REPOSITORY: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus/samples/repository");
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(REPOSITORY.entries()));
    while let Some(entry) = pending.pop() {
        found.push((entry.path(), entry.as_file().map(include_dir::File::contents)));
        if let DirEntry::Dir(folder) = entry {
            pending.extend(folder.entries());
        }
    }
    found
}
