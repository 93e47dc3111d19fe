//! Input schemas that no call can be made from.

use super::USUAL;
use crate::engine::{Candidate, Observation, Proof, Rule};
use crate::report::Severity;
use crate::schema::Fill;

pub static UNSATISFIABLE: Rule = Rule {
    id: "unsatisfiable-schema",
    severity: Severity::Warning,
    summary: "A tool's `inputSchema` contradicts itself, so no arguments are valid.",
    harm: "Every call is refused, whatever the model tries.",
    fix: "Look for crossed bounds, an empty `enum`, or a required property that the schema forbids.",
    proof: Proof::Definition,
    observe: unsatisfiable,
    ..USUAL
};

fn unsatisfiable(observation: &Observation) -> Option<Candidate> {
    let Observation::Listed(tool) = observation else { return None };
    let schema = tool.input().ok()?;
    // Failing to find a value may be our shortcoming; only a proof is held against the server.
    (schema.example(Fill::Required, &mut |_| Vec::new()).is_none() && is_contradictory(&tool.definition["inputSchema"]))
        .then(|| UNSATISFIABLE.candidate("", "no arguments can satisfy the input schema"))
}

fn is_contradictory(schema: &serde_json::Value) -> bool {
    use jsonschema::canonical::{self, Satisfiability};
    canonical::options()
        .offline()
        .canonicalize(schema)
        .is_ok_and(|schema| schema.satisfiability() == Satisfiability::No)
}
