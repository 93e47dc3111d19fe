//! Reads YAML, and so JSON, as the Go and Node tools whose files we run do, but with lines in every complaint.
//!
//! A string field takes any scalar as it was written, a key may be in any letter case, a key with no value is absent,
//! and an unknown key is a warning that names the nearest known one. A serde library cannot tell us those, so
//! `saphyr-parser`'s events go into a tree of our own that serde then reads.

mod read;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use tree::{Kind, Node, Room, WEIGHT_LIMIT};

use crate::util::files::{self, FileError};

/// For one file. Each takes a search for the nearest key, and nobody reads more.
const MOST_WARNINGS: usize = 50;

/// What is wrong with a user's file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Content(#[from] Problem),
}

pub struct Document {
    pub path: PathBuf,
    pub root: Node,
    /// About how much memory it takes with its aliases written out.
    pub weight: usize,
}

/// A value with the line that it starts on.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename = "$located")]
pub struct Located<T> {
    pub line: usize,
    pub value: T,
}

impl Problem {
    pub fn new(path: &Path, line: impl Into<Option<usize>>, cause: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line: line.into(), cause: cause.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(out, "{}{line}: {}", self.path.display(), self.cause)
    }
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Ok(Self::parse(path, &files::read_text(path)?)?)
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        Self::parse_within(path, text, Room::Usual)
    }

    pub fn parse_within(path: &Path, text: &str, room: Room) -> Result<Self, Problem> {
        let (root, weight) = tree::parse(text, room).map_err(|flaw| Problem::new(path, flaw.line, flaw.cause))?;
        Ok(Self { path: path.to_owned(), root, weight })
    }

    /// Whether the top level has this key, in any letter case.
    pub fn has(&self, key: &str) -> bool {
        self.root.get(key).is_some()
    }

    /// Adds a warning for each unknown key. `flatten` and `untagged` would hide those, and scalars as written:
    /// take a [`Node`] for a value of several shapes, and give it to [`Self::decode_part`].
    pub fn decode<T: DeserializeOwned>(&self, warnings: &mut Vec<Problem>) -> Result<T, Problem> {
        self.decode_part(&self.root, warnings)
    }

    pub fn decode_part<T: DeserializeOwned>(&self, node: &Node, warnings: &mut Vec<Problem>) -> Result<T, Problem> {
        let given = warnings.iter().rev().take(MOST_WARNINGS).filter(|warning| warning.path == self.path).count();
        let (decoded, unknown) = read::decode(node, MOST_WARNINGS - given);
        warnings.extend(unknown.into_iter().map(|flaw| self.problem(flaw.line, flaw.cause)));
        decoded.map_err(|flaw| self.problem(flaw.line, flaw.cause))
    }

    pub fn problem(&self, line: impl Into<Option<usize>>, cause: impl Into<String>) -> Problem {
        Problem::new(&self.path, line, cause)
    }
}

/// A [`Problem`] before its file is known.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
struct Flaw {
    line: Option<usize>,
    cause: String,
}

impl Flaw {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }
}
