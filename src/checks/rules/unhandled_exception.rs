mod signs;

use std::sync::LazyLock;

use regex::Regex;

use self::signs::Match;
use super::USUAL;
use crate::engine::observer::Thrown;
use crate::engine::observer::message_in;
use crate::engine::{Call, Candidate, Causes, Circumstances, Observation, Rule, Verdict, is_extreme};
use crate::report::Severity;
use crate::util::json;
use crate::util::text::{excerpt, head, pattern};

pub static RULE: Rule = Rule {
    id: "unhandled-exception",
    severity: Severity::Error,
    summary: "Valid input ends in the runtime's own error, such as a TypeError or a KeyError, even with `isError`. \
        The reply shows it, or a trace on stderr does. It is a warning when it takes extreme input, and a note when \
        the author may have meant it. An error that the author raises does not count, nor does the complaint of an \
        engine to which the tool hands the caller's SQL, regex or code.",
    harm: "The tool has a bug that the SDK dresses as a refusal. The message says nothing that the agent can act on, \
        so it retries or gives up.",
    fix: "Handle the case, or refuse it in words that say what to change. Bind values in SQL, and escape text that \
        goes into a regular expression.",
    causes: Causes::Several,
    observe,
    refine,
    shared_cause: super::sharing::by_cause,
    ..USUAL
};

const LONGEST_LINE: usize = 2000;

/// A sign, and where it was seen.
struct Seen {
    found: Match,
    line: String,
    is_from_stderr: bool,
    is_sure: bool,
}

fn observe(observation: &Observation) -> Option<Candidate> {
    // An exception that escapes as a protocol error is `internal-error`.
    let call = observation.call().filter(|call| call.verdict.is_failure() && call.verdict != Verdict::Exception)?;
    if !call.is_tool() || call.violation.is_some() || !call.is_well_formed() {
        return None;
    }
    let (message, sent) = (message_in(&call.text), json::strings(call.arguments));
    let said = signs::unwrapped(headline(&message));
    let seen = in_reply(call, said, &sent).or_else(|| on_stderr(call, said, &sent))?;
    let Match { sign, cause, cause_if_constant } = seen.found;
    // A word that the message held for other input is in the author's code, though this call sent it too.
    let cause = cause_if_constant.filter(|cause| call.known_causes.contains(cause)).unwrap_or(cause);
    if sign.is_callers_fault(call.tool) {
        return None;
    }
    let is_guess = sign.unsure || !seen.is_sure;
    let verb = if is_guess { "may end" } else { "ends" };
    let mut candidate =
        RULE.candidate(cause, format!("valid input {verb} in an unhandled exception: {}", excerpt(&seen.line, 120)));
    if is_extreme(call.tool, Some(call.arguments).filter(|arguments| !arguments.is_null())) {
        candidate.severity = Severity::Warning;
    }
    candidate.evidence.signal = Some(sign.name.clone());
    candidate.evidence.stderr = seen.is_from_stderr.then(|| call.stderr.text.trim().to_owned());
    Some(candidate.note_if(is_guess).with_failure(call.exchange))
}

/// Later lines may be the output of something else, but a Python trace names its exception last.
fn headline(message: &str) -> &str {
    let mut lines = message.trim().lines();
    let line = if message.contains("Traceback (most recent call last)") { lines.next_back() } else { lines.next() };
    head(line.unwrap_or_default().trim(), LONGEST_LINE)
}

fn in_reply(call: &Call, said: &str, sent: &[&str]) -> Option<Seen> {
    let found = signs::find(said, sent).filter(|found| !found.sign.needs_source)?;
    if found.sign.raisable {
        let logged = call.stderr.exceptions();
        let own = logged.iter().rfind(|thrown| is_quoted(thrown, said) && signs::find(&thrown.line, sent).is_some());
        // A server that logs its exceptions, and not this one, wrote the words itself.
        let logs_source = logged.iter().any(|thrown| thrown.was_raised.is_some());
        if own.map_or(logs_source, |thrown| thrown.was_raised == Some(true)) {
            return None;
        }
    }
    Some(Seen { found, line: said.to_owned(), is_from_stderr: false, is_sure: true })
}

fn on_stderr(call: &Call, said: &str, sent: &[&str]) -> Option<Seen> {
    static VAGUE: LazyLock<Regex> =
        pattern!(r"(?i)internal (server )?error|unexpected|unknown error|went wrong|error (has )?occurred");
    static EXPLAINS: LazyLock<Regex> =
        pattern!(r"(?i)\b(not found|no such|exists?|unknown|invalid|valid|must|required|missing|empty|find|no)\b");
    let logged = call.stderr.exceptions();
    // An SDK may raise an exception of its own around the tool's.
    let is_wrapper = |thrown: &Thrown| signs::unwrapped(thrown.message()) != thrown.message();
    let thrown = logged.into_iter().rfind(|thrown| !is_wrapper(thrown))?;
    let (is_hidden, is_quoted) = (said.is_empty(), is_quoted(&thrown, said));
    let is_its_own = call.stderr.is_fresh
        || squeezed(said) == squeezed(thrown.message())
        || (is_hidden && call.text.contains(&call.tool.name) && call.stderr.text.contains(call.text.trim()));
    if !is_its_own {
        return None;
    }
    let found = signs::find(head(&thrown.line, LONGEST_LINE), sent)?;
    let sign = found.sign;
    if (sign.raisable && thrown.was_raised == Some(true)) || (sign.needs_source && thrown.was_raised.is_none()) {
        return None;
    }
    // The author may have caught it on purpose, logged it, and answered in other words.
    let is_passed_on = is_hidden || is_quoted || VAGUE.is_match(said);
    let is_often_caught = sign.raisable || sign.unsure || sign.is_an_engines();
    let is_explained = !is_passed_on && EXPLAINS.is_match(said);
    let is_sure = is_passed_on || !(is_often_caught || is_explained);
    (!(is_explained && is_often_caught)).then_some(Seen { found, line: thrown.line, is_from_stderr: true, is_sure })
}

/// Whether the reply is the exception's message, perhaps after a label.
fn is_quoted(thrown: &Thrown, said: &str) -> bool {
    let message = squeezed(thrown.message());
    !message.is_empty()
        && squeezed(said).strip_suffix(&message).is_some_and(|label| {
            // "Unknown item: 'tea'" ends as a KeyError does, and is the author's own.
            label.is_empty() || label.ends_with("Error:") || (label.ends_with(':') && thrown.message().contains(' '))
        })
}

/// A log may break a line anywhere.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Code that was refused a connection or a file may trip over what it did not get.
/// What was refused at launch explains nothing in a tool that has succeeded.
fn refine(candidate: &mut Candidate, circumstances: &Circumstances) {
    // Frameworks look for updates of their own, and no tool depends on that.
    static UPDATE_CHECK: LazyLock<Regex> = pattern!(r"\b(pypi|npmjs)\.");
    let Some(sandbox) = &circumstances.sandbox else { return };
    let at_start = if circumstances.has_succeeded { &None } else { &sandbox.at_start };
    if let Some(refusal) =
        sandbox.refusals.iter().chain(at_start).find(|refusal| !UPDATE_CHECK.is_match(&refusal.to_string()))
    {
        candidate.severity = Severity::Note;
        candidate.message.push_str(&format!(" (the sandbox may be the cause: {refusal})"));
    }
    super::denial::excuse_failure(candidate, circumstances);
}

#[cfg(test)]
mod tests;
