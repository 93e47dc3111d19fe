//! Says which faults of several tools have one cause, so that one fix mends them all.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{
    CRASH, Candidate, INTERNAL_ERROR, STACK_TRACE, STDOUT_CORRUPTION, accepts_invalid, concurrency, internal_error,
    missing_is_error, text_of, unhandled_exception,
};
use crate::protocol::client::Exchange;
use crate::report::Severity;
use crate::util::text::{head, pattern};

/// What is known of the calls that show a fault.
#[derive(Clone, Copy, Default)]
pub struct Circumstances<'a> {
    pub tool: &'a str,
    /// Whether the blamed call fits the schema.
    pub is_valid: bool,
    /// The read that shows the fault.
    pub witness: Option<&'a str>,
}

impl Candidate {
    /// What this fault has in common with the same fault in another tool. `None` if it is the tool's own.
    pub fn shared_cause(&self, call: Circumstances) -> Option<String> {
        let cause = Some(self.cause.clone()).filter(|cause| !cause.is_empty());
        let rule = self.rule;
        if rule == &missing_is_error::RULE || rule == &STACK_TRACE {
            self.origin.clone().or(cause)
        } else if rule == &STDOUT_CORRUPTION {
            let opens_with_name = self.cause.eq_ignore_ascii_case(call.tool);
            self.origin.clone().or(if opens_with_name { Some("the tool's name".to_owned()) } else { cause })
        } else if self.severity == Severity::Note
            || [&accepts_invalid::RULE, &unhandled_exception::RULE].contains(&rule)
        {
            cause
        } else if rule == &INTERNAL_ERROR {
            // A catch would flag a plain bug, and not mend it.
            let is_bug = call.is_valid && internal_error::RUNTIME_FAULT.is_match(&self.message);
            self.origin.clone().filter(|_| !is_bug)
        } else if rule == &CRASH {
            self.origin.clone()
        } else if rule == &concurrency::RULE {
            call.witness.map(|store| format!("{} {store}", self.cause))
        } else {
            None
        }
    }
}

/// What a handler puts around each failure's own words: an error code, the fields of an object, or a label.
pub fn wrapping(exchange: &Exchange) -> Option<String> {
    match (exchange.error_code(), exchange.status()) {
        (Some(code), _) => Some(format!("code {code}")),
        (None, Some(status @ 500..)) => Some(format!("HTTP {status}")),
        _ => text_wrapping(&text_of(exchange)),
    }
}

fn text_wrapping(text: &str) -> Option<String> {
    static LABEL: LazyLock<Regex> = pattern!(r"^\s*([^\w\s]*\s*\p{L}+)[\w .-]{0,60}?(:|\]| -)\s");
    if let Ok(Value::Object(fields)) = serde_json::from_str(head(text, 4000)) {
        return fields.keys().next().map(|first| format!("field {first}"));
    }
    LABEL.captures(head(text, 200)).map(|found| format!("label {}", found[1].to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::rules::HANG;

    #[test]
    fn one_handler_wraps_every_failure_alike() {
        for (one, other) in [
            ("Error: no such order", "Error: the cart is empty"),
            ("Error in get_order: no such order", "Error in pay: the cart is empty"),
            (r#"{"error": "no such order"}"#, r#"{"error": "the cart is empty", "hint": "add an item"}"#),
        ] {
            assert!(text_wrapping(one).is_some() && text_wrapping(one) == text_wrapping(other), "{one}");
        }
        assert_ne!(text_wrapping("Error: no such order"), text_wrapping(r#"{"error": "no such order"}"#));
        assert_eq!(text_wrapping("No such order"), None);
    }

    #[test]
    fn tools_that_meet_the_same_exception_share_it() {
        let cause = |tool| {
            unhandled_exception::RULE
                .suspect("price is not defined", "")
                .shared_cause(Circumstances { tool, ..Circumstances::default() })
        };
        assert!(cause("a").is_some() && cause("a") == cause("b"));
    }

    #[test]
    fn a_hang_a_silent_crash_and_a_plain_bug_are_each_tools_own() {
        let valid = Circumstances { is_valid: true, ..Circumstances::default() };
        assert_eq!(HANG.suspect("", "").shared_cause(valid), None);
        assert_eq!(CRASH.suspect("exited with code 1", "").shared_cause(valid), None);
        let escaped = |words| Candidate { origin: Some("code -32603".into()), ..INTERNAL_ERROR.suspect("", words) };
        assert_eq!(escaped("TypeError: x is not a function").shared_cause(valid), None);
        assert!(escaped("No such order").shared_cause(valid).is_some());
    }
}
