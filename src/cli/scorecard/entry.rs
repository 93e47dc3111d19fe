//! One server of the list, and what may be published about it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::roster::AUDITOR_VERSION;
use super::roster::Listing;
use super::variables;
use crate::protocol::target::{CommandLine, Target, with_flags};
use crate::util::secrets::{Piece, Secrets, Variables};
use crate::util::text::{pattern, stable_hash};

const PACKAGE_RUNNERS: &[&str] = &["npx", "npm", "bunx", "pnpm", "pnpx", "yarn", "uvx", "uv", "pipx"];

/// As written: its text may hold `${VAR}`.
#[derive(Debug, Clone)]
pub struct Entry {
    pub name: String,
    pub server: Server,
    pub version: Option<String>,
    pub homepage: Option<String>,
    pub env: BTreeMap<String, String>,
    pub flags: Vec<String>,
    pub seed: u64,
    pub time_limit: Duration,
}

#[derive(Debug, Clone)]
pub enum Server {
    /// Never empty.
    Command(Vec<String>),
    Url(String),
}

impl Server {
    /// The value of `--server`.
    pub fn line(&self) -> String {
        match self {
            Self::Command(words) => shell_words::join(words),
            Self::Url(url) => url.clone(),
        }
    }

    pub fn words(&self) -> &[String] {
        match self {
            Self::Command(words) => words,
            Self::Url(url) => std::slice::from_ref(url),
        }
    }
}

impl Entry {
    /// The words after `mcp-audit` that audit this server.
    pub fn arguments(&self) -> Vec<String> {
        let variables = self.env.iter().flat_map(|(name, value)| ["--env".to_owned(), format!("{name}={value}")]);
        let start = ["--server".to_owned(), self.server.line(), "--seed".to_owned(), self.seed.to_string()];
        start.into_iter().chain(variables).chain(self.flags.iter().cloned()).collect()
    }

    /// Stands for all that decides the result.
    pub fn key(&self) -> String {
        let arguments = self.arguments();
        let versions = [AUDITOR_VERSION, self.version.as_deref().unwrap_or_default()];
        let parts: Vec<_> = versions.into_iter().chain(arguments.iter().map(String::as_str)).collect();
        format!("{:016x}", stable_hash(&parts))
    }

    pub fn pinned_version(&self) -> Option<String> {
        self.version.clone().or_else(|| pin(self.server.words()))
    }

    pub fn listing(&self) -> Listing {
        let secrets = self.written_secrets();
        let mut named = Variables::new(&secrets);
        let mut shown = |(flag, word): (&str, &str)| match word.split_once('=') {
            Some((name, value)) if flag == "--env" && variables::names(value).next().is_none() => {
                format!("{name}={}", Piece::join(&named.of_variable(name, value)))
            }
            _ => Piece::join(&named.split(word)),
        };
        let words: Vec<_> = with_flags(&self.arguments()).map(|word| variables::for_shell(&shown(word))).collect();
        Listing {
            name: self.name.clone(),
            key: self.key(),
            version: self.pinned_version(),
            homepage: self.homepage.clone(),
            seed: self.seed,
            command: format!("mcp-audit {}", words.join(" ")),
        }
    }

    /// Credentials that stand in the list itself. The name of a variable is not one.
    fn written_secrets(&self) -> Secrets {
        let secrets = Secrets::default();
        let literal = |text: &String| variables::expand(text, |_| String::new());
        let environment = self.env.iter().map(|(name, value)| (name.clone(), literal(value))).collect();
        let words = self.server.words().iter().chain(&self.flags);
        // What is left of `Authorization: Bearer ${TOKEN}` would pass for the token.
        let is_header = |word: &String| variables::names(word).next().is_some() && !word.contains("://");
        let arguments = words.map(|word| if is_header(word) { String::new() } else { literal(word) }).collect();
        secrets.add_target(&Target::Command(CommandLine { arguments, environment, ..CommandLine::default() }));
        secrets
    }
}

/// The exact version of the package that a runner such as `npx` or `uvx` is given.
fn pin(words: &[String]) -> Option<String> {
    static PINNED: LazyLock<Regex> =
        pattern!(r"^(?:--(?:from|package|spec)=)?@?\w[\w./-]*(?:\[[\w,-]*\])?(?:@|==)v?(\d+\.\d[\w.+-]*)$");
    let is_runner =
        |word: &String| PACKAGE_RUNNERS.iter().any(|name| Path::new(word).file_stem() == Some(name.as_ref()));
    let pairs = words[words.iter().position(is_runner)?..].windows(2);
    let mut candidates = pairs.filter(|pair| !["--with", "-w", "--python"].contains(&pair[0].as_str()));
    candidates.find_map(|pair| Some(PINNED.captures(&pair[1])?[1].to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pin_is_that_of_the_package_that_runs() {
        for (line, version) in [
            ("npx -y @scope/server@2025.11.25 {{fixture}}", Some("2025.11.25")),
            ("env A=1 /usr/bin/npx --package=server@1.0.0-rc.1 serve", Some("1.0.0-rc.1")),
            ("uvx --with mcp==1.9.0 --from server[cli]==0.6 serve", Some("0.6")),
            ("uvx server@0.3.1", Some("0.3.1")),
            ("npx server@latest", None),
            ("npx server@2", None),
            ("ssh me@10.0.0.1 server", None),
        ] {
            assert_eq!(pin(&shell_words::split(line).unwrap()).as_deref(), version, "{line}");
        }
    }
}
