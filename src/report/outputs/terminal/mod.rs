//! The report for a person at a terminal: tools, findings, and the score last, where the eye lands.

mod baseline;
mod conformance;
mod evals;
mod finding;
mod load;
mod progress;
mod replay;
mod style;

use std::collections::HashSet;

pub use evals::planned as planned_evals;
pub use progress::ProgressView;
pub use replay::render as replay;
pub use style::{Style, table};

use super::wording;
use crate::report::{Report, Severity, ToolReport, ToolStatus};
use crate::util::text::{self, clip, count, printable};

/// With more clean tools than this, they share one row, so that a clean report fits a screen.
const CLEAN_ROWS: usize = 10;
const NOTES_SHOWN: usize = 2;
const NAMES_PER_REASON: usize = 8;

pub fn render(report: &Report, style: &Style) -> String {
    let (title, context) = (printable(&wording::title(report)), printable(&wording::context(report)));
    let heading = |lead| format!("{lead} {}  {}\n", style.plain(&title).bold(), style.plain(&context).dim());
    let checks = if report.is_locked_out() { conformance::render_locked_out } else { conformance::render };
    let parts = [
        match report.is_of_evals() {
            true if report.server.protocol_version.is_empty() => String::new(),
            true => heading("Evals of"),
            false if report.is_of_load() => heading("Load on"),
            false => heading("Audit of"),
        },
        if report.is_of_evals() || report.is_of_load() { String::new() } else { tools(report, style) },
        reasons(report, style),
        report.sections.evals.as_ref().map(|section| evals::render(section, style)).unwrap_or_default(),
        report.sections.load.as_ref().map(|section| load::render(section, style)).unwrap_or_default(),
        findings(report, style),
        report.sections.conformance.as_ref().map(|section| checks(section, style)).unwrap_or_default(),
        baseline::render(report, style),
        summary(report, style),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn plain(report: &Report) -> String {
    render(report, &Style::PLAIN)
}

fn tools(report: &Report, style: &Style) -> String {
    let rules_of = |tool: &ToolReport| wording::rules_of(report, tool).join(", ");
    let row = |name: String, tools: &[&ToolReport], result: String| {
        let total = |of: fn(&ToolReport) -> usize| {
            indicatif::HumanCount(tools.iter().map(|tool| of(tool) as u64).sum()).to_string()
        };
        let reached = if tools.iter().all(|tool| tool.status == ToolStatus::Audited) { "yes" } else { "no" };
        vec![clip(&name, 40), total(|tool| tool.calls), total(|tool| tool.successes), reached.to_owned(), result]
    };
    let called = report.tools.iter().filter(|tool| tool.status != ToolStatus::Skipped);
    let clean: Vec<_> =
        called.clone().filter(|tool| tool.status == ToolStatus::Audited && rules_of(tool).is_empty()).collect();
    let folded = if clean.len() > CLEAN_ROWS { &clean[..] } else { &[] };
    let listed = called.filter(|tool| !folded.iter().any(|clean| clean.name == tool.name));
    let result = |tool: &ToolReport| {
        Some(rules_of(tool))
            .filter(|rules| !rules.is_empty())
            .unwrap_or(if tool.successes > 0 { "clean" } else { "untested" }.to_owned())
    };
    let mut rows: Vec<_> = listed.map(|tool| row(tool.name.clone(), &[tool], result(tool))).collect();
    if !folded.is_empty() {
        rows.push(row(
            count(folded.len(), if rows.is_empty() { "tool" } else { "other tool" }),
            folded,
            "clean".to_owned(),
        ));
    }
    if rows.is_empty() {
        String::new()
    } else {
        table(&["Tool", "Calls", "Successes", "Reached", "Result"], &["Calls", "Successes"], rows, style)
    }
}

/// Why tools were not reached or were skipped, each reason once.
fn reasons(report: &Report, style: &Style) -> String {
    let mut groups: Vec<(&ToolReport, Vec<&str>)> = Vec::new();
    for tool in report.tools.iter().filter(|tool| tool.reason.is_some() && !report.is_of_evals()) {
        match groups.iter_mut().find(|(first, _)| first.reason == tool.reason) {
            Some((_, names)) => names.push(&tool.name),
            None => groups.push((tool, vec![&tool.name])),
        }
    }
    let lines = groups.into_iter().map(|(first, names)| {
        let status = if first.status == ToolStatus::Skipped { "skipped" } else { "not reached" };
        let reason = first.reason.as_deref().unwrap_or_default();
        style.remark(status, &format!("{}: {reason}", text::listed(&names, NAMES_PER_REASON)))
    });
    let notices = report.notices.iter().map(|notice| style.remark("notice", notice));
    notices.chain(lines).collect()
}

fn findings(report: &Report, style: &Style) -> String {
    let (mut advised, mut named) = (HashSet::new(), HashSet::new());
    let (notes, serious): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|finding| finding.severity == Severity::Note && !style.is_verbose);
    let mut blocks: Vec<_> =
        serious.into_iter().map(|finding| style.finding(finding, advised.insert(&finding.rule))).collect();
    let (shown, folded) = notes.split_at(if notes.len() > NOTES_SHOWN + 1 { NOTES_SHOWN } else { notes.len() });
    let mut listed: String = shown.iter().map(|note| style.finding(note, false)).collect();
    if !folded.is_empty() {
        let rules = folded
            .iter()
            .map(|note| note.rule.as_str())
            .filter(|rule| named.insert(*rule))
            .collect::<Vec<_>>()
            .join(", ");
        let lead = style.by_severity(count(folded.len(), "more note"), Severity::Note);
        listed += &style.wrapped(&format!("{lead}: "), 2, &format!("{rules} (--verbose shows them)"));
    }
    blocks.extend(Some(listed).filter(|listed| !listed.is_empty()));
    blocks.join("\n")
}

fn summary(report: &Report, style: &Style) -> String {
    let (outcome, tone) = wording::outcome(report);
    if report.is_locked_out() {
        return format!("{}\n", style.by_tone(outcome, tone));
    }
    let score = match wording::score(report) {
        Some((score, grade)) => style.by_tone(format!("Score {score}/100 ({grade:?})"), grade.into()),
        None => style.plain("Not scored".to_owned()).bold(),
    };
    let sections =
        report.sections.scores().into_iter().map(|(name, score)| format!(" · {name} {score}")).collect::<String>();
    format!("{score}{sections}\n{}\n{}\n", wording::totals(report), style.by_tone(printable(&outcome), tone))
}
