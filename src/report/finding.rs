//! One fault as a report stores it, with the calls that show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Area, BaselineState, readable_name};
use crate::util::text::stable_hash;

// The ids of the rules whose findings may land on another tool in each run.
pub const CRASH_ID: &str = "crash";
pub const STDOUT_CORRUPTION_ID: &str = "stdout-corruption";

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
    #[serde(default)]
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
    #[serde(default)]
    pub before: Vec<RecordedCall>,
    /// For `read-only-mutates` and `concurrency`, the read that shows the fault.
    #[serde(default)]
    pub witness: Option<RecordedCall>,
    pub evidence: Evidence,
    /// Plainly seen, but it did not repeat.
    #[serde(default)]
    pub intermittent: bool,
    /// It showed in a load run, so one call may not show it.
    #[serde(default)]
    pub under_load: bool,
    /// It takes input that breaks the schema, or is huge, unprintable or made to be costly.
    #[serde(default)]
    pub extreme: bool,
    /// Set if a plain server on the same SDK or framework does this too. It then costs nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<Sdk>,
    /// Every tool that shows the cause, if several do.
    #[serde(default)]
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
    #[serde(default)]
    pub request: Option<String>,
    /// The name of the signal by which the reply was judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// For a fault that a conformance probe met, the id of its check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<String>,
    /// JSON pointers into the tool's definition.
    #[serde(default)]
    pub pointers: Vec<String>,
}

impl Severity {
    pub fn title(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

pub fn finding_id(rule: &str, tool: Option<&str>, cause: &str) -> String {
    format!("{:012x}", stable_hash(&[rule, tool.unwrap_or_default(), cause]) >> 16)
}

impl Finding {
    pub fn worst_first(&self, other: &Self) -> std::cmp::Ordering {
        (other.severity, &self.rule).cmp(&(self.severity, &other.rule))
    }

    /// Its severity for the score and the gate: what the SDK does is not the author's fault.
    pub fn counts_as(&self) -> Severity {
        if self.sdk.is_some() { Severity::Note } else { self.severity }
    }

    pub fn is_fault(&self) -> bool {
        self.counts_as() > Severity::Note
    }

    /// The blamed call, if there is one.
    pub fn call(&self) -> Option<RecordedCall> {
        Some(RecordedCall { tool: self.called.clone()?, arguments: self.arguments.clone() })
    }

    /// The tools, prompts or resources that it blames; none if it is about the server itself.
    pub fn subjects(&self) -> impl Iterator<Item = &String> {
        let readable = self.called.as_ref().filter(|name| readable_name(name).is_some());
        self.tool.iter().chain(&self.tools).chain(readable)
    }

    /// Whether it is about this tool, alone or among others.
    pub fn concerns(&self, tool: &str) -> bool {
        self.tool.iter().chain(&self.tools).any(|name| name == tool)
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
