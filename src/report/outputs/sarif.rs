//! The findings as SARIF 2.1.0, with what GitHub's code scanning requires and within its limits.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::locate::{Location, Locations};
use super::wording;
use crate::checks::registry;
use crate::report::{BaselineState, Finding, Passed, Report};
use crate::util::text::{clip, count};

/// Code scanning keeps this many.
const MOST_RESULTS: usize = 5000;
const DESCRIPTION_LENGTH: usize = 999;
const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> String {
    let (findings, cut) = report.findings.split_at(report.findings.len().min(MOST_RESULTS));
    let locations = Locations::in_working_directory(report);
    let ids: BTreeSet<_> = findings.iter().map(|finding| finding.rule.as_str()).collect();
    let cut =
        (!cut.is_empty()).then(|| format!("{} past the limit of code scanning left out", count(cut.len(), "finding")));
    let notices = report.notices.iter().chain(&cut);
    super::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mcp-audit",
                "version": report.auditor_version,
                "rules": ids.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": !report.interrupted && !matches!(report.verdict(), Passed::Undecided(_)),
                "toolExecutionNotifications":
                    notices.map(|notice| json!({"level": "note", "message": message(&super::inert(notice))})).collect::<Vec<_>>(),
            }],
            "columnKind": "utf16CodeUnits",
            "results": findings.iter().map(|finding| result(finding, locations.of(finding))).collect::<Vec<_>>(),
        }],
    }))
}

fn rule(id: &str) -> Value {
    let Ok(rule) = registry::find(id) else {
        let text = json!({"text": "A rule of another version of mcp-audit."});
        return json!({"id": id, "shortDescription": text, "fullDescription": text, "help": text});
    };
    let sources: String = rule.sources.iter().map(|link| format!("\n\n{link}")).collect();
    json!({
        "id": id,
        "shortDescription": {"text": clip(rule.headline(), DESCRIPTION_LENGTH)},
        "fullDescription": {"text": clip(format!("{} {}", rule.summary, rule.harm).trim(), DESCRIPTION_LENGTH)},
        "help": {
            "text": format!("{}\n\nFix: {}{sources}", rule.harm, rule.fix).trim(),
            "markdown": format!("{}\n\n**Fix:** {}{sources}", rule.harm, rule.fix).trim(),
        },
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["mcp", rule.section]},
    })
}

fn result(finding: &Finding, location: &Location) -> Value {
    let Location { path, line, columns } = location;
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&wording::account(finding)),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(path, IN_PATHS).to_string()},
            "region": {"startLine": line, "startColumn": columns.start, "endLine": line, "endColumn": columns.end},
        }}],
        // The only key that code scanning reads. A hash of the line would merge findings that share one.
        "partialFingerprints": {"primaryLocationLineHash": format!("{}:1", finding.id)},
    });
    if let Some(state) = baseline_state(finding) {
        result["baselineState"] = state.into();
    }
    result
}

fn baseline_state(finding: &Finding) -> Option<&'static str> {
    finding.baseline_state.map(|state| match state {
        BaselineState::New => "new",
        BaselineState::Worse => "updated",
        BaselineState::Known | BaselineState::Replayed => "unchanged",
    })
}

/// Even in a plain message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let unlinked = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": unlinked.replace('{', "{{").replace('}', "}}")})
}
