//! A private folder in the system's temporary one. Removed on drop, or by the next run if this one is killed.
//!
//! Its owner holds a lock on a file beside it, since a server may delete anything within.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;

use super::disk;
use crate::util::text::stable_hash;

const PREFIX: &str = "mcp-audit-";
const LOCK: &str = "lock";
/// In the lock file from when the folder is made until it is removed. Without it, nothing is taken to be ours.
const SIGNATURE: &str = "The folder of this name is scratch of mcp-audit.\n";
const RANDOM_NAMES: usize = 8;

pub struct Root {
    path: PathBuf,
    lock: File,
}

impl Root {
    /// Named after `seed` where that name is free, so that the same seed sends the same paths.
    pub fn new(seed: &str) -> io::Result<Self> {
        Self::within(&std::env::temp_dir().canonicalize()?, stable_hash(&[seed]))
    }

    /// With any name, and a path that other programs can use: on Windows, few take a canonical one.
    pub fn unnamed() -> io::Result<Self> {
        let parent = std::env::temp_dir();
        Self::within(&if cfg!(unix) { parent.canonicalize()? } else { parent }, random())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn within(parent: &Path, wanted: u64) -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(|| remove_stale(parent));
        let make = |number: u64| Self::make(parent.join(format!("{PREFIX}{:08x}", number >> 32)));
        (0..RANDOM_NAMES).fold(make(wanted), |made, _| made.or_else(|_| make(random())))
    }

    fn make(path: PathBuf) -> io::Result<Self> {
        let (mut file, folder) = (File::options(), &mut fs::DirBuilder::new());
        #[cfg(unix)]
        {
            std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
            std::os::unix::fs::DirBuilderExt::mode(folder, disk::PRIVATE_MODE);
        }
        let mut lock = file.write(true).create_new(true).open(path.with_extension(LOCK))?;
        folder.create(&path).inspect_err(|_| drop(fs::remove_file(path.with_extension(LOCK))))?;
        // On a file system with no locks it stays unsigned, since no one could tell that it is in use.
        lock.lock().and_then(|()| lock.write_all(SIGNATURE.as_bytes())).ok();
        Ok(Self { path, lock })
    }

    /// The root of this lock file, if it is ours and its owner has died.
    fn abandoned(lock_path: &Path) -> Option<Self> {
        let name = lock_path.file_name()?.to_str()?;
        name.strip_prefix(PREFIX)?.strip_suffix(LOCK)?.strip_suffix('.')?;
        let lock = disk::open(lock_path, File::options().read(true).write(true)).ok()?;
        lock.metadata().ok().filter(|file| file.is_file() && is_this_users(file))?;
        lock.try_lock().ok()?;
        let mut content = String::new();
        (&lock).take(2 * SIGNATURE.len() as u64).read_to_string(&mut content).ok()?;
        let path = lock_path.with_extension("");
        let is_ours = content == SIGNATURE && fs::symlink_metadata(&path).ok().as_ref().is_none_or(is_this_users);
        is_ours.then(|| Self { path, lock })
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        // Otherwise the lock file stays, and the next run tries again.
        if disk::remove(&self.path).is_ok() {
            // A run that has just opened this file must not take a new folder of the same name for stale.
            self.lock.set_len(0).ok();
            fs::remove_file(self.path.with_extension(LOCK)).ok();
        }
    }
}

fn remove_stale(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.filter_map(|entry| Root::abandoned(&entry.path())).for_each(drop);
}

fn random() -> u64 {
    RandomState::new().hash_one(())
}

#[cfg(unix)]
fn is_this_users(metadata: &Metadata) -> bool {
    // SAFETY: takes nothing and cannot fail.
    std::os::unix::fs::MetadataExt::uid(metadata) == unsafe { libc::geteuid() }
}

/// The temporary folder is the user's own.
#[cfg(not(unix))]
fn is_this_users(_: &Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dead_runs_folder_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let plant = |name: &str, lock: Option<&str>| {
            let folder = parent.path().join(name);
            fs::create_dir_all(folder.join("inner")).unwrap();
            lock.iter().for_each(|content| fs::write(folder.with_extension(LOCK), content).unwrap());
            folder
        };
        let live = Root::within(parent.path(), 1).unwrap();
        // As a server may.
        fs::remove_dir(live.path()).and_then(|()| fs::create_dir(live.path())).unwrap();
        let dead = plant("mcp-audit-0000dead", Some(SIGNATURE));
        let others = [plant("mcp-audit-main", None), plant("mcp-audit-src", Some("")), plant("other", Some(SIGNATURE))];
        remove_stale(parent.path());
        assert!(!dead.exists() && !dead.with_extension(LOCK).exists());
        assert!(live.path().exists() && others.iter().all(|folder| folder.exists()));
    }

    #[test]
    fn a_taken_name_is_left_alone_and_nothing_stays_behind() {
        let parent = tempfile::tempdir().unwrap();
        let taken = parent.path().join("mcp-audit-00000000");
        fs::create_dir(&taken).unwrap();
        assert_ne!(Root::within(parent.path(), 0).unwrap().path(), taken);
        let left: Vec<_> = fs::read_dir(parent.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(left, [taken]);
    }
}
