use serde_json::Value;

use super::USUAL;
use crate::catalog::generate::is_long_program;
use crate::catalog::{Role, Tool};
use crate::engine::{Call, Candidate, Circumstances, Control, Observation, Proof, Rule};
use crate::protocol::client::Outcome;
use crate::report::Severity;
use crate::sandbox::{Denial, denial};
use crate::util::json;

pub static RULE: Rule = Rule {
    id: "hang",
    severity: Severity::Error,
    summary: "A request gets no reply, nor does its repeat on a fresh process with twice the time. A control \
        request tells a stuck call from a wedged server. Progress starts the time again, up to six times \
        --timeout. Code or SQL that was written to run for long is a note, or a warning if it wedges the server. A \
        call that waits for a connection which the sandbox refuses is a note.",
    harm: "The agent waits until its client gives up, and learns nothing. If the server is wedged, every other tool \
        is lost too.",
    fix: "Bound sizes and loops (and say so in the schema), put a deadline on anything that waits, and reply on \
        every path. If the work takes this long, send progress notifications, or raise --timeout.",
    proof: Proof::Silence { late: &SLOW },
    observe,
    refine,
    ..USUAL
};

pub static SLOW: Rule = Rule {
    id: "slow",
    severity: Severity::Note,
    summary: "A reply came, but only after the time limit.",
    harm: "Clients with a short timeout give up on the call.",
    fix: "Send progress notifications, or bound the work. If the time is expected, raise --timeout.",
    proof: Proof::Delay,
    ..USUAL
};

fn refine(candidate: &mut Candidate, circumstances: &Circumstances) {
    if let Some(control) = circumstances.control {
        weigh(candidate, control);
    }
    let Some(sandbox) = &circumstances.sandbox else { return };
    // A hang is repeated with twice the time, which makes up for a sandbox that took less than half of it.
    if circumstances.limit.is_some_and(|limit| sandbox.delay > limit / 2) {
        candidate.severity = Severity::Note;
        candidate.message.push_str(" (the sandbox's checks took most of the time)");
    }
    // A call may retry in silence.
    let is_refused =
        sandbox.refusals.iter().any(|refusal| refusal.kind() == Denial::Network && !refusal.is_incidental());
    let kind = |words: &str| (is_refused || denial(words) == Some(Denial::Network)).then_some(Denial::Network);
    let words = candidate.evidence.stderr.iter().filter_map(|stderr| stderr.lines().last()).collect::<String>();
    super::denial::excuse(candidate, circumstances, &words, kind, Severity::Note);
}

/// Running the caller's program is a tool's job; blocking on it is not.
fn weigh(candidate: &mut Candidate, Control { is_stuck, was_at_work }: Control) {
    let rest = if is_stuck {
        ", and the whole server stops answering"
    } else {
        ", though the server still answers other requests"
    };
    if was_at_work {
        // Nothing says that it would not have ended.
        (candidate.severity, candidate.was_asked_for) = (Severity::Note, true);
        candidate.message = "the call still reports progress long after --timeout; raise that to see it end".into();
    } else if candidate.was_asked_for {
        candidate.severity = candidate.severity.min(if is_stuck { Severity::Warning } else { Severity::Note });
        candidate.message = format!("a long program runs past --timeout{rest}");
    } else {
        candidate.message.push_str(rest);
    }
}

fn observe(observation: &Observation) -> Option<Candidate> {
    let exchange = observation.exchange().filter(|exchange| matches!(exchange.outcome, Outcome::Timeout))?;
    match observation.call() {
        Some(call) if was_asked_to_wait(call) => None,
        Some(call) => {
            let candidate = Candidate {
                was_asked_for: runs_long_program(call.tool, call.arguments),
                ..RULE.candidate("", "the call is not answered within --timeout")
            };
            Some(candidate.note_if(!call.is_well_formed() || call.tool.purpose().waits_for_event).with_reply(exchange))
        }
        None if exchange.method() == "tools/list" => {
            Some(RULE.candidate("tools/list", "`tools/list` is not answered within --timeout").with_reply(exchange))
        }
        None => None,
    }
}

fn was_asked_to_wait(call: &Call) -> bool {
    let explains = |seconds: f64| seconds >= call.exchange.elapsed.as_secs_f64() / 2.0;
    json::nodes(call.arguments).iter().any(|(pointer, value)| match call.tool.role(pointer) {
        Role::Duration | Role::Wait { in_millis: false } => value.as_f64().is_some_and(explains),
        Role::Wait { in_millis: true } => value.as_f64().is_some_and(|millis| explains(millis / 1000.0)),
        _ => false,
    })
}

pub(super) fn runs_long_program(tool: &Tool, arguments: &Value) -> bool {
    json::nodes(arguments).iter().any(|(pointer, value)| tool.role(pointer) == Role::Code && is_long_program(value))
}
