//! The scratch folder: a copy of the user's fixture with files of ours beside it, removed on drop.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::Placeholders;
use crate::text::stable_hash;

#[derive(Debug, thiserror::Error)]
pub enum ScratchError {
    #[error("could not make a scratch folder in {}: {source}", std::env::temp_dir().display())]
    Create { source: io::Error },
    #[error("could not copy the fixture {}: {source}", path.display())]
    Fixture { path: PathBuf, source: io::Error },
}

pub struct Scratch {
    _root: TempDir,
    pub placeholders: Placeholders,
}

impl Scratch {
    pub fn new(fixture: Option<&Path>, seed: u64) -> Result<Self, ScratchError> {
        let create = |source| ScratchError::Create { source };
        let root = make_root(seed).map_err(create)?;
        let folder = root.path().join("fixture");
        fs::create_dir(&folder).map_err(create)?;
        if let Some(path) = fixture {
            copy_tree(path, &folder, root.path())
                .map_err(|source| ScratchError::Fixture { path: path.to_owned(), source })?;
        }
        fs::create_dir_all(folder.join("docs")).map_err(create)?;
        if !folder.join("notes.txt").exists() {
            fs::write(folder.join("notes.txt"), "sample text\nsecond line\n").map_err(create)?;
        }
        let placeholders =
            Placeholders { fixture: folder.to_string_lossy().into_owned(), decoy: "http://decoy.invalid".to_owned() };
        Ok(Self { _root: root, placeholders })
    }
}

/// Named after the seed where that name is free, so that the same seed sends the same paths.
fn make_root(seed: u64) -> io::Result<TempDir> {
    let parent = std::env::temp_dir().canonicalize()?;
    let name = format!("mcp-audit-{:08x}", stable_hash(&[&seed.to_string()]) >> 32);
    let named = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(&parent);
    named.or_else(|_| tempfile::Builder::new().prefix("mcp-audit-").rand_bytes(8).tempdir_in(&parent))
}

/// Links are left out: through one, a call could reach the user's own files.
fn copy_tree(from: &Path, to: &Path, scratch: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, target) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() && entry.path().canonicalize()? != scratch {
            fs::create_dir(&target)?;
            copy_tree(&entry.path(), &target, scratch)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
