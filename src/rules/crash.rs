use std::sync::LazyLock;

use regex::Regex;

use super::{Causes, Observation, Proof, Rule, Suspicion};
use crate::client::Outcome;
use crate::containment::hit_memory_cap;
use crate::scorecard::{Area, CRASH_ID, Severity};
use crate::text::{pattern, signature};

pub static RULE: Rule = Rule {
    id: CRASH_ID,
    section: Area::Robustness,
    severity: Severity::Error,
    summary: "The process dies or the connection breaks, with any exit code, during a call or just after its reply.",
    harm: "One bad argument takes every tool away, with the server's state, until the user restarts the client.",
    fix: "Validate the input, catch errors around the handler and in anything it leaves running, and never exit \
        from a tool.",
    sources: &[],
    causes: Causes::Several,
    proof: Proof::CallOrLaunch,
    watch,
};

fn watch(observation: &Observation) -> Option<Suspicion> {
    let closure = match (observation, observation.exchange().map(|exchange| &exchange.outcome)) {
        (Observation::Closed(closure), _) => *closure,
        (_, Some(Outcome::Closed(closure))) => closure,
        (_, Some(Outcome::Unreachable(_))) => {
            return Some(RULE.suspect("unreachable", "the server stopped accepting connections"));
        }
        _ => return None,
    };
    if closure.expected {
        return None;
    }

    let cause = format!("{} {}", closure.how, signature(last_words(&closure.stderr), &[]));
    let why = if hit_memory_cap(&closure.stderr) { ", having run out of the memory that an audit allows" } else { "" };
    let mut suspicion = RULE.suspect(cause, format!("the server {}{why}", closure.how));
    suspicion.evidence.stderr = Some(closure.stderr.clone()).filter(|stderr| !stderr.is_empty());
    Some(suspicion)
}

/// The end of stderr, from the last line that announces an error; empty if none does.
pub fn last_words(stderr: &str) -> &str {
    static LAST_WORDS: LazyLock<Regex> =
        pattern!(r"(?i)^\W*[\w.]*(error|exception|fatal|panic)|panicked at|segmentation fault");
    let lines = stderr.match_indices('\n').map(|(newline, _)| newline + 1).rev().chain([0]);
    lines
        .map(|start| &stderr[start..])
        .find(|rest| rest.lines().next().is_some_and(|line| LAST_WORDS.is_match(line)))
        .unwrap_or_default()
}
