//! The evals at a terminal: what did not pass, then the agents side by side.

use super::{Style, table};
use crate::report::outputs::wording;
use crate::report::{EvalTest, Evals, TestStatus};
use crate::util::text::{self, clip, count, printable};

/// With more tests than this, those that passed or were skipped are only counted.
const ROWS: usize = 20;
const NAMES: usize = 12;
const REASON_LENGTH: usize = 600;

pub fn render(evals: &Evals, style: &Style) -> String {
    let has_trials = wording::has_trials(evals);
    let shows_all = style.is_verbose || evals.tests.len() <= ROWS;
    let is_shown = |test: &&EvalTest| {
        shows_all || matches!(test.status, TestStatus::Failed | TestStatus::Errored) || !test.drift.is_empty()
    };
    let mut previous = None;
    let tests = evals.tests.iter().filter(is_shown).map(|test| {
        let is_repeat = previous.replace(&test.reason) == Some(&test.reason);
        one_test(test, has_trials, is_repeat, style)
    });
    let parts = [tests.collect(), agents(evals, style), remarks(evals, style)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// What a dry run would test, file by file.
pub fn planned(evals: &Evals, style: &Style) -> String {
    let has_trials = wording::has_trials(evals);
    let line = |test: &EvalTest| {
        style.wrapped("  ", 4, &printable(&format!("{}{}", test.name, wording::attempt(test, has_trials))))
    };
    let file = |tests: &[EvalTest]| {
        format!("{}\n{}", style.plain(printable(&tests[0].file)).bold(), tests.iter().map(line).collect::<String>())
    };
    evals.tests.chunk_by(|a, b| a.file == b.file).map(file).collect()
}

fn one_test(test: &EvalTest, has_trials: bool, has_same_reason: bool, style: &Style) -> String {
    let status = style.plain(format!("{:>9}", test.status.title())).bold();
    let status = match test.status {
        TestStatus::Passed => status.green(),
        TestStatus::Failed => status.red(),
        TestStatus::Errored => status.yellow(),
        TestStatus::Skipped => status.dim(),
    };
    let about = wording::attempt(test, has_trials);
    let mut shown = style.wrapped(&format!("{status} "), 10, &printable(&format!("{}{about}", clip(&test.name, 160))));
    if let Some(reason) = &test.reason {
        let is_same = has_same_reason && test.status != TestStatus::Failed;
        shown += &style.field("why", &if is_same { "as above".to_owned() } else { clip(reason, REASON_LENGTH) });
    }
    if test.status == TestStatus::Failed {
        shown += &style.field("file", &test.file);
    }
    shown.extend(test.drift.iter().take(3).map(|drift| style.field("drift", &clip(drift, REASON_LENGTH))));
    if style.is_verbose {
        shown.extend(test.summary.iter().map(|summary| style.field("summary", summary)));
        shown.extend(test.feedback.iter().map(|feedback| style.field("feedback", feedback)));
    }
    shown
}

fn agents(evals: &Evals, style: &Style) -> String {
    wording::agents(evals).map(|(header, rows)| table(header, &header[1..], rows, style)).unwrap_or_default()
}

fn remarks(evals: &Evals, style: &Style) -> String {
    let mut shown = String::new();
    if evals.tools_listed > 0 {
        let (unused, listed) = (&evals.unused_tools, evals.tools_listed);
        let used = listed.saturating_sub(unused.len());
        let most = if style.is_verbose { unused.len() } else { NAMES };
        let names = if unused.is_empty() { String::new() } else { format!("; not {}", text::listed(unused, most)) };
        shown += &style.remark(
            "coverage",
            &format!("evals used {used} of {} ({}%){names}", count(listed, "tool"), used * 100 / listed),
        );
    }
    for misuse in &evals.misused_tools {
        let who = match &misuse.models[..] {
            [only] => format!("{only}, the only model, broke its schema"),
            all => format!("all {} models that tried it broke its schema, so look at its definition", all.len()),
        };
        shown += &style.remark("misused", &format!("{}: {who}: {}", misuse.tool, clip(&misuse.mistake, REASON_LENGTH)));
    }
    shown.extend(evals.review.iter().map(|review| style.remark("review", review)));
    shown
}
