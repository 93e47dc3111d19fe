//! One fault, with the calls that show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Made from the rule, the tool and the cause alone.
    pub id: String,
    pub rule: String,
    pub section: Area,
    pub severity: Severity,
    /// Null for the server as a whole.
    pub tool: Option<String>,
    pub message: String,
    /// The tool that `arguments` were sent to; null if no call is involved.
    pub called: Option<String>,
    /// The shrunk input; null if the call had none.
    pub arguments: Option<Value>,
    /// The calls that must come first.
    pub before: Vec<RecordedCall>,
    /// For `read-only-mutates` and `concurrency`, the read that shows the fault.
    pub witness: Option<RecordedCall>,
    pub evidence: Evidence,
    /// Plainly seen, but it did not repeat.
    pub intermittent: bool,
    /// It showed in a load run, so one call may not show it.
    pub under_load: bool,
    /// It takes input that breaks the schema, or is huge, unprintable or made to be costly.
    #[serde(default)]
    pub extreme: bool,
    /// Set if a plain server on the same SDK or framework does this too. It then costs nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<Sdk>,
    /// Every tool that shows the cause, if several do.
    pub tools: Vec<String>,
    /// Under `--baseline`, how it stands to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_state: Option<BaselineState>,
    /// For an ignored finding, the reason that the settings give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored_because: Option<String>,
}

/// The SDK or framework that a finding comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sdk {
    pub name: String,
    /// The first version without the fault, if there is one.
    pub fixed_in: Option<String>,
}

/// A call as it is stored. Strings may hold `{{fixture}}` or `{{decoy}}`, or be a capture such as `{{1:$.id}}`:
/// the value at that place in the reply to the first call of the same sequence.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RecordedCall {
    pub tool: String,
    pub arguments: Option<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// The start of what came back.
    pub reply: Option<String>,
    /// What was on stdout that should not be.
    pub stdout: Option<String>,
    /// The end of the server's stderr.
    pub stderr: Option<String>,
    /// The request of a conformance probe.
    pub request: Option<String>,
    /// The name of the signal by which the reply was judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// For a fault that a conformance probe met, the id of its check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<String>,
    /// For a slow reply, how long it took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// JSON pointers into the tool's definition.
    pub pointers: Vec<String>,
}

/// A part of the audit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    #[default]
    Robustness,
    Conformance,
    Compatibility,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BaselineState {
    New,
    /// The baseline has it, with a lower severity.
    Worse,
    Known,
    /// Known, and shown only by replaying the baseline's call.
    Replayed,
}
