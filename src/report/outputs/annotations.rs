//! Errors, warnings and failed evals as GitHub's workflow commands, which put each beside its line.

use super::locate::Locations;
use super::{inert, wording};
use crate::report::{Report, Severity, TestStatus};
use crate::util::text::clip;

const TITLE_LENGTH: usize = 200;
const REASON_LENGTH: usize = 1000;

pub fn render(report: &Report) -> String {
    let locations = Locations::in_working_directory(report);
    let mut commands = String::new();
    for finding in report.findings.iter().filter(|finding| finding.severity > Severity::Note) {
        let location = locations.of(finding);
        let message = wording::account_with_fix(finding);
        // What the baseline has does not fail the gate.
        let severity = if finding.is_known() { Severity::Warning } else { finding.severity };
        commands += &command(severity, Some((&location.path, location.line)), &finding.rule, &message);
    }
    for change in report.baseline.iter().flat_map(|baseline| &baseline.breaking_changes) {
        let message = inert(&clip(&format!("In {}: {}", change.tool, change.message), REASON_LENGTH));
        commands += &command(Severity::Error, None, "breaking change", &message);
    }
    for test in report.sections.evals.iter().flat_map(|evals| &evals.tests) {
        let severity = match test.status {
            TestStatus::Failed if report.baseline.as_ref().is_some_and(|baseline| baseline.knows(test)) => {
                Severity::Warning
            }
            TestStatus::Failed => Severity::Error,
            TestStatus::Errored => Severity::Warning,
            TestStatus::Passed | TestStatus::Skipped => continue,
        };
        let title = format!("eval {}: {}{}", test.status.title(), test.name, wording::attempt(test, test.trial > 1));
        let reason = inert(&clip(test.reason.as_deref().unwrap_or_default(), REASON_LENGTH));
        let path = locations.path_of(&test.file);
        commands += &command(severity, path.as_deref().map(|path| (path, 1)), &title, &format!("Why: {reason}"));
    }
    commands
}

fn command(severity: Severity, location: Option<(&str, usize)>, title: &str, message: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(&inert(text)).replace(':', "%3A").replace(',', "%2C");
    let location = location.map(|(path, line)| format!("file={},line={line},", property(path))).unwrap_or_default();
    let title = property(&format!("mcp-audit {}", clip(title, TITLE_LENGTH)));
    format!("::{} {location}title={title}::{}\n", severity.title(), data(message))
}
