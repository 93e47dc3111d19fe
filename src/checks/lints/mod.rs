//! Lints: legal definitions and replies that a named client or model API rejects, or that confuse models.

mod defaults;
mod definitions;
mod lint;
mod replies;
mod similar;
mod subschemas;
#[cfg(test)]
mod tests;
mod trigger;

use std::sync::Arc;

use crate::catalog::{ItemKind, Tool};
use crate::checks::sdk;
use crate::engine::Rule;
use crate::report::{Finding, Severity, finding_id};
use crate::util::text::excerpt;
use lint::{Hit, LINTS};
use subschemas::Outline;

pub fn rules() -> Vec<&'static Rule> {
    LINTS.iter().map(|lint| &lint.rule).collect()
}

/// Every lint that needs no call: one finding per lint and tool, but one for a note that several tools share.
pub fn review(server_name: &str, tools: &[Arc<Tool>]) -> Vec<Finding> {
    let tools: Vec<&Tool> = tools.iter().map(Arc::as_ref).filter(|tool| tool.kind == ItemKind::Tool).collect();
    let mut found = vec![Vec::new(); LINTS.len()];
    for (tool, lookalike) in tools.iter().zip(similar::lookalikes(&tools)) {
        let outline = Outline::of(&tool.definition);
        for (lint, found) in LINTS.iter().zip(&mut found) {
            let hits: Vec<Hit> = match (lint.trigger, lint.rule.id) {
                (Some(trigger), _) => trigger.hits(&outline),
                (None, "name-length") => definitions::long_name(server_name, tool).into_iter().collect(),
                (None, "required-undeclared") => definitions::undeclared(&outline),
                (None, "invalid-default") => defaults::invalid(&outline),
                (None, "similar-tools") => lookalike.iter().cloned().collect(),
                (None, _) => continue,
            };
            let finding = lint.candidate(hits).map(|candidate| candidate.into_finding(Some(tool.name.clone())));
            found.extend(finding.map(|finding| with_sdk(finding, tool)));
        }
    }
    let of_server = [("tool-count", definitions::too_many(&tools)), ("tool-list-cost", definitions::cost(&tools))];
    let of_server = of_server.into_iter().filter_map(|(id, hit)| Some(lint::raise(id, hit?)?.into_finding(None)));
    let mut findings: Vec<_> = found.into_iter().flat_map(merge_notes).chain(of_server).collect();
    findings.sort_by(Finding::worst_first);
    findings
}

/// The forms that SDKs generate are notes, so a warning is the author's whatever wrote the rest of the definition.
fn with_sdk(mut finding: Finding, tool: &Tool) -> Finding {
    if finding.severity == Severity::Note && sdk::needs_signal(&finding.rule, &finding.message, &finding.evidence) {
        finding.evidence.signal = sdk::signal_in(&tool.definition).map(str::to_owned);
    }
    sdk::attribute(finding)
}

/// The merged note keeps the message and the pointers of its first tool, or of the first that is not the SDK's doing.
fn merge_notes(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.sdk.is_some());
    let (mut notes, mut merged): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.severity == Severity::Note);
    if let [first, _, ..] = notes.as_slice() {
        notes = vec![Finding {
            id: finding_id(&first.rule, None, ""),
            message: format!("in `{}`, {}", excerpt(first.tool.as_deref().unwrap_or_default(), 60), first.message),
            tool: None,
            tools: notes.iter().filter_map(|note| note.tool.clone()).collect(),
            ..first.clone()
        }];
    }
    merged.append(&mut notes);
    merged
}
