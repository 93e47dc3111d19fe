//! A call that worked in the baseline, and works no more.

use super::USUAL;
use crate::engine::{Candidate, Observed, Proof, Rule};
use crate::report::{BROKEN_TOOL_ID, Severity};
use crate::util::text::excerpt;

pub static RULE: Rule = Rule {
    id: BROKEN_TOOL_ID,
    severity: Severity::Error,
    summary: "Under `--baseline`, a tool's stored example no longer succeeds. A failure that the sandbox, a rate \
        limit or an earlier call may have caused does not count.",
    harm: "What agents rely on has stopped working, however well the failure is reported.",
    fix: "Make the call work again. If the change is meant, write the baseline again without `--baseline`.",
    proof: Proof::Example,
    ..USUAL
};

pub fn failed(observed: &Observed) -> Candidate {
    let said = observed.message();
    let how = if observed.verdict.is_failure() && !said.is_empty() { &said } else { observed.verdict.title() };
    RULE.candidate("", format!("this call worked in the baseline, and now fails: {}", excerpt(how, 120)))
}
