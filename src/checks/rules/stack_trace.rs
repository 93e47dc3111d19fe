use std::sync::LazyLock;

use regex::Regex;

use super::USUAL;
use crate::catalog::Role;
use crate::engine::{Candidate, Observation, Rule};
use crate::report::Severity;
use crate::util::json;
use crate::util::text::{excerpt, pattern};

pub static RULE: Rule = Rule {
    id: "stack-trace",
    severity: Severity::Warning,
    summary: "A failing reply holds a stack trace. It is a note for a tool that runs the caller's code.",
    harm: "The trace spends the model's context, hides what to change, and shows your file layout to every caller.",
    fix: "Log the trace to stderr, and return one sentence that says what was wrong with the call.",
    observe,
    shared_cause: super::sharing::by_origin_or_cause,
    ..USUAL
};

/// One frame, as Python, JavaScript, the JVM, .NET, Go, Rust, Ruby and PHP print it.
static FRAME: LazyLock<Regex> = pattern!(
    r#"(?mx)
      File \s \\?"[^"\n]+", \s line \s \d+, \s in \s \S+
    | (?: ^ | \\n ) \s+ at \s [^\n]{1,300}? (?: :\d+:\d+ | \.(?:java|kt|scala):\d+ | :line \s \d+ )
    | goroutine \s \d+ \s \[ | stack \s backtrace:
    | \S+\.rb:\d+:in \s | \#\d+ \s \S+\.php\(\d+\)"#
);

fn observe(observation: &Observation) -> Option<Candidate> {
    let call = observation.call().filter(|call| call.verdict.is_failure())?;
    let data = call.exchange.error().map(|error| json::strings(&error["data"])).unwrap_or_default();
    let frame = std::iter::once(call.text.as_str()).chain(data).find_map(|text| FRAME.find(text))?.as_str().trim();
    if json::strings(call.arguments).iter().any(|sent| sent.contains(frame)) {
        return None;
    }
    let runs_code = json::nodes(call.arguments)
        .iter()
        .any(|(pointer, _)| matches!(call.tool.role(pointer), Role::Code | Role::Command))
        && call.tool.purpose().runs_code
        && !call.tool.about.contains("sql");
    Some(
        RULE.candidate("", format!("a failure leaks a stack trace: {}", excerpt(frame, 120)))
            .note_if(runs_code)
            .with_failure(call.exchange),
    )
}
