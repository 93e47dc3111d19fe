use serde_json::Value;

use super::{Candidate, Causes, Observation, Proof, Rule, hang, last_words};
use crate::catalog::Tool;
use crate::protocol::client::Outcome;
use crate::protocol::transport::ServerExit;
use crate::report::{Area, CRASH_ID, Severity};
use crate::sandbox::containment::hit_memory_cap;
use crate::util::json;

const LINGERS: &str = "lost its main task to an exception, though its process lingers";

pub static RULE: Rule = Rule {
    id: CRASH_ID,
    section: Area::Robustness,
    severity: Severity::Error,
    summary: "The process dies or the connection breaks, with any exit code, during a call or just after its reply. \
        A server whose main task has died counts, though its process lingers.",
    harm: "One bad argument takes every tool away, with the server's state, until the user restarts the client.",
    fix: "Validate the input, catch errors around the handler and in anything it leaves running, and never exit \
        from a tool.",
    sources: &[],
    causes: Causes::Several,
    proof: Proof::CallOrLaunch,
    watch,
};

fn watch(observation: &Observation) -> Option<Candidate> {
    let exit = match (observation, observation.exchange().map(|exchange| &exchange.outcome)) {
        (Observation::Closed(exit), _) => *exit,
        (_, Some(Outcome::Closed(exit))) => exit,
        (_, Some(Outcome::Unreachable(_))) => {
            return Some(RULE.suspect("unreachable", "the server stopped accepting connections"));
        }
        _ => return None,
    };
    (!exit.expected).then(|| of(exit))
}

fn of(exit: &ServerExit) -> Candidate {
    let why = if hit_memory_cap(&exit.stderr) { ", having run out of the memory that an audit allows" } else { "" };
    let mut candidate = RULE.suspect(format!("{}\n", exit.how), format!("the server {}{why}", exit.how));
    candidate.evidence.stderr = Some(exit.stderr.clone()).filter(|stderr| !stderr.is_empty());
    candidate.read_stderr(&[]);
    candidate
}

impl Candidate {
    /// The crash of a server that answers nothing any more, if its stderr shows that its main task has died.
    pub fn of_dead_main_task(stderr: &str) -> Option<Self> {
        let exit = ServerExit { how: LINGERS.to_owned(), stderr: stderr.to_owned(), expected: false };
        last_words::ends_in_fatal_traceback(stderr).then(|| of(&exit))
    }

    /// Whether it is a crash that only shows as a missing reply.
    pub fn lingers(&self) -> bool {
        self.rule == &RULE && self.cause.starts_with(LINGERS)
    }

    /// Tells a crash of the call that came last, since the process may end at any time after it.
    pub fn follow_call(&mut self, tool: &Tool, arguments: &Value) {
        let Some(stderr) = self.evidence.stderr.as_deref().filter(|_| self.rule == &RULE) else { return };
        if hit_memory_cap(stderr) && hang::runs_long_program(tool, arguments) {
            self.severity = self.severity.min(Severity::Warning);
        }
        self.read_stderr(&json::strings(arguments));
    }

    /// The cause is how the server ended, and on a second line why.
    fn read_stderr(&mut self, sent: &[&str]) {
        let death = last_words::read(self.evidence.stderr.as_deref().unwrap_or_default(), sent);
        self.cause = format!("{}\n{}", self.cause.lines().next().unwrap_or_default(), death.cause);
        self.origin = death.is_explained.then(|| self.cause.clone());
    }
}
