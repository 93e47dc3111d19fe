use super::USUAL;
use crate::engine::{Candidate, Causes, Observation, Rule, Verdict};
use crate::protocol::shape;
use crate::report::Severity;

pub static RULE: Rule = Rule {
    id: "malformed-response",
    severity: Severity::Error,
    summary: "A reply breaks the shape that its revision requires, or the server's SDK says that the tool's result \
        did (\"Invalid tools/call result\").",
    harm: "Clients validate replies and throw this one away, so the agent sees a client error and no result.",
    fix: "Return `content` as a list of blocks of the types that the revision defines, each with its required fields.",
    causes: Causes::Several,
    observe,
    ..USUAL
};

fn observe(observation: &Observation) -> Option<Candidate> {
    let exchange = observation.exchange()?;
    let problem = match observation.call() {
        Some(call) if call.verdict == Verdict::Malformed => {
            shape::problem(exchange).unwrap_or("the server's SDK rejects the tool's own result".to_owned())
        }
        None if exchange.method() == "tools/list" => shape::problem(exchange)?,
        _ => return None,
    };
    Some(RULE.candidate(problem.clone(), problem).with_shape(exchange))
}
