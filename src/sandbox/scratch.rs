//! The scratch folder: a copy of the user's fixture with our sample files in it, one of the server's own files, a home and a
//! temp folder. Removed on drop.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::disk::{self, PRIVATE_MODE};
use super::fixture::Original;
use super::layout::{Content, Layout};
use super::mock_web::MockWeb;
use super::root::Root;
use super::workspace::Workspace;
use super::{Snapshot, fixture, samples};
use crate::util::json;
use crate::util::placeholders::Placeholders;

#[cfg(test)]
mod tests;

/// Copying a larger fixture again would cost more time than a second instance saves.
const DUPLICATE_BYTES: u64 = 32 << 20;
const DUPLICATE_FILES: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum ScratchError {
    #[error("could not make a scratch folder in {}: {source}", std::env::temp_dir().display())]
    Create { source: io::Error },
    #[error("could not copy the fixture {}: {source}", path.display())]
    Fixture { path: PathBuf, source: io::Error },
    #[error("could not copy the server's files into {}: {source}", std::env::temp_dir().display())]
    Workspace { source: io::Error },
    #[error("could not start the mock web on 127.0.0.1: {source}")]
    MockWeb { source: io::Error },
}

/// Fails unless the folder can be listed.
pub fn check_fixture(path: &Path) -> Result<(), ScratchError> {
    std::fs::read_dir(path).map(drop).map_err(|source| ScratchError::Fixture { path: path.to_owned(), source })
}

pub struct Scratch {
    root: Root,
    fixture: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    copy: PathBuf,
    given: Vec<PathBuf>,
    layout: Mutex<Layout>,
    /// The server's own files, and their copy.
    workspace: Mutex<(Arc<Workspace>, Layout)>,
    mock_web: Arc<MockWeb>,
    /// The user's folder, and what it held.
    source: Arc<(PathBuf, Vec<Original>)>,
    /// For a parallel instance, the root of the scratch that it stands in for.
    stands_for: Option<String>,
    pub placeholders: Placeholders,
}

impl Scratch {
    pub fn new(source: Option<&Path>, seed: u64) -> Result<Self, ScratchError> {
        let path = source.map(Path::to_owned).unwrap_or_default();
        // Listed before scratch exists, which may be inside it.
        let originals = source.map(fixture::survey).transpose();
        let originals = originals.map_err(|source| ScratchError::Fixture { path: path.clone(), source })?;
        let mock_web = MockWeb::start(seed).map_err(|source| ScratchError::MockWeb { source })?;
        Self::lay_out(&seed.to_string(), Arc::new((path, originals.unwrap_or_default())), Arc::new(mock_web))
    }

    /// The same files in another folder, for an instance that runs beside this one's. `None` for a large fixture.
    pub fn duplicate(&self, purpose: &str) -> Option<Self> {
        let originals = &self.source.1;
        let bytes: u64 = originals.iter().map(|original| original.metadata.len()).sum();
        if bytes > DUPLICATE_BYTES || originals.len() > DUPLICATE_FILES {
            return None;
        }
        let name = [&self.root().file_name()?.to_string_lossy(), purpose].concat();
        let duplicate = Self::lay_out(&name, self.source.clone(), self.mock_web.clone()).ok()?;
        let duplicate = Self { stands_for: Some(self.root().to_str()?.to_owned()), ..duplicate };
        duplicate.hold(self.workspace.lock().0.clone()).ok()?;
        Some(duplicate)
    }

    /// Makes a copy of the server's files, in place of any earlier one.
    pub fn hold(&self, workspace: Arc<Workspace>) -> Result<(), ScratchError> {
        let mut layout = Layout::new(self.root());
        disk::remove(&self.copy)
            .and_then(|()| workspace.lay_out(&mut layout, &self.copy, &self.moved_back(&self.placeholders.copy)))
            .map_err(|source| ScratchError::Workspace { source })?;
        layout.date_folders();
        *self.workspace.lock() = (workspace, layout);
        Ok(())
    }

