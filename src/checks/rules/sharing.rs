//! Ways to tell which faults of several tools have one cause, so that one fix mends them all.

use crate::engine::{Blamed, Candidate};
use crate::report::Severity;

pub fn by_cause(candidate: &Candidate, _: Blamed) -> Option<String> {
    Some(candidate.cause.clone()).filter(|cause| !cause.is_empty())
}

pub fn by_origin_or_cause(candidate: &Candidate, call: Blamed) -> Option<String> {
    candidate.origin.clone().or_else(|| by_cause(candidate, call))
}

/// Notes are shared by their cause, and anything graver by what is given.
pub fn notes_or(candidate: &Candidate, graver: Option<String>) -> Option<String> {
    if candidate.severity == Severity::Note { by_cause(candidate, Blamed::default()) } else { graver }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::rules::{CRASH, HANG, INTERNAL_ERROR, unhandled_exception};

    fn shared(candidate: Candidate, tool: &str) -> Option<String> {
        (candidate.rule.shared_cause)(&candidate, Blamed { tool, is_valid: true, witness: None })
    }

    #[test]
    fn tools_that_meet_the_same_exception_share_it() {
        let cause = |tool| shared(unhandled_exception::RULE.candidate("price is not defined", ""), tool);
        assert!(cause("a").is_some() && cause("a") == cause("b"));
    }

    #[test]
    fn a_hang_a_silent_crash_and_a_plain_bug_are_each_tools_own() {
        assert_eq!(shared(HANG.candidate("", ""), "a"), None);
        assert_eq!(shared(CRASH.candidate("exited with code 1", ""), "a"), None);
        let escaped = |words| Candidate { origin: Some("code -32603".into()), ..INTERNAL_ERROR.candidate("", words) };
        assert_eq!(shared(escaped("TypeError: x is not a function"), "a"), None);
        assert!(shared(escaped("No such order"), "a").is_some());
    }
}
