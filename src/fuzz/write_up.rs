//! Writes the ledger's entries up as findings.

use super::store::Entry;
use super::{ToolRun, lookups, merge, step};
use crate::catalog::ItemKind;
use crate::checks::rules::{self, Candidate, Circumstances};
use crate::report::{Finding, Severity};

/// A fault that comes back this often by itself has repeated, though we could not provoke it.
const SELF_EVIDENT: usize = 3;

pub fn findings<'a>(live: impl Iterator<Item = &'a Entry>, runs: &[ToolRun]) -> Vec<Finding> {
    let written = live.map(|entry| {
        let finding = lookups::in_finding(write_up(entry, runs), runs);
        let cause = shared_cause(entry).filter(|_| !finding.intermittent);
        (finding, cause)
    });
    let mut findings = merge::by_cause(written);
    findings.sort_by(Finding::worst_first);
    let mut ids = std::collections::HashSet::new();
    findings.retain(|finding| ids.insert(finding.id.clone()));
    findings
}

fn write_up(entry: &Entry, runs: &[ToolRun]) -> Finding {
    let Candidate { rule, mut severity, mut message, cause, .. } = entry.candidate.clone();
    let tool = entry.tool.as_ref().map(|tool| tool.name.clone());
    let run = runs.iter().find(|run| Some(&run.tool.name) == tool.as_ref());
    if rule == &rules::INTERNAL_ERROR && severity == Severity::Error && run.is_some_and(|run| run.always_throws(&cause))
    {
        severity = Severity::Warning;
        message = format!("every call fails alike, so configuration may be missing; {message}");
    }
    let intermittent = !entry.repeated && entry.sightings < SELF_EVIDENT && severity != Severity::Note;
    if intermittent {
        severity = severity.min(Severity::Warning);
    }
    let mut before = step::record(&entry.script);
    let blamed = before.pop();
    let witness = entry.witness.as_ref().and_then(|witness| {
        step::record(&[&entry.script[..before.len()], std::slice::from_ref(witness)].concat()).pop()
    });
    let is_tool = entry.tool.as_ref().is_some_and(|tool| tool.item_kind == ItemKind::Tool);
    Finding {
        id: entry.id(tool.as_deref()),
        severity,
        called: blamed.as_ref().map(|call| call.tool.clone()),
        message,
        arguments: blamed.and_then(|call| call.arguments),
        before,
        witness,
        intermittent,
        extreme: entry.script.iter().any(|step| rules::is_extreme(&step.tool, step.arguments.as_ref())),
        ..entry.candidate.clone().into_finding(tool.filter(|_| is_tool))
    }
}

fn shared_cause(entry: &Entry) -> Option<String> {
    let blamed = entry.script.last().filter(|_| entry.tool.is_some())?;
    entry.candidate.shared_cause(Circumstances {
        tool: &blamed.tool.name,
        is_valid: blamed.tool.violation(blamed.arguments.as_ref()).is_none(),
        witness: entry.witness.as_ref().map(|read| read.tool.name.as_str()),
    })
}
