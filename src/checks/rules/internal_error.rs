use std::sync::LazyLock;

use regex::Regex;

use super::USUAL;
use crate::engine::{Blamed, Candidate, Causes, Observation, Rule, ToolState, Verdict};
use crate::protocol::client::codes;
use crate::report::Severity;
use crate::util::text::{excerpt, pattern};

pub static RULE: Rule = Rule {
    id: "internal-error",
    severity: Severity::Error,
    summary: "A well-formed call gets -32603, or another sign of an escaped exception (code 0, -32000, a bare HTTP \
        500), in place of a result with `isError`. It is a warning when every call fails alike, which points to \
        missing configuration, and a note when a prompt or a resource refuses on purpose.",
    harm: "Many clients treat a protocol error as a broken server and never show it to the model, so the agent \
        cannot correct its call.",
    fix: "Catch the exception in the tool, and return `isError: true` with a message that says what to change.",
    causes: Causes::Several,
    observe,
    // Each is the same advice on refusing input.
    notes_per_tool: 1,
    conclude,
    shared_cause,
    ..USUAL
};

/// How runtimes word a plain bug.
pub static RUNTIME_FAULT: LazyLock<Regex> = pattern!(
    r"\b(Type|Key|Index|Attribute|Reference|ZeroDivision|Range)Error\b|NullPointer|Cannot read propert|is not a function|is not iterable|NoneType|index out of (range|bounds)|nil pointer|by zero|panic"
);

fn conclude(candidate: &mut Candidate, tool: &ToolState) {
    if candidate.severity == Severity::Error && tool.always_throws(&candidate.cause) {
        candidate.severity = Severity::Warning;
        candidate.message.insert_str(0, "every call fails alike, so configuration may be missing; ");
    }
}

fn shared_cause(candidate: &Candidate, call: Blamed) -> Option<String> {
    // A catch would flag a plain bug, and not mend it.
    let is_bug = call.is_valid && RUNTIME_FAULT.is_match(&candidate.message);
    super::sharing::notes_or(candidate, if is_bug { None } else { candidate.origin.clone() })
}

fn observe(observation: &Observation) -> Option<Candidate> {
    if let Observation::Exchange(exchange) = observation {
        let is_unlisted = exchange.method() == "tools/list" && exchange.error_code() == Some(codes::INTERNAL_ERROR);
        return is_unlisted
            .then(|| RULE.candidate("tools/list", "`tools/list` fails with an internal error").with_reply(exchange));
    }
    let call = observation.call().filter(|call| call.verdict == Verdict::Exception)?;
    let candidate = if call.is_well_formed() {
        let code = call.exchange.error_code().map_or("HTTP 500".to_owned(), |code| code.to_string());
        // For prompts and resources the specification has no other channel, so only a plain bug counts.
        let is_deliberate = !call.is_tool() && !RUNTIME_FAULT.is_match(&call.text);
        let (cause, what) = if is_deliberate {
            ("refusal".to_owned(), "bad arguments get")
        } else {
            (call.signature(), "an exception escaped as")
        };
        RULE.candidate(cause, format!("{what} {code}: {}", excerpt(&call.text, 120))).note_if(is_deliberate)
    } else {
        RULE.candidate(
            "non-object arguments",
            "`arguments` that is not an object gets an internal error, not -32602; this is usually the SDK's doing",
        )
        .note_if(true)
    };
    Some(candidate.with_reply(call.exchange))
}