    fn lay_out(
        name: &str,
        source: Arc<(PathBuf, Vec<Original>)>,
        mock_web: Arc<MockWeb>,
    ) -> Result<Self, ScratchError> {
        let create = |source| ScratchError::Create { source };
        let (from, originals) = &*source;
        let root = Root::new(name).map_err(create)?;
        let [fixture, home, temp, copy] = ["fixture", "home", "temp", "copy"].map(|name| root.path().join(name));
        let mut layout = Layout::new(root.path());
        for folder in [&fixture, &home, &temp] {
            layout.add(folder.clone(), Content::Folder, true).map_err(create)?;
        }
        let copied = originals.iter().try_for_each(|original| layout.add_copy(original, from, &fixture));
        copied.map_err(|source| ScratchError::Fixture { path: from.clone(), source })?;
        layout.add(home.join(".gitconfig"), Content::Bytes(samples::GIT_IDENTITY.into()), true).map_err(create)?;
        add_samples(&mut layout, &fixture).map_err(create)?;
        layout.date_folders();
        let text = |folder: &Path| folder.to_string_lossy().into_owned();
        let workspace = Mutex::new((Arc::default(), Layout::new(root.path())));
        let placeholders = Placeholders { fixture: text(&fixture), copy: text(&copy), mock_web: mock_web.origin() };
        let (given, layout) = (fixture::given(originals), Mutex::new(layout));
        Ok(Self {
            root,
            fixture,
            home,
            temp,
            copy,
            given,
            layout,
            workspace,
            mock_web,
            source,
            stands_for: None,
            placeholders,
        })
    }

    /// Text that names the first scratch, made to name this one.
    pub fn moved_here(&self, text: &str) -> String {
        self.stands_for.as_ref().map_or(text.to_owned(), |first| text.replace(first, &self.root().to_string_lossy()))
    }

    pub fn moved_back(&self, text: &str) -> String {
        self.stands_for.as_ref().map_or(text.to_owned(), |first| text.replace(&*self.root().to_string_lossy(), first))
    }

    pub fn arguments_here<'a>(&self, arguments: Cow<'a, Value>) -> Cow<'a, Value> {
        match self.stands_for {
            Some(_) => Cow::Owned(json::map_text(&arguments, &|text| self.moved_here(text))),
            None => arguments,
        }
    }

    /// Holds all the other folders.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }

    /// Under this, each of the server's own files stands at its absolute path.
    pub fn copy(&self) -> &Path {
        &self.copy
    }

    /// For compiled code, which a restart need not make again. It may not exist.
    pub fn cache(&self) -> PathBuf {
        self.root().join("cache")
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

    /// Takes the copies, home and temp back to how they began. No server may be running.
    /// A changed file of the user's is copied again from their folder.
    pub fn reset(&self) -> io::Result<()> {
        disk::ensure_folder(self.root(), PRIVATE_MODE)?;
        self.layout.lock().reset().and(self.workspace.lock().1.reset())
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&[self.stateful(), vec![self.home.clone()]].concat())
    }

    pub fn changes_since(&self, before: &Snapshot) -> Vec<super::Change> {
        before.changes(&self.snapshot())
    }

    /// The path from the fixture, the project or the server's package, if it is in one of them.
    pub fn among_data<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let found = self.stateful().into_iter().filter_map(|top| path.strip_prefix(top).ok());
        found.min_by_key(|relative| relative.as_os_str().len())
    }

    fn stateful(&self) -> Vec<PathBuf> {
        [vec![self.fixture.clone()], self.workspace.lock().0.stateful(&self.copy)].concat()
    }
}

/// The disk is asked which names the user's files have taken, since it may ignore case.
fn add_samples(layout: &mut Layout, fixture: &Path) -> io::Result<()> {
    let is_free = |path: &Path| !path.exists() && path.parent().is_some_and(Path::is_dir);
    for folder in samples::FOLDERS.map(|name| fixture.join(name)).into_iter().filter(|path| is_free(path)) {
        layout.add(folder, Content::Folder, true)?;
    }
    for file in samples::files().iter().filter(|file| is_free(&fixture.join(file.name))) {
        layout.add(fixture.join(file.name), Content::Bytes(file.bytes.into()), true)?;
    }
    let git = fixture.join(".git");
    if is_free(&git) {
        layout.add(git.clone(), Content::Folder, false)?;
        for (path, bytes) in samples::repository() {
            layout.add(git.join(path), bytes.map_or(Content::Folder, |bytes| Content::Bytes(bytes.into())), false)?;
        }
    }
    Ok(())
}
