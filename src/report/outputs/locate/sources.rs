//! A bounded walk over a project's own source files.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use crate::util::text::nouns;

const MOST_ENTRIES: usize = 50_000;
const LARGEST_FILE: u64 = 1 << 20;
const MOST_BYTES: u64 = 64 << 20;

const CODE: &[&str] = &[
    "c", "cc", "cjs", "clj", "cpp", "cs", "cts", "dart", "ex", "exs", "fs", "go", "hs", "java", "js", "jsx", "kt",
    "lua", "mjs", "mts", "php", "ps1", "py", "r", "rb", "rs", "scala", "sh", "swift", "ts", "tsx", "zig",
];
const DATA: &[&str] = &["json", "toml", "yaml", "yml"];
/// Dependencies and build output, which are seldom committed. Hidden folders are left out too.
const FOREIGN: &[&str] =
    &["__pycache__", "build", "coverage", "dist", "node_modules", "obj", "site-packages", "target", "vendor", "venv"];
const ASIDE: &[&str] =
    &["bench", "doc", "e2e", "eval", "example", "fixture", "mock", "sample", "spec", "test", "testdata"];

/// How likely a file is to define the server, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Tests, docs and examples.
    Aside,
    Data,
    Code,
}

/// Paths relative to `folder`, the shallowest first, in an order that is the same on every machine.
pub fn under(folder: &Path) -> Vec<(PathBuf, Role)> {
    let (mut found, mut waiting) = (Vec::new(), VecDeque::from([PathBuf::new()]));
    let (mut entries_left, mut bytes_left) = (MOST_ENTRIES, MOST_BYTES);
    while let Some(inner) = waiting.pop_front()
        && entries_left > 0
    {
        let mut entries: Vec<_> =
            folder.join(&inner).read_dir().into_iter().flatten().flatten().take(entries_left).collect();
        entries_left -= entries.len();
        entries.sort_by_key(DirEntry::file_name);
        for entry in entries {
            // Of the entry itself, so that no link is followed.
            let (Ok(name), Ok(about)) = (entry.file_name().into_string(), entry.metadata()) else { continue };
            let path = inner.join(&name);
            if about.is_dir() && !name.starts_with('.') && !FOREIGN.contains(&name.as_str()) {
                waiting.push_back(path);
            } else if about.is_file()
                && about.len() <= LARGEST_FILE.min(bytes_left)
                && let Some(role) = role(&path)
            {
                bytes_left -= about.len();
                found.push((path, role));
            }
        }
    }
    found
}

fn role(path: &Path) -> Option<Role> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    let role =
        [(CODE, Role::Code), (DATA, Role::Data)].into_iter().find(|(known, _)| known.contains(&extension.as_str()))?.1;
    let is_aside = nouns(&path.to_string_lossy()).iter().any(|word| ASIDE.contains(&word.as_str()));
    Some(if is_aside { Role::Aside } else { role })
}
