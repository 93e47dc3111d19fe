//! A cheap record of a tree, to tell what a call changed.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File, FileType};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::disk::{self, Stamp};

const MAX_ENTRIES: usize = 10_000;
const MAX_HASHED_FILE: u64 = 256 << 10;
const MAX_HASHED_TOTAL: u64 = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    /// Absolute.
    pub path: PathBuf,
    pub kind: ChangeKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

#[derive(Debug, Clone)]
pub struct Snapshot {
    entries: BTreeMap<PathBuf, Entry>,
}

#[derive(Debug, Clone)]
struct Entry {
    kind: FileType,
    stamp: Stamp,
    hash: Option<u32>,
    /// A folder that could not be read, or had too much in it: nothing is known of what is below.
    unexplored: bool,
}

impl Snapshot {
    /// Breadth first, so that the limits cut off what lies deepest.
    pub(super) fn of(tops: &[PathBuf]) -> Self {
        let mut entries = BTreeMap::new();
        let mut pending: VecDeque<_> = tops.iter().cloned().collect();
        let (mut room, mut hashable) = (MAX_ENTRIES, MAX_HASHED_TOTAL);
        while let Some(path) = pending.pop_front() {
            let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
            let mut entry =
                Entry { kind: metadata.file_type(), stamp: Stamp::of(&metadata), hash: None, unexplored: false };
            if metadata.is_dir() {
                let children = children(&path, room);
                entry.unexplored = children.is_none();
                room -= children.as_ref().map_or(0, Vec::len);
                pending.extend(children.into_iter().flatten());
            } else if metadata.is_file() && metadata.len() <= MAX_HASHED_FILE.min(hashable) {
                hashable -= metadata.len();
                entry.hash = hash(&path);
            }
            entries.insert(path, entry);
        }
        Self { entries }
    }

    /// Sorted by path.
    pub fn changes(&self, later: &Snapshot) -> Vec<Change> {
        let gone_or_modified = self.entries.iter().filter_map(|(path, before)| match later.entries.get(path) {
            Some(after) => before.differs_from(after).then_some((path, ChangeKind::Modified)),
            None => later.rules_out(path).then_some((path, ChangeKind::Deleted)),
        });
        let created = later.entries.keys().filter(|path| self.rules_out(path)).map(|path| (path, ChangeKind::Created));
        let mut changes: Vec<_> =
            gone_or_modified.chain(created).map(|(path, kind)| Change { path: path.clone(), kind }).collect();
        changes.sort();
        changes
    }

    /// Whether the path is known not to have existed.
    fn rules_out(&self, path: &Path) -> bool {
        !self.entries.contains_key(path)
            && path.ancestors().find_map(|parent| self.entries.get(parent)).is_none_or(|parent| !parent.unexplored)
    }
}

impl Entry {
    fn differs_from(&self, other: &Entry) -> bool {
        let same_content = match self.hash.zip(other.hash) {
            Some((before, after)) => before == after && self.stamp.length == other.stamp.length,
            None => self.kind.is_dir() || self.stamp == other.stamp,
        };
        self.kind != other.kind || self.stamp.mode != other.stamp.mode || !same_content
    }
}

fn children(folder: &Path, room: usize) -> Option<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    // Even `git status` rewrites the index, which is also a cache.
    let paths = paths.filter(|path| !path.ends_with(".git/index") && !path.ends_with(".git/index.lock"));
    let paths =
        paths.filter(|path| !["node_modules", "site-packages", "__pycache__"].iter().any(|name| path.ends_with(name)));
    let mut paths: Vec<_> = paths.take(room + 1).collect();
    paths.sort();
    (paths.len() <= room).then_some(paths)
}

fn hash(path: &Path) -> Option<u32> {
    let mut bytes = Vec::new();
    disk::open(path, File::options().read(true)).ok()?.take(MAX_HASHED_FILE).read_to_end(&mut bytes).ok()?;
    Some(crc32fast::hash(&bytes))
}
