//! The `results` folder: `list.json`, and a file in `servers` for each audit. A site is built from it alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::{FORMAT_VERSION, Record};
use super::roster::{Listing, Roster, slug};
use crate::util::files::{self, FileError};
use crate::util::text::clip;

const RESULTS: &str = "results";
const ROSTER: &str = "list.json";
const RECORDS: &str = "servers";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} holds no scorecard results: there is no {RESULTS}/{ROSTER}", .0.display())]
    Absent(PathBuf),
    #[error("{} is not a stored result of mcp-audit: {problem}", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{} has format_version {version}, and this mcp-audit reads up to {FORMAT_VERSION}; update mcp-audit", path.display())]
    Newer { path: PathBuf, version: u32 },
    #[error("{} and {} cannot be merged: {reason}", first.display(), second.display())]
    Conflict { first: PathBuf, second: PathBuf, reason: String },
}

pub struct Store {
    folder: PathBuf,
    pub roster: Roster,
    /// By name. Those of servers that have left the list stay, in case they return.
    pub(super) records: BTreeMap<String, Record>,
}

impl Store {
    /// The results under a site's folder, or none yet. A damaged one is left out, with a warning.
    pub fn open(site: &Path, warnings: &mut Vec<StoreError>) -> Result<Self, StoreError> {
        let folder = site.join(RESULTS);
        let roster = if folder.join(ROSTER).exists() { read(&folder.join(ROSTER))? } else { Roster::default() };
        let mut records = BTreeMap::new();
        let paths = files::children(&folder.join(RECORDS)).into_iter();
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")) {
            match read::<Record>(&path) {
                Ok(record) if path.file_stem() == Some(slug(&record.name).as_ref()) => {
                    records.insert(record.name.clone(), record);
                }
                Ok(_) => warnings.push(StoreError::Damaged { path, problem: "it is another server's".to_owned() }),
                Err(error @ StoreError::Damaged { .. }) => warnings.push(error),
                Err(error) => return Err(error),
            }
        }
        Ok(Self { folder, roster, records })
    }

    /// Results that must be there, given as a site's folder or as the `results` in it.
    pub fn read(folder: &Path, warnings: &mut Vec<StoreError>) -> Result<Self, StoreError> {
        let above = if folder.ends_with(RESULTS) { folder.parent() } else { None };
        let site = [folder].into_iter().chain(above).find(|site| site.join(RESULTS).join(ROSTER).exists());
        Self::open(site.ok_or_else(|| StoreError::Absent(folder.to_owned()))?, warnings)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Each server of the list, with its result if this run has one.
    pub fn rows(&self) -> impl Iterator<Item = (&Listing, Option<&Record>)> {
        self.roster.servers.iter().map(|listing| (listing, self.current(&listing.name, &listing.key)))
    }

    pub(super) fn current(&self, name: &str, key: &str) -> Option<&Record> {
        self.records.get(name).filter(|record| record.key == key && !self.roster.outdated.contains(&record.id()))
    }

    /// Every server that is listed or has a result.
    pub fn names(&self) -> BTreeSet<String> {
        self.roster.servers.iter().map(|listing| &listing.name).chain(self.records.keys()).cloned().collect()
    }

    pub(super) fn put(&mut self, record: Record) -> Result<(), FileError> {
        write(&self.folder.join(RECORDS).join(slug(&record.name) + ".json"), &record)?;
        self.records.insert(record.name.clone(), record);
        Ok(())
    }

    pub(super) fn save_roster(&mut self) -> Result<(), FileError> {
        let stored: BTreeSet<_> = self.records.values().map(Record::id).collect();
        self.roster.outdated.retain(|id| stored.contains(id));
        write(&self.folder.join(ROSTER), &self.roster)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, StoreError> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let text = files::read_text(path)?;
    let damaged = |error: serde_json::Error| StoreError::Damaged {
        path: path.to_owned(),
        problem: clip(&error.to_string(), 300),
    };
    match serde_json::from_str::<Versioned>(&text).map_err(damaged)?.format_version {
        version if version > FORMAT_VERSION => Err(StoreError::Newer { path: path.to_owned(), version }),
        _ => serde_json::from_str(&text).map_err(damaged),
    }
}

/// On one line, and only if it differs.
fn write(path: &Path, content: &impl Serialize) -> Result<(), FileError> {
    let text =
        serde_json::to_string(content).map_err(|error| FileError::Write { path: path.into(), source: error.into() })?;
    let text = text + "\n";
    if std::fs::read(path).is_ok_and(|stored| stored == text.as_bytes()) {
        return Ok(());
    }
    files::check_writable(path)?;
    files::write_whole(path, &text)
}
