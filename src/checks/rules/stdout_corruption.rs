use std::sync::LazyLock;

use regex::Regex;

use super::USUAL;
use crate::engine::{Blamed, Candidate, Observation, Proof, Rule};
use crate::protocol::transport::NonProtocolKind;
use crate::report::{STDOUT_CORRUPTION_ID, Severity};
use crate::util::text::{excerpt, pattern, signature};

pub static RULE: Rule = Rule {
    id: STDOUT_CORRUPTION_ID,
    severity: Severity::Error,
    summary: "Something on stdout (or in an event stream), from launch to exit, is not one JSON-RPC message per line. \
        The banner of npm, pnpm or Yarn is a warning.",
    harm: "Stdout is the protocol. Clients log parse errors, lose the reply that the noise touches, or drop the \
        connection.",
    fix: "Write logs to stderr (`console.error`, `print(..., file=sys.stderr)`, `eprintln!`), also in libraries and \
        child processes, and serialise each message as strict JSON on one line. If the text is a package manager's banner, \
        the server needs no change: pass `--silent` to the package manager.",
    proof: Proof::Output,
    observe,
    regroup: |raised, was_seen| super::banner::attribute(&RULE, raised, was_seen),
    shared_cause,
    ..USUAL
};

fn observe(observation: &Observation) -> Option<Candidate> {
    let Observation::NonProtocolOutput(output) = observation else { return None };
    let shown = crate::engine::observer::quote_output(output);
    let message = match output.kind {
        NonProtocolKind::Noise if output.text.trim().is_empty() => "stdout has a blank line".to_owned(),
        NonProtocolKind::Noise => format!("stdout has text that is no message: {}", excerpt(&shown, 100)),
        NonProtocolKind::BrokenJson => {
            "a message on stdout is not JSON: it holds NaN, Infinity or a raw control character".to_owned()
        }
        NonProtocolKind::InvalidUtf8 => "a message on stdout is not UTF-8".to_owned(),
    };
    let mut candidate = RULE.candidate(signature(&output.text, &[]).split(' ').next().unwrap_or_default(), message);
    candidate.evidence.stdout = Some(shown);
    candidate.origin = match output.kind {
        NonProtocolKind::Noise => log_format(&output.text),
        NonProtocolKind::BrokenJson | NonProtocolKind::InvalidUtf8 => Some("the serialiser".to_owned()),
    };
    Some(candidate)
}

fn shared_cause(candidate: &Candidate, call: Blamed) -> Option<String> {
    if candidate.origin.is_none() && candidate.cause.eq_ignore_ascii_case(call.tool) {
        return Some("the tool's name".to_owned());
    }
    super::sharing::by_origin_or_cause(candidate, call)
}

/// How a logger opens each of its lines, whatever the time, the level and the words.
fn log_format(line: &str) -> Option<String> {
    static OPENING: LazyLock<Regex> = pattern!(
        r#"(?x) ^ (?: \x1b\[[\d;]*m | \s )* (?:
            (?<time> \[? \d{2,4} [-:/] \d\d [-:/] \d\d )
          | (?<level> \[? (?i: trace | debug | info | warn(?:ing)? | error | log ) [\]:] | (?: TRACE | DEBUG | INFO | WARN(?:ING)? | ERROR ) \b )
          | \{ " [\w@]+ " :
          | \[ [\w\ .:-]+ \] )"#
    );
    let found = OPENING.captures(line)?;
    let part = ["time", "level"].into_iter().find(|part| found.name(part).is_some());
    Some(format!("log {}", part.unwrap_or(&found[0])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logger_is_known_by_how_its_lines_open() {
        for (one, other) in [
            ("[INFO] Fetching a user", "[DEBUG] Saving"),
            ("2025-01-04T10:00:00Z fetching", "2025-01-04T10:00:07Z saved"),
            (r#"{"level":30,"msg":"fetching"}"#, r#"{"level":40,"msg":"saved"}"#),
            ("[shop] fetching", "[shop] saved"),
        ] {
            assert!(log_format(one).is_some() && log_format(one) == log_format(other), "{one}");
        }
        assert_ne!(log_format("[shop] saved"), log_format("[INFO] saved"));
        assert_eq!(log_format("got here"), None);
    }
}
