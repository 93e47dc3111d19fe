use serde_json::Value;

use super::USUAL;
use crate::engine::observer::kind_of;
use crate::engine::{Candidate, Causes, Observation, Rule, Verdict};
use crate::protocol::client::Revision;
use crate::report::Severity;
use crate::schema::{SHOWN_VALUE, Violation, ViolationKind};
use crate::util::json;
use crate::util::text::{clip, excerpt};

pub static RULE: Rule = Rule {
    id: "output-schema",
    severity: Severity::Error,
    summary: "A success breaks or omits the declared `outputSchema`, or the server's SDK says that it did (\"Output \
        validation error\"). A missed `format` is a note.",
    harm: "The work is done, but the result is rejected, so the agent sees an error and may do the work again.",
    fix: "Return `structuredContent` that fits the schema on every successful path (NaN and Infinity become null), \
        or widen the schema.",
    causes: Causes::Several,
    observe,
    ..USUAL
};

fn observe(observation: &Observation) -> Option<Candidate> {
    let call = observation.call()?;
    let candidate = match call.verdict {
        Verdict::BadOutput => RULE.candidate(
            "rejected by the SDK",
            format!("the server's SDK rejects the tool's own output: {}", excerpt(&call.text, 160)),
        ),
        Verdict::Success if call.exchange.revision >= Revision::Jun2025 => {
            let schema = call.tool.output()?;
            match call.exchange.result()?.get("structuredContent") {
                None => RULE.candidate(
                    "missing",
                    "a success has no `structuredContent`, though the tool declares an `outputSchema`",
                ),
                Some(output) => {
                    let violation = schema.violation(output)?;
                    let message = format!(
                        "`structuredContent{}` breaks the output schema: {}",
                        violation.pointer,
                        without_data(&violation, output)
                    );
                    RULE.candidate(violation.schema_path, message).note_if(violation.kind == ViolationKind::Format)
                }
            }
        }
        _ => return None,
    };
    Some(candidate.with_reply(call.exchange))
}

/// The validator quotes the value, which may be one of the user's records. A number or a choice is the evidence.
fn without_data(violation: &Violation, output: &Value) -> String {
    let is_evidence = |value: &Value| value.is_number() || (value.is_string() && violation.keyword == "enum");
    match output.pointer(&violation.pointer).filter(|value| !is_evidence(value)) {
        Some(value) => violation.message.replacen(&clip(&json::beginning(value), SHOWN_VALUE), &kind_of(value), 1),
        None => violation.message.clone(),
    }
}
