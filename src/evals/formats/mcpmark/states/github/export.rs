//! An exported repository: `meta.json`, `issues.json`, `pulls.json` and a clone in `repo`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::GitHubError;
use crate::evals::formats::mcpmark::states::Task;
use crate::evals::formats::mcpmark::variables;
use crate::util::files;
use crate::util::text::pattern;

const ROOT: &str = "github_state";
/// MCPMark's own categories, whose exports are named after the repositories that they came from.
const FOLDERS: [(&str, &str); 6] = [
    ("build-your-own-x", "codecrafters-io-build-your-own-x"),
    ("claude-code", "anthropics-claude-code"),
    ("easyr1", "hiyouga-EasyR1"),
    ("harmony", "openai-harmony"),
    ("mcpmark-cicd", "zjwu0522-mcpmark-cicd"),
    ("missing-semester", "missing-semester-missing-semester"),
];

static NAME: LazyLock<Regex> = pattern!(r"^\.*[A-Za-z0-9_-][A-Za-z0-9._-]*$");
static MENTION: LazyLock<Regex> = pattern!(r"(^|[^A-Za-z0-9])@([A-Za-z0-9])");

pub struct Export {
    pub name: String,
    pub default_branch: String,
    pub clone: PathBuf,
    pub issues: Vec<Issue>,
    pub pulls: Vec<Pull>,
}

#[derive(Deserialize)]
struct Meta {
    repo: String,
    default_branch: Option<String>,
}

#[derive(Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub state: Option<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    #[serde(default)]
    pub comments: Vec<Comment>,
}

#[derive(Deserialize)]
pub struct Pull {
    pub title: String,
    pub body: Option<String>,
    pub head: String,
    pub base: String,
    /// Where the clone keeps the branch of a pull request from a fork.
    pub local_branch: Option<String>,
    pub fork_owner: Option<String>,
    pub fork_repo: Option<String>,
    #[serde(default)]
    pub comments: Vec<Comment>,
    #[serde(default)]
    pub review_comments: Vec<Comment>,
}

#[derive(Deserialize)]
pub struct Comment {
    pub user: String,
    pub body: Option<String>,
}

impl Export {
    pub fn read(folder: &Path) -> Result<Self, GitHubError> {
        if !folder.is_dir() {
            return Err(GitHubError::NoExport(folder.to_owned()));
        }
        let meta: Meta = read_json(&folder.join("meta.json"))?;
        if !is_name(&meta.repo) {
            let cause = format!("{:?} cannot name a repository", meta.repo);
            return Err(GitHubError::BadExport { path: folder.join("meta.json"), cause });
        }
        Ok(Self {
            name: meta.repo,
            default_branch: meta.default_branch.unwrap_or_else(|| "main".to_owned()),
            issues: read_list(&folder.join("issues.json"))?,
            pulls: read_list(&folder.join("pulls.json"))?,
            clone: folder.join("repo"),
        })
    }
}

/// Where the task's export is, or should be.
pub fn folder(task: &Task) -> PathBuf {
    let nearest = || task.folder.ancestors().map(|folder| folder.join(ROOT)).find(|root| root.is_dir());
    let root =
        variables::trimmed("GITHUB_STATE_ROOT").map(PathBuf::from).or_else(nearest).unwrap_or_else(|| ROOT.into());
    let own = root.join(&task.category);
    let known = FOLDERS.iter().find(|(name, _)| *name == task.category.replace('_', "-"));
    match known {
        Some((_, folder)) if !own.is_dir() => root.join(folder),
        _ => own,
    }
}

/// As in MCPMark's `mcpmark-cicd`, whose tasks write workflows and watch them run.
pub fn needs_actions(task: &Task) -> bool {
    task.category.ends_with("cicd")
}

/// Whether GitHub keeps this name as it is. Such a name is also one segment of a URL's path.
pub fn is_name(name: &str) -> bool {
    NAME.is_match(name)
}

/// A zero-width space after the `@` keeps the text's look, and GitHub sees no mention.
pub fn without_mentions(text: &str) -> String {
    MENTION.replace_all(text, "$1@\u{200b}$2").into_owned()
}

fn read_list<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, GitHubError> {
    if path.exists() { read_json(path) } else { Ok(Vec::new()) }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, GitHubError> {
    serde_json::from_str(&files::read_text(path)?)
        .map_err(|error| GitHubError::BadExport { path: path.to_owned(), cause: error.to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_and_teams_are_not_mentioned_but_addresses_stay() {
        let text = without_mentions("@a @b,(@org/team) _@c_ me@host.invalid @ 3");
        assert_eq!(text.replace('\u{200b}', "|"), "@|a @|b,(@|org/team) _@|c_ me@host.invalid @ 3");
    }

    #[test]
    fn a_name_cannot_lead_to_another_repository() {
        assert!(["EasyR1", ".github", "a_b-c.rs"].into_iter().all(is_name));
        assert!(!["", "..", "a/b", "a?b", "a b", "a\n"].into_iter().any(is_name));
    }
}
