//! Reads files as people really save them, and writes files whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const SIZE_LIMIT: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("could not read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is larger than {} MiB", .0.display(), SIZE_LIMIT >> 20)]
    TooLarge(PathBuf),
    #[error("{}:{line}: this is not UTF-8 text; save the file as UTF-8", path.display())]
    NotText { path: PathBuf, line: usize },
    #[error("could not write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

/// UTF-8, or UTF-16 with a byte-order mark. Every line ends in `\n`.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let (text, is_malformed) = decode(path)?;
    // UTF-16 with no mark is often valid UTF-8, but full of zeros.
    let flaws: &[char] = if is_malformed { &['\0', char::REPLACEMENT_CHARACTER] } else { &['\0'] };
    match text.find(flaws) {
        Some(at) => Err(FileError::NotText { path: path.to_owned(), line: text[..at].split('\n').count() }),
        None => Ok(text),
    }
}

/// For a file that was not written for us and is only searched. Bytes that do not decode become U+FFFD.
pub fn read_lossy(path: &Path) -> Result<String, FileError> {
    Ok(decode(path)?.0)
}

/// The text, and whether any bytes did not decode.
fn decode(path: &Path) -> Result<(String, bool), FileError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes));
    if read.map_err(|source| FileError::Read { path: path.to_owned(), source })? as u64 > SIZE_LIMIT {
        return Err(FileError::TooLarge(path.to_owned()));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
    Ok((text, is_malformed))
}

/// Replaces the file in one step, so that a full disk or a kill leaves the old one.
pub fn write_whole(path: &Path, content: &str) -> Result<(), FileError> {
    replace(path, content, File::sync_all)
}

/// The same with no wait for the disk, for the many files that can be built again after a power cut.
pub fn write_unsynced(path: &Path, content: &str) -> Result<(), FileError> {
    replace(path, content, |_| Ok(()))
}

fn replace(path: &Path, content: &str, finish: fn(&File) -> io::Result<()>) -> Result<(), FileError> {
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
        finish(draft.as_file())?;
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

    fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    }

    fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        file
    }

    #[test]
    fn byte_order_marks_and_line_ends_make_no_difference() {
        let forms = [
            "{é\u{fffd}\r".into(),
            "\u{feff}{é\u{fffd}\r\n".into(),
            utf16("\u{feff}{é\u{fffd}\r\n", u16::to_le_bytes),
            utf16("\u{feff}{é\u{fffd}\n", u16::to_be_bytes),
        ];
        for bytes in forms {
            assert_eq!(read_text(saved(&bytes).path()).unwrap(), "{é\u{fffd}\n");
        }
    }

    #[test]
    fn another_encoding_is_refused_with_its_file_and_line() {
        for (bytes, line) in
            [(b"a\r\ncaf\xe9".to_vec(), 2), (utf16("{}", u16::to_le_bytes), 1), (b"\xff\xfea".to_vec(), 1)]
        {
            let file = saved(&bytes);
            let expected = format!("{}:{line}: this is not UTF-8 text; save the file as UTF-8", file.path().display());
            assert_eq!(read_text(file.path()).unwrap_err().to_string(), expected);
        }
        assert_eq!(read_lossy(saved(b"caf\xe9\r\nb").path()).unwrap(), "caf\u{fffd}\nb");
    }
}
