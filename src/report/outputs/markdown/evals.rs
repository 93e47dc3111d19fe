//! The evals in Markdown: the agents side by side, what did not pass, and the rest folded.

use super::escape::{code, header, named_row, names, prose};
use super::part::Part;
use crate::report::outputs::wording;
use crate::report::{EvalTest, Evals, TestStatus};
use crate::util::text::count;

const DRIFTS: usize = 3;

pub fn parts(evals: &Evals) -> Vec<Part> {
    let mut parts = vec![Part::new("### Evals\n\n", "remark", remarks(evals))];
    parts.extend(
        wording::agents(evals).map(|(headings, rows)| {
            Part::new(header(headings, &headings[1..]), "agent", rows.into_iter().map(named_row))
        }),
    );
    let has_trials = wording::has_trials(evals);
    let (wrong, others): (Vec<_>, Vec<_>) =
        evals.tests.iter().partition(|test| matches!(test.status, TestStatus::Failed | TestStatus::Errored));
    let listed = |tests: &[&EvalTest]| Part::new("", "test", tests.iter().map(|test| one_test(test, has_trials)));
    parts.extend([
        listed(&wrong),
        listed(&others).folded(&format!("{} passed or skipped", count(others.len(), "test"))),
    ]);
    parts
}

fn remarks(evals: &Evals) -> Vec<String> {
    let mut remarks = vec![wording::tests(evals) + "."];
    if !evals.unused_tools.is_empty() {
        let (unused, listed) = (&evals.unused_tools, evals.tools_listed);
        remarks.push(format!("**Used by no eval** ({} of {listed}): {}", unused.len(), names(unused)));
    }
    remarks.extend(evals.misused_tools.iter().map(|misuse| {
        format!("**Misused** by {}: {}: {}", names(&misuse.models), code(&misuse.tool), prose(&misuse.mistake))
    }));
    remarks.extend(evals.review.iter().map(|review| format!("**Review:** {}", prose(review))));
    remarks.into_iter().map(|remark| remark + "\n\n").collect()
}

fn one_test(test: &EvalTest, has_trials: bool) -> String {
    let fields =
        [("Why", &test.reason), ("Answer", &test.answer), ("Summary", &test.summary), ("Feedback", &test.feedback)];
    let fields = fields.into_iter().filter_map(|(label, text)| Some((label, text.as_ref()?)));
    let fields = fields.chain(test.drift.iter().take(DRIFTS).map(|drift| ("Drift", drift)));
    let details: String = fields.map(|(label, text)| format!("  - {label}: {}\n", prose(text))).collect();
    let name = prose(&(test.name.clone() + &wording::attempt(test, has_trials)));
    format!("- **{}** {name}\n{details}", test.status.title())
}
