use super::{Call, Causes, Observation, Proof, Rule, Suspicion};
use crate::catalog::Role;
use crate::client::Outcome;
use crate::generate::is_long_program;
use crate::json;
use crate::scorecard::{Area, Severity};

pub static RULE: Rule = Rule {
    id: "hang",
    section: Area::Robustness,
    severity: Severity::Error,
    summary: "A request gets no reply, nor does its repeat on a fresh process with twice the time. A control \
        request tells a stuck call from a wedged server. It is a note when the call was code or SQL \
        written to run for long, and the server still answers meanwhile.",
    harm: "The agent waits until its client gives up, and learns nothing. If the server is wedged, every other tool \
        is lost too.",
    fix: "Bound sizes and loops (and say so in the schema), put a deadline on anything that waits, and reply on \
        every path.",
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

impl Suspicion {
    /// Adds what the control request showed. Running the caller's program is a tool's job; blocking on it is not.
    pub fn weigh_hang(&mut self, is_wedged: bool) {
        if is_wedged {
            self.message.push_str(", and the whole server stops answering");
        } else if self.was_asked_for {
            self.severity = Severity::Note;
            self.message = "a long program gets no deadline, though the server still answers other requests".into();
        } else {
            self.message.push_str(", though the server still answers other requests");
        }
    }
}

fn watch(observation: &Observation) -> Option<Suspicion> {
    let exchange = observation.exchange().filter(|exchange| matches!(exchange.outcome, Outcome::Timeout))?;
    match observation.call() {
        Some(call) if was_asked_to_wait(call) => None,
        Some(call) => {
            let suspicion =
                Suspicion { was_asked_for: runs_long_program(call), ..RULE.suspect("", "the call is never answered") };
            Some(suspicion.note_if(!call.is_well_formed() || waits_for_an_event(call)).with_reply(exchange))
        }
        None if exchange.method() == "tools/list" => {
            Some(RULE.suspect("tools/list", "`tools/list` is never answered").with_reply(exchange))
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

fn runs_long_program(call: &Call) -> bool {
    json::nodes(call.arguments)
        .iter()
        .any(|(pointer, value)| call.tool.role(pointer) == Role::Code && is_long_program(value))
}

/// A tool such as `wait_for_message` has nothing to say until something else happens.
fn waits_for_an_event(call: &Call) -> bool {
    call.tool.title.split(' ').any(|word| ["wait", "await", "watch", "listen", "sleep"].contains(&word))
}
