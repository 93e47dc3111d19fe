//! The baseline's examples that a run has not yet shown to work.

use crate::checks::rules::broken_tool;
use crate::report::{BROKEN_TOOL_ID, Finding, RecordedCall, Report, Severity, ToolReport, ToolStatus};

/// Wraps each example as a note that holds its calls, so that it is replayed like a finding, and kept while it is
/// unchecked.
pub fn of(earlier: &Report) -> Vec<Finding> {
    let reached = earlier.tools.iter().filter(|tool| tool.status == ToolStatus::Audited);
    let carried = earlier.baseline.iter().flat_map(|baseline| &baseline.unchecked).map(|entry| &entry.finding);
    reached.filter_map(as_note).chain(carried.filter(|finding| is_example(finding)).cloned()).collect()
}

pub fn is_example(finding: &Finding) -> bool {
    finding.rule == BROKEN_TOOL_ID && finding.severity == Severity::Note
}

/// The tool of the example, if this run has had a success from it.
pub fn reached<'a>(example: &Finding, report: &'a Report) -> Option<&'a ToolReport> {
    report.tools.iter().find(|tool| example.concerns(&tool.name) && tool.status == ToolStatus::Audited)
}

/// Whether this run has made the same calls, with success.
pub fn has_worked(example: &Finding, report: &Report) -> bool {
    let is_same =
        |(own, other): (&RecordedCall, &RecordedCall)| own.tool == other.tool && own.arguments == other.arguments;
    let calls: Vec<_> = example.before.iter().cloned().chain(example.call()).collect();
    reached(example, report)
        .is_some_and(|tool| tool.example.len() == calls.len() && tool.example.iter().zip(&calls).all(is_same))
}

fn as_note(tool: &ToolReport) -> Option<Finding> {
    let (last, before) = tool.example.split_last()?;
    let note = broken_tool::RULE.candidate("", "this call worked in the baseline").note_if(true);
    Some(Finding {
        called: Some(last.tool.clone()),
        arguments: last.arguments.clone(),
        before: before.to_vec(),
        ..note.into_finding(Some(tool.name.clone()))
    })
}
