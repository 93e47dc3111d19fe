//! Where in the repository a finding belongs: at its tool's definition, or else where the server is made.

mod sources;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::report::{Finding, Report, readable_name};
use crate::util::files;
use crate::util::text::pattern;
use sources::Role;

const MOST_NAMES: usize = 1000;
const LONGEST_NAME: usize = 200;
const MENTIONS_PER_FILE: usize = 2000;
/// How far before a name its decorator or registering call may be, in bytes.
const LEAD: usize = 400;
const MANIFESTS: &[&str] = &["package.json", "pyproject.toml", "Cargo.toml", "go.mod", "pom.xml", "server.json"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// From the repository's root, with forward slashes.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// In UTF-16 units from 1, as SARIF counts them.
    pub columns: Range<usize>,
}

/// How a name is used, the least telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Quoted,
    Declared,
    Named,
    Registered,
}

pub struct Locations {
    /// The searched folder's own path in the repository.
    prefix: PathBuf,
    definitions: HashMap<String, Location>,
    server: Location,
}

impl Locations {
    pub fn in_working_directory(report: &Report) -> Self {
        Self::search(report, &std::env::current_dir().unwrap_or_default())
    }

    fn search(report: &Report, folder: &Path) -> Self {
        static SERVER: LazyLock<Regex> = pattern!(
            r"\b(?:(?:FastMCP|(?:New|Add)?(?:Mcp|MCP)Server|mcp\.NewServer|new Server|McpServer\.a?sync) ?\(|ServerHandler for\b)|= Server\("
        );
        let root = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
        let prefix = folder.strip_prefix(root).unwrap_or(Path::new("")).to_owned();
        let sources = if report.findings.is_empty() { Vec::new() } else { sources::under(folder) };
        let names = any_name(report);
        let (mut best, mut servers) = (HashMap::new(), Vec::new());
        for (path, role) in sources {
            // An earlier report names every tool too.
            let text =
                files::read_lossy(&folder.join(&path)).ok().filter(|text| !text.contains("\"auditor_version\":"));
            let Some(text) = text else { continue };
            let locate = |span| Location::new(&prefix.join(&path), &text, span);
            let uses = names.as_ref().map(|names| best_uses(names, &text)).unwrap_or_default();
            // Of several servers in one repository, ours is the one that has the most of the names.
            let known = uses.len();
            servers.extend(SERVER.find(&text).map(|made| ((role, known), locate(made.range()))));
            for (name, (how, span)) in uses.into_iter().filter(|(_, (how, _))| role == Role::Code || *how > Use::Quoted)
            {
                let rank = (role > Role::Aside, how, role, known);
                if best.get(name).is_none_or(|(other, _)| rank > *other) {
                    best.insert(name.to_owned(), (rank, locate(span)));
                }
            }
        }
        let manifest = MANIFESTS.iter().find(|name| folder.join(name).is_file()).unwrap_or(&"README.md");
        let server = servers.into_iter().min_by_key(|(rank, _)| Reverse(*rank)).map(|(_, location)| location);
        Self {
            server: server.unwrap_or_else(|| Location::new(&prefix.join(manifest), "", 0..0)),
            definitions: best.into_iter().map(|(name, (_, location))| (name, location)).collect(),
            prefix,
        }
    }

    pub fn of(&self, finding: &Finding) -> &Location {
        // A finding that many tools show has a cause that they share.
        let called = if finding.tools.len() < 2 { finding.called.as_ref() } else { None };
        let subject = finding.tool.as_ref().or(called);
        subject.and_then(|name| self.definitions.get(bare(name))).unwrap_or(&self.server)
    }

    /// The repository's path for a file that was named from the working directory; `None` if it is not below it.
    pub fn path_of(&self, file: &str) -> Option<String> {
        let (file, here) = (Path::new(file).canonicalize().ok()?, Path::new(".").canonicalize().ok()?);
        if !file.is_file() {
            return None;
        }
        Some(slashed(&self.prefix.join(file.strip_prefix(here).ok()?)))
    }
}

impl Location {
    fn new(path: &Path, text: &str, span: Range<usize>) -> Self {
        let before = &text[..span.start];
        let start = before.rsplit('\n').next().unwrap_or_default().encode_utf16().count() + 1;
        let columns = start..start + text[span].encode_utf16().count().max(1);
        Self { path: slashed(path), line: before.matches('\n').count() + 1, columns }
    }
}

fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// As the source spells it.
fn bare(name: &str) -> &str {
    readable_name(name).unwrap_or(name)
}

fn any_name(report: &Report) -> Option<Regex> {
    let blamed = report.findings.iter().filter_map(|finding| finding.tool.as_ref());
    let all = blamed.chain(report.items().map(|tool| &tool.name)).map(|name| bare(name));
    let mut names: Vec<_> = all.filter(|name| (1..=LONGEST_NAME).contains(&name.len())).take(MOST_NAMES).collect();
    // The first that matches wins, and `get` must not hide `get_user`.
    names.sort_by_key(|name| Reverse(name.len()));
    let alternatives: Vec<_> = names.into_iter().map(regex::escape).collect();
    if alternatives.is_empty() { None } else { Regex::new(&alternatives.join("|")).ok() }
}

/// The most telling use of each name in one file.
fn best_uses<'a>(names: &Regex, text: &'a str) -> HashMap<&'a str, (Use, Range<usize>)> {
    let mut uses = HashMap::new();
    for mention in names.find_iter(text).take(MENTIONS_PER_FILE) {
        let before = &text[text.ceil_char_boundary(mention.start().saturating_sub(LEAD))..mention.start()];
        if let Some(how) = classify(before, &text[mention.end()..])
            && uses.get(mention.as_str()).is_none_or(|(other, _)| how > *other)
        {
            uses.insert(mention.as_str(), (how, mention.range()));
        }
    }
    uses
}

fn classify(before: &str, after: &str) -> Option<Use> {
    static REGISTERING: LazyLock<Regex> = pattern!(
        r#"(?i-u)(?:\b|_|add|register|new|define|server)(?:tool|prompt|resource)(?:::new)?[(\[{\s]+(?:name\s*[:=]\s*)?["'`]$"#
    );
    static NAMING: LazyLock<Regex> = pattern!(r#"(?i-u)\b(?:name|operationId|uri|uriTemplate)["']?\s*[:=]\s*["'`]?$"#);
    static FUNCTION: LazyLock<Regex> = pattern!(r"(?-u:\b)(?:def|fn|fun|func|function) $");
    static DECORATED: LazyLock<Regex> =
        pattern!(r"(?:@[A-Za-z_.]*|#\[)(?:tool|prompt|resource)(?:[^\n]*\n[ \t]*[^\s])*?[^\n]*$");
    let is_quoted = ['"', '\'', '`'].into_iter().any(|quote| before.ends_with(quote) && after.starts_with(quote));
    if is_quoted && REGISTERING.is_match(before) {
        Some(Use::Registered)
    } else if (is_quoted || after.starts_with('\n')) && NAMING.is_match(before) {
        Some(Use::Named)
    } else if after.starts_with(['(', '<']) && FUNCTION.is_match(before) {
        Some(if DECORATED.is_match(before) { Use::Registered } else { Use::Declared })
    } else if is_quoted {
        Some(if before[..before.len() - 1].ends_with(" = ") { Use::Declared } else { Use::Quoted })
    } else {
        None
    }
}

#[cfg(test)]
mod tests;
