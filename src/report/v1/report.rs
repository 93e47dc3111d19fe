//! The report as a whole, and its tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Baseline, Conformance, Evals, Finding, Grade, Load, RecordedCall};

/// The result of one run of mcp-audit.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format_version: u32,
    /// The version of mcp-audit that wrote the report.
    pub auditor_version: String,
    /// How the findings' ids were made. Under 0, a shared cause had a finding for each tool, and unlike crashes could
    /// share one.
    #[serde(default)]
    pub id_version: u32,
    pub server: ServerInfo,
    pub seed: u64,
    /// From 0 to 100; null under `--min-reach`, if the server wanted credentials, or if no eval ran to a verdict.
    pub score: Option<u8>,
    pub grade: Option<Grade>,
    /// The verdict of the gate, under the flags of the run.
    pub gate: Option<Passed>,
    /// Null unless the robustness section ran.
    #[serde(default)]
    pub reach: Option<Reach>,
    /// The server wanted credentials, so only the checks that need none ran. Older reports lack it.
    #[serde(default)]
    pub locked_out: Option<bool>,
    /// Whether the server ran in the sandbox.
    pub contained: bool,
    pub tools: Vec<ToolReport>,
    /// Named `prompt:NAME`.
    pub prompts: Vec<ToolReport>,
    /// Resources and templates, named `resource:URI`.
    pub resources: Vec<ToolReport>,
    pub findings: Vec<Finding>,
    /// Findings that `--ignore` took out of the score and the gate.
    pub ignored: Vec<Finding>,
    pub sections: Sections,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// What limited the run, or otherwise bears on how to read it.
    pub notices: Vec<String>,
    /// The run was stopped by a signal, and holds what was found until then.
    pub interrupted: bool,
    /// Tools were to be called, none was, and no error was found.
    pub tested_nothing: bool,
    /// A saved list of tools was linted, so `seed` and the server's `transport` mean nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub saved_list: bool,
    pub duration_ms: u64,
}

/// Empty for evals that need no server.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ServerInfo {
    pub name: String,
    pub version: String,
    pub protocol_version: String,
    pub transport: Transport,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    Stdio,
    /// Streamable HTTP
    Http,
    /// The older HTTP+SSE
    Sse,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", content = "reason")]
pub enum Passed {
    #[serde(rename = "passed")]
    Yes,
    /// With the reason.
    #[serde(rename = "failed")]
    No(String),
    /// Too little could be tested to say, for this reason.
    #[serde(rename = "undecided")]
    Undecided(String),
}

/// What the robustness section had to reach.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    /// `--min-reach`, in percent of the selected tools.
    pub minimum: u8,
    /// What `--tool` and `--skip-tool` left out. All else is selected, also what the call policy skipped.
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ToolReport {
    pub name: String,
    /// Every call, repeats and shrinking included.
    pub calls: usize,
    /// Replies judged real successes; an unflagged error is not one.
    pub successes: usize,
    pub status: ToolStatus,
    /// Why the tool was not reached or was skipped, and what to do about it.
    pub reason: Option<String>,
    /// Calls that end in a success of this tool.
    pub example: Vec<RecordedCall>,
    /// For a later run to compare with; absent if they are very large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schemas: Option<Schemas>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ToolStatus {
    Audited,
    /// Called, but never with success.
    NotReached,
    Skipped,
}

/// A tool's `inputSchema` and `outputSchema`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Schemas {
    pub input: Value,
    /// Null if the tool declares none.
    pub output: Value,
}

/// A section that did not run is null, and so is robustness under `--min-reach`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Sections {
    pub robustness: Option<Section>,
    pub conformance: Option<Conformance>,
    pub compatibility: Option<Section>,
    pub evals: Option<Evals>,
    pub load: Option<Load>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    pub score: u8,
}
