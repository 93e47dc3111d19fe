//! What the tests share: running the binary, reading its report, and the servers to point it at.

mod browser;
mod model;
mod report;
mod run;
mod servers;

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub use browser::Browser;
pub use model::{Heard, Say, ScriptedModel};
pub use report::{Finding, Report};
pub use run::{Call, Outcome, Run};
pub use servers::{Listening, Website, clean, faulty, faulty_path, hostile, loadable, plain, protected, serve};

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-audit");

/// Only there to end a stuck test, so far above what a loaded machine needs.
const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until the condition holds; false if it never does.
#[must_use]
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep((began.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(30)));
    }
    true
}

/// Works on three items at a time, so that a test with many cases does not hold up the end of the suite.
/// The results are in no order.
pub fn side_by_side<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(Vec::from_iter(items).into_iter());
    let take_turns = || std::iter::from_fn(|| queue.lock().unwrap().next()).map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let threads = [(); 3].map(|()| scope.spawn(take_turns));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Landlock ABI 4 is the first that can contain a server.
fn has_sandbox() -> bool {
    // SAFETY: with no attributes and flag 1, the call only returns the ABI version.
    #[cfg(target_os = "linux")]
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1_usize) };
    #[cfg(not(target_os = "linux"))]
    let abi = 0;
    abi >= 4
}

#[track_caller]
pub fn require_sandbox() {
    assert!(has_sandbox(), "this test needs the sandbox: Linux 6.7 or later, with Landlock turned on");
}

pub fn words(line: &str) -> Vec<String> {
    shell_words::split(line).unwrap()
}

pub fn quote(word: &str) -> String {
    shell_words::quote(word).into_owned()
}

/// A folder that is removed on drop.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new_in(std::env::temp_dir().canonicalize().unwrap()).unwrap())
    }

    pub fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root())
    }

    /// Returns the file's path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.root()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
