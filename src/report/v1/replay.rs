//! What `replay --json` writes.

use serde::Serialize;

use super::Severity;

#[derive(Serialize)]
pub struct Replay {
    pub format_version: u32,
    pub contained: bool,
    pub findings: Vec<Replayed>,
    pub notices: Vec<String>,
}

#[derive(Serialize)]
pub struct Replayed {
    pub id: String,
    pub rule: String,
    pub severity: Severity,
    pub tool: Option<String>,
    pub tools: Vec<String>,
    pub called: Option<String>,
    /// As the report has it.
    pub message: String,
    pub status: Status,
    /// What was seen this time, or what stood in the way.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Fixed,
    StillFailing,
    CouldNotRun,
}
