//! The report as GitHub's Markdown, for a job summary or a comment.

mod baseline;
mod escape;
mod evals;
mod load;
mod part;

use std::collections::HashSet;

use indicatif::HumanCount;

use super::wording::{self, Tone};
use crate::checks::registry;
use crate::protocol::client::Revision;
use crate::report::{Conformance, Finding, Report, RevisionResult, Severity, ToolReport, ToolStatus};
use crate::util::text::count;
use escape::{block, names, prose, row};
pub(super) use escape::{code, header, named_row};
use part::Part;

/// In bytes. A comment holds 65,536 characters, and whoever posts it may add some.
const LIMIT: usize = 64_000;
const PRIORITIES: usize = 3;
pub fn render(report: &Report) -> String {
    let mut parts = vec![notices(report)];
    parts.extend(baseline::parts(report));
    parts.push(priorities(report));
    parts.extend(findings(report));
    parts.extend(report.sections.evals.iter().flat_map(evals::parts));
    parts.extend(report.sections.load.iter().flat_map(load::parts));
    parts.push(tools(report));
    parts.extend(report.sections.conformance.iter().flat_map(conformance));
    let top = summary(report);
    let footer =
        format!("<sub>mcp-audit {} · {}</sub>\n", prose(&report.auditor_version), prose(&wording::context(report)));
    let body = part::fit(parts, LIMIT.saturating_sub(top.len() + footer.len()));
    top + &body + &footer
}

fn summary(report: &Report) -> String {
    let (outcome, tone) = wording::outcome(report);
    let mark = match tone {
        Tone::Good => "✅",
        Tone::Mixed => "⚠️",
        Tone::Bad => "❌",
    };
    let score =
        wording::score(report).map_or("not scored".to_owned(), |(score, grade)| format!("{score}/100 ({grade:?})"));
    let (names, scores): (Vec<_>, Vec<_>) =
        report.sections.scores().into_iter().map(|(name, score)| (name, score.to_string())).unzip();
    let sections = if names.is_empty() { String::new() } else { header(&names, &names) + &row(&scores) + "\n" };
    let title = code(&wording::title(report));
    format!(
        "## mcp-audit: {score} for {title}\n\n{mark} {}\n\n{}\n\n{sections}",
        prose(&outcome),
        wording::totals(report)
    )
}

fn notices(report: &Report) -> Part {
    Part::new("", "notice", report.notices.iter().map(|notice| format!("> **Notice:** {}\n\n", prose(notice))))
}

fn priorities(report: &Report) -> Part {
    let items = wording::priorities(report).into_iter().take(PRIORITIES).enumerate().map(|(index, group)| {
        let named = |finding: &&Finding| match finding.tools.as_slice() {
            [] => vec![wording::subject(finding)],
            tools => tools.to_vec(),
        };
        let (mut subjects, mut seen): (Vec<_>, _) = (group.iter().flat_map(named).collect(), HashSet::new());
        subjects.retain(|name| seen.insert(name.clone()));
        let fix = registry::find(&group[0].rule).map_or(group[0].message.as_str(), |rule| rule.fix);
        format!("{}. {} in {}: {}\n", index + 1, code(&group[0].rule), names(&subjects), prose(fix))
    });
    Part::new("### Fix first\n\n", "rule", items)
}

fn headline(finding: &Finding) -> String {
    let (rule, subject) = (code(&finding.rule), code(&wording::subject(finding)));
    format!("**{}** {rule} in {subject}: {}", finding.severity.title(), prose(&wording::message(finding)))
}

fn findings(report: &Report) -> [Part; 3] {
    let (notes, serious): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|finding| finding.severity == Severity::Note);
    let mut advised = HashSet::new();
    let in_full = serious.into_iter().map(|finding| {
        let rule = registry::find(&finding.rule).ok().filter(|rule| advised.insert(rule.id));
        let advice = rule.map(|rule| format!("**Why:** {} **Fix:** {}\n\n", prose(rule.harm), prose(rule.fix)));
        let body = block(&wording::evidence(finding)) + &advice.unwrap_or_default();
        let folded = format!("<details><summary>Details</summary>\n\n{body}</details>\n\n");
        format!("{}\n\n{}", headline(finding), if body.is_empty() { "" } else { &folded })
    });
    let line = |finding: &Finding| format!("- {}\n", headline(finding));
    [
        Part::new("### Findings\n\n", "finding", in_full),
        Part::new("", "note", notes.iter().copied().map(line)).folded(&count(notes.len(), "note")),
        Part::new("", "finding", report.ignored.iter().map(line))
            .folded(&count(report.ignored.len(), "ignored finding")),
    ]
}

fn tools(report: &Report) -> Part {
    let line = |tool: &ToolReport| {
        let broken = Some(names(&wording::rules_of(report, tool))).filter(|broken| !broken.is_empty());
        let remarks: Vec<_> = broken.into_iter().chain(tool.reason.as_deref().map(prose)).collect();
        let reached = match tool.status {
            ToolStatus::Audited => "yes",
            ToolStatus::NotReached => "no",
            ToolStatus::Skipped => "skipped",
        };
        row(&[
            code(&tool.name),
            HumanCount(tool.calls as u64).to_string(),
            HumanCount(tool.successes as u64).to_string(),
            reached.to_owned(),
            if remarks.is_empty() && tool.successes > 0 { "clean".to_owned() } else { remarks.join("; ") },
        ])
    };
    let opening = header(&["Tool", "Calls", "Successes", "Reached", "Result"], &["Calls", "Successes"]);
    let summary = format!("Tools: {} of {} reached", report.reached(), report.tools.len());
    Part::new(opening, "row", report.items().map(line)).folded(&summary)
}

fn conformance(section: &Conformance) -> [Part; 2] {
    let line = |result: &RevisionResult| {
        let standing = wording::standing(result)?;
        let failed = wording::failed_checks(result, names);
        Some(row(&[prose(&result.revision) + standing, result.passed.len().to_string(), failed]))
    };
    let opening = header(&["Revision", "Passed", "Failed checks"], &["Passed"]);
    let steps = section.upgrade.iter().map(|step| format!("- [ ] {}\n", prose(step)));
    [
        Part::new(opening, "revision", section.revisions.iter().rev().filter_map(line)).folded("Conformance"),
        Part::new("", "step", steps).folded(&format!("To speak {}", Revision::NEWEST)),
    ]
}
