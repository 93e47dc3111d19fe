//! File operations for a tree that a server has been at: links are never followed, and permissions are no obstacle.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;
use std::time::SystemTime;

pub const FOLDER_MODE: u32 = 0o755;
pub const FILE_MODE: u32 = 0o644;
pub const PRIVATE_MODE: u32 = 0o700;

/// What `stat` says of a file, as far as a change would show in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    pub mode: u32,
    pub inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let (mode, inode) = mode_and_inode(metadata);
        Self { length: metadata.len(), modified: metadata.modified().ok(), mode, inode }
    }
}

#[cfg(unix)]
fn mode_and_inode(metadata: &Metadata) -> (u32, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.mode() & 0o7777, metadata.ino())
}

#[cfg(not(unix))]
fn mode_and_inode(metadata: &Metadata) -> (u32, u64) {
    let writable = if metadata.is_dir() { FOLDER_MODE } else { FILE_MODE };
    (if metadata.permissions().readonly() { writable & !0o222 } else { writable }, 0)
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

/// Fails on a link and does not wait on a pipe, either of which may have just taken the file's place.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options.open(path)
}

#[cfg(unix)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// A symbolic link needs a privilege there, and a junction does not.
#[cfg(windows)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    let target = path.with_file_name(target);
    if target.is_file() { fs::copy(target, path).map(drop) } else { junction::create(target, path) }
}

pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// Makes the path a real folder with this mode, whatever is there now.
pub fn ensure_folder(path: &Path, mode: u32) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() && Stamp::of(&metadata).mode == mode => return Ok(()),
        Ok(metadata) if metadata.is_dir() => {}
        _ => {
            remove(path)?;
            fs::create_dir(path)?;
        }
    }
    set_mode(path, mode)
}

/// Removes whatever is at the path, if anything.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path);
            fs::remove_dir_all(path)
        }),
        // Windows removes a link to a folder as a folder.
        Ok(_) => fs::remove_file(path).or_else(|error| fs::remove_dir(path).map_err(|_| error)),
    }
}

/// What cannot be unlocked shows when the removal is tried again.
fn unlock(top: &Path) {
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        let Ok(entries) = set_mode(&folder, PRIVATE_MODE).and_then(|()| fs::read_dir(&folder)) else { continue };
        let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(folders.map(|entry| entry.path()));
    }
}
