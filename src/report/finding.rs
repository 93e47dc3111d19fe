//! A finding's id, weight and subjects.

use super::{Finding, RecordedCall, Severity, readable_name};
use crate::util::text::stable_hash;

// The ids of the rules whose findings may land on another tool in each run.
pub const CRASH_ID: &str = "crash";
pub const STDOUT_CORRUPTION_ID: &str = "stdout-corruption";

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

#[cfg(test)]
impl Finding {
    /// A note with nothing in it but these fields.
    pub fn sample(fields: serde_json::Value) -> Self {
        let mut stored = serde_json::json!({
            "id": "", "rule": "", "section": "robustness", "severity": "note", "message": "", "before": [], "tools": [],
            "evidence": {}, "intermittent": false, "under_load": false,
        });
        stored.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        stored["evidence"].as_object_mut().unwrap().entry("pointers").or_insert(serde_json::json!([]));
        serde_json::from_value(stored).unwrap()
    }
}
