//! The report as JUnit XML: a suite for each section, and one for the gate.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{inert_in_markup as text, wording};
use crate::report::{
    Area, Baseline, CheckStatus, Evals, Finding, Load, Passed, Report, Severity, TestStatus, ToolStatus,
};

/// What is tested, and why it was not if it was not.
type Subject<'a> = (&'a str, Option<&'a str>);

const SERVER: &str = "(server)";

pub fn render(report: &Report) -> String {
    let mut suites =
        vec![suite("gate", [gate(report)]), robustness(report), conformance(report), compatibility(report)];
    suites.extend(report.sections.evals.as_ref().map(|section| evals(section, report.baseline.as_ref())));
    suites.extend(report.sections.load.as_ref().map(load));
    let mut document = quick_junit::Report::new(text(&format!("mcp-audit: {}", wording::title(report))));
    document.set_time(Duration::from_millis(report.duration_ms));
    document.add_test_suites(suites.into_iter().filter(|suite| !suite.test_cases.is_empty()));
    let xml = document.to_string().expect("XML can be written to memory");
    // The library counts skipped cases on the root too, where Jenkins's schemas refuse the attribute.
    xml.replacen(&format!(" skipped=\"{}\"", document.skipped), "", 1)
}

fn suite(name: &str, cases: impl IntoIterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for mut case in cases {
        case.set_classname(format!("mcp-audit.{name}"));
        suite.add_test_case(case);
    }
    suite
}

fn with_message(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(text(message));
    status
}

fn failure(message: &str) -> TestCaseStatus {
    with_message(TestCaseStatus::non_success(NonSuccessKind::Failure), message)
}

fn error(message: &str) -> TestCaseStatus {
    with_message(TestCaseStatus::non_success(NonSuccessKind::Error), message)
}

/// The reason is the element's text, since not every schema allows it a `message`.
fn skipped(reason: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_description(text(reason));
    status
}

/// What the baseline has does not fail the gate, and is no pass either.
fn known(fault: &str) -> TestCaseStatus {
    skipped(&format!("Known from the baseline: {fault}"))
}

/// The figures alone: whether they are good enough is the gate's to say.
fn load(load: &Load) -> TestSuite {
    let case = |cells: Vec<String>| {
        let figures = super::load::HEADER.iter().zip(&cells).skip(1).map(|(name, cell)| format!("{name} {cell}"));
        let mut case = TestCase::new(text(&cells[0]), TestCaseStatus::success());
        case.set_system_out(figures.collect::<Vec<_>>().join(" · "));
        case
    };
    suite("load", super::load::rows(load).into_iter().map(case))
}

fn gate(report: &Report) -> TestCase {
    let (outcome, _) = wording::outcome(report);
    let status = match report.verdict() {
        Passed::Yes if !report.interrupted => TestCaseStatus::success(),
        Passed::No(_) => failure(&outcome),
        Passed::Yes | Passed::Undecided(_) => error(&outcome),
    };
    let score = wording::score(report)
        .map_or("Not scored".to_owned(), |(score, grade)| format!("Score {score}/100 ({grade:?})"));
    let mut case = TestCase::new("gate", status);
    case.set_system_out(format!("{score} · {}", wording::totals(report)));
    case
}

fn robustness(report: &Report) -> TestSuite {
    let tools = report.items().map(|tool| {
        (tool.name.as_str(), (tool.status != ToolStatus::Audited).then(|| tool.reason.as_deref().unwrap_or_default()))
    });
    let subjects = if report.was_fuzzed() { tools.chain([(SERVER, None)]).collect() } else { Vec::new() };
    suite("robustness", cases(report, Area::Robustness, subjects.into_iter(), blamed))
}

fn blamed(finding: &Finding) -> Vec<&str> {
    match &finding.tool {
        _ if !finding.tools.is_empty() => finding.tools.iter().map(String::as_str).collect(),
        tool => vec![tool.as_deref().unwrap_or(SERVER)],
    }
}

fn conformance(report: &Report) -> TestSuite {
    let checks = report.sections.conformance.iter().flat_map(|section| &section.checks).map(|check| {
        // A failure with no finding of its own was ignored, or is another rule's to report.
        let is_judged =
            check.status == CheckStatus::Passed || report.findings.iter().any(|found| found.rule == check.id);
        (check.id.as_str(), (!is_judged).then(|| check.reason.as_deref().unwrap_or_default()))
    });
    suite("conformance", cases(report, Area::Conformance, checks, |finding| vec![&finding.rule]))
}

fn compatibility(report: &Report) -> TestSuite {
    let subjects = report.sections.compatibility.iter().map(|_| ("lints", None));
    suite("compatibility", cases(report, Area::Compatibility, subjects, |_| vec!["lints"]))
}

/// A case for each subject, and for any other that a finding of the section is `about`.
fn cases<'a>(
    report: &'a Report,
    section: Area,
    subjects: impl Iterator<Item = Subject<'a>>,
    about: impl Fn(&'a Finding) -> Vec<&'a str>,
) -> Vec<TestCase> {
    let mut subjects: Vec<(Subject, Vec<&Finding>)> = subjects.map(|subject| (subject, Vec::new())).collect();
    for finding in report.findings.iter().filter(|finding| finding.section == section) {
        for subject in about(finding) {
            match subjects.iter_mut().find(|((name, _), _)| *name == subject) {
                Some((_, findings)) => findings.push(finding),
                None => subjects.push(((subject, None), vec![finding])),
            }
        }
    }
    subjects.into_iter().map(|(subject, findings)| case(subject, findings)).collect()
}

/// Errors that are not known fail it; all other findings are its output.
fn case((name, untested): Subject, findings: Vec<&Finding>) -> TestCase {
    let (errors, others): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.severity == Severity::Error && !finding.is_known());
    let status = match (errors.first(), others.iter().find(|finding| finding.severity == Severity::Error)) {
        (Some(first), _) => {
            let mut status = failure(&wording::message(first));
            status.set_type(text(&first.rule)).set_description(describe(&errors));
            status
        }
        (None, Some(error)) => known(&error.message),
        (None, None) => untested.map_or_else(TestCaseStatus::success, skipped),
    };
    let mut case = TestCase::new(text(name), status);
    if !others.is_empty() {
        case.set_system_out(describe(&others));
    }
    case
}

fn describe(findings: &[&Finding]) -> String {
    let one = |finding: &&Finding| {
        let whole =
            format!("{}[{}] {}", finding.severity.title(), text(&finding.rule), wording::account_with_fix(finding));
        whole.lines().map(|line| text(line) + "\n").collect::<String>()
    };
    findings.iter().map(one).collect::<Vec<_>>().join("\n")
}

fn evals(evals: &Evals, baseline: Option<&Baseline>) -> TestSuite {
    let has_trials = wording::has_trials(evals);
    let cases = evals.tests.iter().map(|test| {
        let reason = test.reason.as_deref().unwrap_or_default();
        let status = match test.status {
            TestStatus::Passed => TestCaseStatus::success(),
            TestStatus::Failed if baseline.is_some_and(|baseline| baseline.knows(test)) => known(reason),
            TestStatus::Failed => failure(reason),
            TestStatus::Errored => error(reason),
            TestStatus::Skipped => skipped(reason),
        };
        let mut case = TestCase::new(text(&(test.name.clone() + &wording::attempt(test, has_trials))), status);
        case.set_time(Duration::from_millis(test.duration_ms)).set_system_out(text(&format!("File: {}", test.file)));
        case
    });
    suite("evals", cases)
}
