//! Writes the store's entries up as findings.

use super::{Entry, merge};
use crate::catalog::ItemKind;
use crate::engine::input::is_extreme;
use crate::engine::rule::Blamed;
use crate::engine::step;
use crate::engine::tools::{Tools, lookups};
use crate::report::{Finding, Severity};

/// A fault that is seen this often counts as repeated, even if we could not reproduce it on demand.
const SELF_EVIDENT: usize = 3;

pub fn findings<'a>(live: impl Iterator<Item = &'a Entry>, tools: &Tools) -> Vec<Finding> {
    let written = live.map(|entry| {
        let finding = lookups::in_finding(write_up(entry, tools), tools);
        let cause = if finding.intermittent || finding.under_load { None } else { shared_cause(entry) };
        (finding, cause)
    });
    let mut findings = merge::by_cause(written);
    findings.sort_by(Finding::worst_first);
    let mut ids = std::collections::HashSet::new();
    findings.retain(|finding| ids.insert(finding.id.clone()));
    findings
}

fn write_up(entry: &Entry, tools: &Tools) -> Finding {
    let (mut candidate, tool) = (entry.candidate.clone(), entry.tool.as_ref().map(|tool| tool.name.clone()));
    if let Some(state) = tool.as_ref().and_then(|name| tools.named(name)) {
        (candidate.rule.conclude)(&mut candidate, state);
    }
    let mut severity = candidate.severity;
    let intermittent = !entry.repeated && entry.times_seen < SELF_EVIDENT && severity != Severity::Note;
    if intermittent {
        severity = severity.min(Severity::Warning);
    }
    let mut before = step::record(&entry.script);
    let blamed = before.pop();
    let witness = entry.witness.as_ref().and_then(|witness| {
        step::record(&[&entry.script[..before.len()], std::slice::from_ref(witness)].concat()).pop()
    });
    let is_tool = entry.tool.as_ref().is_some_and(|tool| tool.kind == ItemKind::Tool);
    Finding {
        id: entry.id(tool.as_deref()),
        severity,
        called: blamed.as_ref().map(|call| call.tool.clone()),
        arguments: blamed.and_then(|call| call.arguments),
        before,
        witness,
        intermittent,
        extreme: entry.script.iter().any(|step| is_extreme(&step.tool, step.arguments.as_ref())),
        ..candidate.into_finding(if is_tool { tool } else { None })
    }
}

fn shared_cause(entry: &Entry) -> Option<String> {
    let (blamed, _) = entry.script.last().zip(entry.tool.as_ref())?;
    (entry.candidate.rule.shared_cause)(
        &entry.candidate,
        Blamed {
            tool: &blamed.tool.name,
            is_valid: blamed.tool.violation(blamed.arguments.as_ref()).is_none(),
            witness: entry.witness.as_ref().map(|read| read.tool.name.as_str()),
        },
    )
}
