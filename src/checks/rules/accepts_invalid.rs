use super::USUAL;
use crate::engine::{Call, Candidate, Causes, Observation, Rule, Verdict};
use crate::report::Severity;
use crate::schema::{Violation, ViolationKind};

pub static RULE: Rule = Rule {
    id: "accepts-invalid",
    severity: Severity::Warning,
    summary: "A call really succeeds with arguments that break `inputSchema`. It is a note when the server only \
        coerced a value, ignored an extra key or let a `format` pass.",
    harm: "A model's mistake goes unnoticed: the agent gets a plausible answer to a question that it did not mean \
        to ask.",
    fix: "Validate arguments against the schema and fail with `isError`, or relax the schema to what the tool \
        really takes.",
    causes: Causes::Several,
    observe,
    shared_cause: super::sharing::by_cause,
    ..USUAL
};

fn observe(observation: &Observation) -> Option<Candidate> {
    let call = observation
        .call()
        .filter(|call| call.verdict == Verdict::Success && call.is_tool() && call.is_well_formed())?;
    let violation = call.violation.as_ref()?;
    let lenient =
        |cause: &str, what: &str| RULE.candidate(cause, format!("{what}: {}", violation.message)).note_if(true);
    let candidate = match violation.kind {
        ViolationKind::Format => lenient("format", "a `format` is not enforced"),
        ViolationKind::Coercible => lenient("coercion", "a value of another type is coerced"),
        ViolationKind::UndeclaredKey => {
            lenient("undeclared key", "undeclared arguments are ignored, though the schema forbids them")
        }
        ViolationKind::Hard if wraps_scalar(call, violation) => {
            lenient("coercion", "a value of another type is coerced")
        }
        ViolationKind::Hard if is_dialect(call, violation) => {
            lenient("dialect", "the server counts or matches text in its own language's way")
        }
        ViolationKind::Hard if drops_defaulted(call, violation) => {
            lenient("default", "a required argument has a default")
        }
        ViolationKind::Hard => {
            let location =
                if violation.pointer.is_empty() { String::new() } else { format!(" at `{}`", violation.pointer) };
            RULE.candidate(
                family(&violation.keyword),
                format!("invalid input{location} succeeds: {}", violation.message),
            )
        }
    };
    Some(candidate.with_reply(call.exchange))
}

/// Keywords that one missing check lets through together.
fn family(keyword: &str) -> &str {
    match keyword {
        bound if bound.starts_with("min") || bound.starts_with("max") || bound.starts_with("exclusive") => "bounds",
        "anyOf" | "oneOf" => "type",
        other => other,
    }
}

/// Languages differ on the length of an emoji, on whether `\w` is ASCII or `$` allows a last newline,
/// and on float division.
fn is_dialect(call: &Call, violation: &Violation) -> bool {
    let text = call.arguments.pointer(&violation.pointer).map(crate::util::json::text).unwrap_or_default();
    match violation.keyword.as_str() {
        "minLength" | "maxLength" | "pattern" => !text.is_ascii() || text.trim() != text,
        "multipleOf" => call
            .arguments
            .pointer(&violation.pointer)
            .and_then(|number| number.as_f64())
            .is_some_and(|number| !(1e-6..1e9).contains(&number.abs())),
        _ => false,
    }
}

/// JavaScript turns `[1]` into 1.
fn wraps_scalar(call: &Call, violation: &Violation) -> bool {
    let items = call.arguments.pointer(&violation.pointer).map(crate::util::json::items).unwrap_or_default();
    violation.keyword == "type" && matches!(items, [only] if !only.is_array() && !only.is_object())
}

/// Some schema generators list a property as required although it has a default.
fn drops_defaulted(call: &Call, violation: &Violation) -> bool {
    let locations = call.tool.input().map(|schema| schema.locations()).unwrap_or_default();
    let is_sibling = |pointer: &str| pointer.rsplit_once('/').is_some_and(|(parent, _)| parent == violation.pointer);
    let mut missing = locations
        .iter()
        .filter(|location| {
            location.required && is_sibling(&location.pointer) && call.arguments.pointer(&location.pointer).is_none()
        })
        .peekable();
    violation.keyword == "required" && missing.peek().is_some() && missing.all(|location| location.default.is_some())
}
