//! What the tests share: running the binary, reading its report, and the servers to point it at.

mod browser;
mod model;
mod report;
mod run;
mod servers;

use std::path::Path;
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
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// Whether the kernel has this Landlock ABI; 4 is the first that can contain a server. Says so if not.
pub fn has_landlock(abi: i64) -> bool {
    // SAFETY: with no attributes and flag 1, the call only returns the ABI version.
    #[cfg(target_os = "linux")]
    let found = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1_usize) };
    #[cfg(not(target_os = "linux"))]
    let found = 0;
    if found < abi {
        let is_required = cfg!(target_os = "linux") && abi <= 4 && std::env::var("CI").as_deref() == Ok("true");
        assert!(!is_required, "CI needs Landlock ABI {abi}");
        eprintln!("skipped: needs Landlock ABI {abi}");
    }
    found >= abi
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
