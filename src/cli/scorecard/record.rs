//! The stored result of one audit.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::entry::Entry;
use crate::report::{Report, Severity};
use crate::util::text::stable_hash;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub format_version: u32,
    pub name: String,
    /// The key of the entry that was audited.
    pub key: String,
    /// The pinned version, else the server's own word for it.
    pub version: String,
    /// RFC 3339 in UTC, of fixed length, so that it sorts as text.
    pub finished: String,
    pub time_limit_ms: u64,
    pub unscored: Option<Unscored>,
    pub previous: Option<Snapshot>,
    /// Beside `unscored`, what little was found.
    pub report: Option<Report>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unscored {
    pub cause: Cause,
    /// Its first line stands alone.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NoLaunch,
    NoConnection,
    Credentials,
    UnsetVariable,
    TestedNothing,
    LowReach,
    OutOfTime,
    BadEntry,
    BrokeOff,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub finished: String,
    pub version: String,
    pub score: Option<u8>,
    pub faults: Vec<Fault>,
}

/// An error or a warning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub id: String,
    pub rule: String,
    pub severity: Severity,
    pub tool: Option<String>,
}

impl Cause {
    pub fn title(self) -> &'static str {
        match self {
            Self::NoLaunch => "Did not start",
            Self::NoConnection => "No connection",
            Self::Credentials | Self::UnsetVariable => "Needs credentials",
            Self::TestedNothing => "Nothing was tested",
            Self::LowReach => "Too few tools reached",
            Self::OutOfTime => "Out of time",
            Self::BadEntry => "Faulty entry in the list",
            Self::BrokeOff => "The audit broke off",
        }
    }
}

impl Unscored {
    pub fn headline(&self) -> &str {
        self.detail.lines().next().unwrap_or_default()
    }
}

impl Record {
    pub(super) fn new(entry: &Entry, unscored: Option<Unscored>, report: Option<Report>) -> Self {
        let own_version = || report.as_ref().map(|report| report.server.version.clone());
        Self {
            format_version: FORMAT_VERSION,
            name: entry.name.clone(),
            key: entry.key(),
            version: entry.pinned_version().or_else(own_version).unwrap_or_default(),
            finished: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            time_limit_ms: entry.time_limit.as_millis() as u64,
            unscored,
            previous: None,
            report,
        }
    }

    /// Tells this audit from every other, and stays the same in a copy.
    pub(super) fn id(&self) -> String {
        format!("{:016x}", stable_hash(&[&self.name, &self.key, &self.finished]))
    }

    /// The report, if its score counts.
    pub fn scored(&self) -> Option<&Report> {
        self.report.as_ref().filter(|report| self.unscored.is_none() && report.score.is_some())
    }

    pub fn score(&self) -> Option<u8> {
        self.scored()?.score
    }

    /// Whether what kept the server from a score may be gone, though the entry's key is the same.
    pub(super) fn deserves_another_try(&self, time_limit: Duration) -> bool {
        match self.unscored.as_ref().map(|unscored| unscored.cause) {
            Some(Cause::UnsetVariable | Cause::BadEntry) => true,
            Some(Cause::OutOfTime) => time_limit.as_millis() > self.time_limit_ms.into(),
            _ => false,
        }
    }
}
