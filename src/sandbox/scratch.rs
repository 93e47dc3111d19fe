//! The scratch folder: a copy of the user's fixture with our world in it, a home and a temp folder. Removed on drop.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::decoy::Decoy;
use super::disk::{self, PRIVATE_MODE};
use super::layout::{Content, Layout};
use super::{Placeholders, Snapshot, fixture, world};
use crate::text::stable_hash;

#[cfg(test)]
mod tests;

#[derive(Debug, thiserror::Error)]
pub enum ScratchError {
    #[error("could not make a scratch folder in {}: {source}", std::env::temp_dir().display())]
    Create { source: io::Error },
    #[error("could not copy the fixture {}: {source}", path.display())]
    Fixture { path: PathBuf, source: io::Error },
    #[error("could not start the decoy web server on 127.0.0.1: {source}")]
    Decoy { source: io::Error },
}

pub struct Scratch {
    root: Root,
    fixture: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    given: Vec<PathBuf>,
    layout: Mutex<Layout>,
    _decoy: Decoy,
    pub placeholders: Placeholders,
}

impl Scratch {
    pub fn new(source: Option<&Path>, seed: u64) -> Result<Self, ScratchError> {
        let create = |source| ScratchError::Create { source };
        let copy =
            |error| ScratchError::Fixture { path: source.map(Path::to_owned).unwrap_or_default(), source: error };
        // Listed before scratch exists, which may be inside it.
        let originals = source.map(fixture::survey).transpose().map_err(copy)?.unwrap_or_default();
        let root = Root::new(seed).map_err(create)?;
        let [fixture, home, temp] = ["fixture", "home", "temp"].map(|name| root.0.join(name));
        let mut layout = Layout::new(&root.0);
        for folder in [&fixture, &home, &temp] {
            layout.add(folder.clone(), Content::Folder, true).map_err(create)?;
        }
        if let Some(source) = source {
            originals.iter().try_for_each(|original| layout.add_copy(original, source, &fixture)).map_err(copy)?;
        }
        layout.add(home.join(".gitconfig"), Content::Bytes(world::git::identity().into()), true).map_err(create)?;
        add_world(&mut layout, &fixture).map_err(create)?;
        layout.date_folders();
        let decoy = Decoy::start(seed).map_err(|source| ScratchError::Decoy { source })?;
        let placeholders = Placeholders { fixture: fixture.to_string_lossy().into_owned(), decoy: decoy.origin() };
        let given = fixture::given(&originals);
        Ok(Self { root, fixture, home, temp, given, layout: Mutex::new(layout), _decoy: decoy, placeholders })
    }

    /// Holds the fixture copy, home and temp.
    pub fn root(&self) -> &Path {
        &self.root.0
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }

    /// The user's own files and folders, relative to the fixture copy: sorted, without `.git`, at most 200.
    pub fn given(&self) -> &[PathBuf] {
        &self.given
    }

    /// Puts back our own files and folders; safe beside a live server. `spare` holds exact paths to leave
    /// alone, absolute or relative to the fixture copy.
    pub fn repair(&self, spare: &[PathBuf]) {
        let spare: Vec<_> = spare.iter().map(|path| self.fixture.join(path)).collect();
        if disk::ensure_folder(self.root(), PRIVATE_MODE).is_ok() {
            self.layout.lock().repair(&spare);
        }
    }

    /// Takes the fixture copy, home and temp back to how they began. No server may be running.
    /// A changed file of the user's is copied again from their folder.
    pub fn reset(&self) -> io::Result<()> {
        disk::ensure_folder(self.root(), PRIVATE_MODE)?;
        self.layout.lock().reset()
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&[&self.fixture, &self.home])
    }
}

/// The disk is asked which names the user's files have taken, since it may ignore case.
fn add_world(layout: &mut Layout, fixture: &Path) -> io::Result<()> {
    let is_free = |path: &Path| !path.exists() && path.parent().is_some_and(Path::is_dir);
    for folder in world::FOLDERS.map(|name| fixture.join(name)).into_iter().filter(|path| is_free(path)) {
        layout.add(folder, Content::Folder, true)?;
    }
    let files: Vec<_> = world::files().iter().filter(|file| is_free(&fixture.join(file.name))).collect();
    for file in &files {
        layout.add(fixture.join(file.name), Content::Bytes(file.bytes.clone()), true)?;
    }
    if is_free(&fixture.join(".git")) {
        for (name, bytes) in world::git::repository(&files) {
            layout.add(fixture.join(name), bytes.map_or(Content::Folder, Content::Bytes), false)?;
        }
    }
    Ok(())
}

struct Root(PathBuf);

impl Root {
    /// Named after the seed where that name is free, so that the same seed sends the same paths.
    fn new(seed: u64) -> io::Result<Self> {
        let parent = std::env::temp_dir().canonicalize()?;
        let make = |prefix: &str, random| {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(PRIVATE_MODE));
            builder.prefix(prefix).rand_bytes(random).tempdir_in(&parent)
        };
        let name = format!("mcp-audit-{:08x}", stable_hash(&[&seed.to_string()]) >> 32);
        Ok(Self(make(&name, 0).or_else(|_| make("mcp-audit-", 8))?.keep()))
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        let _ = disk::remove(&self.0);
    }
}
