//! Lists a folder for copying: its own files are copied, and its dependencies linked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

use crate::sandbox::disk::Stamp;

/// Among dependencies, a file up to this size is copied: it may be a lock, a script or a module with data beside it.
const SMALL_FILE: u64 = 256 << 10;
/// A link costs much less than a file.
const LINKS_PER_FILE: usize = 10;

#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub files: usize,
    pub bytes: u64,
}

impl Limit {
    pub const FULL: Self = Self { files: 20_000, bytes: 256 << 20 };
    /// For a folder that the server can probably do without.
    pub const SMALL: Self = Self { files: 2000, bytes: 32 << 20 };
}

#[derive(Debug, thiserror::Error)]
pub enum TooLarge {
    #[error("more than {0} files")]
    Files(usize),
    #[error("more than {} MiB", .0 >> 20)]
    Bytes(u64),
}

/// Exceptions to "dependencies are linked".
#[derive(Debug, Default)]
pub struct Selection {
    /// The server's own packages and programs, which are copied wherever they lie.
    pub own: BTreeSet<PathBuf>,
    /// Folders that are made anew, with a link for each folder in them, so that a launcher can add to them.
    pub opened: BTreeSet<PathBuf>,
    /// Launchers' caches, which are treated as dependencies.
    pub caches: BTreeSet<PathBuf>,
}

impl Selection {
    /// Whether what is in the folder is linked, unless it is an exception.
    pub(super) fn is_linked(&self, folder: &Path) -> bool {
        self.caches.contains(folder) || is_dependencies(folder)
    }

    fn opens(&self, folder: &Path) -> bool {
        let leads_to_one = |paths: &BTreeSet<PathBuf>| {
            paths.range(folder.to_owned()..).next().is_some_and(|path| path.starts_with(folder))
        };
        let name = name_of(folder);
        // A scope may hold links to a workspace's packages, and `.bin` holds nothing else.
        (name.starts_with('@') || name == ".bin")
            && folder.parent().is_some_and(|above| above.ends_with("node_modules"))
            || leads_to_one(&self.own)
            || leads_to_one(&self.opened)
    }
}

pub enum Entry {
    /// A folder that is only there to hold others.
    Empty,
    Folder(Stamp),
    File(Stamp),
    /// A file whose paths must lead into the copy.
    Text(String, Stamp),
    /// A file of ours.
    Fixed(String),
    /// A link to the original.
    Shared,
    /// A link of the user's, with its absolute target.
    Link {
        written: PathBuf,
        target: PathBuf,
        is_data: bool,
    },
}

/// Whether the folder holds installed packages or build output.
pub fn is_dependencies(folder: &Path) -> bool {
    ["node_modules", "vendor", ".yarn", ".pnpm-store", ".tox", ".nox", ".gradle"].contains(&name_of(folder))
        || folder.ends_with(".git/lfs")
        || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|sign| folder.join(sign).exists())
}

/// What cannot be read is left out.
pub fn list(root: &Path, selection: &Selection, limit: Limit) -> Result<BTreeMap<PathBuf, Entry>, TooLarge> {
    let temporary = std::env::temp_dir().canonicalize().unwrap_or_default();
    let (mut found, mut weight, mut bytes) = (BTreeMap::new(), 0, 0_u64);
    let mut pending = vec![(root.to_owned(), false)];
    while let Some((path, is_dependency)) = pending.pop() {
        let is_scratch = path != root && path.parent() == Some(&temporary) && name_of(&path).starts_with("mcp-audit-");
        if is_scratch {
            continue;
        }
        let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
        let is_dependency = is_dependency && !selection.own.contains(&path);
        let Some(entry) = entry_of(&path, &metadata, is_dependency, selection) else { continue };
        match &entry {
            Entry::Folder(_) if is_git_objects(&path) => {
                // Git reads the originals through this file, and writes new objects here.
                found.insert(path.join("info"), Entry::Empty);
                found.insert(path.join("info/alternates"), Entry::Fixed(format!("{}\n", path.display())));
            }
            Entry::Folder(_) => {
                let are_linked = is_dependency || selection.is_linked(&path);
                let children = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(children.take(limit.files * LINKS_PER_FILE).map(|child| (child.path(), are_linked)));
            }
            Entry::File(stamp) | Entry::Text(_, stamp) => bytes = bytes.saturating_add(stamp.length),
            _ => {}
        }
        weight += if matches!(entry, Entry::Shared | Entry::Link { .. }) { 1 } else { LINKS_PER_FILE };
        found.insert(path, entry);
        if bytes > limit.bytes {
            return Err(TooLarge::Bytes(limit.bytes));
        }
        if weight > limit.files * LINKS_PER_FILE {
            return Err(TooLarge::Files(limit.files));
        }
    }
    Ok(found)
}

/// `None` for what is left out: devices, sockets, what a build tool caches, and git's pointers between work trees.
fn entry_of(path: &Path, metadata: &Metadata, is_dependency: bool, selection: &Selection) -> Option<Entry> {
    let stamp = Stamp::of(metadata);
    if metadata.is_symlink() {
        let written = fs::read_link(path).ok()?;
        let target = without_dots(&path.parent()?.join(&written));
        let is_program = path.metadata().is_ok_and(|real| real.is_file() && Stamp::of(&real).mode & 0o111 != 0);
        Some(Entry::Link { written, target, is_data: !is_dependency && !is_program })
    } else if path.ends_with(".git/worktrees") || path.ends_with("node_modules/.cache") {
        None
    } else if metadata.is_dir() {
        Some(if is_dependency && !selection.opens(path) { Entry::Shared } else { Entry::Folder(stamp) })
    } else if !metadata.is_file() {
        None
    } else if metadata.len() > SMALL_FILE {
        Some(if is_dependency { Entry::Shared } else { Entry::File(stamp) })
    } else if let Some(text) = names_paths(path).then(|| fs::read_to_string(path).ok()).flatten() {
        let is_work_tree = path.ends_with(".git") && !text.contains("/modules/");
        (!is_work_tree).then_some(Entry::Text(text, stamp))
    } else {
        Some(Entry::File(stamp))
    }
}

/// The files in which installers and settings spell out where the project is.
fn names_paths(file: &Path) -> bool {
    let (name, folder) = (name_of(file), file.parent().map_or("", name_of));
    ["bin", ".bin", "Scripts"].contains(&folder)
        || [".env", "__editable__"].iter().any(|start| name.starts_with(start))
        || [".pth", ".egg-link", ".env"].iter().any(|end| name.ends_with(end))
        || file.ends_with(".git")
        || file.ends_with(".git/config")
}

fn is_git_objects(folder: &Path) -> bool {
    folder.ends_with("objects") && folder.with_file_name("HEAD").is_file() && folder.with_file_name("refs").is_dir()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
