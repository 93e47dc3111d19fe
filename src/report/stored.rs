//! Reads a JSON report back. The file may come from anyone.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{FORMAT_VERSION, Report};
use crate::util::files::{self, FileError};
use crate::util::text::clip;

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
            Some(_) => {
                let mut report: Self = serde_json::from_str(&text)
                    .map_err(|error| StoredError::NotAReport { path, problem: clip(&error.to_string(), 300) })?;
                report.fill_in_evidence();
                Ok(report)
            }
        }
    }
}
