//! Writes the ledger's entries up as findings.

use super::ledger::Entry;
use super::{ToolRun, lookups, step};
use crate::catalog::Offering;
use crate::rules::{self, Suspicion};
use crate::scorecard::{Finding, Severity};

/// A fault that comes back this often by itself has repeated, though we could not provoke it.
const SELF_EVIDENT: usize = 3;

pub fn findings<'a>(live: impl Iterator<Item = &'a Entry>, runs: &[ToolRun]) -> Vec<Finding> {
    let called = runs.iter().filter(|run| run.cases > 0 && run.tool.offering == Offering::Tool).count();
    let mut groups: Vec<Vec<(&Entry, Finding)>> = Vec::new();
    for entry in live {
        let finding = lookups::in_finding(write_up(entry, runs), runs);
        let shares_cause = |group: &&mut Vec<(&Entry, Finding)>| {
            let (first, written) = &group[0];
            let kind = |entry: &Entry, finding: &Finding| {
                (entry.suspicion.rule.id, finding.severity, entry.tool.is_some(), finding.tool.is_some())
            };
            kind(first, written) == kind(entry, &finding) && first.suspicion.cause == entry.suspicion.cause
        };
        match groups.iter_mut().find(shares_cause) {
            Some(group) => group.push((entry, finding)),
            None => groups.push(vec![(entry, finding)]),
        }
    }
    let mut findings: Vec<Finding> = groups.into_iter().flat_map(|group| merge(group, called)).collect();
    findings.sort_by(Finding::worst_first);
    let mut ids = std::collections::HashSet::new();
    findings.retain(|finding| ids.insert(finding.id.clone()));
    findings
}

fn write_up(entry: &Entry, runs: &[ToolRun]) -> Finding {
    let Suspicion { rule, mut severity, mut message, cause, .. } = entry.suspicion.clone();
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
    Finding {
        id: entry.id(tool.as_deref()),
        severity,
        called: blamed.as_ref().map(|call| call.tool.clone()),
        tool: tool.filter(|_| entry.tool.as_ref().is_some_and(|tool| tool.offering == Offering::Tool)),
        message,
        arguments: blamed.and_then(|call| call.arguments),
        before,
        witness,
        intermittent,
        extreme: entry.script.iter().any(|step| rules::is_extreme(&step.tool, step.arguments.as_ref())),
        ..entry.suspicion.clone().into_finding(None)
    }
}

/// A cause that every tool shares is the server's, and so is a note that several share.
fn merge(group: Vec<(&Entry, Finding)>, called: usize) -> Vec<Finding> {
    let (entry, first) = &group[0];
    let is_shared = group.len() > 1
        && entry.tool.is_some()
        && first.called.is_some()
        && (group.len() >= called || first.severity == Severity::Note);
    if !is_shared {
        return group.into_iter().map(|(_, finding)| finding).collect();
    }
    let tools = group.iter().filter_map(|(_, finding)| finding.called.clone()).collect();
    vec![Finding { id: entry.id(None), tool: None, tools, ..first.clone() }]
}
