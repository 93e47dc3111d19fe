//! What is in the server's working directory, which an uncontained tool could overwrite by name alone.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::text::count;

const MOST_ENTRIES: usize = 50_000;
const NAMED_NEWCOMERS: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct Neighbours {
    /// `None` when there is no directory of the user's to look after.
    directory: Option<PathBuf>,
    entries: BTreeSet<String>,
    /// In lower case, with and without their extensions, since a server may add one.
    names: HashSet<String>,
}

fn entries_of(directory: &Path) -> BTreeSet<String> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten().take(MOST_ENTRIES);
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

impl Neighbours {
    /// `directory` is the caller's own when `None`. One in `scratch` is ours to spoil.
    pub fn of(directory: Option<&Path>, scratch: &str) -> Self {
        let directory = Some(directory.unwrap_or(Path::new(".")).to_owned()).filter(|path| !path.starts_with(scratch));
        let entries = directory.as_deref().map(entries_of).unwrap_or_default();
        let spellings =
            entries.iter().flat_map(|name| [Some(name.as_str()), name.rsplit_once('.').map(|(stem, _)| stem)]);
        let names = spellings.flatten().filter(|name| !name.is_empty()).map(str::to_lowercase).collect();
        Self { directory, entries, names }
    }

    /// Whether the text, or its last part if it is a path, names one of them.
    pub fn include(&self, text: &str) -> bool {
        text.rsplit(['/', '\\']).next().is_some_and(|name| self.names.contains(&name.trim().to_lowercase()))
    }

    /// A sentence on what has appeared since, if anything has.
    pub fn report_newcomers(&self) -> Option<String> {
        let now = entries_of(self.directory.as_deref()?);
        let new: Vec<_> = now.difference(&self.entries).map(|name| crate::text::clip(name, 30)).collect();
        let named = new.get(..new.len().min(NAMED_NEWCOMERS)).filter(|named| !named.is_empty())?.join(", ");
        Some(format!(
            "{} appeared in the server's working directory ({named}); --cwd '{{{{fixture}}}}' keeps such files in \
             scratch",
            count(new.len(), "new file")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_known_with_and_without_their_extension_and_newcomers_are_reported() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("Sample.md"), "").unwrap();
        let neighbours = Neighbours::of(Some(folder.path()), "/scratch");
        assert!(neighbours.include("sample") && neighbours.include("a/sample.md") && !neighbours.include("other"));
        assert_eq!(neighbours.report_newcomers(), None);
        std::fs::write(folder.path().join("junk"), "").unwrap();
        assert!(
            neighbours
                .report_newcomers()
                .unwrap()
                .starts_with("1 new file appeared in the server's working directory (junk)")
        );
    }
}
