//! Lists what is to be copied from the user's `--fixture` folder.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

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
