//! What scratch holds at the start, and how to put it back.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::disk::{self, FILE_MODE, FOLDER_MODE, Stamp};
use super::fixture::Original;
use super::samples;

pub enum Content {
    Folder,
    Bytes(Vec<u8>),
    CopyOf(PathBuf),
    Link(PathBuf),
}

struct Item {
    content: Content,
    mode: u32,
    /// In the past, so that any write shows, however coarse the file system's clock is.
    modified: SystemTime,
    repairable: bool,
    /// The file as we last wrote it.
    written: Option<Stamp>,
}

pub struct Layout {
    root: PathBuf,
    /// By absolute path, so a folder comes before what is in it.
    items: BTreeMap<PathBuf, Item>,
}

fn sample_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(samples::TIME.into())
}

impl Layout {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), items: BTreeMap::new() }
    }

    /// Writes a file or folder of ours. Its parent must have been added.
    pub fn add(&mut self, path: PathBuf, content: Content, repairable: bool) -> io::Result<()> {
        let mode = if matches!(content, Content::Folder) { FOLDER_MODE } else { FILE_MODE };
        self.insert(path, Item { content, mode, modified: sample_time(), repairable, written: None })
    }

    /// Writes a folder of ours, and those above it that are missing.
    pub fn add_folders(&mut self, path: &Path) -> io::Result<()> {
        let is_missing = |folder: &&Path| *folder != self.root && !self.items.contains_key(*folder);
        let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
        missing.into_iter().rev().try_for_each(|folder| self.add(folder.to_owned(), Content::Folder, false))
    }

    /// Writes a copy of a file or folder of the user's.
    pub fn add_copy(&mut self, original: &Original, from: &Path, to: &Path) -> io::Result<()> {
        let content =
            if original.metadata.is_dir() { Content::Folder } else { Content::CopyOf(from.join(&original.path)) };
        self.add_like(to.join(&original.path), content, &Stamp::of(&original.metadata))
    }

    /// Writes something with an original's time. It is writable, and executable if the original is.
    pub fn add_like(&mut self, path: PathBuf, content: Content, original: &Stamp) -> io::Result<()> {
        let mode = if matches!(content, Content::Folder) { FOLDER_MODE } else { FILE_MODE | original.mode & 0o111 };
        let modified = original.modified.unwrap_or_else(sample_time);
        self.insert(path, Item { content, mode, modified, repairable: false, written: None })
    }

    fn insert(&mut self, path: PathBuf, mut item: Item) -> io::Result<()> {
        item.restore(&path, &self.root)?;
        self.items.insert(path, item);
        Ok(())
    }

    /// What cannot be put back now, with the server at work, is tried again next time.
    pub fn repair(&mut self, spare: &[PathBuf]) {
        for (path, item) in self.items.iter_mut().filter(|(_, item)| item.repairable) {
            if item.is_intact(path) {
                continue;
            }
            let holds_spare = || spare.iter().any(|spared| spared.starts_with(path));
            let is_spared = if matches!(item.content, Content::Folder) { spare.contains(path) } else { holds_spare() };
            let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != self.root);
            if !is_spared && parents.all(disk::is_folder) && !has_journal(path) {
                let _ = item.restore(path, &self.root);
            }
        }
    }

    pub fn reset(&mut self) -> io::Result<()> {
        for (path, item) in self.items.iter_mut().filter(|(path, item)| !item.is_intact(path)) {
            match item.restore(path, &self.root) {
                // The user has removed the original since.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                restored => restored?,
            }
        }
        for (folder, _) in self.folders() {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if !self.items.contains_key(&path) {
                    disk::remove(&path)?;
                }
            }
        }
        self.date_folders();
        Ok(())
    }

    /// Gives folders their fixed times, where the platform can, so that a listing is the same on every run.
    pub fn date_folders(&self) {
        for (folder, item) in self.folders() {
            let _ = File::open(folder).and_then(|folder| folder.set_modified(item.modified));
        }
    }

    fn folders(&self) -> impl Iterator<Item = (&PathBuf, &Item)> {
        self.items.iter().filter(|(_, item)| matches!(item.content, Content::Folder))
    }
}

/// SQLite would apply the journal of the changed database to the restored one, and corrupt it.
fn has_journal(path: &Path) -> bool {
    is_database(path) && ["db-wal", "db-journal"].iter().any(|extension| path.with_extension(extension).exists())
}

fn is_database(path: &Path) -> bool {
    path.ends_with(samples::DATABASE)
}

impl Item {
    fn is_intact(&self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|metadata| match self.content {
            Content::Folder => metadata.is_dir() && Stamp::of(&metadata).mode == self.mode,
            Content::Link(_) => Some(Stamp::of(&metadata)) == self.written,
            _ => metadata.is_file() && Some(Stamp::of(&metadata)) == self.written,
        })
    }

    fn restore(&mut self, path: &Path, staging: &Path) -> io::Result<()> {
        let metadata = match &self.content {
            Content::Folder => return disk::ensure_folder(path, self.mode),
            Content::Link(target) => {
                disk::remove(path)?;
                disk::link(target, path)?;
                fs::symlink_metadata(path)?
            }
            Content::CopyOf(original) => {
                disk::remove(path)?;
                // This clones the file where the file system can.
                fs::copy(original, path)?;
                disk::set_mode(path, self.mode)?;
                let file = File::options().write(true).open(path)?;
                file.set_modified(self.modified)?;
                file.metadata()?
            }
            Content::Bytes(bytes) => match self.reopen_database(path) {
                Some(mut file) => self.fill(&mut file, bytes).and_then(|()| file.metadata())?,
                None => self.replace(path, staging, bytes)?.metadata()?,
            },
        };
        self.written = Some(Stamp::of(&metadata));
        Ok(())
    }

    /// A connection that is open refuses to write once its file has been replaced, so this one is rewritten in place.
    fn reopen_database(&self, path: &Path) -> Option<File> {
        let written = self.written?;
        if !is_database(path) {
            return None;
        }
        let file = disk::open(path, File::options().write(true)).ok()?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
        let now = Stamp::of(&metadata);
        (now.inode == written.inode && now.mode == written.mode).then_some(file)
    }

    /// By renaming: a reader never sees half a file, and nothing is written through a link.
    fn replace(&self, path: &Path, staging: &Path, bytes: &[u8]) -> io::Result<File> {
        let mut staged = tempfile::NamedTempFile::new_in(staging)?;
        self.fill(staged.as_file_mut(), bytes)?;
        disk::set_mode(staged.path(), self.mode)?;
        if disk::is_folder(path) {
            disk::remove(path)?;
        }
        Ok(staged.persist(path)?)
    }

    fn fill(&self, file: &mut File, bytes: &[u8]) -> io::Result<()> {
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.set_modified(self.modified)
    }
}
