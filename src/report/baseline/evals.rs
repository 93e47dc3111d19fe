//! Pairs the evals of two runs.

use std::collections::BTreeMap;
use std::path::Path;

use crate::report::{ComparedEval, EvalState, EvalTest, Report, TestStatus};

/// The file's own name, since its path depends on where the run began; then the session, the test and the agent.
type Key<'a> = (Option<&'a std::ffi::OsStr>, &'a Option<String>, &'a str, &'a Option<String>);

impl Report {
    pub fn compare_evals(&self, earlier: &Self) -> Vec<ComparedEval> {
        let (before, now) = (worst_trials(earlier), worst_trials(self));
        let failing = now.iter().filter(|(_, test)| test.status == TestStatus::Failed).map(|(key, test)| {
            let is_known = before.get(key).is_some_and(|old| old.status == TestStatus::Failed);
            compared(test, if is_known { EvalState::Known } else { EvalState::New })
        });
        let failed = before.iter().filter(|(_, test)| test.status == TestStatus::Failed);
        let others = failed.filter_map(|(key, test)| match now.get(key).map(|new| new.status) {
            Some(TestStatus::Failed) => None,
            Some(TestStatus::Passed) => Some(compared(test, EvalState::Fixed)),
            _ => Some(compared(test, EvalState::Unchecked)),
        });
        failing.chain(others).collect()
    }
}

/// Of each test's trials that came to a verdict, one that failed if any did.
fn worst_trials(report: &Report) -> BTreeMap<Key<'_>, &EvalTest> {
    let mut worst = BTreeMap::new();
    for status in [TestStatus::Passed, TestStatus::Failed] {
        let tests = report.sections.evals.iter().flat_map(|evals| &evals.tests).filter(|test| test.status == status);
        worst.extend(
            tests.map(|test| {
                ((Path::new(&test.file).file_name(), &test.session, test.name.as_str(), &test.agent), test)
            }),
        );
    }
    worst
}

fn compared(test: &EvalTest, state: EvalState) -> ComparedEval {
    let (name, file) = (test.name.clone(), test.file.clone());
    ComparedEval { name, file, session: test.session.clone(), agent: test.agent.clone(), state }
}
