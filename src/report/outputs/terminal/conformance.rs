//! The conformance section at a terminal: results by revision, and the way to the newest.

use super::{Style, table};
use crate::protocol::client::Revision;
use crate::report::outputs::wording;
use crate::report::{CheckResult, Conformance, RevisionResult};

/// For a server that turned us away: the checks that could run.
pub fn render_locked_out(section: &Conformance, style: &Style) -> String {
    let is_shown =
        |check: &&CheckResult| style.is_verbose || check.reason.as_deref() != Some(CheckResult::NEEDS_CREDENTIALS);
    let others = section.checks.len() - section.checks.iter().filter(is_shown).count();
    let rest = if others > 0 { format!(" The other {others} checks need credentials.\n") } else { String::new() };
    listed(section.checks.iter().filter(is_shown), style) + &rest
}

fn listed<'a>(checks: impl Iterator<Item = &'a CheckResult>, style: &Style) -> String {
    let row = |check: &CheckResult| {
        vec![check.id.clone(), check.status.title().to_owned(), check.reason.clone().unwrap_or_default()]
    };
    table(&["Check", "Result", "Why"], &[], checks.map(row).collect(), style)
}

pub fn render(section: &Conformance, style: &Style) -> String {
    let row = |result: &RevisionResult| {
        let standing = wording::standing(result)?;
        let not_applicable = section.checks.len().saturating_sub(result.passed.len() + result.failed.len());
        let failed = wording::failed_checks(result, |ids| ids.join(", "));
        Some(vec![
            format!("{}{standing}", result.revision),
            result.passed.len().to_string(),
            not_applicable.to_string(),
            failed,
        ])
    };
    let rows = section.revisions.iter().rev().filter_map(row).collect();
    let mut shown = table(&["Revision", "Passed", "N/A", "Failed checks"], &["Passed", "N/A"], rows, style);
    if style.is_verbose {
        shown += &format!("\n{}", listed(section.checks.iter(), style));
    }
    if !section.upgrade.is_empty() {
        let lead = format!("To speak {}", Revision::NEWEST);
        shown += &match style.is_verbose {
            true => format!(
                "\n{}:\n{}",
                style.plain(lead).bold(),
                section.upgrade.iter().map(|step| style.wrapped("  - ", 4, step)).collect::<String>()
            ),
            false => style.wrapped(
                " ",
                1,
                &format!(
                    "{lead}: serve `server/discover`, add `resultType`, and {} more changes that --verbose lists.",
                    section.upgrade.len().saturating_sub(2)
                ),
            ),
        };
    }
    shown
}
