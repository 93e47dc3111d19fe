//! A private folder in the system's temporary one. Removed on drop.

use std::io;
use std::path::{Path, PathBuf};

use super::disk;
use crate::text::stable_hash;

pub struct Root(PathBuf);

impl Root {
    /// Named after `seed` where that name is free, so that the same seed sends the same paths.
    pub fn new(seed: &str) -> io::Result<Self> {
        let parent = std::env::temp_dir().canonicalize()?;
        let make = |prefix: &str, random| {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(disk::PRIVATE_MODE));
            builder.prefix(prefix).rand_bytes(random).tempdir_in(&parent)
        };
        let name = format!("mcp-audit-{:08x}", stable_hash(&[seed]) >> 32);
        Ok(Self(make(&name, 0).or_else(|_| make("mcp-audit-", 8))?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        let _ = disk::remove(&self.0);
    }
}
