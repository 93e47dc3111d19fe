use super::USUAL;
use super::{hang, last_words};
use crate::engine::{Candidate, Causes, Circumstances, Observation, Proof, Rule, Timing};
use crate::protocol::client::Outcome;
use crate::protocol::transport::ServerExit;
use crate::report::{CRASH_ID, Severity};
use crate::sandbox::{denial, hit_memory_cap};
use crate::util::json;

const LINGERS: &str = "lost its main task to an exception, though its process lingers";

pub static RULE: Rule = Rule {
    id: CRASH_ID,
    severity: Severity::Error,
    summary: "The process dies or the connection breaks, with any exit code, during a call or just after its reply. \
        A server whose main task has died counts, though its process lingers.",
    harm: "One bad argument takes every tool away, with the server's state, until the user restarts the client.",
    fix: "Validate the input, catch errors around the handler and in anything it leaves running, and never exit \
        from a tool.",
    causes: Causes::Several,
    proof: Proof::Exit,
    observe,
    refine,
    shared_cause: |candidate, _| super::sharing::notes_or(candidate, candidate.origin.clone()),
    ..USUAL
};

fn observe(observation: &Observation) -> Option<Candidate> {
    let exit = match (observation, observation.exchange().map(|exchange| &exchange.outcome)) {
        (Observation::Closed(exit), _) => *exit,
        (_, Some(Outcome::Closed(exit))) => exit,
        (_, Some(Outcome::Unreachable(_))) => {
            return Some(Candidate {
                timing: Timing::BeforeCall,
                ..RULE.candidate("unreachable", "the server stopped accepting connections")
            });
        }
        (Observation::Stuck(stderr), _) if last_words::ends_in_fatal_traceback(stderr) => {
            let exit = ServerExit { how: LINGERS.to_owned(), stderr: (*stderr).to_owned(), expected: false };
            return Some(Candidate { timing: Timing::AsSilence, ..of(&exit) });
        }
        _ => return None,
    };
    (!exit.expected).then(|| of(exit))
}

fn of(exit: &ServerExit) -> Candidate {
    let why = if hit_memory_cap(&exit.stderr) { ", having run out of the memory that an audit allows" } else { "" };
    let mut candidate = RULE.candidate(format!("{}\n", exit.how), format!("the server {}{why}", exit.how));
    candidate.evidence.stderr = Some(exit.stderr.clone()).filter(|stderr| !stderr.is_empty());
    read_stderr(&mut candidate, &[]);
    candidate
}

/// The process may end at any time after a call, so the latest one is taken to be its cause.
fn refine(candidate: &mut Candidate, circumstances: &Circumstances) {
    let Some(stderr) = candidate.evidence.stderr.clone() else { return };
    if let Some((tool, arguments)) = circumstances.call {
        if hit_memory_cap(&stderr) && hang::runs_long_program(tool, arguments) {
            candidate.severity = candidate.severity.min(Severity::Warning);
        }
        read_stderr(candidate, &json::strings(arguments));
    }
    super::denial::excuse(candidate, circumstances, last_words(&stderr), denial, Severity::Note);
}

/// The cause is how the server ended, and on a second line why.
fn read_stderr(candidate: &mut Candidate, sent: &[&str]) {
    let death = last_words::read(candidate.evidence.stderr.as_deref().unwrap_or_default(), sent);
    candidate.cause = format!("{}\n{}", candidate.cause.lines().next().unwrap_or_default(), death.cause);
    candidate.origin = death.is_explained.then(|| candidate.cause.clone());
}
