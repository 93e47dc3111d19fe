//! The conformance section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Conformance {
    /// Null when the report's own score is.
    pub score: Option<u8>,
    /// Every check, on the revision that is scored.
    pub checks: Vec<CheckResult>,
    /// Every known revision, the oldest first.
    pub revisions: Vec<RevisionResult>,
    /// What a server of an earlier revision must change to speak the newest.
    pub upgrade: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub id: String,
    pub level: Level,
    pub status: CheckStatus,
    /// Why it failed or does not apply.
    pub reason: Option<String>,
    /// The rule whose finding reports this failure, if another does.
    pub reported_as: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    Must,
    Should,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Passed,
    Failed,
    NotApplicable,
}

/// One row of the revision-by-result matrix.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RevisionResult {
    pub revision: String,
    pub support: Support,
    /// Ids of checks; the others did not apply.
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// Those of `failed` that a plain server on the same SDK fails too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_by_sdk: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Support {
    /// The revision that counts.
    Scored,
    Spoken,
    NotSpoken,
    NotTried,
}
