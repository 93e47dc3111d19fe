use serde_json::Value;

use super::{Call, Candidate, Causes, Observation, Proof, Rule};
use crate::catalog::generate::is_long_program;
use crate::catalog::{Role, Tool};
use crate::protocol::client::Outcome;
use crate::report::{Area, Severity};
use crate::util::json;

pub static RULE: Rule = Rule {
    id: "hang",
    section: Area::Robustness,
    severity: Severity::Error,
    summary: "A request gets no reply, nor does its repeat on a fresh process with twice the time. A control \
        request tells a stuck call from a wedged server. Progress starts the time again, up to six times \
        --timeout. Code or SQL that was written to run for long is a note, or a warning if it wedges the server. A \
        call that waits for a connection which the sandbox refuses is a note.",
    harm: "The agent waits until its client gives up, and learns nothing. If the server is wedged, every other tool \
        is lost too.",
    fix: "Bound sizes and loops (and say so in the schema), put a deadline on anything that waits, and reply on \
        every path. If the work takes this long, send progress notifications, or raise --timeout.",
    sources: &[],
    causes: Causes::One,
    proof: Proof::CallOrLaunch,
    watch,
};

pub static SLOW: Rule = Rule {
    id: "slow",
    section: Area::Robustness,
    severity: Severity::Note,
    summary: "A reply came, but only after the time limit.",
    harm: "Clients with a short timeout give up on the call.",
    fix: "Send progress notifications, or bound the work. If the time is expected, raise --timeout.",
    sources: &[],
    causes: Causes::One,
    proof: Proof::Call,
    // Raised when a hang is repeated with more time.
    watch: |_| None,
};

impl Candidate {
    /// Adds what the control request showed. Running the caller's program is a tool's job; blocking on it is not.
    pub fn weigh_hang(&mut self, is_wedged: bool) {
        if is_wedged && self.was_asked_for {
            self.severity = self.severity.min(Severity::Warning);
            self.message = "a long program runs past --timeout, and the whole server stops answering".into();
        } else if is_wedged {
            self.message.push_str(", and the whole server stops answering");
        } else if self.was_asked_for {
            self.severity = Severity::Note;
            self.message = "a long program runs past --timeout, though the server still answers other requests".into();
        } else {
            self.message.push_str(", though the server still answers other requests");
        }
    }

    /// The call was at work when we stopped waiting, so nothing says that it would not have ended.
    pub fn excuse_progress(&mut self) {
        (self.severity, self.was_asked_for) = (Severity::Note, true);
        self.message = "the call still reports progress long after --timeout; raise that to see it end".into();
    }
}

fn watch(observation: &Observation) -> Option<Candidate> {
    let exchange = observation.exchange().filter(|exchange| matches!(exchange.outcome, Outcome::Timeout))?;
    match observation.call() {
        Some(call) if was_asked_to_wait(call) => None,
        Some(call) => {
            let candidate = Candidate {
                was_asked_for: runs_long_program(call.tool, call.arguments),
                ..RULE.suspect("", "the call is not answered within --timeout")
            };
            Some(candidate.note_if(!call.is_well_formed() || waits_for_an_event(call)).with_reply(exchange))
        }
        None if exchange.method() == "tools/list" => {
            Some(RULE.suspect("tools/list", "`tools/list` is not answered within --timeout").with_reply(exchange))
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

/// A tool such as `wait_for_message` has nothing to say until something else happens.
fn waits_for_an_event(call: &Call) -> bool {
    call.tool.title.split(' ').any(|word| ["wait", "await", "watch", "listen", "sleep"].contains(&word))
}
