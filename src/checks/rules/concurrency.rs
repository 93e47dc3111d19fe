use std::sync::LazyLock;

use regex::Regex;

use super::USUAL;
use super::internal_error::RUNTIME_FAULT;
use crate::checks::experiments::Overlap;
use crate::engine::{Candidate, Observed, Proof, Rule, Verdict};
use crate::report::Severity;
use crate::util::text::{excerpt, head, pattern};

pub static RULE: Rule = Rule {
    id: "concurrency",
    severity: Severity::Error,
    summary: "Calls that succeed one by one fail, get each other's answers, lose their effect or break the server's \
        store when they overlap. Saying that the server is busy is no fault.",
    harm: "Models make tool calls in parallel, so an agent gets wrong answers or loses work, and only now and then.",
    fix: "Keep a call's state out of shared variables, and put a lock or a queue around each read-modify-write.",
    proof: Proof::Experiment(&Overlap),
    shared_cause: |candidate, call| {
        super::sharing::notes_or(candidate, call.witness.map(|read| format!("{} {read}", candidate.cause)))
    },
    ..USUAL
};

/// Whether a failure's text says that the server turned the call away on purpose.
pub fn turns_away(text: &str) -> bool {
    static TURNED_AWAY: LazyLock<Regex> = pattern!(
        r"(?ix) \b(
            too\ many | busy | in\ progress | already\ running | try\ again | retry(ing|able)? | at\ a\ time | concurrency\ limit
            | (at|over)\ (its\ )?(full\ |max\ |maximum\ )?capacity | (server|service)\ capacity
            | overloaded | (server|service|system)\ overload | queue\ (is\ )?full
        )\b"
    );
    // A runtime's own errors use some of the same words.
    static ESCAPED: LazyLock<Regex> = pattern!(
        r"(?i)too many (values|indices|arguments)|(loop|generator) (is )?already running|overloaded (method|function|operator)"
    );
    let opening = head(text, 300);
    TURNED_AWAY.is_match(opening) && !ESCAPED.is_match(opening) && !RUNTIME_FAULT.is_match(opening)
}

/// Whether the call succeeded, or the server turned it away.
pub fn is_excused(reply: &Observed) -> bool {
    matches!(reply.verdict, Verdict::Success | Verdict::RateLimited | Verdict::Unavailable)
        || (matches!(reply.verdict, Verdict::ToolError | Verdict::Rejected) && turns_away(&reply.text))
}

/// An overlapped call that did not succeed, unless the server turned it away.
pub fn failed(replies: &[Observed]) -> Option<Candidate> {
    let failure = replies.iter().find(|reply| !is_excused(reply))?;
    let what = match failure.verdict {
        Verdict::Died => "end the server",
        Verdict::NoReply => "go unanswered",
        _ => "fail",
    };
    let candidate =
        RULE.candidate("fail", format!("calls that succeed one by one {what} when {} overlap", replies.len()));
    let show = if failure.verdict.is_failure() { Candidate::with_failure } else { Candidate::with_reply };
    Some(show(candidate, &failure.exchange))
}

pub fn mixed(reply: &Observed, due: &str) -> Candidate {
    let mut candidate = RULE.candidate("mix", "an overlapped call gets another call's answer");
    candidate.evidence.reply = Some(format!("`{}` in place of `{}`", excerpt(&reply.text, 100), excerpt(due, 100)));
    candidate
}

pub fn broke(sent: usize, failing: &str) -> Candidate {
    RULE.candidate(
        "break",
        format!("once {sent} calls have overlapped, `{failing}` fails until the server's data is put back"),
    )
}

/// A reply that no request waits for.
pub fn crossed(reply: &serde_json::Value, is_repeat: bool) -> Candidate {
    let what = if is_repeat { "a request that has had its reply" } else { "no request" };
    let mut candidate = RULE.candidate("mix", format!("a reply carries the id of {what}"));
    candidate.evidence.reply = Some(excerpt(&crate::engine::observer::quote_message(reply), 300));
    candidate
}

pub fn lost(kept: usize, sent: usize, seen_by: &str) -> Candidate {
    RULE.candidate(
        "vanish",
        format!("{sent} overlapped calls all report success, but `{seen_by}` shows the effect of only {kept}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_on_purpose_turns_a_call_away() {
        for text in [
            "the server is busy",
            "Too many concurrent jobs",
            "Server at capacity",
            "The pool is at full capacity",
            "Overloaded",
            "request queue is full",
            "Only one export at a time, please retry",
        ] {
            assert!(turns_away(text), "{text}");
        }
    }

    #[test]
    fn a_bug_in_like_words_does_not() {
        for text in [
            "index out of capacity",
            "capacity overflow",
            "No overload matches this call",
            "ValueError: too many values to unpack (expected 2)",
            "RuntimeError: This event loop is already running",
            "TypeError: Cannot read properties of undefined (reading 'busy')",
            "name 'retry_count' is not defined",
        ] {
            assert!(!turns_away(text), "{text}");
        }
    }
}
