//! Reads a JSON report back. The file may come from anyone.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{FORMAT_VERSION, Finding, RecordedCall, Report, ToolReport};
use crate::files::{self, FileError};
use crate::text::clip;

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} is not JSON: {source}", path.display())]
    NotJson { path: PathBuf, source: serde_json::Error },
    #[error("{} is not a report of mcp-audit: {problem}; an audit writes one with --json", path.display())]
    NotAReport { path: PathBuf, problem: String },
    #[error("{} has format_version {version}, and this mcp-audit reads up to {FORMAT_VERSION}; update mcp-audit", path.display())]
    Newer { path: PathBuf, version: u64 },
}

impl Report {
    pub fn read(path: &Path) -> Result<Self, StoredError> {
        let (text, path) = (files::read_text(path)?, path.to_owned());
        let version = match serde_json::from_str::<Value>(&text) {
            Ok(document) => document["format_version"].as_u64(),
            Err(source) => return Err(StoredError::NotJson { path, source }),
        };
        match version {
            None => Err(StoredError::NotAReport { path, problem: "it has no `format_version` number".to_owned() }),
            Some(version) if version > FORMAT_VERSION.into() => Err(StoredError::Newer { path, version }),
            // Parsed from the text again, so that an error has a line number.
            Some(_) => serde_json::from_str(&text)
                .map_err(|error| StoredError::NotAReport { path, problem: clip(&error.to_string(), 300) }),
        }
    }

    /// Tools, then prompts, then resources.
    pub fn offerings(&self) -> impl Iterator<Item = &ToolReport> {
        self.tools.iter().chain(&self.prompts).chain(&self.resources)
    }
}

impl Finding {
    /// The blamed call, if there is one.
    pub fn call(&self) -> Option<RecordedCall> {
        Some(RecordedCall { tool: self.called.clone()?, arguments: self.arguments.clone() })
    }
}

/// A stored string such as `{{1:$.id}}`.
#[derive(Debug, PartialEq, Eq)]
pub struct Capture<'a> {
    /// Which call of the sequence gave the value, from 0.
    pub call: usize,
    pub locator: &'a str,
}

impl<'a> Capture<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (number, locator) = text.strip_prefix("{{")?.strip_suffix("}}")?.split_once(':')?;
        Some(Self { call: number.parse::<usize>().ok()?.checked_sub(1)?, locator })
    }
}
