//! Reads files as people really save them, and writes files whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const SIZE_LIMIT: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("could not read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is larger than {} MiB", .0.display(), SIZE_LIMIT >> 20)]
    TooLarge(PathBuf),
    #[error("could not write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

pub fn read_text(path: &Path) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes));
    match read {
        Ok(size) if size as u64 > SIZE_LIMIT => Err(FileError::TooLarge(path.to_owned())),
        Ok(_) => Ok(decode(&bytes)),
        Err(source) => Err(FileError::Read { path: path.to_owned(), source }),
    }
}

fn decode(bytes: &[u8]) -> String {
    let guess: &Encoding = match bytes {
        [0, 1..=255, ..] => UTF_16BE,
        [1..=255, 0, ..] => UTF_16LE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    // A byte-order mark overrides the guess.
    let text = guess.decode(bytes).0;
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// Replaces the file in one step, so that a full disk or a kill leaves the old one.
pub fn write_whole(path: &Path, content: &str) -> Result<(), FileError> {
    replace(path, content, File::sync_all)
}

/// The same with no wait for the disk, for the many files that can be built again after a power cut.
pub fn write_unsynced(path: &Path, content: &str) -> Result<(), FileError> {
    replace(path, content, |_| Ok(()))
}

fn replace(path: &Path, content: &str, settle: fn(&File) -> io::Result<()>) -> Result<(), FileError> {
    let write = || {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return std::fs::write(&target, content);
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(
            existing
                .map_or_else(|| std::os::unix::fs::PermissionsExt::from_mode(0o666), |existing| existing.permissions()),
        );
        let mut draft = builder.tempfile_in(folder_of(&target))?;
        draft.write_all(content.as_bytes())?;
        settle(draft.as_file())?;
        draft.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|source| FileError::Write { path: path.to_owned(), source })
}

/// Makes the file's folder and tries it, so that a bad path is refused before the work and not after.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    let check = || match path.metadata() {
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => Ok(()),
        _ => std::fs::create_dir_all(folder_of(path)).and_then(|()| tempfile::tempfile_in(folder_of(path)).map(drop)),
    };
    check().map_err(|source| FileError::Write { path: path.to_owned(), source })
}

/// A program in one of the folders of `PATH`.
pub fn on_path(program: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat"] } else { &[""] };
    let in_folder = |folder: PathBuf| endings.iter().map(move |ending| folder.join(format!("{program}{ending}")));
    std::env::split_paths(&std::env::var_os("PATH")?).flat_map(in_folder).find(|file| file.is_file())
}

/// What is in a folder, sorted; nothing if it cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_is_never_written_into() {
        let folder = tempfile::tempdir().unwrap();
        let (path, old) = (folder.path().join("page"), folder.path().join("old"));
        std::fs::write(&old, "before").unwrap();
        for write in [write_whole, write_unsynced] {
            std::fs::hard_link(&old, &path).unwrap();
            write(&path, "after").unwrap();
            assert_eq!([&old, &path].map(|file| read_text(file).unwrap()), ["before", "after"]);
            std::fs::remove_file(&path).unwrap();
        }
    }

    #[test]
    fn every_usual_encoding_reads_alike() {
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        let saved = [
            "{é\n".into(),
            "\u{feff}{é\r\n".into(),
            b"{\xe9\r".to_vec(),
            utf16("\u{feff}{é\r\n", u16::to_le_bytes),
            utf16("\u{feff}{é\n", u16::to_be_bytes),
            utf16("{é\n", u16::to_le_bytes),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes), "{é\n");
        }
    }
}
