//! The list as it is stored beside the results: all that a site needs of it, and no secret.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize};

use crate::protocol::target::web_url;
use crate::util::text::{head, pattern, stable_hash};

pub const AUDITOR_VERSION: &str = env!("CARGO_PKG_VERSION");
const SLUG_LENGTH: usize = 60;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Roster {
    pub format_version: u32,
    pub auditor_version: String,
    pub title: String,
    /// How many shards the list was split into.
    pub shards: Option<NonZeroU32>,
    /// The whole list, also in a shard.
    pub servers: Vec<Listing>,
    /// The ids of results that belong to an earlier run, and are kept to compare with.
    pub outdated: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub key: String,
    pub version: Option<String>,
    #[serde(deserialize_with = "safe_link")]
    pub homepage: Option<String>,
    pub seed: u64,
    /// Reproduces the audit.
    pub command: String,
}

/// Stored results may come from anyone.
fn safe_link<'de, D: Deserializer<'de>>(stored: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(stored)?.as_deref().and_then(web_url).map(String::from))
}

/// A name for files and URLs on any system. It depends on nothing else, so a badge keeps its address.
pub fn slug(name: &str) -> String {
    static PLAIN: LazyLock<Regex> = pattern!(r"^[a-z0-9]+([_-][a-z0-9]+)*$");
    static DEVICE: LazyLock<Regex> = pattern!(r"^(con|prn|aux|nul|(com|lpt)\d)$");
    if name.len() <= SLUG_LENGTH && PLAIN.is_match(name) && !DEVICE.is_match(name) {
        return name.to_owned();
    }
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = if words.is_empty() { "server".to_owned() } else { words.join("-").to_lowercase() };
    // No plain name has two hyphens in a row.
    format!("{}--{:010x}", head(&stem, SLUG_LENGTH), stable_hash(&[name]) >> 24)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: NonZeroU32,
}

impl Shard {
    /// By the name alone, so that a server stays with its earlier results as the list grows.
    pub fn of(name: &str, count: NonZeroU32) -> Self {
        Self { index: (stable_hash(&[name]) % u64::from(count.get())) as u32 + 1, count }
    }

    pub fn holds(self, name: &str) -> bool {
        Self::of(name, self.count) == self
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(index, count): (&str, &str)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? });
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count.get()).contains(&shard.index));
        shard.ok_or("give I/N with I from 1 to N, such as 1/4")
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_safe_and_differ_even_where_letter_case_does_not_count() {
        let long = "a".repeat(200);
        let names = ["git", "Git", "../git", "git.json", "nul", "天気", "時計", "..", &long];
        let slugs: BTreeSet<_> = names.map(slug).into();
        assert_eq!(slugs.len(), names.len());
        assert!(slugs.contains("git") && !slugs.contains("nul"));
        let safe = Regex::new("^[a-z][a-z0-9-]{1,80}$").unwrap();
        assert!(slugs.iter().all(|slug| safe.is_match(slug)), "{slugs:?}");
    }
}
