use super::USUAL;
use crate::engine::observer::{Certainty, message_in};
use crate::engine::{Candidate, Observation, Rule, Verdict};
use crate::report::Severity;
use crate::util::text::excerpt;

pub static RULE: Rule = Rule {
    id: "missing-is-error",
    severity: Severity::Error,
    summary: "A reply reports that the call failed, without `isError: true`. Logs, linters, echoes and empty \
        searches do not count. It is a note when the evidence is thin, as when a lookup says the same of invented \
        ids; such a reply is still no success.",
    harm: "The client records a success, so the agent may build on work that was never done, and retries and alerts \
        never fire.",
    fix: "Set `isError: true` on the result, or throw and let the SDK set it.",
    observe,
    shared_cause: super::sharing::by_origin_or_cause,
    ..USUAL
};

fn observe(observation: &Observation) -> Option<Candidate> {
    let call = observation.call()?;
    let Verdict::Unflagged(certainty) = call.verdict else { return None };
    let verb = if certainty == Certainty::Sure { "is" } else { "may be" };
    let message = format!("a failure {verb} reported as a success: {}", excerpt(&message_in(&call.text), 120));
    let mut candidate = RULE.candidate(call.signature(), message);
    candidate.evidence.signal = call.signal.map(str::to_owned);
    Some(match certainty {
        Certainty::Sure => candidate.with_failure(call.exchange),
        // It may be one of the user's records that reads like a failure.
        Certainty::Unsure => candidate.note_if(true).with_reply(call.exchange),
    })
}
