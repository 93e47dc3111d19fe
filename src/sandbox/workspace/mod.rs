//! The private copy of the folders in which a server keeps its state.
//!
//! Each original stands under one base folder at its own absolute path, so relative paths between them hold.

mod survey;
#[cfg(all(test, unix))]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::layout::{Content, Layout};
use survey::Entry;
pub use survey::{Limit, Selection, TooLarge, is_dependencies};

/// What tools look for in the folders above their own.
const INHERITED: [&str; 5] = ["node_modules", ".python-version", ".node-version", ".nvmrc", ".tool-versions"];

/// What is copied, listed once for all instances. Every path is absolute, with no link in its folders.
#[derive(Default)]
pub struct Workspace {
    selection: Selection,
    entries: BTreeMap<PathBuf, Entry>,
    /// Text that names one of these is made to name its copy.
    roots: Vec<PathBuf>,
    /// The projects and the server's own packages, where a change may be one to data.
    stateful: Vec<PathBuf>,
}

impl Workspace {
    pub fn new(selection: Selection) -> Self {
        Self { stateful: selection.own.iter().cloned().collect(), selection, ..Self::default() }
    }

    /// Adds a file or a folder whole, or nothing. Nothing is copied yet, so too large a folder is refused quickly.
    pub fn add(&mut self, root: &Path, limit: Limit) -> Result<(), TooLarge> {
        if self.holds(root) {
            return Ok(());
        }
        let found = survey::list(root, &self.selection, limit)?;
        if is_shared_folder(root) {
            // What does not exist there yet belongs to no project.
            self.roots.extend(found.keys().filter(|path| path.parent() == Some(root)).cloned());
        } else {
            self.roots.push(root.to_owned());
        }
        if !self.selection.is_linked(root) {
            self.stateful.push(root.to_owned());
        }
        self.entries.extend(found);
        self.add_empty(root.parent().unwrap_or(root));
        Ok(())
    }

    /// Adds the folder with none of its own files.
    pub fn add_empty(&mut self, folder: &Path) {
        for above in folder.ancestors().filter(|above| above.parent().is_some()) {
            self.entries.entry(above.to_owned()).or_insert(Entry::Empty);
            for inherited in INHERITED.map(|name| above.join(name)).into_iter().filter(|path| path.exists()) {
                self.entries.entry(inherited).or_insert(Entry::Shared);
            }
        }
    }

    /// What the links in the projects lead to, where that is not copied.
    pub fn linked_data(&self) -> Vec<PathBuf> {
        let targets = self.entries.values().filter_map(|entry| match entry {
            Entry::Link { target, is_data: true, .. } => target.canonicalize().ok(),
            _ => None,
        });
        targets.filter(|target| !self.holds(target) && !is_shared_folder(target)).collect()
    }

    /// Whether the path lies in something that was added whole.
    pub fn holds(&self, path: &Path) -> bool {
        matches!(self.entries.get(path), Some(Entry::Folder(_))) || self.roots.iter().any(|root| path.starts_with(root))
    }

    /// The copy of a path, which need not exist and may lead through links.
    pub fn find(&self, path: &Path, base: &Path) -> Option<PathBuf> {
        let mut folders: Vec<_> = path.ancestors().collect();
        folders.reverse();
        folders.into_iter().find_map(|start| {
            let real = start.canonicalize().ok().filter(|real| self.roots.iter().any(|root| real.starts_with(root)))?;
            let mut copy = path_in_copy(base, &real);
            copy.extend(path.strip_prefix(start).ok()?);
            Some(copy)
        })
    }

    /// The text with each path into the originals made to lead into the copy.
    pub fn relocate(&self, text: &str, base: &Path) -> String {
        let is_in_name = |character: char| character.is_alphanumeric() || "._-@+~}".contains(character);
        let roots = self.roots.iter().filter_map(|root| root.to_str());
        let mut found: Vec<_> = roots.flat_map(|root| text.match_indices(root)).collect();
        found.sort_unstable();
        let (mut moved, mut done) = (String::new(), 0);
        for (at, root) in found {
            let (before, after) = (&text[..at], &text[at + root.len()..]);
            if at >= done && !before.ends_with(is_in_name) && !after.starts_with(is_in_name) {
                moved += &text[done..at];
                moved += &path_in_copy(base, Path::new(root)).to_string_lossy();
                done = at + root.len();
            }
        }
        moved + &text[done..]
    }

    pub(super) fn stateful(&self, base: &Path) -> Vec<PathBuf> {
        self.stateful.iter().map(|folder| path_in_copy(base, folder)).collect()
    }

    /// Writes the copy. `first_base` is that of the copy on which a launcher installed, which its files may name.
    pub(super) fn lay_out(&self, layout: &mut Layout, base: &Path, first_base: &str) -> io::Result<()> {
        layout.add(base.to_owned(), Content::Folder, false)?;
        for (original, entry) in &self.entries {
            let copy = path_in_copy(base, original);
            match entry {
                Entry::Empty => layout.add_folders(&copy)?,
                Entry::Folder(stamp) => layout.add_like(copy, Content::Folder, stamp)?,
                Entry::File(stamp) => match layout.add_like(copy, Content::CopyOf(original.clone()), stamp) {
                    // The server could not have read it either.
                    Err(_) if std::fs::File::open(original).is_err() => {}
                    added => added?,
                },
                Entry::Text(text, stamp) => {
                    let text = self.relocate(&text.replace(first_base, ""), base);
                    layout.add_like(copy, Content::Bytes(text.into()), stamp)?;
                }
                Entry::Fixed(text) => layout.add(copy, Content::Bytes(text.clone().into()), false)?,
                Entry::Shared => layout.add(copy, Content::Link(original.clone()), false)?,
                Entry::Link { written, target, .. } => {
                    let target = match self.holds(target) {
                        true if written.is_relative() => written.clone(),
                        _ => self.find(target, base).unwrap_or_else(|| target.clone()),
                    };
                    layout.add(copy, Content::Link(target), false)?;
                }
            }
        }
        Ok(())
    }
}

/// Where an absolute path stands under `base`. A Windows drive becomes a folder.
pub fn path_in_copy(base: &Path, original: &Path) -> PathBuf {
    let mut copy = base.to_owned();
    for part in original.components() {
        match part {
            Component::RootDir => {}
            Component::Prefix(drive) => copy.push(drive.as_os_str().to_string_lossy().replace(['\\', '?', ':'], "")),
            _ => copy.push(part),
        }
    }
    copy
}

/// The home folder, the temporary one, or a folder above either: no one project's.
pub fn is_shared_folder(folder: &Path) -> bool {
    let shared = std::env::home_dir().into_iter().chain([std::env::temp_dir()]);
    shared.filter_map(|shared| shared.canonicalize().ok()).any(|shared| shared.starts_with(folder))
        || folder.parent().is_none()
}
