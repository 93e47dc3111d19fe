//! Keeps the folders of the auditing machine, and so its user's name, out of results that are to be published.

use std::cmp::Reverse;
use std::path::Path;
use std::process::Command;

/// Folders, the longest first, and the names that stand for them.
pub struct Aliases(Vec<(String, String)>);

impl Aliases {
    /// For each folder that the audit's variables name, for its working folder, and for our own home and directory.
    pub fn of(audit: &Command) -> Self {
        let (home, directory) = (std::env::home_dir(), std::env::current_dir().ok());
        let variables = audit.get_envs().filter_map(|(name, value)| Some((Path::new(value?), name.to_str()?)));
        let variables = variables.filter(|(path, _)| path.is_dir()).map(|(path, name)| (path, format!("${name}")));
        let others = [(audit.get_current_dir(), "$PWD"), (home.as_deref(), "~"), (directory.as_deref(), ".")];
        let others = others.into_iter().filter_map(|(path, name)| Some((path?, name.to_owned())));
        let mut aliases = Vec::new();
        for (path, name) in variables.chain(others).filter(|(path, _)| path.is_absolute() && path.parent().is_some()) {
            // A server may print either form.
            for form in [path.components().collect()].into_iter().chain(path.canonicalize()) {
                aliases.push((form.to_string_lossy().into_owned(), name.clone()));
            }
        }
        aliases.sort_by_key(|(folder, _)| Reverse(folder.len()));
        Self(aliases)
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (folder, name)| replace_folder(&text, folder, name))
    }
}

/// `/root` is not in `/rooted`, nor in `/srv/root`.
fn replace_folder(text: &str, folder: &str, name: &str) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(folder) {
        let (before, after) = (&text[..start], &text[start + folder.len()..]);
        // A JSON string inside the text may have an escaped line break just ahead.
        let starts = !before.ends_with(|last| is_in_name(last) || last == '}') || before.ends_with("\\n");
        if starts && !after.starts_with(is_in_name) {
            replaced.extend([&text[copied..start], name]);
            copied = start + folder.len();
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_go_by_the_names_of_their_variables() {
        let folder = tempfile::tempdir().unwrap();
        let (root, cache) = (folder.path().display(), folder.path().join("cache"));
        std::fs::create_dir(&cache).unwrap();
        let mut audit = Command::new("audit");
        audit.current_dir(folder.path()).env("UV_CACHE_DIR", &cache).env("LANG", "C").env("PIP_PREFIX", "/");
        let text = format!("File \"{root}/cache/a.py\" in C: open '{root}/cached/b' or /c");
        assert_eq!(Aliases::of(&audit).apply(&text), "File \"$UV_CACHE_DIR/a.py\" in C: open '$PWD/cached/b' or /c");
    }

    #[test]
    fn only_a_whole_folder_is_replaced() {
        let text = r"file:///root/a\n/root /rooted /srv/root {{fixture}}/root";
        assert_eq!(replace_folder(text, "/root", "~"), r"file://~/a\n~ /rooted /srv/root {{fixture}}/root");
    }
}
