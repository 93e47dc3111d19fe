//! Lists and copies what is in the user's `--fixture` folder.

use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{self, Stamp};

const MAX_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 100_000;
const MAX_GIVEN: usize = 200;

pub struct Original {
    /// Relative to the fixture.
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// Sorted, so a folder comes before what is in it. Nothing is read, so too large a fixture is refused quickly.
pub fn survey(fixture: &Path) -> io::Result<Vec<Original>> {
    let too_large = |limit| io::Error::other(format!("it holds more than {limit}; give a smaller folder"));
    let (mut found, mut bytes) = (Vec::new(), 0_u64);
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(fixture.join(&folder))? {
            let entry = entry?;
            let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
            if leads_outside(&path, &metadata) {
                continue;
            }
            if metadata.is_dir() {
                pending.push(path.clone());
            } else {
                bytes = bytes.saturating_add(metadata.len());
            }
            found.push(Original { path, metadata });
            if bytes > MAX_BYTES {
                return Err(too_large("1 GiB"));
            }
            if found.len() > MAX_ENTRIES {
                return Err(too_large("100,000 files"));
            }
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

/// Copies what is in `source` into `destination`, which is made if need be. Times and modes are kept, except that the
/// owner can always write; links are dropped.
pub fn copy(source: &Path, destination: &Path) -> io::Result<()> {
    let originals = survey(source)?;
    fs::create_dir_all(destination)?;
    for Original { path, metadata } in &originals {
        let (copy, mode) = (destination.join(path), Stamp::of(metadata).mode & 0o777);
        if metadata.is_dir() {
            disk::ensure_folder(&copy, mode | disk::PRIVATE_MODE)?;
        } else {
            fs::copy(source.join(path), &copy)?;
            disk::set_mode(&copy, mode | 0o600)?;
        }
    }
    // Last, since filling a folder changes its time. Windows cannot open a folder as a file.
    for Original { path, metadata } in originals.iter().filter(|original| cfg!(unix) || original.metadata.is_file()) {
        let times = FileTimes::new().set_modified(metadata.modified()?).set_accessed(metadata.accessed()?);
        File::options().read(true).write(metadata.is_file()).open(destination.join(path))?.set_times(times)?;
    }
    Ok(())
}

/// Through a link, a device or git's pointers between work trees, a call could reach the user's own files.
fn leads_outside(path: &Path, metadata: &Metadata) -> bool {
    if metadata.is_dir() { path.ends_with(".git/worktrees") } else { !metadata.is_file() || path.ends_with(".git") }
}

/// The paths worth passing to tools, sorted. Of too many, those nearest the top are kept.
pub fn given(originals: &[Original]) -> Vec<PathBuf> {
    let paths = originals.iter().map(|original| &original.path);
    let mut paths: Vec<_> = paths.filter(|path| path.iter().all(|part| part != ".git")).collect();
    paths.sort_by_cached_key(|path| path.iter().count());
    paths.truncate(MAX_GIVEN);
    paths.sort();
    paths.into_iter().cloned().collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::time::{Duration, SystemTime};

    #[test]
    fn a_copy_keeps_times_and_drops_links() {
        let top = tempfile::tempdir().unwrap();
        let (source, destination) = (top.path().join("source"), top.path().join("copy"));
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000);
        fs::create_dir_all(source.join("folder")).unwrap();
        fs::write(source.join("folder/file"), "text").unwrap();
        std::os::unix::fs::symlink("folder/file", source.join("link")).unwrap();
        for path in ["folder/file", "folder"] {
            File::open(source.join(path)).unwrap().set_modified(long_ago).unwrap();
        }
        copy(&source, &destination).unwrap();
        for path in ["folder/file", "folder"] {
            assert_eq!(destination.join(path).metadata().unwrap().modified().unwrap(), long_ago);
        }
        assert_eq!(fs::read_to_string(destination.join("folder/file")).unwrap(), "text");
        assert!(destination.join("link").symlink_metadata().is_err());
    }
}
