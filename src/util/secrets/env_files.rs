//! The `.env` files from which a server may load secrets of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Secrets;
use crate::util::files;

const LARGEST_FILE: u64 = 1 << 20;
const MANIFESTS: [&str; 5] = ["package.json", "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod"];
/// Endings of the files that hold placeholders.
const TEMPLATES: [&str; 4] = ["example", "sample", "template", "dist"];

impl Secrets {
    /// Reads the files in `directory`, and beside whatever `words` name there, up to the root of each project.
    pub fn add_env_files<'a>(&self, directory: &Path, words: impl IntoIterator<Item = &'a str>) {
        let (mut folders, mut found) = (BTreeSet::new(), BTreeSet::new());
        let mut is_named_as_one = false;
        for word in words.into_iter().flat_map(|word| word.splitn(2, '=')).chain(["."]) {
            if let Ok(path) = directory.join(word).canonicalize() {
                folders.extend(up_to_root(if path.is_dir() { &path } else { path.parent().unwrap_or(&path) }));
                found.extend(is_named_as_one.then_some(path));
            }
            is_named_as_one = word.starts_with("--env-file");
        }
        let entries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        found.extend(
            entries.filter(|entry| is_env_file(&entry.file_name().to_string_lossy())).map(|entry| entry.path()),
        );
        // Some password managers put a pipe there, which would block.
        let is_readable = |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE);
        found.iter().filter(is_readable).flat_map(|path| files::read_lossy(path)).for_each(|text| self.add_env(&text));
    }

    fn add_env(&self, text: &str) {
        dotenvy::from_read_iter(text.as_bytes()).flatten().for_each(|(name, value)| self.add_setting(&name, &value));
        // Other loaders take spaces, `$` and `\` as they stand, and Node's ends a value at any `#`.
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        for (name, value) in lines.filter_map(|line| line.trim_start_matches("export ").split_once('=')) {
            let value = value.trim();
            let readings = match value.chars().next() {
                Some(quote @ ('"' | '\'' | '`')) => [value[1..].split(quote).next(), None],
                _ => [value.split(" #").next(), value.split('#').next()],
            };
            readings.into_iter().flatten().for_each(|value| self.add_setting(name.trim(), value.trim()));
        }
    }
}

fn is_env_file(name: &str) -> bool {
    (name.starts_with(".env") || name.ends_with(".env")) && !TEMPLATES.iter().any(|ending| name.ends_with(ending))
}

/// The folder and those above it, as far as its repository's root, or else its outermost manifest.
fn up_to_root(folder: &Path) -> Vec<PathBuf> {
    let chain: Vec<_> = folder.ancestors().collect();
    let repository = chain.iter().position(|folder| folder.join(".git").exists());
    let project = || chain.iter().rposition(|folder| MANIFESTS.iter().any(|name| folder.join(name).exists()));
    chain[..=repository.or_else(project).unwrap_or(0)].iter().map(PathBuf::from).collect()
}
