//! For each rule, the check that fails while the fault is there. A protocol error or a timeout fails any test.

use serde_json::{Value, json};

use crate::report::{Finding, Severity, readable_name};

/// Parts of a trace that stay the same when its line numbers move.
const TRACE_MARKS: [&str; 7] =
    ["Traceback (most recent call last)", "\", line ", "    at ", "\tat ", "goroutine ", "stack backtrace:", ".rb:"];
/// How SDKs say that they refused a tool's own result.
const SDK_REFUSALS: [&str; 5] = [
    "Output validation error",
    "Invalid structured content",
    "has an output schema but",
    "Structured content does not match",
    "Invalid tools/call result",
];

pub fn once_fixed(finding: &Finding) -> Result<Value, &'static str> {
    let reply = finding.evidence.reply.as_deref().unwrap_or_default();
    let without = |marks: &[&str], otherwise| {
        let seen: Vec<_> = marks.iter().filter(|mark| reply.contains(**mark)).collect();
        if seen.is_empty() { Err(otherwise) } else { Ok(json!({"not_contains": seen})) }
    };
    let is_tool = finding.called.as_ref().is_some_and(|name| readable_name(name).is_none());
    match finding.rule.as_str() {
        _ if finding.intermittent => Err("the fault does not show every time"),
        _ if !is_tool => Err("a prompt or a resource refuses with a protocol error, which fails any test"),
        "crash" | "hang" if finding.severity == Severity::Note => Err("this may not be the server's fault"),
        "internal-error" | "crash" | "hang" => Ok(json!({})),
        "missing-is-error" | "accepts-invalid" => Ok(json!({"is_error": true})),
        "stack-trace" => without(&TRACE_MARKS, "the trace is not in the start of the reply's text"),
        "output-schema" => without(&SDK_REFUSALS, "the format cannot check structuredContent; use mcp-audit replay"),
        "malformed-response" => without(&SDK_REFUSALS, "the format cannot check a reply's shape; use mcp-audit replay"),
        _ => Err("the format has no check for this rule; use mcp-audit replay"),
    }
}
